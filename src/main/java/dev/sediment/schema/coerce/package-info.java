/// Converts record values to column types.
@NullMarked
package dev.sediment.schema.coerce;

import org.jspecify.annotations.NullMarked;
