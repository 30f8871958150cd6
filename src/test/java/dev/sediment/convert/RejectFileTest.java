package dev.sediment.convert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RejectFileTest {
  private static final Path VERSION_1_FILE =
      Path.of("src/test/resources/formats/rejects-v1.jsonl.gz");

  @TempDir Path directory;

  @Test
  void roundTripsRejectAndKeepsItQueryable() throws IOException {
    byte[] record =
        new MsgpackWriter()
            .writeMapHeader(3)
            .writeString("a")
            .writeDouble(Double.NaN)
            .writeString("a")
            .writeBinary(new byte[] {-1}, 0, 1)
            .writeLong(1)
            .writeUnsignedLong(-1)
            .toByteArray();
    byte[] metadata = TestEvents.toMsgpack("{\"m\":1}");
    Instant time = Instant.parse("2027-01-01T00:00:00.000000001Z");
    Path file = directory.resolve("r.jsonl.gz");
    try (var writer = new RejectWriter(file)) {
      writer.add(
          TestEvents.of("a\n\"タグ", time, record).setMetadata(metadata, 0, metadata.length),
          "first reason");
      writer.add(TestEvents.of("t", "{\"user\":{\"id\":7}}"), "second reason");
    }

    List<Event> events = readEvents(file);

    assertThat(events.get(0).bytes).isEqualTo(record);
    assertThat(events.get(0).metadataBytes).isEqualTo(metadata);
    assertThat(events.get(0).tag).isEqualTo("a\n\"タグ");
    assertThat(Instant.ofEpochSecond(events.get(0).epochSecond, events.get(0).nano))
        .isEqualTo(time);
    assertThat(events.get(1).hasMetadata()).isFalse();
    assertThat(events).allMatch(event -> event.error == null);
    assertThat(
            DuckDb.queryStrings(
                "SELECT reason FROM read_json("
                    + DuckDb.quoteLiteral(file.toString())
                    + ") WHERE (record->>'$.user.id') = '7'"))
        .containsExactly("second reason");
  }

  @Test
  void splitsLongRecordAcrossLinesAndReadsOneEvent() throws IOException {
    byte[] record =
        new MsgpackWriter()
            .writeMapHeader(1)
            .writeString("a")
            .writeString("x".repeat(2_500_000))
            .toByteArray();
    Path file = directory.resolve("r.jsonl.gz");
    try (var writer = new RejectWriter(file)) {
      writer.add(TestEvents.of("t", TestEvents.TIME, record), "reason");
      assertThat(writer.getRejectCount()).isOne();
    }

    assertThat(readEvents(file))
        .singleElement()
        .matches(e -> Arrays.equals(e.bytes, record) && e.error == null);
    assertThat(
            DuckDb.queryStrings(
                "SELECT continued FROM read_json(" + DuckDb.quoteLiteral(file.toString()) + ")"))
        .containsExactly("true", "true", null);
  }

  @Test
  void streamsOversizedRejectInFragments() throws IOException {
    Path file = directory.resolve("r.jsonl.gz");
    var expectedBytes = new ByteArrayOutputStream();
    try (var writer = new RejectWriter(file)) {
      for (int fragmentIndex = 0; fragmentIndex < 270; fragmentIndex++) {
        byte[] bytes = new byte[65_536];
        bytes[fragmentIndex] = (byte) fragmentIndex;
        Event fragment = TestEvents.of("t", TestEvents.TIME, bytes);
        fragment.hasContinuation = fragmentIndex < 269;
        writer.add(fragment, "too large");
        expectedBytes.write(bytes);
      }
      assertThat(writer.getRejectCount()).isOne();
    }

    List<Event> fragments = readEvents(file);

    var actualBytes = new ByteArrayOutputStream();
    fragments.forEach(fragment -> actualBytes.writeBytes(fragment.bytes));
    assertThat(Arrays.equals(actualBytes.toByteArray(), expectedBytes.toByteArray())).isTrue();
    assertThat(fragments)
        .hasSizeGreaterThan(1)
        .allMatch(fragment -> "too large".equals(fragment.error));
    assertThat(fragments.stream().filter(fragment -> !fragment.hasContinuation))
        .containsExactly(fragments.get(fragments.size() - 1));
  }

  @Test
  void readsVersion1() throws IOException {
    List<Event> events = readEvents(VERSION_1_FILE);

    assertThat(TestEvents.toJson(events.get(0))).isEqualTo("{\"status\":\"n/a\"}");
    assertThat(events.get(0).nano).isEqualTo(123_456_789);
    assertThat(events.get(0).hasMetadata()).isTrue();
    assertThat(events.get(1).bytes).containsExactly(0x92, 0x01, 0xc1);
    assertThat(events.get(1).error).isEqualTo("the entry is cut short or is not msgpack");
  }

  @Test
  void failsOnFileTruncatedAtAnyOffset() throws IOException {
    byte[] fileBytes = Files.readAllBytes(VERSION_1_FILE);
    for (int length = 0; length < fileBytes.length; length++) {
      var truncatedStream = new ByteArrayInputStream(fileBytes, 0, length);

      assertThatThrownBy(() -> RejectReader.read(truncatedStream, (_, _) -> true))
          .isInstanceOf(IOException.class);
    }
  }

  private static List<Event> readEvents(Path file) throws IOException {
    List<Event> events = new ArrayList<>();
    RejectReader.read(
        Files.newInputStream(file),
        (event, reason) ->
            events.add(
                new Event()
                    .copyFrom(event)
                    .setRecord(
                        Arrays.copyOfRange(event.bytes, event.start, event.end),
                        0,
                        event.end - event.start)));
    return events;
  }
}
