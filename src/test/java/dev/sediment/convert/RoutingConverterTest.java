package dev.sediment.convert;

import static dev.sediment.testing.TestEvents.quoteJson;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.convert.ChunkResult.EventCounts;
import dev.sediment.event.Event;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RoutingConverterTest {
  @TempDir Path directory;
  private LocalTableFixture fixture;

  @BeforeEach
  void setUp() {
    fixture = new LocalTableFixture(directory);
  }

  @Test
  void appliesEachRoutesSchemaToSharedTable() throws IOException {
    fixture.deliverChunk(
        "routes = [{ match = \"a.*\", columns = \"id bigint\" }]",
        List.of(
            TestEvents.of("a_b", "{\"id\":1,\"n\":1}"),
            TestEvents.of("a.b", "{\"id\":2,\"n\":2}")));

    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', id, n, _rest) FROM " + fixture.getTableSql("a_b")))
        .containsExactlyInAnyOrder("1 1", "2 {\"n\":2}");
  }

  @Test
  void partitionsRowsByEventTime() throws IOException {
    ChunkResult result =
        fixture.deliverChunk(
            "",
            createEventsAt("2027-01-02T10:59:59Z", "2027-01-02T11:00:01Z", "2027-01-01T11:00:00Z"));

    assertThat(result.files()).hasSize(3);
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', dt, hour, n) FROM "
                    + fixture.getTableSql("t")
                    + " ORDER BY n"))
        .containsExactly("2027-01-02 10 0", "2027-01-02 11 1", "2027-01-01 11 2");
  }

  @Test
  void writesTwoFilesForRowsAlternatingBetweenTwoHours() throws IOException {
    List<Event> events =
        IntStream.range(0, 10_000)
            .mapToObj(eventIndex ->
                TestEvents.of(
                    "t",
                    TestEvents.TIME.plusSeconds(eventIndex % 2 * 3600L),
                    "{\"n\":" + eventIndex + "}"))
            .toList();

    assertThat(fixture.deliverChunk("", events).files()).hasSize(2);
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', hour, n % 2, count(DISTINCT n)) FROM "
                    + fixture.getTableSql("t")
                    + " GROUP BY hour, n % 2"))
        .containsExactlyInAnyOrder("10 0 5000", "11 1 5000");
  }

  @Test
  void startsDayPartitionAtMidnightInConfiguredZone() throws IOException {
    fixture.deliverChunk(
        "defaults.partition { time = day, zone = Asia/Tokyo }",
        createEventsAt(
            "2026-12-31T14:59:59.999999999Z",
            "2026-12-31T15:00:00Z",
            "2027-01-01T14:59:59Z",
            "2027-01-01T15:00:00Z"));

    assertThat(DuckDb.queryStrings("SELECT dt FROM " + fixture.getTableSql("t") + " ORDER BY n"))
        .containsExactly("2026-12-31", "2027-01-01", "2027-01-01", "2027-01-02");
  }

  @Test
  void partitionsAcrossDaylightSavingTransitions() throws IOException {
    List<Event> events = new ArrayList<>();
    for (String startTime : List.of("2027-03-14T04:59:59Z", "2027-11-07T03:59:59Z")) {
      for (int offsetSeconds = 0; offsetSeconds < 27 * 3600; offsetSeconds += 3600) {
        for (String tag : List.of("days", "hours")) {
          events.add(TestEvents.of(tag, Instant.parse(startTime).plusSeconds(offsetSeconds), "{}"));
          events.add(
              TestEvents.of(tag, Instant.parse(startTime).plusSeconds(offsetSeconds + 1), "{}"));
        }
      }
    }

    fixture.deliverChunk(
        "defaults.partition.zone = America/New_York, routes = [{ match = days, partition.time = day"
            + " }]",
        events);

    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', dt, min(_time), max(_time)) FROM "
                    + fixture.getTableSql("days")
                    + " WHERE dt IN ('2027-03-14', '2027-11-07') GROUP BY dt ORDER BY dt"))
        .containsExactly(
            "2027-03-14 2027-03-14 05:00:00+00 2027-03-15 03:59:59+00",
            "2027-11-07 2027-11-07 04:00:00+00 2027-11-08 04:59:59+00");
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', dt, hour, count(*)) FROM "
                    + fixture.getTableSql("hours")
                    + " WHERE dt IN ('2027-03-14', '2027-11-07') AND hour IN ('01', '02') GROUP BY"
                    + " dt, hour ORDER BY 1"))
        .containsExactly("2027-03-14 01 2", "2027-11-07 01 4", "2027-11-07 02 2");
  }

  @Test
  void escapesPathTraversalInTagsAndPartitionValues() throws IOException {
    String record = "{\"r\":\"../../x\",\"up\":\"..\"}";
    String settings =
        """
        routes = [
          { match = f, partition { time = none, fields = [r] } }
          { match = "b**", table = b, partition.template = "${up}/${r}/${tag}" }
        ]
        """;

    ChunkResult result =
        fixture.deliverChunk(
            settings,
            List.of(
                TestEvents.of("../../x", record),
                TestEvents.of("f", record),
                TestEvents.of("b/../..", record)));

    assertThat(LocalTableFixture.describePartitions(result))
        .containsExactly(
            "t______x/dt=2027-01-01/hour=10/ 1",
            "f/r=..%2F..%2Fx/ 1",
            "b/%2E./%2E.%2F..%2Fx/b%2F..%2F../ 1");
    assertThat(DuckDb.queryStrings("SELECT _tag FROM " + fixture.getTableSql("t______x")))
        .containsExactly("../../x");
    assertThat(DuckDb.queryStrings("SELECT r FROM " + fixture.getTableSql("f")))
        .containsExactly("../../x");
    assertThat(DuckDb.queryStrings("SELECT up || r FROM " + fixture.getTableSql("b")))
        .containsExactly("..../../x");
    try (Stream<Path> entries = Files.list(directory)) {
      assertThat(entries.map(path -> path.getFileName().toString())).containsOnly("lake", "chunk0");
    }
  }

  @Test
  void writesValuesBeyondLimitToOverflowPartitionAndRest() throws IOException {
    List<Event> events =
        IntStream.range(0, 10_000)
            .mapToObj(eventIndex ->
                TestEvents.of("t", "{\"user\":\"u" + eventIndex + "\",\"n\":" + eventIndex + "}"))
            .toList();

    ChunkResult result =
        fixture.deliverChunk("defaults.partition { fields = [user], max-values = 5 }", events);

    assertThat(result.files()).hasSize(6);
    assertThat(LocalTableFixture.describePartitions(result))
        .contains("t/user=__OTHER__/dt=2027-01-01/hour=10/ 9995");
    assertThat(
            DuckDb.queryLong(
                "SELECT count(*) FROM "
                    + fixture.getTableSql("t")
                    + " t WHERE coalesce(_rest->>'user', t.user) = 'u' || n"))
        .isEqualTo(10_000);
  }

  @Test
  void usesDuplicatePartitionFieldAfterNull() throws IOException {
    fixture.deliverChunk(
        "defaults.partition.fields = [region]",
        List.of(TestEvents.of("t", "{\"region\":null,\"region\":\"eu\"}")));

    assertThat(DuckDb.queryStrings("SELECT region FROM " + fixture.getTableSql("t")))
        .containsExactly("eu");
  }

  @Test
  void appliesDefaultAndRequiredConstraintToPartitionField() throws IOException {
    Path schema =
        Files.writeString(
            directory.resolve("t.avsc"),
            """
            {"type": "record", "name": "t", "fields": [
              {"name": "id", "type": "int"},
              {"name": "app", "type": "string"},
              {"name": "region", "type": "string", "default": "eu"}]}
            """);

    fixture.deliverChunk(
        "defaults { schema = \"%s\", strict = true, partition.fields = [app, region] }"
            .formatted(schema),
        List.of(
            TestEvents.of("t", "{\"id\":1,\"app\":\"a\"}"),
            TestEvents.of("t", "{\"id\":2,\"app\":\"a\",\"region\":\"us\"}"),
            TestEvents.of("t", "{\"id\":3}")));

    assertThat(
            DuckDb.queryStrings("SELECT concat(id, app, region) FROM " + fixture.getTableSql("t")))
        .containsExactlyInAnyOrder("1aeu", "2aus");
    assertThat(DuckDb.queryStrings("SELECT record || reason FROM " + fixture.getRejectsSql("t")))
        .containsExactly("{\"id\":3}column app: a value is required");
  }

  @Test
  void preservesTruncatedPartitionValueInRest() throws IOException {
    String value = "長".repeat(200);

    fixture.deliverChunk(
        "defaults.partition.fields = r", List.of(TestEvents.of("t", "{\"r\":\"" + value + "\"}")));

    assertThat(DuckDb.queryStrings("SELECT _rest->>'r' FROM " + fixture.getTableSql("t")))
        .containsExactly(value);
    assertThat(DuckDb.queryStrings("SELECT r FROM " + fixture.getTableSql("t")).get(0))
        .matches("長{39}-\\p{XDigit}{8}");
  }

  @Test
  void parsesFireLensJsonIntoColumns() throws IOException {
    fixture.deliverChunk(
        "",
        List.of(
            TestEvents.of(
                "api-firelens-1",
                "{\"source\":\"stdout\",\"log\":"
                    + quoteJson("{\"took\":5,\"source\":\"db\"}")
                    + "}"),
            TestEvents.of("api-firelens-2", "{\"source\":\"stderr\",\"log\":\"panic\"}")));

    assertThat(
            DuckDb.queryRows(
                "SELECT source, log_source, took, log FROM "
                    + fixture.getTableSql("api")
                    + " ORDER BY _tag"))
        .containsExactly(
            Arrays.asList("stdout", "db", 5L, null), Arrays.asList("stderr", null, null, "panic"));
  }

  @Test
  void countsEventsOnceWhenChunkRoutesToSeveralTables() throws IOException {
    String settings =
        """
        routes = [
          { match = dropped, discard = true }
          { match = a, where = "n > 0" }
          { match = strict, table = b, columns = "n int", strict = true }
          { match = lenient, table = b, columns = "n int" }
        ]
        """;
    List<Event> events = new ArrayList<>();
    for (String eventIndex : List.of("0", "1", "2", "\"x\"")) {
      for (String tag : List.of("dropped", "a", "strict", "lenient")) {
        events.add(TestEvents.of(tag, "{\"n\":" + eventIndex + "}"));
      }
    }

    ChunkResult result = fixture.deliverChunk(settings, events);

    assertThat(result.countsByTable())
        .isEqualTo(
            Map.of(
                "t",
                new EventCounts(4, 4, 0, 0),
                "a",
                new EventCounts(4, 2, 0, 0),
                "b",
                new EventCounts(8, 0, 1, 1)));
    assertThat(DuckDb.queryStrings("SELECT n FROM " + fixture.getTableSql("a")))
        .containsExactly("1", "2");
    assertThat(DuckDb.countRows(fixture.root.resolve("b"))).isEqualTo(7);
    assertThat(DuckDb.queryStrings("SELECT tag || record FROM " + fixture.getRejectsSql("b")))
        .containsExactly("strict{\"n\":\"x\"}");
  }

  @Test
  void writesNoFileWhenAllEventsAreFiltered() throws IOException {
    List<Event> events = List.of(TestEvents.of("t", "{}"));

    for (String settings : List.of("defaults.discard = true", "defaults.where = \"a = 1\"")) {
      ChunkResult result = fixture.deliverChunk(settings, events);

      assertThat(result.files()).isEmpty();
      assertThat(result.countsByTable()).isEqualTo(Map.of("t", new EventCounts(1, 1, 0, 0)));
    }
  }

  @Test
  void neverStoresRemovedField() throws IOException {
    String settings =
        """
        defaults {
          remove = "**.password", compression = none, parse { format = json, keep = true }
          partition.fields = [password]
        }
        routes = [
          { match = declared, columns = "n int" }
          { match = strict, columns = "n int", strict = true }
        ]
        """;
    String secret = "{\"n\":\"x\",\"password\":\"hunter2\",\"user\":{\"Password\":\"hunter2\"}}";
    byte[] encodedRecord = TestEvents.toMsgpack(secret);
    List<Event> events = new ArrayList<>();
    for (String tag : List.of("inferred", "declared", "strict")) {
      events.add(TestEvents.of(tag, secret).setMetadata(encodedRecord, 0, encodedRecord.length));
      events.add(TestEvents.of(tag, "{\"log\":" + quoteJson(secret) + "}"));
      events.add(TestEvents.of(tag, "{\"log\":" + quoteJson(secret.substring(0, 40)) + "}"));
      Event truncatedEvent =
          TestEvents.of(
              tag, TestEvents.TIME, Arrays.copyOf(encodedRecord, encodedRecord.length - 1));
      truncatedEvent.error = "truncated";
      events.add(truncatedEvent);
    }

    ChunkResult result = fixture.deliverChunk(settings, events);

    assertThat(result.getTotalCounts().getRowCount()).isEqualTo(7);
    assertThat(result.getTotalCounts().rejectedCount()).isEqualTo(5);
    var storedContent = new StringBuilder();
    for (ObjectStore.Entry entry : fixture.store.list("")) {
      storedContent
          .append(entry.key())
          .append(new String(Files.readAllBytes(fixture.root.resolve(entry.key())), ISO_8859_1));
    }
    storedContent.append(DuckDb.queryJson("FROM " + fixture.getRejectsSql("*")));
    for (String encoded :
        DuckDb.queryStrings(
            "SELECT unnest([msgpack, coalesce(meta, '')]) FROM " + fixture.getRejectsSql("*"))) {
      storedContent.append(new String(Base64.getDecoder().decode(encoded), ISO_8859_1));
    }
    assertThat(storedContent.toString().contains("{\"n\":\"x\",")).isTrue();
    assertThat(storedContent.toString().contains("hunter")).isFalse();
  }

  private static List<Event> createEventsAt(String... times) {
    return IntStream.range(0, times.length)
        .mapToObj(eventIndex ->
            TestEvents.of("t", Instant.parse(times[eventIndex]), "{\"n\":" + eventIndex + "}"))
        .toList();
  }
}
