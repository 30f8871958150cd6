/// Reads delimited text.
@NullMarked
package dev.sediment.input.csv;

import org.jspecify.annotations.NullMarked;
