package dev.sediment.bench;

import static dev.sediment.bench.SkewedRandom.WORDS;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Message;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.InstrumentationScope;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.LogsData;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.SeverityNumber;
import io.opentelemetry.proto.resource.v1.Resource;

/// Generates the export requests of instrumented services: each has the resource of one pod, and
/// the records of up to three loggers. `LogsData` has the wire format of such a request.
final class OtlpRequestGenerator {
  private static final List<String> LOGGER_NAMES = List.of("Controller", "Service", "Repository");

  private OtlpRequestGenerator() {}

  /// Returns the request with the records from `startIndex` to `endIndex`, exclusive.
  static LogsData createRequest(long startIndex, long endIndex) {
    var random = new SkewedRandom(startIndex);
    int podIndex = random.nextSkewedInt(40);
    String serviceName = WORDS.get(podIndex % 8);
    ResourceLogs.Builder resourceLogs =
        ResourceLogs.newBuilder()
            .setResource(createResource(serviceName, podIndex))
            .setSchemaUrl("https://opentelemetry.io/schemas/1.37.0");
    for (String loggerName : LOGGER_NAMES) {
      resourceLogs
          .addScopeLogsBuilder()
          .setScope(
              InstrumentationScope.newBuilder()
                  .setName("com.example." + serviceName + "." + loggerName)
                  .setVersion("1.4.0"));
    }
    for (long index = startIndex; index < endIndex; index++) {
      resourceLogs
          .getScopeLogsBuilder(random.nextSkewedInt(LOGGER_NAMES.size()))
          .addLogRecords(createRecord(random, Workload.getEventTime(index)));
    }
    return LogsData.newBuilder().addResourceLogs(resourceLogs).build();
  }

  /// Returns a message or field value as OTLP JSON. Every `bytes` field here is an id, in hex.
  static JsonNode toJson(Object value) {
    JsonNodeFactory nodes = JsonNodeFactory.instance;
    return switch (value) {
      case Message message -> {
        ObjectNode object = nodes.objectNode();
        message
            .getAllFields()
            .forEach((field, child) -> object.set(field.getJsonName(), toJson(child)));
        yield object;
      }
      case List<?> items -> {
        ArrayNode array = nodes.arrayNode();
        items.forEach(item -> array.add(toJson(item)));
        yield array;
      }
      case ByteString id -> nodes.textNode(HexFormat.of().formatHex(id.toByteArray()));
      case EnumValueDescriptor constant -> nodes.numberNode(constant.getNumber());
      case Integer number -> nodes.numberNode(number);
      case Double number -> nodes.numberNode(number);
      default -> nodes.textNode(value.toString());
    };
  }

  private static Resource createResource(String serviceName, int podIndex) {
    var random = new SkewedRandom(podIndex);
    String podName = serviceName + "-" + random.nextHex(10) + "-" + random.nextHex(5);
    return Resource.newBuilder()
        .addAttributes(createAttribute("service.name", serviceName))
        .addAttributes(createAttribute("service.version", "1." + podIndex % 3 + ".0"))
        .addAttributes(createAttribute("service.instance.id", random.nextHex(32)))
        .addAttributes(createAttribute("deployment.environment.name", "production"))
        .addAttributes(createAttribute("k8s.namespace.name", "shop"))
        .addAttributes(createAttribute("k8s.pod.name", podName))
        .addAttributes(createAttribute("k8s.node.name", "node-" + podIndex % 5))
        .addAttributes(createAttribute("telemetry.sdk.language", "java"))
        .addAttributes(createAttribute("telemetry.sdk.name", "opentelemetry"))
        .addAttributes(createAttribute("telemetry.sdk.version", "1.69.1"))
        .build();
  }

  private static LogRecord.Builder createRecord(SkewedRandom random, Instant time) {
    String level = random.pickWeighted(List.of("INFO", "DEBUG", "WARN", "ERROR"), 70, 20, 7, 3);
    long epochNanos = Instant.EPOCH.until(time, ChronoUnit.NANOS);
    String body = random.nextWords(3, 12) + " id=" + random.nextSkewedInt(200_000);
    long status = random.pickWeighted(List.of(200, 201, 304, 404, 500), 85, 4, 6, 4, 1);
    LogRecord.Builder record =
        LogRecord.newBuilder()
            .setTimeUnixNano(epochNanos)
            .setObservedTimeUnixNano(epochNanos + 1_000L * random.nextIntInclusive(5, 200))
            .setSeverityText(level)
            .setSeverityNumber(SeverityNumber.valueOf("SEVERITY_NUMBER_" + level))
            .setBody(AnyValue.newBuilder().setStringValue(body))
            .addAttributes(
                createAttribute("thread.name", "worker-" + random.nextIntInclusive(0, 15)))
            .addAttributes(createAttribute("http.route", "/api/v1/" + random.nextWord() + "s/{id}"))
            .addAttributes(createAttribute("http.response.status_code", status))
            .addAttributes(createAttribute("user.id", (long) random.nextSkewedInt(1_000_000)))
            .addAttributes(createAttribute("duration_ms", random.nextExponential(80, 1)));
    if (random.nextBoolean(0.8)) {
      record
          .setTraceId(ByteString.fromHex(random.nextHex(32)))
          .setSpanId(ByteString.fromHex(random.nextHex(16)))
          .setFlags(1);
    }
    return record;
  }

  private static KeyValue createAttribute(String key, Object value) {
    AnyValue.Builder builder =
        switch (value) {
          case Long number -> AnyValue.newBuilder().setIntValue(number);
          case Double number -> AnyValue.newBuilder().setDoubleValue(number);
          default -> AnyValue.newBuilder().setStringValue(value.toString());
        };
    return KeyValue.newBuilder().setKey(key).setValue(builder).build();
  }
}
