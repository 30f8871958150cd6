package dev.sediment.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import module java.base;

import dev.sediment.catalog.GlueTableName;
import dev.sediment.catalog.glue.GlueTableDefinition;
import dev.sediment.codec.json.JsonDocument;
import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type;
import dev.sediment.schema.parse.ColumnDdlParser;

/// The form of a Glue table definition in a [SettingsCopy].
///
/// ```
/// {"location": URL, "columns": [{"name": NAME, "type": DDL}, ...], "partition-keys": [NAME, ...]}
/// ```
final class GlueTableJson {
  private GlueTableJson() {}

  static String toJson(GlueTableDefinition table) {
    return JsonDocument.toJson(json -> {
      json.writeStringField("location", table.url());
      json.writeArrayFieldStart("columns");
      for (Field column : table.columns().fields()) {
        json.writeStartObject();
        json.writeStringField("name", column.name());
        json.writeStringField("type", formatType(column.type()));
        json.writeEndObject();
      }
      json.writeEndArray();
      json.writeArrayFieldStart("partition-keys");
      for (String key : table.partitionKeys()) {
        json.writeString(key);
      }
      json.writeEndArray();
    });
  }

  static GlueTableDefinition parse(GlueTableName name, String json) throws SchemaException {
    var root = JsonDocument.parse(json.getBytes(UTF_8), SchemaException::new);
    List<Field> columns = new ArrayList<>();
    for (var column : root.getObjects("columns")) {
      Type type = ColumnDdlParser.parseType(column.getString("type"));
      columns.add(Field.createDeclared(column.getString("name"), type));
    }
    return new GlueTableDefinition(
        name,
        root.getString("location"),
        new Type.Struct(columns),
        root.getStrings("partition-keys"));
  }

  /// Unlike `Type.toString`, keeps all that [ColumnDdlParser] reads: quoted names, NOT NULL and a
  /// timestamp's precision.
  private static String formatType(Type type) {
    return switch (type) {
      case Type.Struct struct ->
          struct.fields().stream()
              .map(GlueTableJson::formatField)
              .collect(joining(",", "struct<", ">"));
      case Type.ListType list -> "array<" + formatType(list.element()) + ">";
      case Type.MapType map -> "map<string," + formatType(map.value()) + ">";
      case Type.Timestamp timestamp ->
          switch (timestamp.unit()) {
            case SECONDS -> "timestamp(0)";
            case MILLIS -> "timestamp(3)";
            case MICROS -> "timestamp(6)";
            case NANOS -> "timestamp(9)";
            case null, default -> "timestamp";
          };
      case Type.Scalar _ -> type.toString();
    };
  }

  private static String formatField(Field field) {
    String constraint = field.required() ? " not null" : "";
    return "`" + field.name().replace("`", "``") + "`:" + formatType(field.type()) + constraint;
  }
}
