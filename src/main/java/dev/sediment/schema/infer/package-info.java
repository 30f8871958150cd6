/// Infers columns from records.
@NullMarked
package dev.sediment.schema.infer;

import org.jspecify.annotations.NullMarked;
