package dev.sediment.event;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import org.jspecify.annotations.Nullable;

/// The top-level fields of a record that was received over OTLP, including those of its group.
public enum OtlpField {
  BODY("body"),
  ATTRIBUTES("attributes"),
  DROPPED_ATTRIBUTES_COUNT("dropped_attributes_count"),
  SEVERITY_TEXT("severity_text"),
  SEVERITY_NUMBER("severity_number"),
  EVENT_NAME("event_name"),
  TRACE_ID("trace_id"),
  SPAN_ID("span_id"),
  TRACE_FLAGS("trace_flags"),
  OBSERVED_TIME("observed_time"),
  /// The record's time in decimal, if it is too late to be an event time.
  TIME_UNIX_NANO("time_unix_nano"),
  SERVICE_NAME("service_name"),
  RESOURCE("resource"),
  RESOURCE_DROPPED_ATTRIBUTES_COUNT("resource_dropped_attributes_count"),
  RESOURCE_ENTITY_REFS("resource_entity_refs"),
  SCHEMA_URL("schema_url"),
  SCOPE_NAME("scope_name"),
  SCOPE_VERSION("scope_version"),
  SCOPE_ATTRIBUTES("scope_attributes"),
  SCOPE_DROPPED_ATTRIBUTES_COUNT("scope_dropped_attributes_count"),
  SCOPE_SCHEMA_URL("scope_schema_url");

  /// The start of such a record's tag, which the service name follows.
  public static final String TAG_PREFIX = "otel.";

  /// The prefix of a group's field whose name the record also has, with a different value.
  public static final String CONFLICT_PREFIX = "otel_";

  private final String key;

  @SuppressWarnings("ImmutableEnumChecker") // Never modified or exposed.
  private final byte[] encodedKey;

  OtlpField(String key) {
    this.key = key;
    this.encodedKey = MsgpackWriter.encodeString(key);
  }

  public static @Nullable OtlpField findByKey(String key) {
    return Stream.of(values()).filter(field -> field.key.equals(key)).findFirst().orElse(null);
  }

  /// Returns the record field for `key` in a group's `section`, which is `resource` or `scope`.
  public static String getGroupFieldName(String section, String key) {
    return switch (section + "_" + key) {
      case "resource_attributes" -> RESOURCE.key;
      case "resource_schema_url" -> SCHEMA_URL.key;
      default -> section + "_" + key;
    };
  }

  public String getKey() {
    return key;
  }

  public MsgpackWriter writeKey(MsgpackWriter out) {
    return out.writeRaw(encodedKey, 0, encodedKey.length);
  }
}
