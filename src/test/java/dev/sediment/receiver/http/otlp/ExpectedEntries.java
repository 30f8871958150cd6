package dev.sediment.receiver.http.otlp;

import static dev.sediment.receiver.http.otlp.DecodedEntry.formatMap;
import static dev.sediment.receiver.http.otlp.DecodedEntry.formatString;

import module java.base;

import com.google.protobuf.ByteString;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.EntityRef;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;

/// Derives the entries of a request from the generated protobuf classes.
final class ExpectedEntries {
  private static final Instant END_OF_EVENT_TIME = Instant.ofEpochSecond(0xffff_fffeL);

  private final List<String> fields = new ArrayList<>();

  private ExpectedEntries() {}

  static List<DecodedEntry> deriveEntries(ExportLogsServiceRequest request) {
    var entries = new ArrayList<DecodedEntry>();
    for (ResourceLogs resourceLogs : request.getResourceLogsList()) {
      String serviceName =
          resourceLogs.getResource().getAttributesList().stream()
              .filter(attribute -> attribute.getKey().equals("service.name"))
              .map(attribute -> attribute.getValue())
              .map(v -> v.hasBytesValue() ? v.getBytesValue().toStringUtf8() : v.getStringValue())
              .findFirst()
              .filter(name -> !name.isBlank())
              .orElse("unknown_service");
      String tag = "otel." + serviceName.replaceAll("[\\p{javaWhitespace}\\p{Cc}]", "_");
      for (ScopeLogs scopeLogs : resourceLogs.getScopeLogsList()) {
        String group =
            "{'resource': %s, 'scope': %s}"
                .formatted(formatResource(resourceLogs), formatScope(scopeLogs));
        for (LogRecord record : scopeLogs.getLogRecordsList()) {
          Instant time =
              LongStream.of(record.getTimeUnixNano(), record.getObservedTimeUnixNano())
                  .filter(nanos -> nanos != 0)
                  .mapToObj(ExpectedEntries::toInstant)
                  .filter(END_OF_EVENT_TIME::isAfter)
                  .findFirst()
                  .orElse(DecodedEntry.RECEIVE_TIME);
          entries.add(new DecodedEntry(tag, time.toString(), group, formatRecord(record)));
        }
      }
    }
    return entries;
  }

  private static String formatResource(ResourceLogs logs) {
    var resource = logs.getResource();
    var entityRefs = resource.getEntityRefsList().stream().map(ExpectedEntries::formatEntityRef);
    return new ExpectedEntries()
        .addField("attributes", formatAttributes(resource.getAttributesList()))
        .addUnsigned("dropped_attributes_count", resource.getDroppedAttributesCount())
        .addField("entity_refs", entityRefs.toList().toString())
        .addString("schema_url", logs.getSchemaUrl())
        .formatFields();
  }

  private static String formatEntityRef(EntityRef entityRef) {
    return "{'description_keys': %s, 'id_keys': %s, 'schema_url': '%s', 'type': '%s'}"
        .formatted(
            entityRef.getDescriptionKeysList().stream().map(key -> "'" + key + "'").toList(),
            entityRef.getIdKeysList().stream().map(key -> "'" + key + "'").toList(),
            entityRef.getSchemaUrl(),
            entityRef.getType());
  }

  private static String formatScope(ScopeLogs logs) {
    return new ExpectedEntries()
        .addString("name", logs.getScope().getName())
        .addString("version", logs.getScope().getVersion())
        .addField("attributes", formatAttributes(logs.getScope().getAttributesList()))
        .addUnsigned("dropped_attributes_count", logs.getScope().getDroppedAttributesCount())
        .addString("schema_url", logs.getSchemaUrl())
        .formatFields();
  }

  private static String formatRecord(LogRecord record) {
    var expected =
        new ExpectedEntries()
            .addField("attributes", formatAttributes(record.getAttributesList()))
            .addUnsigned("dropped_attributes_count", record.getDroppedAttributesCount())
            .addField("severity_number", String.valueOf(record.getSeverityNumberValue()))
            .addString("severity_text", record.getSeverityText())
            .addString("event_name", record.getEventName())
            .addUnsigned("trace_flags", record.getFlags())
            .addId("trace_id", record.getTraceId())
            .addId("span_id", record.getSpanId());
    if (record.getObservedTimeUnixNano() != 0) {
      expected.addField("observed_time", toInstant(record.getObservedTimeUnixNano()).toString());
    }
    if (!toInstant(record.getTimeUnixNano()).isBefore(END_OF_EVENT_TIME)) {
      expected.addString("time_unix_nano", Long.toUnsignedString(record.getTimeUnixNano()));
    }
    AnyValue body = record.getBody();
    for (KeyValue entry : body.getKvlistValue().getValuesList()) {
      boolean isReserved =
          entry.getKey().equals("resource")
              || (entry.getKey().equals("event_name") && !record.getEventName().isEmpty());
      expected.fields.add(
          "'%s%s': %s"
              .formatted(isReserved ? "body_" : "", entry.getKey(), formatValue(entry.getValue())));
    }
    if (!body.hasKvlistValue() && !formatValue(body).equals("null")) {
      expected.fields.add("'body': " + formatValue(body));
    }
    return expected.formatFields();
  }

  private static String formatAttributes(List<KeyValue> attributes) {
    return formatMap(
        attributes.stream()
            .map(entry -> "'" + entry.getKey() + "': " + formatValue(entry.getValue()))
            .toList());
  }

  private static String formatValue(AnyValue value) {
    return switch (value.getValueCase()) {
      case STRING_VALUE -> formatString(value.getStringValueBytes().toByteArray());
      case BYTES_VALUE -> formatString(value.getBytesValue().toByteArray());
      case BOOL_VALUE -> String.valueOf(value.getBoolValue());
      case INT_VALUE -> String.valueOf(value.getIntValue());
      case DOUBLE_VALUE -> String.valueOf(value.getDoubleValue());
      case ARRAY_VALUE ->
          value.getArrayValue().getValuesList().stream()
              .map(ExpectedEntries::formatValue)
              .toList()
              .toString();
      case KVLIST_VALUE -> formatAttributes(value.getKvlistValue().getValuesList());
      default -> "null";
    };
  }

  private static Instant toInstant(long unsignedNanos) {
    return Instant.ofEpochSecond(
        Long.divideUnsigned(unsignedNanos, 1_000_000_000),
        Long.remainderUnsigned(unsignedNanos, 1_000_000_000));
  }

  private ExpectedEntries addId(String name, ByteString id) {
    String hex = HexFormat.of().formatHex(id.toByteArray());
    return addString(name, hex.matches("0*") ? "" : hex);
  }

  private ExpectedEntries addString(String name, String value) {
    return addField(name, "'" + value + "'");
  }

  private ExpectedEntries addUnsigned(String name, int value) {
    return addField(name, Integer.toUnsignedString(value));
  }

  /// Adds a field unless it has its default value.
  private ExpectedEntries addField(String name, String formattedValue) {
    if (!Set.of("''", "0", "{}", "[]").contains(formattedValue)) {
      fields.add("'" + name + "': " + formattedValue);
    }
    return this;
  }

  private String formatFields() {
    return formatMap(fields);
  }
}
