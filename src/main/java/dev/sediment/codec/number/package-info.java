/// Exact number parsing and formatting.
@NullMarked
package dev.sediment.codec.number;

import org.jspecify.annotations.NullMarked;
