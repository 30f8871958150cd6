package dev.sediment.catalog.glue;

import static dev.sediment.schema.SchemaMerger.mergeNested;
import static java.util.Locale.ROOT;

import module java.base;

import dev.sediment.catalog.HiveTable;
import dev.sediment.catalog.ddl.SqlDialect;
import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.parse.ColumnDdlParser;
import software.amazon.awssdk.services.glue.model.Column;
import software.amazon.awssdk.services.glue.model.TableInput;

/// Converts a table's schema to Glue columns and merges it with existing ones.
final class GlueColumns {
  private static final String HIVE_PARQUET_PACKAGE = "org.apache.hadoop.hive.ql.io.parquet.";

  private GlueColumns() {}

  static TableInput toTableInput(HiveTable table) {
    List<String> keys = table.samplePartition().getKeys();
    return TableInput.builder()
        .name(table.name())
        .tableType("EXTERNAL_TABLE")
        .parameters(Map.of("EXTERNAL", "TRUE", "classification", "parquet"))
        .partitionKeys(keys.stream().map(key -> createColumn(key, "string")).toList())
        .storageDescriptor(storage ->
            storage
                .columns(appendColumns(List.of(), table.columns()))
                .location(table.url() + "/")
                .inputFormat(HIVE_PARQUET_PACKAGE + "MapredParquetInputFormat")
                .outputFormat(HIVE_PARQUET_PACKAGE + "MapredParquetOutputFormat")
                .serdeInfo(serde ->
                    serde
                        .serializationLibrary(HIVE_PARQUET_PACKAGE + "serde.ParquetHiveSerDe")
                        .parameters(Map.of("serialization.format", "1"))))
        .build();
  }

  /// Appends missing columns and struct fields, leaving existing ones unchanged.
  static List<Column> appendColumns(List<Column> existingColumns, Struct requiredSchema) {
    Map<String, Column> columns = indexByName(existingColumns);
    for (Field field : requiredSchema.fields()) {
      String name = field.name().toLowerCase(ROOT);
      Column column = createColumn(name, formatType(field.type()));
      columns.merge(name, column, (existing, _) -> mergeFields(existing, field));
    }
    return List.copyOf(columns.values());
  }

  /// Returns exactly the columns of `requiredSchema`, preserving existing column comments.
  static List<Column> replaceColumns(List<Column> existingColumns, Struct requiredSchema) {
    Map<String, Column> existingByName = indexByName(existingColumns);
    return appendColumns(List.of(), requiredSchema).stream()
        .map(column -> withType(existingByName.getOrDefault(column.name(), column), column.type()))
        .toList();
  }

  /// Returns true if a column is in both lists with different types. Engines then read a partition
  /// with its own type or reject it, whereas they tolerate a missing column.
  static boolean hasTypeDifference(List<Column> leftColumns, List<Column> rightColumns) {
    Map<String, Column> columnsByName = indexByName(rightColumns);
    return indexByName(leftColumns).entrySet().stream()
        .anyMatch(left -> {
          Column right = columnsByName.get(left.getKey());
          return right != null && !Objects.equals(right.type(), left.getValue().type());
        });
  }

  private static Column mergeFields(Column existing, Field field) {
    try {
      Type oldType = ColumnDdlParser.parseType(existing.type());
      Type mergedType = mergeNested(oldType, field.type(), GlueColumns::mergeFields);
      return mergedType.equals(oldType) ? existing : withType(existing, formatType(mergedType));
    } catch (SchemaException _) {
      // Another program declared a type that cannot be parsed.
      return existing;
    }
  }

  private static Struct mergeFields(Struct existing, Struct requiredSchema) {
    Map<String, Field> fields = new LinkedHashMap<>();
    Stream.concat(existing.fields().stream(), requiredSchema.fields().stream())
        .forEach(
            field -> fields.merge(field.name().toLowerCase(ROOT), field, GlueColumns::mergeField));
    return new Struct(List.copyOf(fields.values()));
  }

  private static Field mergeField(Field left, Field right) {
    return left.withType(mergeNested(left.type(), right.type(), GlueColumns::mergeFields));
  }

  /// Glue stores types in Hive metastore syntax, which does not quote simple field names.
  private static String formatType(Type type) {
    return SqlDialect.ATHENA.formatType(type).replaceAll("`(\\w+)`:", "$1:");
  }

  private static Map<String, Column> indexByName(List<Column> columns) {
    Map<String, Column> columnsByName = new LinkedHashMap<>();
    columns.forEach(column -> columnsByName.put(column.name().toLowerCase(ROOT), column));
    return columnsByName;
  }

  private static Column withType(Column column, String type) {
    return column.toBuilder().type(type).build();
  }

  private static Column createColumn(String name, String type) {
    return Column.builder().name(name).type(type).build();
  }
}
