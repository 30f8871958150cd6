package dev.sediment;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.sediment.bench.Workload;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.MinioServer;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/// End to end: sends each workload through the daemon to MinIO, and reads it with DuckDB and
/// PyArrow.
@Tag("interop")
class WorkloadsIT {
  private static final int EVENTS_PER_REQUEST = 1_000;
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final DateTimeFormatter MILLIS_FORMATTER =
      new DateTimeFormatterBuilder().appendInstant(3).toFormatter();

  /// The timestamp format of both readers. A timestamp stored as a string keeps its T and Z.
  private static final Pattern PRINTED_TIMESTAMP =
      Pattern.compile("[\\d-]{10} [\\d:.]+\\+00(:00)?");

  private static final String PYARROW_SCRIPT =
      """
      import decimal, json, sys, pyarrow as pa, pyarrow.dataset as ds
      keys = ds.partitioning(pa.schema([("dt", pa.string()), ("hour", pa.string())]), flavor="hive")
      table = ds.dataset(sys.argv[1], partitioning=keys).to_table()
      table.validate(full=True)
      to_json_value = lambda value: float(value) if isinstance(value, decimal.Decimal) else str(value)
      for row in table.sort_by("_time").to_pylist(maps_as_pydicts="strict"):
          print(json.dumps(row, default=to_json_value))
      """;

  private static MinioServer minio;

  @TempDir Path directory;

  @BeforeAll
  static void startMinio(@TempDir Path dataDirectory) throws IOException {
    minio = new MinioServer(dataDirectory);
  }

  @AfterAll
  static void stopMinio() {
    minio.close();
  }

  static Stream<Arguments> provideWorkloads() {
    return Stream.of(Workload.values())
        .flatMap(
            workload -> Stream.of(Arguments.of(workload, true), Arguments.of(workload, false)));
  }

  @ParameterizedTest(name = "{0}, declared: {1}")
  @MethodSource("provideWorkloads")
  void roundTripsEveryValueInCorrectPartition(Workload workload, boolean hasDeclaredSchema)
      throws IOException {
    List<ObjectNode> records =
        workload.generateRecords(workload == Workload.SPARSE ? 4_000 : 20_000).toList();
    String bucket = minio.createBucket();
    List<String> flags = new ArrayList<>(List.of("--output", bucket));
    if (hasDeclaredSchema) {
      Files.writeString(directory.resolve("schema.avsc"), workload.getAvroSchema());
      flags.addAll(List.of("--schema", "schema.avsc"));
    }

    try (RunningDaemon daemon =
        SedimentLauncher.create(directory)
            .withS3Endpoint(minio)
            .startDaemon(flags.toArray(String[]::new))) {
      sendRecords(daemon, workload.getTag(), records, 0, records.size() / 2);
      daemon.flush();
      sendRecords(daemon, workload.getTag(), records, records.size() / 2, records.size());
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }

    Path tableDirectory =
        minio.download(bucket, directory.resolve("copy")).resolve(workload.toString());
    List<String> duckDbRows =
        DuckDb.queryJson("FROM " + DuckDb.toTableSource(tableDirectory) + " ORDER BY _time");
    assertRows(duckDbRows, workload, records);
    String pyarrowOutput =
        Subprocesses.run(
                Subprocesses.findInteropProgram("python"),
                "-c",
                PYARROW_SCRIPT,
                tableDirectory.toString())
            .assertSuccess();
    assertRows(pyarrowOutput.lines().toList(), workload, records);
  }

  private static void sendRecords(
      RunningDaemon daemon, String tag, List<ObjectNode> records, int startIndex, int endIndex)
      throws IOException {
    try (ForwardClient client = ForwardClient.connect(Endpoint.parse(daemon.getAddress()))) {
      var entries = new EntryBatch();
      for (int index = startIndex; index < endIndex; index++) {
        byte[] record = Workload.toMsgpack(records.get(index));
        if (entries.add(getEventTime(index), record, 0, record.length).getEntryCount()
            == EVENTS_PER_REQUEST) {
          client.send(tag, entries);
          entries.clear();
        }
      }
    }
  }

  /// The times cross midnight, and the hour changes within requests.
  private static Instant getEventTime(int index) {
    return Instant.parse("2026-12-31T23:50:00Z").plusNanos(index * 700_000_123L);
  }

  private static void assertRows(List<String> rows, Workload workload, List<ObjectNode> records)
      throws IOException {
    assertThat(rows.size()).isEqualTo(records.size());
    for (int index = 0; index < rows.size(); index++) {
      assertThat(canonicalize(JSON.readTree(rows.get(index))))
          .isEqualTo(
              canonicalize(createExpectedRow(workload, records.get(index), getEventTime(index))));
    }
  }

  private static ObjectNode createExpectedRow(Workload workload, ObjectNode record, Instant time)
      throws IOException {
    ObjectNode row = record.deepCopy();
    if (workload == Workload.FIRELENS) {
      row.setAll((ObjectNode) JSON.readTree(row.remove("log").asText()));
    }
    return row.put("_time", MILLIS_FORMATTER.format(time.truncatedTo(ChronoUnit.MILLIS)))
        .put("_nanos", time.get(ChronoField.NANO_OF_SECOND) % 1_000_000)
        .put("_tag", workload.getTag())
        .put("dt", time.atOffset(UTC).toLocalDate().toString())
        .put("hour", "%02d".formatted(time.atOffset(UTC).getHour()));
  }

  /// Removes null and empty fields, and normalizes numbers and timestamps.
  private static JsonNode canonicalize(JsonNode value) {
    if (value.isObject()) {
      ObjectNode fields = JSON.createObjectNode();
      value.forEachEntry((name, field) -> {
        if (!field.isNull() && !(field.isArray() && field.isEmpty())) {
          fields.set(name, canonicalize(field));
        }
      });
      return fields;
    }
    if (value.isArray()) {
      ArrayNode items = JSON.createArrayNode();
      value.forEach(item -> items.add(canonicalize(item)));
      return items;
    }
    if (value.isNumber()) {
      return new DecimalNode(value.decimalValue().stripTrailingZeros());
    }
    return PRINTED_TIMESTAMP.matcher(value.asText()).matches()
        ? new TextNode(
            MILLIS_FORMATTER.format(
                OffsetDateTime.parse(
                    value.asText().replace(' ', 'T').replaceFirst("\\+00.*", "Z"))))
        : value;
  }
}
