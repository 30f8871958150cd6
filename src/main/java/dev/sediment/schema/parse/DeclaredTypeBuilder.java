package dev.sediment.schema.parse;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.Struct;

/// Builds the types of one declared schema in any syntax, and rejects those that Parquet or Athena
/// does not support. A `path` parameter is the field's dotted name, or empty for the root.
final class DeclaredTypeBuilder {
  static final int MAX_PRECISION = 38;
  static final int MAX_VARCHAR_LENGTH = 65_535;

  private static final int MAX_NAME_BYTES = 255;
  private static final int MAX_DEPTH = 50;

  /// Bounds Avro named references, which can double the field count at every nesting level.
  private static final int MAX_FIELD_COUNT = 20_000;

  private int depth;
  private int fieldCount;

  /// Parses the content of a struct, list or map.
  interface NestedParser<T> {
    T parse() throws SchemaException;
  }

  static String getChildPath(String path, String name) {
    return path.isEmpty() ? name : path + "." + name;
  }

  static SchemaException createError(String path, String detail) {
    String subject = path.isEmpty() ? "the schema" : "field " + quote(path);
    return new SchemaException(subject + " " + detail);
  }

  static Type createDecimal(String path, int precision, int scale) throws SchemaException {
    var decimal = new Type.Decimal(precision, scale);
    if (precision < 1 || precision > MAX_PRECISION || scale < 0 || scale > precision) {
      throw createError(
          path,
          "is %s, but a decimal has 1 to %d digits and a scale from 0 to its precision; for more digits, use a string"
              .formatted(decimal, MAX_PRECISION));
    }
    return decimal;
  }

  Type createList(String path, NestedParser<Type> elementParser) throws SchemaException {
    return new Type.ListType(parseNested(path, elementParser));
  }

  Type createMap(String path, NestedParser<Type> valueParser) throws SchemaException {
    return new Type.MapType(parseNested(path, valueParser));
  }

  Struct createStruct(String path, NestedParser<List<Field>> parser) throws SchemaException {
    List<Field> fields = parseNested(path, parser);
    if (fields.isEmpty()) {
      throw createError(path, "has no fields, and Parquet does not support empty records");
    }
    fieldCount += fields.size();
    if (fieldCount > MAX_FIELD_COUNT) {
      throw createError(path, "makes the field count exceed the limit of " + MAX_FIELD_COUNT);
    }
    checkNames(path, fields);
    return new Struct(fields);
  }

  private <T> T parseNested(String path, NestedParser<T> parser) throws SchemaException {
    if (++depth > MAX_DEPTH) {
      throw createError(path, "is nested deeper than the limit of " + MAX_DEPTH + " levels");
    }
    T result = parser.parse();
    depth--;
    return result;
  }

  private static void checkNames(String path, List<Field> fields) throws SchemaException {
    Map<String, String> namesByLowerCase = new HashMap<>();
    for (Field field : fields) {
      String name = field.name();
      if (name.isEmpty()) {
        throw createError(path, "has a field without a name");
      }
      String fieldPath = getChildPath(path, name);
      if (name.getBytes(StandardCharsets.UTF_8).length > MAX_NAME_BYTES) {
        throw createError(
            fieldPath, "has a name longer than Athena's " + MAX_NAME_BYTES + " bytes");
      }
      String conflictingName = namesByLowerCase.put(name.toLowerCase(Locale.ROOT), name);
      if (conflictingName != null) {
        String caseError =
            "differs from " + quote(conflictingName) + " only in case, which Athena ignores";
        throw createError(
            fieldPath, conflictingName.equals(name) ? "is declared twice" : caseError);
      }
    }
  }
}
