/// The chunk file format and its reader.
@NullMarked
package dev.sediment.buffer.chunk;

import org.jspecify.annotations.NullMarked;
