/// Reads files of every supported format as events.
@NullMarked
package dev.sediment.input;

import org.jspecify.annotations.NullMarked;
