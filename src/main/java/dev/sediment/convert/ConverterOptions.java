package dev.sediment.convert;

import dev.sediment.parquet.writer.ParquetWriterOptions;
import dev.sediment.schema.ColumnNames;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/// The options that differ between callers of [Converter].
///
/// @param systemColumns the system columns to write; `_meta` is written only if a row has metadata
/// @param targetFileBytes the approximate size at which a new file starts, or [#SINGLE_FILE]
/// @param budget limits the output of one part of a chunk, or null to write all rows
public record ConverterOptions(
    Set<String> systemColumns,
    long targetFileBytes,
    ParquetWriterOptions writerOptions,
    @Nullable OutputBudget budget) {
  /// Requests exactly one file, even with no rows. The table must be unpartitioned.
  public static final long SINGLE_FILE = Long.MAX_VALUE;

  public static final ConverterOptions DAEMON =
      new ConverterOptions(ColumnNames.SYSTEM_COLUMNS, 128L << 20, ParquetWriterOptions.DEFAULT);

  public ConverterOptions(
      Set<String> systemColumns, long targetFileBytes, ParquetWriterOptions writerOptions) {
    this(systemColumns, targetFileBytes, writerOptions, null);
  }

  ConverterOptions withBudget(@Nullable OutputBudget budget) {
    return new ConverterOptions(systemColumns, targetFileBytes, writerOptions, budget);
  }
}
