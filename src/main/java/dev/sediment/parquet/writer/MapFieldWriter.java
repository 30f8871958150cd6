package dev.sediment.parquet.writer;

import dev.sediment.codec.msgpack.DuplicateKeyDetector;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.schema.Type;
import dev.sediment.schema.Types;
import org.jspecify.annotations.Nullable;

/// Writes a map field. Entries with a duplicate or non-string key are unmapped, because readers
/// reject them.
final class MapFieldWriter extends FieldWriter {
  private final ColumnChunkWriter keyColumn;
  private final FieldWriter valueWriter;
  private final int entryRepetitionLevel;
  private final int leafCount;
  private final DuplicateKeyDetector duplicateDetector = new DuplicateKeyDetector();

  /// Null unless the values are strings.
  private final @Nullable StringMapRepeater repeater;

  MapFieldWriter(
      Type type, int definitionLevel, ColumnChunkWriter keyColumn, FieldWriter valueWriter) {
    super(type, definitionLevel, valueWriter.rowState);
    this.keyColumn = keyColumn;
    this.valueWriter = valueWriter;
    this.entryRepetitionLevel = keyColumn.descriptor.getMaxRepetitionLevel();
    this.leafCount = Types.countLeaves(type);
    this.repeater =
        valueWriter instanceof PrimitiveFieldWriter writer && writer.type == Type.Primitive.STRING
            ? new StringMapRepeater(keyColumn, writer.column, rowState.unmappedValues)
            : null;
  }

  @Override
  boolean write(MsgpackCursor cursor, int repetitionLevel) {
    if (!canWrite(cursor)) {
      return false;
    }
    int entryCount = cursor.readMapHeader();
    if (!rowState.tryReserveCells(entryCount, leafCount)) {
      return false;
    }
    if (repeater == null) {
      writeEntries(cursor, entryCount, repetitionLevel);
    } else if (!repeater.tryRepeatEntries(cursor, entryCount, repetitionLevel)) {
      repeater.beginEntries(cursor);
      writeEntries(cursor, entryCount, repetitionLevel);
      repeater.endEntries(cursor, entryCount);
    }
    return true;
  }

  private void writeEntries(MsgpackCursor cursor, int entryCount, int repetitionLevel) {
    duplicateDetector.reset(entryCount);
    int nextRepetitionLevel = repetitionLevel;
    for (int remaining = entryCount; remaining > 0; remaining--) {
      if (writeKey(cursor, LevelRuns.packLevels(nextRepetitionLevel, definitionLevel + 1))) {
        valueWriter.writeOrNull(cursor, nextRepetitionLevel, definitionLevel + 1);
        nextRepetitionLevel = entryRepetitionLevel;
      }
    }
    if (nextRepetitionLevel != entryRepetitionLevel) {
      writeNulls(LevelRuns.packLevels(repetitionLevel, definitionLevel), 1);
    }
  }

  /// Writes the key and stops at its value, or skips the entry as unmapped and returns false.
  private boolean writeKey(MsgpackCursor cursor, int level) {
    int keyOffset = cursor.getPosition();
    if (cursor.peekType() == ValueType.STRING) {
      int keyStart = cursor.readStringBytes();
      if (!duplicateDetector.add(cursor.getBytes(), keyStart, cursor.getPosition())) {
        rowState.handleDuplicateKey(cursor, keyOffset);
        return false;
      }
      if (keyColumn.tryAddString(level, cursor.getBytes(), keyStart, cursor.getPosition())) {
        return true;
      }
    } else {
      cursor.skip();
    }
    rowState.addUnmappedValue(cursor, cursor.getPosition());
    return false;
  }

  @Override
  void writeNulls(int level, int nullCount) {
    keyColumn.addNulls(level, nullCount);
    valueWriter.writeNulls(level, nullCount);
  }

  @Override
  boolean canWrite(MsgpackCursor cursor) {
    return cursor.peekType() == ValueType.MAP;
  }

  @Override
  void flushNulls() {
    valueWriter.flushNulls();
  }

  @Override
  @Nullable String findNestedViolation(MsgpackCursor cursor) {
    for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
      cursor.skip();
      String violation = valueWriter.findViolation(cursor, false);
      if (violation != null) {
        return "[]" + violation;
      }
    }
    return null;
  }
}
