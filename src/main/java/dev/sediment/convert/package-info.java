/// Converts events to local Parquet and reject files.
@NullMarked
package dev.sediment.convert;

import org.jspecify.annotations.NullMarked;
