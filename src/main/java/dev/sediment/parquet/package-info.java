/// Maps column types to Parquet schemas.
@NullMarked
package dev.sediment.parquet;

import org.jspecify.annotations.NullMarked;
