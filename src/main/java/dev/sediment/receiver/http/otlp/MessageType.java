package dev.sediment.receiver.http.otlp;

import static java.nio.charset.StandardCharsets.US_ASCII;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackFormat;
import org.jspecify.annotations.Nullable;

/// The fields of the OTLP messages below `ResourceLogs` and `ScopeLogs`.
enum MessageType {
  LOG_RECORD,
  RESOURCE,
  SCOPE,
  ENTITY_REF,
  KEY_VALUE,
  ANY_VALUE,
  ARRAY_VALUE,
  KEY_VALUE_LIST;

  /// A level of a map is three messages: `AnyValue`, `KeyValueList` and `KeyValue`.
  static final int MAX_MESSAGE_DEPTH = 3 * (MsgpackFormat.MAX_DEPTH + 1);

  enum ScalarType {
    STRING,
    BASE64,
    HEX,
    BOOL,
    DOUBLE,
    INT64,
    UINT32,
    FIXED32,
    FIXED64,
    SEVERITY
  }

  /// A field's JSON key. Protobuf's parsers accept its original name as well as lowerCamelCase.
  static final class JsonKey {
    private final byte[] originalName;
    private final byte[] camelCaseName;

    JsonKey(String name) {
      originalName = name.getBytes(US_ASCII);
      camelCaseName =
          Pattern.compile("_(.)")
              .matcher(name)
              .replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT))
              .getBytes(US_ASCII);
    }

    /// Returns true if this is the token of `json`.
    boolean matches(JsonCursor json) {
      return json.isToken(camelCaseName) || json.isToken(originalName);
    }
  }

  /// `type` is a [MessageType] or a [ScalarType].
  record Field(int number, JsonKey key, Enum<?> type, boolean isRepeated) {}

  private static final Map<MessageType, Field[]> FIELDS = new EnumMap<>(MessageType.class);

  static {
    for (MessageType type : values()) {
      FIELDS.put(type, type.defineFields().toArray(Field[]::new));
    }
  }

  /// Returns the field whose key is the token of `json`, or null.
  @Nullable Field findField(JsonCursor json) {
    for (Field field : Objects.requireNonNull(FIELDS.get(this))) {
      if (field.key.matches(json)) {
        return field;
      }
    }
    return null;
  }

  @Nullable Field findField(int number) {
    return Stream.of(Objects.requireNonNull(FIELDS.get(this)))
        .filter(field -> field.number == number)
        .findFirst()
        .orElse(null);
  }

  private List<Field> defineFields() {
    return switch (this) {
      case LOG_RECORD ->
          List.of(
              defineField(1, "time_unix_nano", ScalarType.FIXED64),
              defineField(2, "severity_number", ScalarType.SEVERITY),
              defineField(3, "severity_text", ScalarType.STRING),
              defineField(5, "body", ANY_VALUE),
              defineRepeatedField(6, "attributes", KEY_VALUE),
              defineField(7, "dropped_attributes_count", ScalarType.UINT32),
              defineField(8, "flags", ScalarType.FIXED32),
              defineField(LogRecordEncoder.TRACE_ID_NUMBER, "trace_id", ScalarType.HEX),
              defineField(LogRecordEncoder.SPAN_ID_NUMBER, "span_id", ScalarType.HEX),
              defineField(11, "observed_time_unix_nano", ScalarType.FIXED64),
              defineField(12, "event_name", ScalarType.STRING));
      case RESOURCE ->
          List.of(
              defineRepeatedField(1, "attributes", KEY_VALUE),
              defineField(2, "dropped_attributes_count", ScalarType.UINT32),
              defineRepeatedField(3, "entity_refs", ENTITY_REF));
      case SCOPE ->
          List.of(
              defineField(1, "name", ScalarType.STRING),
              defineField(2, "version", ScalarType.STRING),
              defineRepeatedField(3, "attributes", KEY_VALUE),
              defineField(4, "dropped_attributes_count", ScalarType.UINT32));
      case ENTITY_REF ->
          List.of(
              defineField(1, "schema_url", ScalarType.STRING),
              defineField(2, "type", ScalarType.STRING),
              defineRepeatedField(3, "id_keys", ScalarType.STRING),
              defineRepeatedField(4, "description_keys", ScalarType.STRING));
      case KEY_VALUE ->
          List.of(defineField(1, "key", ScalarType.STRING), defineField(2, "value", ANY_VALUE));
      case ANY_VALUE ->
          List.of(
              defineField(1, "string_value", ScalarType.STRING),
              defineField(2, "bool_value", ScalarType.BOOL),
              defineField(3, "int_value", ScalarType.INT64),
              defineField(4, "double_value", ScalarType.DOUBLE),
              defineField(5, "array_value", ARRAY_VALUE),
              defineField(6, "kvlist_value", KEY_VALUE_LIST),
              defineField(7, "bytes_value", ScalarType.BASE64));
      case ARRAY_VALUE -> List.of(defineRepeatedField(1, "values", ANY_VALUE));
      case KEY_VALUE_LIST -> List.of(defineRepeatedField(1, "values", KEY_VALUE));
    };
  }

  private static Field defineField(int number, String name, Enum<?> type) {
    return new Field(number, new JsonKey(name), type, false);
  }

  private static Field defineRepeatedField(int number, String name, Enum<?> type) {
    return new Field(number, new JsonKey(name), type, true);
  }
}
