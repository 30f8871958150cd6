/// Shreds msgpack records into Parquet pages.
@NullMarked
package dev.sediment.parquet.writer;

import org.jspecify.annotations.NullMarked;
