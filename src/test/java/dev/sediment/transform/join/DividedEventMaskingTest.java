package dev.sediment.transform.join;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.convert.IncrementalJoiner;
import dev.sediment.convert.RoutingConverter;
import dev.sediment.event.Event;
import dev.sediment.event.EventSink;
import dev.sediment.route.Router;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.StackTraces;
import dev.sediment.testing.TestEvents;
import dev.sediment.testing.TestRouters;
import dev.sediment.transform.Transformer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/// Tests masks and removed values that span lines on multi-line events that are stored as several
/// rows.
class DividedEventMaskingTest {
  private static final String FRAME = "\tat a.B.c(B.java:1)";
  private static final String KEY_MASK = "mask = [\"(?s)BEGIN.*?END\"]";
  private static final String REMOVE_PIN = "remove = [\"**.pin\"]";
  private static final String PATTERN = "multiline.start-pattern = \"^INFO\"";
  private static final String STACK_TRACE = "multiline.format = stack-trace";
  private static final long INTERVAL_MILLIS = 60_000;

  enum Division {
    STOP,
    FLUSH,
    TIME_GAP,
    SEAL,
    MAX_LINES,
    INCREMENTAL
  }

  private final List<String> rows = new ArrayList<>();
  private String tag = "app";
  private Router router;
  private Transformer transformer;
  private byte[] state;
  private long nowMillis;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          mask = ["(?s)BEGIN.*?END"] | INFO a BEGIN~s/s/s~END b~c | INFO a ***/***/*** b~c
          mask = ["(?s)BEGIN.*?END"] | INFO BEGIN/END a BEGIN/s END b | INFO ***/*** a ***/*** b
          mask = ["(?s)BEGIN.*?END"] | INFO BEGIN~END a/b END | INFO *** a/b END
          mask = ["(?s)BEGIN.*?END"] | INFO BEGIN/INFO a~END | INFO ***/INFO a~END
          mask = ["(?s)BEGIN.*?END"] | INFO BEGIN/a~INFO b | INFO ***/a/INFO b
          mask = ["(?s)BEGIN.*?END"] | INFO BEGIN~s^/s^~END^ | INFO ***^/***^
          mask = ["(?s)BEGIN.*?END"], mask-with = "" | INFO BEGIN/é END a | INFO / a
          mask = ["(?s)BEGIN.*?END", "END \\\\d+"] | INFO BEGIN/END 41 a | INFO ***/*** a
          mask = ["(?s)BEGIN.*?END", "\\\\d+ BEGIN"] | INFO 41 BEGIN/END | INFO ***/***
          mask = ["(?s)BEGIN.*?END"], remove = ["**.ENDpin"] | INFO BEGIN/ENDpin=41 | INFO ***/***
          mask = ["<[^>]*>"] | INFO <s/s> a <s> b | INFO ***/*** a *** b
          mask = ["'[^']*'"] | INFO 's/s' a 's' b | INFO ***/*** a *** b
          mask = ["pin:\\\\s*\\\\S+"] | INFO pin:/ 41 a/b | INFO pin:/*** a/b
          mask = ["pin=\\\\w+\\\\s+end"] | INFO pin=s/end a | INFO ***/*** a
          mask = ["pin=\\\\d+\\\\s+end"] | INFO pin=41/end a | INFO ***/*** a
          mask = ["secret\\\\s"] | INFO secret/a | INFO ***/a
          mask = ["(\\\\d{4}\\\\s){3}\\\\d{4}"] | INFO 4111 1111/1111 1111 a | INFO ***/*** a
          mask = ["(\\\\d{4}\\\\s){3}\\\\d{4}"] | INFO 4111~1111/1111/1111 a | INFO ***/***/*** a
          mask = ["\\\\d{16}\\\\s+cvv"] | INFO 4111111111111111/cvv a | INFO ***/*** a
          remove = ["**.pin"] | INFO pin=[4,/[1],/1] a/b | INFO pin=[removed]/[removed]/[removed] a/b
          remove = ["**.pin"] | INFO pin="s/s" pin=(4/1) a | INFO pin=[removed]/[removed] pin=[removed]/[removed] a
          remove = ["**.pin"] | INFO {"pin":/ 41,~ "a":1} | INFO {[removed]/[removed],~ "a":1}
          remove = ["**.pin"] | INFO pin=[4,^/1^/]^ | INFO pin=[removed]/[removed]^/[removed]^
          remove = ["**.pin"] | INFO pin=[4,/INFO a~1] | INFO pin=[removed]/INFO a~1]
          remove = ["**.pin"] | INFO pin=41/a] | INFO pin=[removed]/a]
          remove = ["pin"] | INFO pin=[4,/1] | INFO pin=[4,/1]
          remove = ["**.pin"], mask = ["<[^>]*>"] | INFO pin=[4,/1] a <s/s> b | INFO pin=[removed]/[removed] a ***/*** b
          remove = ["**.pin"], mask = ["<[^>]*>"] | INFO <s pin=[4,/s> 1] a | INFO ***/[removed] a
          mask = ["\\\\spin=\\\\d+"] | INFO a/pin=41 b | INFO a/*** b
          mask = ["(?s)key .*\\\\z"] | INFO key s/s/s~INFO a | INFO ***/***/***/INFO a
          """)
  void masksRowsThatStopsDivide(String rules, String input, String expectedRows)
      throws IOException {
    setRoute(PATTERN, rules);

    // A slash is a stop, a tilde separates lines, and a caret is a line's own terminator.
    for (String part : input.split("/", -1)) {
      stopAfter(createLines(part.replace('^', '\n').split("~", -1)));
    }

    assertThat(rows)
        .containsExactly(
            expectedRows.replace("^~", "\n").replace('~', '\n').replace('^', '\n').split("/", -1));
  }

  @ParameterizedTest
  @EnumSource
  void masksEveryMatchWhereverEventIsDivided(Division division) throws IOException {
    String masks = "mask = [\"(?s)BEGIN.*?END\", \"pin:\\\\s*\\\\S+\", \"\\\\b7{4}\\\\b\"]";
    for (int seed = 0; seed < 12; seed++) {
      boolean isTrace = seed % 2 == 0;
      List<String> lines = generateLines(new Random(seed), isTrace);
      List<String> expectedWords = findPublicWords(lines);
      String multiline = isTrace ? STACK_TRACE : PATTERN;
      setRoute(multiline, masks);
      for (int index = 1; index < lines.size(); index++) {
        if (division == Division.MAX_LINES) {
          setRoute(multiline, masks, "multiline.max-lines = " + index);
        }
        // Half of the seeds also divide at each later line.
        divideLines(lines, division, index, seed % 4 < 2 ? lines.size() : 1);

        String description = "seed %d, index %d: %s".formatted(seed, index, rows);
        assertThat(String.join("\n", rows)).as(description).doesNotContain("7", "BEGIN", "END");
        assertThat(findPublicWords(rows)).as(description).isEqualTo(expectedWords);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"mask = [\"\\\\b\\\\d{4}(-?\\\\d{4}){3}\\\\b\"]", KEY_MASK})
  void keepsOrdinaryTracesAtFlush(String mask) throws IOException {
    setRoute(STACK_TRACE, mask);
    for (String trace : StackTraces.TRACES) {
      rows.clear();
      state = null;

      join(createLines(trace.split("\n", -1)), Long.MAX_VALUE, false);

      assertThat(rows).containsExactly(trace);
      assertThat(state == null || mask.equals(KEY_MASK)).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource
  void removesValuesWhereverEventIsDivided(Division division) throws IOException {
    List<String> lines =
        """
        INFO wa {
          "pin": {
            "a": [7, "7]"],
            "b": 7
          },
          "wb": { "pin":
            7 },
          "pin": "7
        7", "wc": 1
        } pin=(7,

        7) wd
        INFO we
        """
            .lines()
            .toList();
    for (int index = 1; index < lines.size(); index++) {
      int maxLineCount = division == Division.MAX_LINES ? index : 1000;
      setRoute(PATTERN, REMOVE_PIN, "multiline.max-lines = " + maxLineCount);
      for (int step : List.of(1, lines.size())) {
        divideLines(lines, division, index, step);

        assertThat(String.join("\n", rows)).doesNotContain("7");
        assertThat(findPublicWords(rows)).isEqualTo(findPublicWords(lines));
      }
    }
  }

  @Test
  void removesValueFromTentativeLines() throws IOException {
    setRoute(STACK_TRACE, REMOVE_PIN);
    stopAfter(createLines("java.lang.Error: pin=[7,", "7,"));

    stopAfter(createLines("7] a", FRAME));

    assertThat(rows)
        .containsExactly("java.lang.Error: pin=[removed]", "[removed]", "[removed] a\n" + FRAME);
  }

  @Test
  void removesRestOfEventAfterValueThatIsNestedTooDeeply() throws IOException {
    setRoute(PATTERN, REMOVE_PIN);
    stopAfter(createLines("INFO pin=" + "[".repeat(2000)));
    stopAfter(createLines("7]"));

    stopAfter(createLines("7]", "INFO a"));

    assertThat(rows).containsExactly("INFO pin=[removed]", "[removed]", "[removed]", "INFO a");
  }

  @Test
  void keepsNoStateAndNoRowWithoutOpenValue() throws IOException {
    setRoute(STACK_TRACE, REMOVE_PIN, "multiline.max-lines = 2");

    join(createLines("java.lang.Error: pin=[7]", FRAME, "\t... 1 more", FRAME), 10_000, false);

    assertThat(rows)
        .containsExactly("java.lang.Error: pin=[removed]\n" + FRAME, "\t... 1 more\n" + FRAME);
    assertThat(state).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          \\d{4}[\\s-]?\\d{4}[\\s-]?\\d{4}[\\s-]?\\d{4} | ERROR cannot connect to db:5432
          \\d{4}[\\s-]?\\d{4}[\\s-]?\\d{4}[\\s-]?\\d{4} | ERROR expired at 1800000000000
          (\\d[\\s-]?){13,16} | ERROR status 500
          Bearer\\s+\\S+ | WARN the scheme is not Bearer
          (?i)password\\s*[:=]\\s*\\S+ | WARN invalid Password
          "token":\\s*"[^"]*" | ERROR unexpected end after "token":
          """)
  void neitherMasksNorDelaysKeywordOrNumberAtLineEnd(String pattern, String line)
      throws IOException {
    setRoute(STACK_TRACE, "mask = [\"\"\"" + pattern + "\"\"\"]");

    join(createLines(line), 10_000, false);

    assertThat(rows).containsExactly(line);
  }

  @ParameterizedTest
  @CsvSource({"50, 3", "3600, 0"})
  void endsUnterminatedMatchTwoMinutesAfterPause(int gapSeconds, int expectedMaskedCount)
      throws IOException {
    for (String multiline : List.of(STACK_TRACE, PATTERN)) {
      setRoute(multiline, KEY_MASK);
      rows.clear();
      state = null;
      List<Event> events = createLines("java.lang.Error: BEGIN", "a", "b", "c", "d", "e");
      for (int index = 0; index < events.size(); index++) {
        events.get(index).epochSecond += (long) index * gapSeconds;
        join(List.of(events.get(index)), 0, false);
      }
      stopAfter(List.of());

      assertThat(rows).endsWith("c", "d", "e");
      assertThat(rows).filteredOn(row -> row.endsWith("***")).hasSize(expectedMaskedCount);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "java.sql.SQLException: BEGIN failed\n" + FRAME + "\n\t... 3 more",
        "Traceback (most recent call last):\n  File \"a.py\", line 1\n    run(\"BEGIN\")\nOSError: a"
      })
  void keepsTimedOutTraceWhoseUnterminatedMatchContainsFrames(String trace) throws IOException {
    setRoute(STACK_TRACE, KEY_MASK);
    nowMillis = 10_000;

    stopAfter(createLines(trace.split("\n", -1)));

    assertThat(rows).containsExactly(trace);
  }

  @Test
  void masksTraceThatHasNotTimedOutOrWhoseMatchStartsAfterItsFrames() throws IOException {
    setRoute(STACK_TRACE, KEY_MASK);
    stopAfter(createLines("java.lang.Error: BEGIN 77", FRAME));
    nowMillis = 10_000;

    stopAfter(createLines("java.lang.Error: a", FRAME, "Caused by: a.Error: BEGIN 77", "77"));

    assertThat(rows)
        .containsExactly(
            "java.lang.Error: ***",
            "java.lang.Error: a\n" + FRAME + "\nCaused by: a.Error: ***",
            "***");
  }

  @Test
  void writesAndReadsVersion5PartialLineFile() throws IOException {
    setRoute(PATTERN, REMOVE_PIN);
    stopAfter(createLines("INFO pin=[7,"));
    assertThat(Path.of("src/test/resources/formats/carry-v5.bin")).hasBinaryContent(state);

    stopAfter(createLines("7] a"));

    assertThat(rows).containsExactly("INFO pin=[removed]", "[removed] a");
  }

  @Test
  void waitsOneIntervalForLineThatDecidesMatch() throws IOException {
    setRoute(PATTERN, KEY_MASK);
    join(createLines("INFO BEGIN transaction"), 10_000, false);
    join(createLines("INFO plain"), 10_000, false);
    assertThat(rows).containsExactly("INFO BEGIN transaction", "INFO plain");
    assertThat(state).isNull();

    join(createLines("INFO BEGIN", "s"), 2 * INTERVAL_MILLIS, false);

    assertThat(rows).last().isEqualTo("INFO ***");
  }

  @Test
  void masksAcrossRecordSizeLimit() throws IOException {
    setRoute(PATTERN, KEY_MASK);
    String padding = "x".repeat(Event.MAX_RECORD_BYTES - 10_000);
    String secret = "7".repeat(6000);

    stopAfter(createLines("INFO " + padding, "BEGIN", secret, secret, "END a"));

    assertThat(rows.stream().map(row -> row.replace(padding, "x")))
        .containsExactly("INFO x\n***", "*** a");
  }

  @Test
  void masksEventThatOtherStreamsEvict() throws IOException {
    setRoute(STACK_TRACE, KEY_MASK);
    List<Event> events = new ArrayList<>(createLines("java.lang.Error: BEGIN", "77"));
    for (int stream = 0; stream < 16_000; stream++) {
      events.add(createLine("c" + stream, "ERROR a"));
    }
    events.addAll(createLines("77", "END b"));

    stopAfter(events);

    assertThat(rows)
        .filteredOn(row -> !row.equals("ERROR a"))
        .containsExactly("java.lang.Error: ***", "***", "***", "*** b");
    assertThat(state).hasSizeLessThan(1 << 20);
  }

  @Test
  void masksLongMessageButNotEndlessPlainOutput() throws IOException {
    setRoute(STACK_TRACE, KEY_MASK);
    List<String> lines = new ArrayList<>(List.of("java.lang.Error: BEGIN"));
    lines.addAll(Collections.nCopies(50, "77"));
    lines.addAll(List.of("END", FRAME, "java.lang.Error: BEGIN"));
    lines.addAll(Collections.nCopies(400, "plain"));

    stopAfter(createLines(lines.toArray(String[]::new)));

    assertThat(String.join("\n", rows)).doesNotContain("7").contains(FRAME);
    assertThat(rows.subList(rows.size() - 144, rows.size())).containsOnly("plain");
  }

  @Test
  void joinsKeyWhoseLinesResembleTimesAndLevels() throws IOException {
    setRoute(STACK_TRACE, KEY_MASK);

    stopAfter(
        createLines("java.lang.Error: BEGIN", "77a/Z+7\r\n", "a5FTL/b", "77==", "END", FRAME));

    assertThat(rows).containsExactly("java.lang.Error: ***\n" + FRAME);
  }

  @Test
  void continuesMatchUnderEditedMask() throws IOException {
    setRoute(PATTERN, KEY_MASK);
    stopAfter(createLines("INFO BEGIN", "77"));
    setRoute(PATTERN, "mask = [\"(?s)(BEGIN|START).*?END\"]");

    stopAfter(createLines("77", "END a"));

    assertThat(rows).containsExactly("INFO ***", "*** a");
  }

  @Test
  void storesNoTextAndExpiresAfterOneDay() throws IOException {
    setRoute(PATTERN, KEY_MASK);
    stopAfter(createLines("INFO BEGIN", "SECRET"));
    nowMillis = Duration.ofHours(23).toMillis();
    stopAfter(List.of());
    assertThat(new String(state, UTF_8)).doesNotContain("SECRET");

    nowMillis = Duration.ofHours(24).toMillis();
    stopAfter(List.of());

    assertThat(state).isNull();
  }

  @Test
  void endsEventAtEndOfFile() throws IOException {
    setRoute(PATTERN, KEY_MASK, "multiline.max-lines = 2");
    List<Event> events = createLines("INFO BEGIN", "7", "END", "INFO BEGIN a");

    LineJoiner.joinAll(TestEvents.createSource(events), router.resolve(tag).createJoinRule())
        .read(this::addRow);

    assertThat(rows).containsExactly("INFO ***", "***", "INFO BEGIN a");
  }

  @Test
  void masksRejectsAndCriLines(@TempDir Path directory) throws IOException {
    var fixture = new LocalTableFixture(directory);
    String settings =
        "routes = [{ match = app, %s, %s, parse.format = cri, time-field = absent, %s }]"
            .formatted(PATTERN, KEY_MASK, "columns = [\"log bigint\"], strict = true");
    for (String text : List.of("INFO BEGIN SECRET", "SECRET END a")) {
      fixture.deliverChunk(settings, createLines("2027-01-01T10:30:00Z stdout F " + text), true);
    }

    assertThat(
            DuckDb.queryStrings("SELECT record::JSON ->> 'log' FROM " + fixture.getRejectsSql(tag)))
        .containsExactlyInAnyOrder("INFO ***", "*** a");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          parse.format = json | pin | {"pin":"77","a":"BEGIN"}
          parse.format = json | a.pin | {"a":{"pin":"77"},"b":"BEGIN"}
          parse.format = logfmt | pin | pin=77 a="BEGIN"
          parse.format = auto | pin | pin=77 a="BEGIN"
          parse.pattern = "^(?<pin>[0-9]+) .*!$" | pin | 77 BEGIN!
          parse.format = auto | remote_user | ::1 - 77 [01/Jan/2028:10:30:00 +0000] "GET /BEGIN HTTP/1.1" 200 1
          parse.format = nginx | remote_user | ::1 - 77 [01/Jan/2028:10:30:00 +0000] "GET /BEGIN HTTP/1.1" 200 1
          """)
  void removesFieldsOfTextThatMaskingLeavesUnparsable(String parser, String field, String line)
      throws IOException {
    tag = "kube.a";
    setRoute(PATTERN, KEY_MASK, parser, "remove = [\"" + field + "\"]");

    stopAfter(createLines(line));

    assertThat(rows).singleElement().asString().doesNotContain("77", "BEGIN");
  }

  /// Secrets consist of sevens, and public words of a `w` and letters.
  private static List<String> generateLines(Random random, boolean isTrace) {
    var text = new StringBuilder(isTrace ? "ERROR wa\njava.lang.Error: wb" : "INFO wa");
    for (int index = 0; index < 5; index++) {
      text.append(random.nextBoolean() ? "\n" : " ");
      switch (random.nextInt(4)) {
        case 0, 1 -> text.append("BEGIN").append("\né77".repeat(random.nextInt(4))).append("\nEND");
        case 2 -> text.append("pin:").append("\n".repeat(1 + random.nextInt(2))).append(" 77");
        default -> text.append("=7777");
      }
      text.append(random.nextBoolean() ? "\n" : " ").append('w').append((char) ('c' + index));
    }
    return (text + "\n" + FRAME + " wx\nINFO wy").lines().toList();
  }

  private static List<String> findPublicWords(List<String> texts) {
    Matcher matcher = Pattern.compile("w[a-z]").matcher(String.join("\n", texts));
    return matcher.results().map(MatchResult::group).toList();
  }

  /// Divides before the line `firstIndex`, and then after every `step` lines.
  private void divideLines(List<String> lines, Division division, int firstIndex, int step)
      throws IOException {
    rows.clear();
    state = null;
    List<Event> events = createLines(lines.toArray(String[]::new));
    var incrementalJoiner = new IncrementalJoiner();
    var rules = new IncrementalJoiner.Rules(router, Duration.ofMillis(INTERVAL_MILLIS));
    for (int start = 0, end = firstIndex; start < lines.size(); start = end, end += step) {
      List<Event> part = events.subList(start, Math.min(end, lines.size()));
      switch (division) {
        case STOP -> stopAfter(part);
        case FLUSH -> join(part, Long.MAX_VALUE, false);
        case SEAL -> join(part, 2 * INTERVAL_MILLIS, false);
        case TIME_GAP, MAX_LINES -> {
          for (Event event : part) {
            event.epochSecond += division == Division.TIME_GAP ? 3L * start : 0;
          }
          join(part, 0, false);
        }
        case INCREMENTAL -> {
          EventSink sink = this::addRow;
          incrementalJoiner.read(rules, TestEvents.createSource(part), 0, 10_000, sink);
          incrementalJoiner.read(rules, _ -> true, 0, 3 * INTERVAL_MILLIS, sink);
        }
      }
    }
    stopAfter(List.of());
  }

  private void setRoute(String... settings) {
    router = TestRouters.parse("defaults { " + String.join(", ", settings) + " }");
    transformer = new Transformer(router.resolve(tag).transforms());
  }

  private void stopAfter(List<Event> events) throws IOException {
    join(events, 0, true);
  }

  private void join(List<Event> events, long sealMillis, boolean isStop) throws IOException {
    long cutoffMillis = isStop ? Long.MAX_VALUE : nowMillis - INTERVAL_MILLIS;
    LineJoiner joiner =
        RoutingConverter.createJoiner(
                router, TestEvents.createSource(events), null, nowMillis, cutoffMillis)
            .withSealTime(sealMillis)
            .withState(state);
    joiner.read(this::addRow);
    state = joiner.encodeState();
  }

  private boolean addRow(Event event) {
    Event row = transformer.apply(event);
    var cursor = new MsgpackCursor(row.bytes, row.start);
    assertThat(cursor.seekToKey("log".getBytes(UTF_8))).isTrue();
    return rows.add(cursor.readString());
  }

  private List<Event> createLines(String... lines) {
    return Stream.of(lines).map(line -> createLine("a", line)).toList();
  }

  private Event createLine(String container, String line) {
    return TestEvents.of(
        tag, TestEvents.TIME, StackTraces.encodeDockerRecord(container, "stdout", line));
  }
}
