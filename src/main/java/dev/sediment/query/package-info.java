/// Reads stored tables.
@NullMarked
package dev.sediment.query;

import org.jspecify.annotations.NullMarked;
