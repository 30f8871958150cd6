package dev.sediment.parquet.writer;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.schema.Type;
import dev.sediment.schema.Types;
import org.jspecify.annotations.Nullable;

/// Writes a list field. A declared list accepts any array and writes null for each element that is
/// not coercible. An inferred list accepts all elements or none, in which case the array goes to a
/// fallback column.
final class ListFieldWriter extends FieldWriter {
  private final FieldWriter elementWriter;
  private final int elementRepetitionLevel;
  private final int leafCount;
  private final boolean isAllOrNothing;
  private final boolean isElementNullable;

  /// `emptyLevel` is the definition level of an empty list.
  ListFieldWriter(
      Type type, int emptyLevel, int repetitionLevel, FieldWriter element, boolean isAllOrNothing) {
    super(type, emptyLevel, element.rowState);
    this.elementWriter = element;
    this.elementRepetitionLevel = repetitionLevel;
    this.leafCount = Types.countLeaves(type);
    this.isAllOrNothing = isAllOrNothing && element.type != Type.Primitive.STRING;
    this.isElementNullable = element.definitionLevel > emptyLevel + 1;
  }

  @Override
  boolean write(MsgpackCursor cursor, int repetitionLevel) {
    int start = cursor.getPosition();
    if (!canWrite(cursor)) {
      return false;
    }
    cursor.seek(start);
    int itemCount = cursor.readArrayHeader();
    if (!rowState.tryReserveCells(itemCount, leafCount)) {
      return false;
    }
    if (itemCount == 0) {
      elementWriter.writeNulls(LevelRuns.packLevels(repetitionLevel, definitionLevel), 1);
    }
    for (int index = 0; index < itemCount; index++) {
      if (!isElementNullable && cursor.peekType() == ValueType.NIL) {
        rowState.mayHaveViolation = true;
      }
      elementWriter.writeOrNull(
          cursor, index == 0 ? repetitionLevel : elementRepetitionLevel, definitionLevel + 1);
    }
    return true;
  }

  @Override
  void writeNulls(int level, int nullCount) {
    elementWriter.writeNulls(level, nullCount);
  }

  @Override
  boolean canWrite(MsgpackCursor cursor) {
    if (cursor.peekType() != ValueType.ARRAY) {
      return false;
    }
    int checkedCount = isAllOrNothing ? cursor.readArrayHeader() : 0;
    for (int remaining = checkedCount; remaining > 0; remaining--) {
      int start = cursor.getPosition();
      boolean isAccepted = !cursor.skipNil() && elementWriter.canWrite(cursor);
      cursor.seek(start);
      if (isAccepted) {
        cursor.skip();
      } else if (!cursor.skipAndCheckEmpty()) {
        return false;
      }
    }
    return true;
  }

  @Override
  void flushNulls() {
    elementWriter.flushNulls();
  }

  @Override
  @Nullable String findNestedViolation(MsgpackCursor cursor) {
    int itemCount = cursor.readArrayHeader();
    for (int index = 0; index < itemCount; index++) {
      String violation = elementWriter.findViolation(cursor, !isElementNullable);
      if (violation != null) {
        return "[" + index + "]" + violation;
      }
    }
    return null;
  }
}
