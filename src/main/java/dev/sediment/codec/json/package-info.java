/// Transcodes between JSON and msgpack.
@NullMarked
package dev.sediment.codec.json;

import org.jspecify.annotations.NullMarked;
