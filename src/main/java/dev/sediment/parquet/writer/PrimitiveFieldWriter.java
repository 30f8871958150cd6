package dev.sediment.parquet.writer;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.schema.Type;
import dev.sediment.schema.coerce.Coercer;
import dev.sediment.schema.coerce.Coercer.CoercionResult;

/// Writes a scalar field to its column.
final class PrimitiveFieldWriter extends FieldWriter {
  final ColumnChunkWriter column;
  private final Coercer coercer;

  PrimitiveFieldWriter(
      Type type, ColumnChunkWriter column, Coercer coercer, RowWriteState rowState) {
    super(type, column.descriptor.getMaxDefinitionLevel(), rowState);
    this.column = column;
    this.coercer = coercer;
  }

  @Override
  boolean write(MsgpackCursor cursor, int repetitionLevel) {
    int start = cursor.getPosition();
    int level = LevelRuns.packLevels(repetitionLevel, definitionLevel);
    // Fast path: the two most common cases need no coercion, so they skip the coercer call.
    ValueType valueType = cursor.peekType();
    if (valueType == ValueType.STRING && type == Type.Primitive.STRING) {
      if (column.tryAddString(
          level, cursor.getBytes(), cursor.readStringBytes(), cursor.getPosition())) {
        return true;
      }
      cursor.seek(start);
    } else if (valueType == ValueType.INTEGER && type == Type.Primitive.BIGINT) {
      column.add(level, cursor.readLong());
      return true;
    }
    if (!rowState.acceptCoercion(coercer.coerce(cursor), start)) {
      return false;
    }
    if (column.isNumeric) {
      column.add(level, coercer.getLongValue());
    } else {
      column.add(level, coercer.getBytes(), coercer.getStartOffset(), coercer.getEndOffset());
    }
    return true;
  }

  @Override
  void writeNulls(int level, int nullCount) {
    column.addNulls(level, nullCount);
  }

  @Override
  boolean canWrite(MsgpackCursor cursor) {
    return type == Type.Primitive.STRING || coercer.coerce(cursor) != CoercionResult.FAILED;
  }
}
