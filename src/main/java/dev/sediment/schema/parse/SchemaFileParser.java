package dev.sediment.schema.parse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type.Struct;

/// Parses a schema file in Avro or BigQuery format.
public final class SchemaFileParser {
  private static final String BYTE_ORDER_MARK = "\uFEFF";

  private SchemaFileParser() {}

  /// A field array, or an object that wraps one, is BigQuery; anything else is Avro.
  public static Struct parse(String content) throws SchemaException {
    JsonNode root = parseJson(content);
    boolean isBigQuery = root.isArray() || BigQuerySchemaParser.isWrapperObject(root);
    return isBigQuery ? BigQuerySchemaParser.parse(root) : AvroSchemaParser.parse(root);
  }

  static JsonNode parseJson(String content) throws SchemaException {
    if (content.isBlank()) {
      throw DeclaredTypeBuilder.createError("", "is empty");
    }
    try {
      return JsonMapper.builder()
          .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .build()
          .readTree(content.startsWith(BYTE_ORDER_MARK) ? content.substring(1) : content);
    } catch (JsonProcessingException e) {
      var location = e.getLocation();
      String message = "the schema is not JSON";
      if (location != null) {
        message += " at line " + location.getLineNr() + ", column " + location.getColumnNr();
      }
      throw new SchemaException(message + ": " + e.getOriginalMessage(), e);
    }
  }
}
