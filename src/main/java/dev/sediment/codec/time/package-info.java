/// Timestamp parsing and formatting.
@NullMarked
package dev.sediment.codec.time;

import org.jspecify.annotations.NullMarked;
