package dev.sediment.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import org.msgpack.core.MessageBufferPacker;
import org.msgpack.core.MessagePack;
import org.msgpack.core.MessagePacker;

/// A deterministic stream of synthetic log records. Its name is also its table name.
public enum Workload {
  /// A web server's flat access log.
  ACCESS,
  /// Lines of text with Kubernetes metadata.
  CONTAINER,
  /// Nested product events with lists and optional fields.
  EVENTS,
  /// JSON inside `log`, as FireLens sends it.
  FIRELENS,
  /// A table of 800 columns, of which a row has 14.
  SPARSE;

  private static final Instant START_TIME = Instant.parse("2027-01-01T00:00:00Z");

  /// Events are one millisecond apart.
  public static Instant getEventTime(long index) {
    return START_TIME.plusMillis(index);
  }

  public Stream<ObjectNode> generateRecords(long recordCount) {
    var random = new SkewedRandom(1);
    return LongStream.range(0, recordCount)
        .mapToObj(index -> createRecord(random, getEventTime(index)));
  }

  public String getTag() {
    return this == FIRELENS ? this + "-firelens-" + new SkewedRandom(0).nextHex(32) : toString();
  }

  public String getAvroSchema() throws IOException {
    if (this == SPARSE) {
      return RecordGenerators.createSparseSchema();
    }
    try (InputStream in = Workload.class.getResourceAsStream("/workloads/" + this + ".avsc")) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  /// Encodes a record with msgpack-java, in the shortest forms, as real senders do.
  public static byte[] toMsgpack(JsonNode record) throws IOException {
    try (MessageBufferPacker packer = MessagePack.newDefaultBufferPacker()) {
      packValue(record, packer);
      return packer.toByteArray();
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  /// Returns true if the baselines do the same work on this workload as Sediment.
  boolean isComparableWithBaselines() {
    return this != FIRELENS && this != SPARSE;
  }

  /// Returns the schema without timestamps, decimals and maps, which columnify does not support.
  String getColumnifySchema() throws IOException {
    String labels =
        """
        {"type": "record", "name": "labels", "fields": [{"name": "app", "type": "string"},
          {"name": "tier", "type": "string"}, {"name": "release", "type": "string"}]}\
        """;
    return getAvroSchema()
        .replaceAll("\\{[^{}]*\"timestamp-millis\"[^{}]*}", "\"string\"")
        .replaceAll("\\{[^{}]*\"decimal\"[^{}]*}", "\"double\"")
        .replaceAll("\\{[^{}]*\"map\"[^{}]*}", labels);
  }

  private ObjectNode createRecord(SkewedRandom random, Instant time) {
    return switch (this) {
      case ACCESS -> RecordGenerators.createAccessRecord(random, time);
      case CONTAINER -> RecordGenerators.createContainerRecord(random, time);
      case EVENTS -> RecordGenerators.createProductEvent(random, time);
      case FIRELENS -> RecordGenerators.createFireLensRecord(random, time);
      case SPARSE -> RecordGenerators.createSparseRecord(random, time);
    };
  }

  private static void packValue(JsonNode value, MessagePacker packer) throws IOException {
    switch (value.getNodeType()) {
      case OBJECT -> {
        packer.packMapHeader(value.size());
        for (Map.Entry<String, JsonNode> entry : value.properties()) {
          packValue(entry.getValue(), packer.packString(entry.getKey()));
        }
      }
      case ARRAY -> {
        packer.packArrayHeader(value.size());
        for (JsonNode item : value) {
          packValue(item, packer);
        }
      }
      case NUMBER -> {
        if (value.isIntegralNumber()) {
          packer.packLong(value.asLong());
        } else {
          packer.packDouble(value.asDouble());
        }
      }
      case STRING -> packer.packString(value.asText());
      case BOOLEAN -> packer.packBoolean(value.asBoolean());
      default -> packer.packNil();
    }
  }
}
