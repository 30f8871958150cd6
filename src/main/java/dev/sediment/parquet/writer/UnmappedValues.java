package dev.sediment.parquet.writer;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import java.util.Arrays;

/// The values of a record that are written to `_rest`. Shredding only records their offsets, in
/// ascending order, so rows without unmapped values have no overhead.
final class UnmappedValues {
  int offsetCount;

  private final MsgpackWriter prunedRecord = new MsgpackWriter();
  private int[] offsets = new int[16];
  private int nextIndex;

  /// Adds the offset of a value, or the offset of a duplicate key.
  void add(int offset) {
    if (offsetCount == offsets.length) {
      offsets = Arrays.copyOf(offsets, offsetCount * 2);
    }
    offsets[offsetCount++] = offset;
  }

  /// Returns a copy of `record` with only the unmapped values, under their original keys. In a
  /// list, preceding fully stored elements become nil to preserve indexes.
  byte[] prune(MsgpackCursor record) {
    nextIndex = 0;
    prunedRecord.clear();
    pruneContainer(record);
    return prunedRecord.getBytes();
  }

  private void pruneContainer(MsgpackCursor cursor) {
    if (cursor.peekType() == ValueType.MAP) {
      pruneMap(cursor);
    } else {
      pruneArray(cursor);
    }
  }

  private void pruneMap(MsgpackCursor cursor) {
    int mark = prunedRecord.openMap();
    int entryCount = 0;
    for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
      int keyOffset = cursor.getPosition();
      cursor.skip();
      int valueOffset = cursor.getPosition();
      cursor.skip();
      if (!hasOffsetBefore(cursor.getPosition())) {
        continue;
      }
      if (offsets[nextIndex] == keyOffset) {
        // A nil placeholder for the first occurrence makes the JSON show the key as a duplicate.
        prunedRecord.writeRaw(cursor.getBytes(), keyOffset, valueOffset).writeNil();
        offsets[nextIndex] = valueOffset;
        entryCount++;
      }
      prunedRecord.writeRaw(cursor.getBytes(), keyOffset, valueOffset);
      pruneValue(cursor, valueOffset);
      entryCount++;
    }
    prunedRecord.closeContainer(mark, entryCount);
  }

  private void pruneArray(MsgpackCursor cursor) {
    int mark = prunedRecord.openArray();
    int writtenCount = 0;
    int itemCount = cursor.readArrayHeader();
    for (int index = 0; index < itemCount; index++) {
      int valueOffset = cursor.getPosition();
      cursor.skip();
      if (hasOffsetBefore(cursor.getPosition())) {
        for (; writtenCount < index; writtenCount++) {
          prunedRecord.writeNil();
        }
        pruneValue(cursor, valueOffset);
        writtenCount++;
      }
    }
    prunedRecord.closeContainer(mark, writtenCount);
  }

  private void pruneValue(MsgpackCursor cursor, int start) {
    if (offsets[nextIndex] == start) {
      prunedRecord.writeRaw(cursor.getBytes(), start, cursor.getPosition());
      nextIndex++;
    } else {
      cursor.seek(start);
      pruneContainer(cursor);
    }
  }

  private boolean hasOffsetBefore(int end) {
    return nextIndex < offsetCount && offsets[nextIndex] < end;
  }
}
