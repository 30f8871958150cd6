package dev.sediment.parquet.writer;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.util.Bytes;

/// Writes a `map<string,string>` that equals the previous one by copying its dictionary ids.
/// Consecutive rows usually have the same OpenTelemetry resource, or the same pod labels.
final class StringMapRepeater {
  private static final int MAX_ENCODED_BYTES = 2 << 10;

  private final ColumnChunkWriter keyColumn;
  private final ColumnChunkWriter valueColumn;
  private final UnmappedValues unmappedValues;

  /// The previous map's entries as msgpack. They are the last values of both columns.
  private byte[] previousEntries = {};

  private int previousLength;

  /// 0 if the previous map cannot be repeated.
  private int previousEntryCount;

  // Set by beginEntries.
  private int startOffset;
  private int initialValueCount;
  private int initialUnmappedCount;

  StringMapRepeater(
      ColumnChunkWriter keyColumn, ColumnChunkWriter valueColumn, UnmappedValues unmappedValues) {
    this.keyColumn = keyColumn;
    this.valueColumn = valueColumn;
    this.unmappedValues = unmappedValues;
  }

  /// Writes and skips the `entryCount` entries at `cursor`. If it returns false, the caller must
  /// write them, between [#beginEntries] and [#endEntries].
  boolean tryRepeatEntries(MsgpackCursor cursor, int entryCount, int repetitionLevel) {
    byte[] bytes = cursor.getBytes();
    int start = cursor.getPosition();
    // msgpack is prefix-free, so equal bytes imply that the entries also end there.
    boolean isRepeat =
        entryCount > 0
            && entryCount == previousEntryCount
            && previousLength <= bytes.length - start
            && keyColumn.canRepeatStrings(entryCount)
            && valueColumn.canRepeatStrings(entryCount)
            && Arrays.equals(
                bytes, start, start + previousLength, previousEntries, 0, previousLength);
    if (isRepeat) {
      keyColumn.repeatStrings(entryCount, repetitionLevel);
      valueColumn.repeatStrings(entryCount, repetitionLevel);
      cursor.seek(start + previousLength);
    }
    return isRepeat;
  }

  void beginEntries(MsgpackCursor cursor) {
    startOffset = cursor.getPosition();
    initialValueCount = valueColumn.getValueCount();
    initialUnmappedCount = unmappedValues.offsetCount;
  }

  /// Retains the entries if each became a key and a non-null value, and none went to `_rest`.
  void endEntries(MsgpackCursor cursor, int entryCount) {
    previousLength = cursor.getPosition() - startOffset;
    boolean isRepeatable =
        previousLength <= MAX_ENCODED_BYTES
            && valueColumn.getValueCount() - initialValueCount == entryCount
            && unmappedValues.offsetCount == initialUnmappedCount;
    previousEntryCount = isRepeatable ? entryCount : 0;
    if (isRepeatable) {
      previousEntries = Bytes.ensureCapacity(previousEntries, previousLength);
      System.arraycopy(cursor.getBytes(), startOffset, previousEntries, 0, previousLength);
    }
  }
}
