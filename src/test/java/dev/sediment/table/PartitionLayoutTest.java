package dev.sediment.table;

import static dev.sediment.testing.TestEvents.quoteJson;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.table.PartitionLayout.Granularity;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionLayoutTest {
  private static final ZoneId UTC = ZoneOffset.UTC;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "UTC",
        "Asia/Kathmandu",
        "America/Sao_Paulo",
        "Australia/Lord_Howe",
        "Pacific/Apia",
        "Africa/Monrovia"
      })
  void assignsLocalHourAroundZoneTransitions(String zoneName) {
    ZoneId zone = ZoneId.of(zoneName);
    PartitionLayout layout = PartitionLayout.ofHive(Granularity.HOUR, zone, List.of(), 1);
    Partitioner partitioner = layout.createPartitioner();
    DateTimeFormatter oracle =
        DateTimeFormatter.ofPattern("'dt='uuuu-MM-dd'/hour='HH/").withZone(zone);
    var random = new Random(7);
    List<Instant> transitions =
        zone.getRules().getTransitions().stream()
            .map(transition -> transition.getInstant())
            .toList();
    for (int iteration = 0; iteration < 1500; iteration++) {
      Instant baseTime =
          transitions.isEmpty()
              ? TestEvents.TIME
              : transitions.get(iteration / 15 % transitions.size());
      Instant time = baseTime.plusSeconds(random.nextInt(-5000, 5000));

      String partitionPath = partitioner.getPartitionPath(TestEvents.of("t", time, "{}"));

      assertThat(partitionPath).isEqualTo(oracle.format(time));
      assertThat(mayContainRowsSince(layout, partitionPath, time))
          .as(partitionPath + " at " + time)
          .isTrue();
    }
  }

  @Test
  void mapsEquivalentValuesToSamePath() {
    Partitioner partitioner =
        PartitionLayout.ofHive(Granularity.DAY, UTC, List.of("n"), 9).createPartitioner();

    assertThat(partitioner.getPartitionPath(TestEvents.of("t", TestEvents.TIME, "{\"n\":7}")))
        .isEqualTo("n=7/dt=2027-01-01/")
        .isEqualTo(
            partitioner.getPartitionPath(
                TestEvents.of("t", TestEvents.TIME.plusSeconds(7200), "{\"n\":\"7\"}")));
    assertThat(PartitionLayout.NONE.createPartitioner().getPartitionPath(TestEvents.of("t", "{}")))
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          "eu west+日本"     ; eu west+日本               ; false
          "../../x"         ; ..%2F..%2Fx                ; false
          "a=b%\\n\\\\"     ; a%3Db%25%0A%5C             ; false
          -1.5              ; -1.5                       ; false
          true              ; true                       ; false
          null              ; __HIVE_DEFAULT_PARTITION__ ; false
          ""                ; __HIVE_DEFAULT_PARTITION__ ; true
          "NULL"            ; NULL                       ; true
          "__OTHER__"       ; __OTHER__                  ; true
          [1]               ; %5B1%5D                    ; true
          "\\ud83d"         ; \ufffd                     ; true
          """)
  void escapesValuesLikeHive(String value, String expected, boolean expectedLossy) {
    Partitioner partitioner =
        PartitionLayout.ofHive(Granularity.NONE, UTC, List.of("k.Ns"), 9).createPartitioner();

    assertThat(partitioner.getPartitionPath(TestEvents.of("t", "{\"k\":{\"Ns\":" + value + "}}")))
        .isEqualTo("k_ns=" + expected + "/");
    assertThat(partitioner.isLossy()).isEqualTo(expectedLossy);
  }

  @Test
  void unescapesEscapedValues() {
    assertThat(PartitionPath.unescape(PathSegments.escape("a+b %2F/日本\n")))
        .isEqualTo("a+b %2F/日本\n");
    assertThat(PartitionPath.unescape("100%")).isEqualTo("100%");
    assertThat(PartitionPath.unescape(PartitionPath.NULL_VALUE)).isNull();
  }

  @Test
  void producesValidKeysForArbitraryValuesAndTags() {
    PartitionLayout layout =
        PartitionLayout.ofTemplate("${a}/${b}${tag[0]}/c=${c}/${tag}-%Y", UTC, 10_000);
    Partitioner partitioner = layout.createPartitioner();
    List<String> tokens =
        List.of(
            ".", "..", "/", "_", "\\", "\0", "%", "日", "\uffff", "🍣".repeat(40), "/".repeat(99));
    var random = new Random(3);
    for (int iteration = 0; iteration < 2000; iteration++) {
      Object[] values = new Object[4];
      for (int i = 0; i < values.length; i++) {
        values[i] =
            String.join(
                "",
                random.ints(random.nextInt(4), 0, tokens.size()).mapToObj(tokens::get).toList());
      }
      String record =
          "{\"a\":"
              + quoteJson((String) values[0])
              + ",\"b\":"
              + quoteJson((String) values[1])
              + ",\"c\":"
              + quoteJson((String) values[2])
              + "}";

      String partitionPath =
          partitioner.getPartitionPath(TestEvents.of((String) values[3], record));

      assertThat(partitionPath).matches("([^._/][^/\\\\\0\uffff]*/){4}");
      assertThat(PathSegments.getUtf8Length(partitionPath)).isLessThanOrEqualTo(400);
      assertThat(partitionPath.split("/", -1))
          .allMatch(segment -> PathSegments.getUtf8Length(segment) <= 255);
    }
  }

  @Test
  void expandsFluentdPathTemplate() {
    PartitionLayout layout =
        PartitionLayout.ofTemplate(
            "${tag[1]}/env=${env}/${$.k.a/b}/%Y/%m/%d/%H%M/", ZoneId.of("+09:00"), 9);

    assertThat(
            layout
                .createPartitioner()
                .getPartitionPath(TestEvents.of("a.web", "{\"env\":\"prod\",\"k\":{\"a/b\":1}}")))
        .isEqualTo("web/env=prod/1/2027/01/01/1930/");
    assertThat(layout.getKeys()).containsExactly("env");
    assertThat(layout.getPathFields()).containsExactly("env");
  }

  @Test
  void prunesPartitionsBeforeLowerBound() {
    Instant since = Instant.parse("2027-03-02T01:30:00Z");
    PartitionLayout hiveLayout =
        PartitionLayout.ofHive(Granularity.HOUR, ZoneId.of("Asia/Tokyo"), List.of("r"), 9);
    PartitionLayout templateLayout = PartitionLayout.ofTemplate("${r}/%Y/%m/%d", UTC, 9);

    assertThat(
            List.of(
                "",
                "r=eu",
                "r=eu/dt=2027-03-02/",
                "r=eu/dt=2027-03-02/hour=10",
                "r=eu/dt=invalid",
                "dt=2027-02-31"))
        .allMatch(partitionPath -> mayContainRowsSince(hiveLayout, partitionPath, since));
    assertThat(List.of("r=eu/dt=2027-03-01", "dt=2027-03-02/hour=09/"))
        .noneMatch(partitionPath -> mayContainRowsSince(hiveLayout, partitionPath, since));
    assertThat(List.of("1999", "1999/2027", "x/2027/03", "x/2027/03/02", "x/2028/01"))
        .allMatch(partitionPath -> mayContainRowsSince(templateLayout, partitionPath, since));
    assertThat(List.of("x/2026", "x/2027/02", "x/2027/03/01"))
        .noneMatch(partitionPath -> mayContainRowsSince(templateLayout, partitionPath, since));
  }

  private static boolean mayContainRowsSince(
      PartitionLayout layout, String partitionPath, Instant since) {
    return new PartitionPath("t", List.of(partitionPath.split("/", -1)))
        .mayContainRowsSince(layout, since);
  }
}
