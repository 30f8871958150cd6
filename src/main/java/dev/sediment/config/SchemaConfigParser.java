package dev.sediment.config;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.glue.GlueTableDefinition;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.DeclaredSchema;
import dev.sediment.schema.Field;
import dev.sediment.schema.Field.Role;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.parse.ColumnDdlParser;
import dev.sediment.schema.parse.SchemaFileParser;

/// Parses a route's `schema`, `columns` and `types` settings.
final class SchemaConfigParser {
  private SchemaConfigParser() {}

  /// Returns the route's declared schema, or `inheritedSchema` if it has none.
  static DeclaredSchema parse(
      RouteConfigReader config, DeclaredSchema inheritedSchema, GlueSchemas glueSchemas) {
    ConfigReader route = config.route();
    GlueTableDefinition glueTable = glueSchemas.findTable(route);
    String schemaText = GlueSchemas.referencesTable(route) ? null : route.readFile("schema");
    List<String> columns = route.getStringList("columns");
    boolean hasPinnedTypes = !route.getStringMap("types").isEmpty();
    if (route.hasKey("schema") && !columns.isEmpty()) {
      route.addError("columns", "cannot be combined with schema; remove one of them");
    } else if (hasPinnedTypes && (route.hasKey("schema") || !columns.isEmpty())) {
      route.addError(
          "types", "pins inferred fields, so it cannot be combined with schema or columns");
    }
    if (hasPinnedTypes) {
      Map<String, Type> types = new TreeMap<>();
      for (ConfigReader block : config.getAllBlocks()) {
        Map<String, String> typeNames = block.getStringMap("types");
        typeNames.forEach((path, text) -> {
          Type type = block.getSection("types").tryParse(path, text, ColumnDdlParser::parseType);
          if (type != null) {
            types.put(path, type);
          }
        });
      }
      return DeclaredSchema.ofPinnedColumns(buildPinnedStruct(types, route));
    }
    if (route.hasKey("schema") && glueTable == null && schemaText == null) {
      return DeclaredSchema.PENDING;
    }
    Struct struct = glueTable == null ? null : glueTable.columns();
    if (schemaText != null) {
      struct = route.tryParse("schema", schemaText, SchemaFileParser::parse);
    } else if (!columns.isEmpty()) {
      struct = route.tryParse("columns", String.join(", ", columns), ColumnDdlParser::parse);
    }
    return struct == null ? inheritedSchema : DeclaredSchema.of(struct);
  }

  /// Builds nested structs from the dotted paths in `types`.
  private static Struct buildPinnedStruct(Map<String, Type> types, ConfigReader block) {
    List<Field> fields = new ArrayList<>();
    Map<String, Map<String, Type>> nestedTypes = new TreeMap<>();
    types.forEach((path, type) -> {
      String[] parts = path.split("\\.", 2);
      if (parts.length == 1) {
        fields.add(createField(path, type, Role.DECLARED));
      } else if (types.containsKey(parts[0])) {
        block.addError("types", quote(parts[0]) + " has both a type and typed nested fields");
      } else {
        nestedTypes.computeIfAbsent(parts[0], _ -> new TreeMap<>()).put(parts[1], type);
      }
    });
    nestedTypes.forEach((key, childTypes) ->
        fields.add(createField(key, buildPinnedStruct(childTypes, block), Role.INFERRED)));
    return new Struct(fields);
  }

  private static Field createField(String key, Type type, Role role) {
    return new Field(ColumnNames.sanitize(key), key, type, role, false, null);
  }
}
