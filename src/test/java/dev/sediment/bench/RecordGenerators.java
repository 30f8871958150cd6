package dev.sediment.bench;

import static dev.sediment.bench.SkewedRandom.WORDS;

import module java.base;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/// Generates the records of each workload. They contain random IDs, so that compression ratios are
/// realistic.
final class RecordGenerators {
  private static final DateTimeFormatter MILLIS_FORMAT =
      new DateTimeFormatterBuilder().appendInstant(3).toFormatter();
  private static final List<String> JAPANESE_MESSAGES =
      List.of("注文を確定しました", "在庫が不足しています", "決済に失敗しました", "ログインしました");
  private static final int SPARSE_COLUMN_COUNT = 800;
  private static final List<String> SPARSE_TYPES = List.of("long", "string", "double", "boolean");

  private RecordGenerators() {}

  static ObjectNode createAccessRecord(SkewedRandom random, Instant time) {
    long clientAddress = random.nextSkewedInt(60_000) * 2654435761L % (1 << 24);
    String path = "/api/v" + (1 + random.nextSkewedInt(3)) + "/" + random.nextWord() + "s";
    String browser =
        "Chrome/" + (150 - random.nextSkewedInt(40)) + ".0." + random.nextSkewedInt(12) + ".0";
    return createObject()
        .put("timestamp", MILLIS_FORMAT.format(time))
        .put(
            "remote_addr",
            "10."
                + (clientAddress >> 16)
                + "."
                + ((clientAddress >> 8) & 255)
                + "."
                + (clientAddress & 255))
        .put("host", WORDS.get(random.nextSkewedInt(6)) + ".example.com")
        .put("method", random.pickWeighted(List.of("GET", "POST", "PUT", "DELETE"), 80, 14, 4, 2))
        .put("path", random.nextBoolean(0.6) ? path + "/" + random.nextSkewedInt(200_000) : path)
        .put("status", random.pickWeighted(List.of(200, 201, 304, 404, 500), 85, 4, 6, 4, 1))
        .put("bytes_sent", random.nextLogNormal(8, 1.5))
        .put("request_time", random.nextExponential(1 / 12.0, 3))
        .put(
            "referer",
            random.nextBoolean(0.7) ? "https://www.example.com/" + random.nextWord() : null)
        .put(
            "user_agent",
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
                + browser
                + " Safari/537.36")
        .put("request_id", random.nextHex(32))
        .put("user_id", random.nextSkewedInt(1_000_000))
        .put("cached", random.nextBoolean(0.3));
  }

  static ObjectNode createContainerRecord(SkewedRandom random, Instant time) {
    int pod = random.nextSkewedInt(40);
    var podRandom = new SkewedRandom(pod);
    String app = WORDS.get(pod % 8);
    String level = random.pickWeighted(List.of("INFO", "DEBUG", "WARN", "ERROR"), 70, 20, 7, 3);
    ObjectNode record =
        createObject()
            .put("log", createLogLine(random, time, level))
            .put("source", level.equals("ERROR") ? "stderr" : "stdout")
            .put("container_id", podRandom.nextHex(64))
            .put("container_name", app);
    record
        .putObject("kubernetes")
        .put("pod_name", app + "-" + podRandom.nextHex(10) + "-" + podRandom.nextHex(5))
        .put("namespace_name", "production")
        .put("host", "node-" + pod % 5)
        .put("container_image", "registry.example.com/" + app + ":1." + pod % 3 + ".0")
        .putObject("labels")
        .put("app", app)
        .put("tier", "backend")
        .put("release", "r" + pod % 3);
    return record;
  }

