/// Reads Parquet files as msgpack records.
@NullMarked
package dev.sediment.parquet.reader;

import org.jspecify.annotations.NullMarked;
