package dev.sediment.parquet.reader;

import static org.apache.parquet.schema.Type.Repetition.REPEATED;
import static org.apache.parquet.schema.Type.Repetition.REQUIRED;

import module java.base;

import dev.sediment.parquet.reader.FieldReader.ColumnRange;
import dev.sediment.parquet.reader.FieldReader.PrimitiveReader;
import dev.sediment.parquet.reader.FieldReader.RepeatedReader;
import dev.sediment.parquet.reader.FieldReader.StructReader;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation.ListLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapKeyValueTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;

/// Builds the field reader tree for a Parquet schema, including legacy list and map layouts:
/// https://github.com/apache/parquet-format/blob/master/LogicalTypes.md#backward-compatibility-rules
final class FieldReaderFactory {
  private final ColumnChunkReader[] columnReaders;
  private int nextColumn;

  /// The definition and repetition levels at which a field is present.
  private record Levels(int definition, int repetition) {
    Levels enter(Type field) {
      int nextDefinition = field.isRepetition(REQUIRED) ? definition : definition + 1;
      return new Levels(nextDefinition, field.isRepetition(REPEATED) ? repetition + 1 : repetition);
    }
  }

  private FieldReaderFactory(ColumnChunkReader[] columnReaders) {
    this.columnReaders = columnReaders;
  }

  /// Returns the row reader. The caller refills `columnReaders` for each row group.
  static StructReader createRootReader(MessageType schema, ColumnChunkReader[] columnReaders) {
    return new FieldReaderFactory(columnReaders).createStructReader(schema, new Levels(0, 0));
  }

  private FieldReader[] createChildReaders(GroupType group, Levels levels) {
    var readers = new FieldReader[group.getFieldCount()];
    for (int i = 0; i < readers.length; i++) {
      Type field = group.getType(i);
      readers[i] =
          field.isRepetition(REPEATED)
              ? createRepeatedReader(field, false, levels)
              : createValueReader(field, levels.enter(field));
    }
    return readers;
  }

  private FieldReader createValueReader(Type type, Levels levels) {
    if (type.isPrimitive()) {
      ColumnRange range = createRange(nextColumn++, levels);
      return new PrimitiveReader(range, ValueConverter.of(type.asPrimitiveType()));
    }
    GroupType group = type.asGroupType();
    return isListOrMap(group)
        ? createRepeatedReader(group.getType(0), isWrapperGroup(group, group.getType(0)), levels)
        : createStructReader(group, levels);
  }

  private FieldReader createRepeatedReader(Type field, boolean isWrapper, Levels parentLevels) {
    int firstColumn = nextColumn;
    Levels levels = parentLevels.enter(field);
    FieldReader[] children =
        isWrapper
            ? createChildReaders(field.asGroupType(), levels)
            : new FieldReader[] {createValueReader(field, levels)};
    return new RepeatedReader(createRange(firstColumn, parentLevels), levels.repetition, children);
  }

  private StructReader createStructReader(GroupType group, Levels levels) {
    int firstColumn = nextColumn;
    FieldReader[] children = createChildReaders(group, levels);
    List<String> names = group.getFields().stream().map(Type::getName).toList();
    return new StructReader(createRange(firstColumn, levels), names, children);
  }

  private ColumnRange createRange(int firstColumn, Levels levels) {
    return new ColumnRange(columnReaders, firstColumn, nextColumn, levels.definition);
  }

  private static boolean isListOrMap(GroupType group) {
    var annotation = group.getLogicalTypeAnnotation();
    return (annotation instanceof ListLogicalTypeAnnotation
            || annotation instanceof MapLogicalTypeAnnotation
            || annotation instanceof MapKeyValueTypeAnnotation)
        && group.getFieldCount() == 1
        && group.getType(0).isRepetition(REPEATED);
  }

  /// Returns true if `repeatedField` is the middle level of a three-level list or map, and false if
  /// it is the element.
  private static boolean isWrapperGroup(GroupType parentGroup, Type repeatedField) {
    if (repeatedField.isPrimitive()) {
      return false;
    }
    GroupType group = repeatedField.asGroupType();
    if (!(parentGroup.getLogicalTypeAnnotation() instanceof ListLogicalTypeAnnotation)) {
      return group.getFieldCount() <= 2;
    }
    return group.getFieldCount() == 1
        && !group.getType(0).isRepetition(REPEATED)
        && !group.getName().equals("array")
        && !group.getName().equals(parentGroup.getName() + "_tuple");
  }
}