  static ObjectNode createProductEvent(SkewedRandom random, Instant time) {
    String type =
        random.pickWeighted(List.of("view", "click", "search", "purchase"), 60, 25, 10, 5);
    ObjectNode event =
        createObject()
            .put("event_id", random.nextHex(32))
            .put("type", type)
            .put("occurred_at", MILLIS_FORMAT.format(time));
    event
        .putObject("user")
        .put("id", random.nextSkewedInt(1_000_000))
        .put("plan", random.pickUniform(List.of("free", "pro", "team")))
        .put("new", random.nextBoolean(0.1));
    event
        .putObject("device")
        .put("os", random.pickUniform(List.of("ios", "android", "web")))
        .put("version", (18 - random.nextSkewedInt(6)) + "." + random.nextIntInclusive(0, 3));
    ArrayNode tags = event.putArray("tags");
    for (int remaining = random.nextIntInclusive(0, 3); remaining > 0; remaining--) {
      tags.add(random.nextWord());
    }
    event.put("duration_ms", (long) random.nextExponential(300, 3));
    if (random.nextBoolean(0.5)) {
      event
          .putObject("geo")
          .put("lat", random.nextUniform(31, 43, 4))
          .put("lon", random.nextUniform(130, 145, 4));
    }
    if (type.equals("search")) {
      int firstWordIndex = random.nextIntInclusive(0, WORDS.size() - 1);
      int secondWordIndex =
          (firstWordIndex + random.nextIntInclusive(1, WORDS.size() - 1)) % WORDS.size();
      event.put("query", WORDS.get(firstWordIndex) + " " + WORDS.get(secondWordIndex));
    }
    if (type.equals("purchase")) {
      ArrayNode items = event.putArray("items");
      for (int remaining = random.nextIntInclusive(1, 5); remaining > 0; remaining--) {
        items
            .addObject()
            .put("sku", "SKU-" + random.nextSkewedInt(5000))
            .put("quantity", 1 + random.nextSkewedInt(5))
            .put("price", random.nextUniform(1, 500, 2));
      }
    }
    // Some producers write their keys in another order.
    return random.nextBoolean(0.2) ? reverseKeyOrder(event) : event;
  }

  /// An access record that its container printed as a line of JSON.
  static ObjectNode createFireLensRecord(SkewedRandom random, Instant time) {
    return createObject()
        .put("container_id", new SkewedRandom(0).nextHex(32) + "-2531612879")
        .put("container_name", "api")
        .put("source", "stdout")
        .put("log", createAccessRecord(random, time).toString());
  }

  /// An ID, a timestamp, and twelve random other columns.
  static ObjectNode createSparseRecord(SkewedRandom random, Instant time) {
    ObjectNode record =
        createObject().put("id", random.nextHex(32)).put("at", MILLIS_FORMAT.format(time));
    TreeSet<Integer> columns = new TreeSet<>();
    while (columns.size() < 12) {
      columns.add(random.nextIntInclusive(2, SPARSE_COLUMN_COUNT - 1));
    }
    for (int column : columns) {
      String name = getSparseColumnName(column);
      switch (getSparseColumnType(column)) {
        case "long" -> record.put(name, random.nextSkewedInt(100_000));
        case "string" -> record.put(name, random.nextWords(1, 3));
        case "double" -> record.put(name, random.nextUniform(0, 100, 2));
        default -> record.put(name, random.nextBoolean(0.3));
      }
    }
    return record;
  }

  static String createSparseSchema() {
    ObjectNode schema = createObject().put("type", "record").put("name", "sparse");
    ArrayNode fields = schema.putArray("fields");
    fields.addObject().put("name", "id").put("type", "string");
    fields
        .addObject()
        .put("name", "at")
        .putObject("type")
        .put("type", "long")
        .put("logicalType", "timestamp-millis");
    for (int column = 2; column < SPARSE_COLUMN_COUNT; column++) {
      fields
          .addObject()
          .put("name", getSparseColumnName(column))
          .putArray("type")
          .add("null")
          .add(getSparseColumnType(column));
    }
    return schema.toString();
  }

  private static String getSparseColumnName(int column) {
    return WORDS.get(column % WORDS.size()) + "_" + column;
  }

  private static String getSparseColumnType(int column) {
    return SPARSE_TYPES.get(column % SPARSE_TYPES.size());
  }

  private static String createLogLine(SkewedRandom random, Instant time, String level) {
    var line = new StringBuilder(MILLIS_FORMAT.format(time)).append(' ').append(level);
    line.append(" [worker-")
        .append(random.nextIntInclusive(0, 15))
        .append("] ")
        .append(random.nextWords(3, 12));
    line.append(" trace=")
        .append(random.nextHex(16))
        .append(" took=")
        .append(random.nextIntInclusive(0, 899))
        .append("ms");
    if (random.nextBoolean(0.1)) {
      line.append(' ').append(random.pickUniform(JAPANESE_MESSAGES));
    }
    for (int remaining = level.equals("ERROR") ? random.nextIntInclusive(5, 30) : 0;
        remaining > 0;
        remaining--) {
      line.append("\n\tat com.example.").append(random.pickUniform(WORDS));
      line.append(".Service.run(Service.java:").append(random.nextIntInclusive(0, 399)).append(')');
    }
    return line.toString();
  }

  private static ObjectNode reverseKeyOrder(ObjectNode record) {
    var entries = new ArrayList<>(record.properties());
    Collections.reverse(entries);
    ObjectNode reversedRecord = createObject();
    entries.forEach(entry -> reversedRecord.set(entry.getKey(), entry.getValue()));
    return reversedRecord;
  }

  private static ObjectNode createObject() {
    return JsonNodeFactory.instance.objectNode();
  }
}
