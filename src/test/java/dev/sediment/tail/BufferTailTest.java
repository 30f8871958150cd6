package dev.sediment.tail;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.query.FieldSelector;
import dev.sediment.testing.Polling;
import dev.sediment.testing.TestEvents;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class BufferTailTest {
  private static final String CARD_MASK =
      "defaults { mask = [\"card=\\\\d+\"], remove = [password] }\n";

  private static final String POD_TAG =
      "kube.var.log.containers.web-1_shop_web-" + "a".repeat(64) + ".log";

  @TempDir Path directory;
  private TailFixture fixture;

  @BeforeEach
  void createFixture() {
    fixture = new TailFixture(directory);
  }

  @AfterEach
  void closeFixture() throws IOException {
    fixture.close();
  }

  @Test
  void showsCopiesWithColumnsOfTheirTableAndEachEventOnce() throws Exception {
    fixture.startDaemon(
        CARD_MASK
            + """
            routes = [
              { match = "app.**", table = app, rename.lvl = level, copies = [
                { where = "level = ERROR", table = errors }
                { where = "n = 1", table = errors }
              ] }
              { match = errors, columns = ["n bigint", "msg string"], unknown-fields = drop }
            ]
            """);
    fixture.sendRecords(
        "app.web", "{\"n\":1,\"lvl\":\"ERROR\",\"msg\":\"card=1\"}", "{\"n\":2,\"lvl\":\"INFO\"}");

    fixture.startTail(Instant.EPOCH, "errors");
    assertThat(fixture.takeRows(1))
        .singleElement()
        .asString()
        .endsWith("\"_tag\":\"app.web\",\"n\":1,\"msg\":\"***\"}");
    fixture.startTail(Instant.EPOCH, "errors", "app");
    assertThat(fixture.takeRows(2)).hasSize(2);
  }

  @Test
  void showsNewEventsAfterTransformsWithoutFlush() throws Exception {
    fixture.startDaemon(
        CARD_MASK
            + """
            source-address-field = peer
            routes = [
              { match = "app.**", parse.format = json, where = ["level != DEBUG"], add.env = prod }
              { match = "shop.**", columns = ["id bigint"], unknown-fields = drop }
              { match = "noise.**", discard = true }
            ]
            """);
    fixture.sendRecords("app.web", "{\"msg\":\"before the start\"}");
    fixture.startTail(null);

    fixture.sendRecords(
        "app.web",
        createLogRecord("{\"level\":\"DEBUG\"}"),
        "7",
        createLogRecord(
            "{\"level\":\"INFO\",\"password\":\"p\",\"msg\":\"card=41\",\"_tag\":1,\"a\":null}"));
    fixture.sendRecords("noise.x", "{\"n\":1}");
    fixture.sendRecords("shop.orders", "{\"id\":1,\"email\":\"e\"}");

    String prefix = "{\"_time\":\"2026-01-01T10:00:00.000Z\",\"_nanos\":0,\"_tag\":";
    assertThat(fixture.takeRows(2))
        .containsExactlyInAnyOrder(
            prefix
                + "\"app.web\",\"peer\":\"127.0.0.1\",\"level\":\"INFO\",\"msg\":\"***\",\"_tag_2\":1,\"env\":\"prod\"}",
            prefix + "\"shop.orders\",\"id\":1}");
    assertThat(fixture.notices)
        .singleElement()
        .asString()
        .contains("rejected", "the record is not a map");
  }

  @Test
  void showsEachEventOnceAcrossSealsAndRestartWithNewRoutes() throws Exception {
    fixture.selector = new FieldSelector(List.of("n", "email"));
    fixture.startDaemon("buffer.chunk-size = 1KiB");
    fixture.startTail(null, "app");
    List<String> expectedRows = new ArrayList<>();

    for (int n = 0; n < 20; n++) {
      fixture.sendRecords("app", "{\"n\":%d,\"padding\":\"%s\"}".formatted(n, "x".repeat(200)));
      expectedRows.add("{\"n\":" + n + "}");
      fixture.pollOnce();
    }
    fixture.sendRecords("unselected", "{\"n\":-1}");
    assertThat(fixture.takeRows(20)).isEqualTo(expectedRows);

    fixture.sendRecords("app", "{\"n\":20}");
    fixture.stopDaemon();
    assertThat(fixture.takeRows(1))
        .as("the event of a deleted chunk")
        .containsExactly("{\"n\":20}");
    fixture.startDaemon("defaults.remove = [email]");
    fixture.sendRecords("app", "{\"n\":21,\"email\":\"e\"}");

    assertThat(fixture.takeRows(1)).containsExactly("{\"n\":21}");
    assertThat(fixture.notices)
        .containsExactly(
            "the daemon has stopped; waiting for it to start", "the daemon has started");
  }

  @Test
  void selectsTableThatIsNamedByField() throws Exception {
    fixture.selector = new FieldSelector(List.of("n"));
    fixture.startDaemon("routes = [{ match = \"kube.**\", table = \"k8s_${ns}\" }]");
    fixture.startTail(null, "k8s_shop", "kube.b");

    fixture.sendRecords(
        "kube.a", "{\"ns\":\"mail\",\"n\":1}", "{\"n\":2}", "{\"ns\":\"shop\",\"n\":3}");
    fixture.sendRecords("kube.b", "{\"ns\":\"mail\",\"n\":4}");

    assertThat(fixture.takeRows(2)).containsExactly("{\"n\":3}", "{\"n\":4}");
  }

  @Test
  void resumesAfterTornWrite() throws Exception {
    fixture.selector = new FieldSelector(List.of("n"));
    fixture.startDaemon("");
    fixture.startTail(null);
    fixture.sendRecords("app", "{\"n\":1}");
    try (Stream<Path> files = Files.list(fixture.getBufferDirectory().resolve("chunks"))) {
      Path chunk =
          files.filter(file -> file.toString().endsWith(".open")).findFirst().orElseThrow();
      // The daemon's next frame overwrites these bytes.
      Files.writeString(chunk, "x".repeat(40), StandardOpenOption.APPEND);
    }
    assertThat(fixture.takeRows(1)).containsExactly("{\"n\":1}");

    fixture.sendRecords("app", "{\"n\":2}");

    assertThat(fixture.takeRows(1)).containsExactly("{\"n\":2}");
  }

  @Test
  void releasesDeletedChunksAndCountsMissedEventsWhileOutputBlocks() throws Exception {
    fixture.selector = new FieldSelector(List.of("n"));
    fixture.deletedChunkTimeout = Duration.ofMillis(200);
    fixture.startDaemon("");
    fixture.sendRecords("app", "{\"n\":0}");
    fixture.startTail(null);
    fixture.sendRecords("app", "{\"n\":1}", "{\"n\":2}", "{\"n\":3}");

    fixture
        .getTail()
        .poll(row -> {
          fixture.flushDaemon();
          fixture.sendRecords("app", "{\"n\":4}");
          fixture.flushDaemon();
          Polling.waitUntil("no open chunk", () -> countOpenChunks() == 0);
          return fixture.rows.add(TestEvents.toJson(fixture.selector.selectFields(row)));
        });
    fixture.sendRecords("app", "{\"n\":5}");

    assertThat(fixture.takeRows(2)).containsExactly("{\"n\":1}", "{\"n\":5}");
    assertThat(fixture.notices)
        .allMatch(notice -> notice.matches("missed \\d events of table app, .*"));
    assertThat(
            fixture.notices.stream()
                .mapToInt(notice -> Integer.parseInt(notice.split(" ", 3)[1]))
                .sum())
        .isEqualTo(3);
  }

  @Test
  void showsBufferedEventsAndNamesDeliveredOnesWithSince() throws Exception {
    fixture.selector = new FieldSelector(List.of("n"));
    fixture.startDaemon("");
    fixture.sendRecords("app", "{\"n\":1}");
    fixture.flushDaemon();
    fixture.sendRecords("app", "{\"n\":2}");

    fixture.startTail(Instant.EPOCH, "app");

    assertThat(fixture.takeRows(1)).containsExactly("{\"n\":2}");
    assertThat(String.join("\n", fixture.notices))
        .contains(
            "the buffered events of table app start at 2",
            "'sediment cat TABLE --since 1970-01-01T00:00:00Z'");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void redactsDockerLineThatBeganBeforeStart(boolean isFirstChunkConverted) throws Exception {
    fixture.selector = new FieldSelector(List.of("log"));
    fixture.startDaemon(
        CARD_MASK + "buffer.chunk-size = " + (isFirstChunkConverted ? "1KiB" : "1MiB"));
    String padding = "x".repeat(2000);
    fixture.sendRecords("app", createDockerFragment(1, false, padding + " card=41"));
    if (isFirstChunkConverted) {
      waitForCarryFile();
    }
    fixture.startTail(null);

    fixture.sendRecords("app", createDockerFragment(2, true, "1111 paid"));

    assertThat(fixture.takeRows(1)).containsExactly(createLogRecord(padding + " *** paid"));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void redactsCriLineThatBeganBeforeStart(boolean isFirstChunkConverted) throws Exception {
    fixture.selector = new FieldSelector(List.of("log"));
    fixture.startDaemon(
        CARD_MASK + "buffer.chunk-size = " + (isFirstChunkConverted ? "1KiB" : "1MiB"));
    String padding = "x".repeat(2000);
    fixture.sendRecords(POD_TAG, createCriRecord("P", padding + " card=41"));
    if (isFirstChunkConverted) {
      waitForCarryFile();
    }
    fixture.startTail(null);

    fixture.sendRecords(POD_TAG, createCriRecord("F", "1111 paid"));

    assertThat(fixture.takeRows(1)).containsExactly(createLogRecord(padding + " *** paid"));
  }

  @Test
  void joinsStackTraceAcrossPollsAndShowsItAfterItsTimeout() throws Exception {
    fixture.selector = new FieldSelector(List.of("log"));
    fixture.startDaemon(CARD_MASK + "defaults.multiline { format = stack-trace, timeout = 3m }");
    fixture.startTail(null);
    List<String> lines =
        List.of("java.io.IOException: card=41", "\tat a.B.c(B.java:1)", "\tat a.B.d(B.java:2)");
    for (String line : lines) {
      fixture.sendRecords("app", createLogRecord(line));
      fixture.pollOnce();
    }
    fixture.sendRecords("other_app", createLogRecord("plain"));
    assertThat(fixture.takeRows(1)).containsExactly(createLogRecord("plain"));

    fixture.clockOffset = Duration.ofMinutes(4);

    assertThat(fixture.takeRows(1))
        .containsExactly(createLogRecord(String.join("\n", lines).replace("card=41", "***")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          mask = ["(?s)BEGIN.*END"] | INFO BEGIN~a | | b~END | INFO ***
          mask = ["BEGIN[^!]*END"] | INFO BEGIN~a | | b~END | INFO ***
          mask = ["pin:\\\\s*\\\\S+"] | INFO pin: | | 41 | INFO ***
          mask = ["pin:\\\\s*\\\\S+"] | INFO pin: 41 | INFO *** | ok | INFO ***~ok
          mask = ["pin=[^&]+"] | INFO pin=4 | INFO *** | 1&ok | INFO ***&ok
          mask = ["\\\\spin=\\\\d+"] | INFO up | INFO up | pin=41 | INFO up***
          remove = ["**.pin"] | INFO pin=[4, | INFO pin=[removed] | 1] ok | INFO pin=[removed] ok
          mask = ["^41$"], parse.format = json | {"log":"41", | | "a":1} |
          """)
  void redactsLateLinesAsTableDoes(
      String rules,
      String earlyLines,
      @Nullable String expectedPreview,
      String lateLines,
      @Nullable String expectedText)
      throws Exception {
    startMultilineTail("multiline.start-pattern = \"^INFO\", " + rules);

    assertThat(sendLines(earlyLines)).isEqualTo(createLogRecords(expectedPreview));
    List<String> rows = sendLines(lateLines);

    if (expectedText == null) {
      assertThat(rows).singleElement().asString().doesNotContain("41");
    } else {
      assertThat(rows).isEqualTo(createLogRecords(expectedText));
    }
    assertThat(sendLines("INFO next")).isEqualTo(createLogRecords("INFO next"));
  }

  @Test
  void masksRemainderOfEventThatWasDeliveredBeforeStart() throws Exception {
    fixture.selector = new FieldSelector(List.of("log"));
    fixture.startDaemon(
        """
        buffer.flush-interval = 1h
        defaults { multiline { start-pattern = "^INFO", max-lines = 2 }, mask = ["(?s)BEGIN.*?END"] }
        """);
    fixture.sendRecords("app", createLogRecord("INFO BEGIN"));
    fixture.flushDaemon();
    fixture.startTail(null);
    fixture.clockOffset = Duration.ofMinutes(1);

    assertThat(sendLines("SECRET1")).isEmpty();
    assertThat(sendLines("SECRET2~SECRET3 END a")).isEqualTo(createLogRecords("***", "*** a"));
    assertThat(sendLines("INFO next")).isEqualTo(createLogRecords("INFO next"));
  }

  @Test
  void redactsTentativeLinesThatLateFrameJoins() throws Exception {
    startMultilineTail("multiline.format = stack-trace, mask = [\"pin:\\\\s*\\\\S+\"]");

    assertThat(sendLines("java.io.IOException: pin:~  41")).isEmpty();
    assertThat(sendLines("\tat a.B.c(B.java:1)"))
        .isEqualTo(createLogRecords("java.io.IOException: ***~\tat a.B.c(B.java:1)"));

    assertThat(sendLines("ERROR a~ b~ b")).isEqualTo(createLogRecords("ERROR a", " b", " b"));
    assertThat(sendLines(" b")).isEqualTo(createLogRecords(" b"));
    assertThat(sendLines("ERROR a")).isEqualTo(createLogRecords("ERROR a"));
  }

  @Test
  void withholdsEventsWhoseSchemaIsPending() throws Exception {
    fixture.startDaemon(
        "routes = [{ match = shop, columns = [\"id bigint\"], unknown-fields = drop }]");
    fixture.startTail(null);
    Path routesFile = fixture.getBufferDirectory().resolve("routes.json");
    Files.writeString(
        routesFile,
        Files.readString(routesFile)
            .replace(
                "\\\"columns\\\":[\\n\\\"id bigint\\\"\\n]", "schema:\\\"s3://logs/shop.json\\\""));

    fixture.sendRecords("shop", "{\"id\":1,\"email\":\"e\"}");

    fixture.pollUntil("a notice or a row", () -> fixture.notices.size() + fixture.rows.size() > 0);
    assertThat(fixture.rows).isEmpty();
    assertThat(fixture.notices)
        .containsExactly("events of table shop are not shown until its schema arrives");
  }

  @Test
  void refusesWithoutDaemon() throws Exception {
    assertThatThrownBy(() -> fixture.startTail(null))
        .hasMessageContaining("no daemon is running on the buffer");
    fixture.startDaemon("");
    fixture.stopDaemon();
    assertThatThrownBy(() -> fixture.startTail(null))
        .hasMessageContaining("no daemon is running on the buffer");
  }

  /// Every line has timed out when the tail reads it.
  private void startMultilineTail(String routeSettings) throws Exception {
    fixture.selector = new FieldSelector(List.of("log"));
    fixture.startDaemon(
        "buffer.flush-interval = 1h, routes = [{ match = app, " + routeSettings + " }]");
    fixture.startTail(null);
    fixture.clockOffset = Duration.ofMinutes(1);
  }

  /// Sends the `lines` between `~`, and returns the rows that the tail then shows.
  private List<String> sendLines(String lines) throws IOException {
    fixture.sendRecords("app", createLogRecords(lines.split("~", -1)).toArray(String[]::new));
    fixture.sendRecords("app", "{\"stream\":\"other\"}");
    fixture.pollUntil("the row of the other stream", () -> fixture.rows.remove("{}"));
    return fixture.takeRows(0);
  }

  /// Skips nulls, and replaces `~` with a line break.
  private static List<String> createLogRecords(@Nullable String... texts) {
    return Stream.of(texts)
        .filter(Objects::nonNull)
        .map(text -> createLogRecord(text.replace('~', '\n')))
        .toList();
  }

  private void waitForCarryFile() {
    Polling.waitUntil(
        "a carry file",
        () -> {
          String[] names = fixture.getBufferDirectory().resolve("carry").toFile().list();
          return names != null && names.length > 0;
        });
  }

  private long countOpenChunks() throws IOException {
    long chunkCount = 0;
    try (var descriptors = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
      for (Path descriptor : descriptors) {
        try {
          chunkCount +=
              Files.readSymbolicLink(descriptor)
                      .startsWith(fixture.getBufferDirectory().resolve("chunks"))
                  ? 1
                  : 0;
        } catch (NoSuchFileException _) {
          // The descriptor was closed after the listing.
        }
      }
    }
    return chunkCount;
  }

  private static String createLogRecord(String text) {
    return "{\"log\":" + TestEvents.quoteJson(text) + "}";
  }

  private static String createCriRecord(String flag, String text) {
    return "{\"stream\":\"stdout\",\"_p\":\"%s\",\"log\":\"%s\"}".formatted(flag, text);
  }

  private static String createDockerFragment(int ordinal, boolean isLast, String text) {
    return """
    {"log":"%s","partial_message":"true","partial_id":"a","partial_ordinal":"%d","partial_last":"%s"}\
    """
        .formatted(text, ordinal, isLast);
  }
}
