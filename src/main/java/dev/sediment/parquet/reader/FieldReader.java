package dev.sediment.parquet.reader;

import module java.base;

import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.schema.Field;
import dev.sediment.schema.Type;

/// Assembles the values of one field from the levels of its leaf columns. All of them encode the
/// same structure for this field, so only the first is inspected.
abstract sealed class FieldReader {
  /// The readers of the current row group by column index, shared by all field readers.
  final ColumnChunkReader[] columnReaders;

  final int firstColumn;
  private final int endColumn;
  private final int definitionLevel;

  /// A field's leaf columns, and the minimum definition level at which it is non-null.
  @SuppressWarnings("ArrayRecordComponent") // Intentionally shared, and never compared.
  record ColumnRange(
      ColumnChunkReader[] columnReaders, int firstColumn, int endColumn, int definitionLevel) {}

  private FieldReader(ColumnRange range) {
    columnReaders = range.columnReaders();
    firstColumn = range.firstColumn();
    endColumn = range.endColumn();
    definitionLevel = range.definitionLevel();
  }

  abstract Type getType();

  /// Consumes the next value, which must be non-null, and writes it to `out`.
  abstract void readValue(MsgpackWriter out) throws IOException;

  /// Skips the next value and returns true if its definition level is below `level`.
  final boolean skipIfBelowLevel(int level) throws IOException {
    if (columnReaders[firstColumn].definitionLevel >= level) {
      return false;
    }
    for (int column = firstColumn; column < endColumn; column++) {
      columnReaders[column].advance();
    }
    return true;
  }

  final boolean skipNull() throws IOException {
    return skipIfBelowLevel(definitionLevel);
  }

  final void readNullableValue(MsgpackWriter out) throws IOException {
    if (skipNull()) {
      out.writeNil();
    } else {
      readValue(out);
    }
  }

  static final class PrimitiveReader extends FieldReader {
    private final ValueConverter converter;

    PrimitiveReader(ColumnRange range, ValueConverter converter) {
      super(range);
      this.converter = converter;
    }

    @Override
    Type getType() {
      return converter.type();
    }

    @Override
    void readValue(MsgpackWriter out) throws IOException {
      converter.transcoder().accept(columnReaders[firstColumn].valueDecoder, out);
      columnReaders[firstColumn].advance();
    }
  }

  /// Reads a struct or a row. Null fields are omitted, which keeps sparse rows small.
  static final class StructReader extends FieldReader {
    private final List<String> names;
    private final byte[][] encodedKeys;
    private final FieldReader[] fieldReaders;

    StructReader(ColumnRange range, List<String> names, FieldReader[] fieldReaders) {
      super(range);
      this.names = names;
      this.encodedKeys = names.stream().map(MsgpackWriter::encodeString).toArray(byte[][]::new);
      this.fieldReaders = fieldReaders;
    }

    @Override
    Type.Struct getType() {
      List<Field> typedFields = new ArrayList<>();
      for (int i = 0; i < fieldReaders.length; i++) {
        typedFields.add(Field.createDeclared(names.get(i), fieldReaders[i].getType()));
      }
      return new Type.Struct(typedFields);
    }

    @Override
    void readValue(MsgpackWriter out) throws IOException {
      int mark = out.openMap();
      int entryCount = 0;
      for (int i = 0; i < fieldReaders.length; i++) {
        if (!fieldReaders[i].skipNull()) {
          fieldReaders[i].readValue(out.writeRaw(encodedKeys[i], 0, encodedKeys[i].length));
          entryCount++;
        }
      }
      out.closeContainer(mark, entryCount);
    }
  }

  /// Reads a list (one child reader) or a map (two child readers: key and value).
  static final class RepeatedReader extends FieldReader {
    private final int nonEmptyDefinitionLevel;
    private final int repetitionLevel;
    private final FieldReader[] childReaders;
    private final MsgpackCursor cursor = new MsgpackCursor();
    private final MsgpackToJson json = new MsgpackToJson();

    RepeatedReader(ColumnRange range, int repetitionLevel, FieldReader... childReaders) {
      super(range);
      this.nonEmptyDefinitionLevel = range.definitionLevel() + 1;
      this.repetitionLevel = repetitionLevel;
      this.childReaders = childReaders;
    }

    @Override
    Type getType() {
      return childReaders.length == 1
          ? new Type.ListType(childReaders[0].getType())
          : new Type.MapType(childReaders[1].getType());
    }

    @Override
    void readValue(MsgpackWriter out) throws IOException {
      int mark = childReaders.length == 1 ? out.openArray() : out.openMap();
      int itemCount = 0;
      for (boolean hasNext = !skipIfBelowLevel(nonEmptyDefinitionLevel); hasNext; itemCount++) {
        if (childReaders.length == 2) {
          readKeyAsString(out);
        }
        childReaders[childReaders.length - 1].readNullableValue(out);
        hasNext = columnReaders[firstColumn].repetitionLevel == repetitionLevel;
      }
      out.closeContainer(mark, itemCount);
    }

    private void readKeyAsString(MsgpackWriter out) throws IOException {
      int start = out.size();
      childReaders[0].readNullableValue(out);
      if (cursor.reset(out.getBytes(), start).peekType() != ValueType.STRING) {
        json.clear().writeUnquoted(cursor);
        out.truncate(start).writeString(json.getBytes(), 0, json.size());
      }
    }
  }
}
