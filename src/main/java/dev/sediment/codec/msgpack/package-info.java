/// Reads and writes msgpack in place, without allocating per value.
@NullMarked
package dev.sediment.codec.msgpack;

import org.jspecify.annotations.NullMarked;
