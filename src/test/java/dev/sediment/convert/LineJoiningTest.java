package dev.sediment.convert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.event.EventSource;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.TestEvents;
import dev.sediment.testing.TestRouters;
import dev.sediment.transform.join.JoinRule;
import dev.sediment.transform.join.LineFragment;
import dev.sediment.transform.join.LineJoiner;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LineJoiningTest {
  private static final Path VERSION_1_FILE = Path.of("src/test/resources/formats/carry-v1.bin");
  private static final JoinRule FRAGMENT_RULE = JoinRule.create(true, null, null);

  @TempDir Path directory;
  private LocalTableFixture fixture;

  @BeforeEach
  void setUp() {
    fixture = new LocalTableFixture(directory);
  }

  @Test
  void joinsInterleavedFragmentsAcrossChunks() throws IOException {
    var random = new Random(4);
    List<String> lines = new ArrayList<>();
    List<Deque<Event>> streams = new ArrayList<>();
    for (int stream = 0; stream < 6; stream++) {
      streams.add(new ArrayDeque<>());
      for (int index = 0; index < 20; index++) {
        String line = stream + "/" + index + "注文🍣é".repeat(random.nextInt(30));
        lines.add(line);
        byte[] bytes = line.getBytes(UTF_8);
        // All streams use the same IDs, so only the container and the source distinguish the lines.
        for (int offset = 0, ordinal = 1; offset <= bytes.length; offset += 25, ordinal++) {
          byte[] text = Arrays.copyOfRange(bytes, offset, Math.min(offset + 25, bytes.length));
          streams
              .get(stream)
              .add(createFragment(stream, "id" + index, ordinal, offset + 25 > bytes.length, text));
        }
      }
    }
    List<Event> sentEvents = new ArrayList<>();
    while (!streams.isEmpty()) {
      sentEvents.add(streams.get(random.nextInt(streams.size())).remove());
      streams.removeIf(Deque::isEmpty);
    }

    long partialLineCount = 0;
    for (int offset = 0; offset < sentEvents.size(); offset += 97) {
      List<Event> chunk = sentEvents.subList(offset, Math.min(offset + 97, sentEvents.size()));
      ChunkResult result = fixture.deliverChunk("", chunk, false);

      assertThat(
              result.getTotalCounts().eventCount()
                  + result.joinedFragmentCount()
                  + result.partialLineCount())
          .isEqualTo(chunk.size() + partialLineCount);
      partialLineCount = result.partialLineCount();
    }

    assertThat(partialLineCount).isZero();
    assertThat(DuckDb.queryStrings("SELECT log FROM " + fixture.getTableSql("t")))
        .containsExactlyInAnyOrderElementsOf(lines);
    assertThat(DuckDb.queryColumnTypes(fixture.getTableSql("t")).keySet())
        .noneMatch(name -> name.startsWith("partial"));
  }

  @Test
  void joinsLineBeforeParsingAndUsesTimeOfFirstFragment() throws IOException {
    Event secondFragment = createFragment(2, true, "word\":\"x\",\"n\":1}");
    secondFragment.epochSecond += 7200;

    fixture.deliverChunk(
        "defaults { parse.format = json, remove = password }",
        List.of(createFragment(1, false, "{\"pass"), secondFragment));

    assertThat(
            DuckDb.queryJson(
                "SELECT * EXCLUDE (_time, _nanos, _tag, container_id, source, dt) FROM "
                    + fixture.getTableSql("t")))
        .singleElement()
        .asString()
        .contains("\"n\":1", "\"hour\":\"10\"")
        .doesNotContain("pass", "log");
  }

  @Test
  void emitsPartialLineAfterOneFlushInterval() throws IOException {
    fixture.deliverChunk(
        "", List.of(createFragment(1, false, "a"), createFragment(2, false, "b")), false);
    fixture.now = fixture.now.plusSeconds(10);
    ChunkResult resultBeforeTimeout = fixture.deliverChunk("", List.of(), false);
    fixture.now = TestEvents.TIME.plus(LocalTableFixture.FLUSH_INTERVAL);
    ChunkResult resultAtTimeout = fixture.deliverChunk("", List.of(), false);
    fixture.deliverChunk(
        "", List.of(createFragment(3, false, "c"), createFragment(4, true, "d")), false);

    assertThat(resultBeforeTimeout.files()).isEmpty();
    assertThat(resultBeforeTimeout.partialLineCount()).isOne();
    assertThat(resultAtTimeout.partialLineFile()).isNull();
    assertThat(readLineSegments()).containsExactly("ab 1 false", "cd 3 true");
  }

  @Test
  void emitsPartialLinesWithLastChunk() throws IOException {
    fixture.deliverChunk("", List.of(createFragment(1, false, "a")), false);

    assertThat(
            fixture
                .deliverChunk("", List.of(createFragment(2, false, "b")), true)
                .partialLineFile())
        .isNull();
    assertThat(readLineSegments()).containsExactly("ab 1 false");
  }

  @Test
  void splitsLineAtMissingFragmentButNotAtDuplicate() throws IOException {
    fixture.deliverChunk(
        "",
        List.of(
            createFragment(1, false, "a"),
            createFragment(2, false, "b"),
            createFragment(2, false, "b"),
            createFragment(3, false, "c"),
            createFragment(5, true, "e")));

    assertThat(readLineSegments()).containsExactly("abc 1 false", "b 2 false", "e 5 true");
  }

  @Test
  void splitsLineAtRecordSizeLimit() throws IOException {
    List<Event> fragments = new ArrayList<>();
    for (int ordinal = 1; ordinal <= 300; ordinal++) {
      fragments.add(createFragment(ordinal, ordinal == 300, "x".repeat(16_384)));
    }

    fixture.deliverChunk("defaults.remove = \"**.pin\"", fragments);

    assertThat(DuckDb.queryStrings("SELECT length(log) // 16384 FROM " + fixture.getTableSql("t")))
        .containsExactly("255", "45");
  }

  @Test
  void boundsMemoryOfUnterminatedLines() throws IOException {
    byte[] text = new byte[16_384];
    List<Event> emittedEvents = new ArrayList<>();
    var lineJoiner =
        new LineJoiner(
            sink -> {
              for (int index = 0; index < 2000; index++) {
                sink.accept(createFragment(0, "id" + index, 1, false, text));
              }
              return true;
            },
            null,
            _ -> FRAGMENT_RULE,
            1,
            0);

    lineJoiner.read(emittedEvents::add);

    assertThat(lineJoiner.getPendingEventCount() * text.length).isBetween(7L << 20, 8L << 20);
    assertThat(emittedEvents.size() + lineJoiner.getPendingEventCount()).isEqualTo(2000);
  }

  @Test
  void redactsFragmentsThatFollowRemovedKey() throws IOException {
    List<Event> fragments = new ArrayList<>();
    List<List<String>> lines =
        List.of(
            List.of("{'a':1,'pin':'SEC", "RET", "SECRET'}"),
            List.of("{'b':1,'pi", "n':'SECRET", "SECRET'}"),
            List.of("{'c':'x", "y','pin':'SEC", "RET'}"),
            List.of("d", "e", "f"));
    for (int line = 0; line < lines.size(); line++) {
      for (int index = 1; index <= 3; index++) {
        fragments.add(
            createFragment(
                0, "id" + line, index, index == 3, lines.get(line).get(index - 1).getBytes(UTF_8)));
      }
    }

    fixture.deliverChunk("defaults { join-fragments = false, remove = \"**.pin\" }", fragments);

    assertThat(
            DuckDb.queryStrings(
                "SELECT log FROM "
                    + fixture.getTableSql("t")
                    + " ORDER BY partial_id, partial_ordinal"))
        .containsExactly(
            "{'a':1,", "", "}", "{'b':1,'pi", "", "}", "{'c':'x", "y',", "}", "d", "e", "f");
  }

  @Test
  void redactsFragmentAfterShutdownOrGapWhenRemoveRuleApplies() throws IOException {
    String settings = "defaults { parse.format = json, remove = pin }";

    fixture.deliverChunk(settings, List.of(createFragment(1, false, "{\"pin\":\"SEC")));
    fixture.deliverChunk(settings, List.of(createFragment(2, true, "RET\"}")));
    fixture.deliverChunk(
        settings, List.of(createFragment(1, false, "{"), createFragment(3, true, "SECRET")));
    fixture.deliverChunk("defaults.remove = source", List.of(createFragment(4, true, "kept")));

    assertThat(readLineSegments())
        .containsExactly("[removed] 3 true", "kept 4 true", "{ 1 false", "{ 1 false", "} 2 true");
  }

  @Test
  void redactsFragmentWhenPatternGroupIsRemoved() throws IOException {
    fixture.deliverChunk(
        "defaults { parse.pattern = \"^(?<pin>.*) end$\", remove = pin }",
        List.of(createFragment(1, false, "SECRET")));

    assertThat(readLineSegments()).containsExactly("[removed] 1 false");
  }

  @Test
  void masksMatchThatSpansSeparatelyStoredParts() throws IOException {
    String settings = "defaults.mask = \"\"\"\\b\\d{4}(-?\\d{4}){3}\\b\"\"\"";
    String padding = " ".repeat(16_376);

    fixture.deliverChunk(settings, List.of(createFragment(1, false, padding + "41111111")));
    fixture.deliverChunk(settings, List.of(createFragment(2, false, "11111111" + padding + "12")));
    fixture.deliverChunk(settings, List.of(createFragment(3, true, "34 done")));
    fixture.deliverChunk(settings, List.of(createFragment(5, true, "1111 after a gap")));

    assertThat(
            DuckDb.queryStrings(
                "SELECT log FROM " + fixture.getTableSql("t") + " ORDER BY partial_ordinal"))
        .containsExactly(padding, "***" + padding, "1234 done", "*** after a gap");
  }

  @Test
  void storesDeferredTextWhenStateExpiresAndMasksLaterPart() throws IOException {
    String settings = "defaults.mask = \"[0-9]{16}\"";
    String padding = " ".repeat(16_380);
    fixture.deliverChunk(settings, List.of(createFragment(1, false, padding + "2027")));
    assertThat(readLineSegments()).containsExactly(padding + " 1 false");

    fixture.now = fixture.now.plus(Duration.ofDays(1));
    ChunkResult result = fixture.deliverChunk(settings, List.of());
    fixture.deliverChunk(settings, List.of(createFragment(2, true, "111111111111 done")));

    assertThat(result.partialLineFile()).isNull();
    assertThat(result.joinedFragmentCount()).isEqualTo(-1);
    assertThat(
            DuckDb.queryStrings(
                "SELECT log FROM "
                    + fixture.getTableSql("t")
                    + " ORDER BY partial_ordinal, partial_tail NULLS FIRST"))
        .containsExactly(padding, "2027", "*** done");
  }

  @Test
  void storesDeferredTextOfVersion2State() throws IOException {
    var context = new MsgpackWriter().writeNil().writeBinary(" 2027".getBytes(UTF_8), 0, 5);
    context.writeLong(1).writeLong(1);
    var file = new MsgpackWriter().writeLong(2).writeLong(0).writeLong(1);
    file.writeString("t\0c0\0stdout\0id").writeLong(2).writeLong(fixture.now.toEpochMilli());
    file.writeBinary(context.getBytes(), 0, context.size());
    var checksum = new CRC32C();
    checksum.update(file.toByteArray());
    var bytes = ByteBuffer.allocate(file.size() + Integer.BYTES).put(file.toByteArray());
    bytes.putInt((int) checksum.getValue());
    fixture.setPartialLineFile(Files.write(directory.resolve("version2.carry"), bytes.array()));
    String settings = "defaults.mask = \"[0-9]{16}\"";

    assertThat(fixture.deliverChunk(settings, List.of()).files()).isEmpty();
    fixture.now = fixture.now.plus(Duration.ofDays(1));
    fixture.deliverChunk(settings, List.of());

    String columns = "log, container_id, source, partial_id, partial_ordinal, partial_tail";
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', " + columns + ") FROM " + fixture.getTableSql("t")))
        .containsExactly("2027 c0 stdout id 1 true");
  }

  @Test
  void storesDeferredTextOfEvictedStates() throws IOException {
    List<Event> fragments = new ArrayList<>();
    for (int line = 0; line < 100; line++) {
      fragments.add(createFragment(0, "id" + line, 1, false, "x".repeat(16_384).getBytes(UTF_8)));
    }
    String settings = "defaults.mask = \"x+@\"";

    fixture.deliverChunk(settings, fragments);
    fixture.now = fixture.now.plus(Duration.ofDays(1));
    fixture.deliverChunk(settings, List.of());

    assertThat(DuckDb.queryStrings("SELECT sum(length(log)) FROM " + fixture.getTableSql("t")))
        .containsExactly("1638400");
  }

  @Test
  void masksLongMatchInEveryPart() throws IOException {
    String settings = "defaults.mask = \"BEGIN[a-z]*END\"";

    fixture.deliverChunk(
        settings, List.of(createFragment(1, false, "key BEGIN" + "s".repeat(16_375))));
    fixture.deliverChunk(settings, List.of(createFragment(2, false, "s".repeat(16_384))));
    fixture.deliverChunk(settings, List.of(createFragment(3, true, "sEND done")));

    assertThat(readLineSegments()).containsExactly(" 2 false", "*** done 3 true", "key  1 false");
  }

  @Test
  void defersPossibleMatchInShortPartForOneFlushInterval() throws IOException {
    String settings = "defaults { mask = \"[0-9]{8}\", join-fragments = false }";

    ChunkResult result =
        fixture.deliverChunk(settings, List.of(createFragment(1, false, "a 1234")), false);
    fixture.deliverChunk(settings, List.of(createFragment(2, false, "5678 exit 1")), false);
    fixture.now = fixture.now.plus(LocalTableFixture.FLUSH_INTERVAL);
    fixture.deliverChunk(settings, List.of(), false);

    assertThat(result.partialLineCount()).isOne();
    assertThat(readLineSegments()).containsExactly("*** exit  2 false", "1 2 false", "a  1 false");
  }

  @Test
  void storesDeferredTextAtEndOfBatchInput() throws IOException {
    var transforms = TestRouters.parse("defaults.mask = \"[0-9]{8}\"").resolve("t").transforms();
    List<String> rows = new ArrayList<>();

    transforms
        .applyTo(TestEvents.createSource(List.of(createFragment(1, false, "exit 1"))))
        .read(row -> rows.add(TestEvents.toJson(row)));

    assertThat(rows).hasSize(2);
    assertThat(rows.getFirst()).contains("\"log\":\"exit \"");
    assertThat(rows.getLast()).contains("\"log\":\"1\"", "\"partial_tail\":\"true\"");
  }

  @Test
  void keepsTextOfPartThatParserConsumes() throws IOException {
    fixture.deliverChunk(
        "defaults.parse.pattern = \"^(?<word>[a-z]+)$\"", List.of(createFragment(2, true, "rest")));

    assertThat(readLineSegments()).containsExactly("rest 2 true");
  }

  @Test
  void doesNotJoinWhenDisabled() throws IOException {
    fixture.deliverChunk(
        "defaults.join-fragments = false",
        List.of(createFragment(1, false, "a"), createFragment(2, true, "b")));

    assertThat(readLineSegments()).containsExactly("a 1 false", "b 2 true");
  }

  @Test
  void detectsFragmentKeysAtAnyOffset() {
    String keys = "\"log\":\"a\",\"partial_id\":\"i\",\"partial_last\":false,\"partial_ordinal\":1";
    for (int paddingLength = 0; paddingLength < 30; paddingLength++) {
      String padding = "\"pad\":\"" + "x".repeat(paddingLength) + "\",";

      assertThat(new LineFragment().read(TestEvents.of("t", "{" + padding + keys + "}"))).isTrue();
    }
    assertThat(
            List.of(
                "{\"log\":\"partial_ordinal\"}",
                "{\"a\":{" + keys + "}}",
                "{" + keys.replace("\"a\"", "7") + "}",
                "{" + keys.replace(":1", ":\"99999999999\"") + "}",
                "{" + keys.replace("false", "\"maybe\"") + "}"))
        .noneMatch(record -> new LineFragment().read(TestEvents.of("t", record)));
  }

  @Test
  void readsVersion1PartialLineFile() throws IOException {
    fixture.setPartialLineFile(VERSION_1_FILE);

    fixture.deliverChunk("", List.of(createFragment(3, true, "c")));

    assertThat(DuckDb.queryStrings("SELECT log FROM " + fixture.getTableSql("t")))
        .containsExactly("abc");
  }

  @Test
  void readsTailFromVersion3PartialLineFile() throws IOException {
    fixture.setPartialLineFile(VERSION_1_FILE.resolveSibling("carry-v3.bin"));

    fixture.deliverChunk("", List.of());

    assertThat(readLineSegments()).containsExactly("1 1 false");
  }

  @Test
  void rewritesVersion1PartialLineFileAsVersion5() throws IOException {
    var lineJoiner =
        new LineJoiner(_ -> true, VERSION_1_FILE, _ -> FRAGMENT_RULE, 0, Long.MIN_VALUE);
    lineJoiner.read(_ -> true);
    Path file = directory.resolve("rewritten");

    lineJoiner.writePartialLineFile(file);

    // The record follows this prefix, and may differ from the sample in the width of its map
    // header.
    int recordOffset = 22;
    byte[] expectedPrefix = Arrays.copyOf(Files.readAllBytes(VERSION_1_FILE), recordOffset);
    expectedPrefix[0] = 5;
    assertThat(Files.readAllBytes(file)).startsWith(expectedPrefix);
    fixture.setPartialLineFile(file);
    fixture.deliverChunk("", List.of(createFragment(3, true, "c")));
    assertThat(DuckDb.queryStrings("SELECT log FROM " + fixture.getTableSql("t")))
        .containsExactly("abc");
  }

  @Test
  void emitsNothingAfterSinkStopsRead() throws IOException {
    EventSource source =
        TestEvents.createSource(List.of(TestEvents.of("t", "{}"), TestEvents.of("t", "{}")));
    var lineJoiner = new LineJoiner(source, VERSION_1_FILE, _ -> FRAGMENT_RULE, 0, Long.MAX_VALUE);
    var eventCount = new AtomicInteger();

    assertThat(lineJoiner.read(_ -> eventCount.incrementAndGet() < 1)).isFalse();
    assertThat(eventCount).hasValue(1);
  }

  @Test
  void rejectsCorruptPartialLineFile() throws IOException {
    byte[] bytes = Files.readAllBytes(VERSION_1_FILE);
    bytes[bytes.length / 2] ^= 1;
    fixture.setPartialLineFile(Files.write(directory.resolve("carry"), bytes));

    assertThatThrownBy(() -> fixture.deliverChunk("", List.of()))
        .hasMessageContaining("is corrupt");
  }

  private List<String> readLineSegments() {
    return DuckDb.queryStrings(
        "SELECT concat_ws(' ', log, partial_ordinal, partial_last) FROM "
            + fixture.getTableSql("t")
            + " ORDER BY 1");
  }

  private static Event createFragment(int ordinal, boolean isLast, String text) {
    return createFragment(0, "id", ordinal, isLast, text.getBytes(UTF_8));
  }

  private static Event createFragment(
      int stream, String id, int ordinal, boolean isLast, byte[] text) {
    var record = new MsgpackWriter().writeMapHeader(7);
    record
        .writeString("partial_id")
        .writeString(id)
        .writeString("container_id")
        .writeString("c" + stream / 2);
    record
        .writeString("log")
        .writeString(text, 0, text.length)
        .writeString("partial_message")
        .writeString("true");
    record
        .writeString("partial_ordinal")
        .writeString("" + ordinal)
        .writeString("partial_last")
        .writeString("" + isLast);
    record.writeString("source").writeString(stream % 2 == 0 ? "stdout" : "stderr");
    return TestEvents.of("t", TestEvents.TIME, record.toByteArray());
  }
}
