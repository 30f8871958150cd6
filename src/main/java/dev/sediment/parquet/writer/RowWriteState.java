package dev.sediment.parquet.writer;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.coerce.Coercer.CoercionResult;

/// State that field writers update while they shred rows.
final class RowWriteState {
  /// The maximum number of list and map cells per row. A page cannot end inside a row, so a small
  /// record could otherwise use unbounded memory. A list beyond the limit is stored as JSON.
  private static final long MAX_CELLS = 250_000;

  final UnmappedValues unmappedValues = new UnmappedValues();

  /// True if any row had a value that could be stored in a new column.
  boolean needsNewColumn;

  /// True if any row had a rejected value or was missing a required value.
  boolean mayHaveViolation;

  /// The number of values, in all rows, not coercible to their key's primary column.
  long typeMismatchCount;

  long cellCount;

  private final boolean dropUnknownKeys;
  private final long maxCells;
  private boolean keepPartitionValues;

  RowWriteState(FileWriteSpec.RecordMapping mapping) {
    dropUnknownKeys = mapping.dropUnknownKeys();
    maxCells = mapping.systemColumns().contains(ColumnNames.REST) ? MAX_CELLS : Long.MAX_VALUE;
  }

  void beginRow(boolean keepPartitionValues) {
    this.keepPartitionValues = keepPartitionValues;
    unmappedValues.offsetCount = 0;
    cellCount = 0;
  }

  boolean tryReserveCells(int itemCount, int leafCount) {
    long requestedCells = (long) itemCount * leafCount;
    if (requestedCells > maxCells - cellCount) {
      return false;
    }
    cellCount += requestedCells;
    return true;
  }

  /// Returns true unless coercion failed. If `result` is lossy, records `valueOffset` so that the
  /// original is also written to `_rest`.
  boolean acceptCoercion(CoercionResult result, int valueOffset) {
    if (result == CoercionResult.LOSSY) {
      unmappedValues.add(valueOffset);
    }
    return result != CoercionResult.FAILED;
  }

  // Each of the following methods advances the cursor past the value.

  void handleUnknownKey(MsgpackCursor cursor, int valueOffset) {
    if (dropUnknownKeys) {
      cursor.skip();
    } else {
      needsNewColumn |= addUnmappedValue(cursor, valueOffset);
    }
  }

  void handleTypeMismatch(MsgpackCursor cursor, int valueOffset) {
    mayHaveViolation = true;
    typeMismatchCount += addUnmappedValue(cursor, valueOffset) ? 1 : 0;
  }

  void handlePartitionValue(MsgpackCursor cursor) {
    if (keepPartitionValues) {
      unmappedValues.add(cursor.getPosition());
    }
    cursor.skip();
  }

  /// Records the entry with the duplicate key at `keyOffset`, unless its value is empty.
  void handleDuplicateKey(MsgpackCursor cursor, int keyOffset) {
    if (!cursor.skipAndCheckEmpty()) {
      unmappedValues.add(keyOffset);
    }
  }

  /// Records the value at `valueOffset` and returns true, unless it is null or empty.
  boolean addUnmappedValue(MsgpackCursor cursor, int valueOffset) {
    cursor.seek(valueOffset);
    if (cursor.skipAndCheckEmpty()) {
      return false;
    }
    unmappedValues.add(valueOffset);
    return true;
  }
}
