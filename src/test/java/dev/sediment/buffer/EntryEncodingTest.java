package dev.sediment.buffer;

import static dev.sediment.buffer.TestRequests.EPOCH_SECOND;
import static dev.sediment.buffer.TestRequests.concat;
import static dev.sediment.buffer.TestRequests.createEntries;
import static dev.sediment.buffer.TestRequests.createPaddedEntry;
import static dev.sediment.buffer.TestRequests.encodeEventTime;
import static dev.sediment.buffer.TestRequests.encodeJson;
import static dev.sediment.buffer.TestRequests.sendRequest;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.buffer.chunk.EntryStatus;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.event.Event;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/// Round-trips each kind of entry through a chunk.
class EntryEncodingTest extends BufferFixture {
  private static final byte[] FIXARRAY_2 = {(byte) 0x92};
  private static final String ARRIVAL_TIME_PREFIX = START_TIME + " ";

  @Test
  void parsesEveryTimeEncoding() throws IOException {
    byte[] ext8EventTime =
        concat(
            new byte[] {(byte) 0xc7, 8, 0},
            Arrays.copyOfRange(encodeEventTime(EPOCH_SECOND, 2), 2, 10));
    appendEntries(
        false,
        concat(FIXARRAY_2, encodeEventTime(EPOCH_SECOND, 1), encodeJson("{}")),
        concat(FIXARRAY_2, ext8EventTime, encodeJson("{}")),
        concat(FIXARRAY_2, encodeEventTime(0xffff_fff0L, 0), encodeJson("{}")),
        concat(FIXARRAY_2, encodeEventTime(0, 0), encodeJson("{}")),
        encodeJson("[1798761600,{}]", "[1798761600.123,{}]", "[1798761600123,{}]", "[5,{}]"),
        encodeJson("[0,{}]", "[null,{}]", "[\"2027-01-01T09:00:00+09:00\",{}]"));

    assertThat(readFormattedEvents())
        .containsExactly(
            "2027-01-01T00:00:00.000000001Z {}",
            "2027-01-01T00:00:00.000000002Z {}",
            "2106-02-07T06:28:00Z {}",
            ARRIVAL_TIME_PREFIX + "{}",
            "2027-01-01T00:00:00Z {}",
            "2027-01-01T00:00:00.123Z {}",
            "2027-01-01T00:00:00.123Z {}",
            "1970-01-01T00:00:05Z {}",
            ARRIVAL_TIME_PREFIX + "{}",
            ARRIVAL_TIME_PREFIX + "{}",
            "2027-01-01T00:00:00Z {}");
  }

  @Test
  void keepsNonEmptyMetadataAndCountsGroupMarkers() throws IOException {
    appendEntries(
        false,
        concat(
            FIXARRAY_2,
            FIXARRAY_2,
            encodeEventTime(0xffff_ffffL, 0),
            encodeJson("{}", "{\"scope\":1}")),
        encodeJson("[[0,{\"m\":1}],{\"a\":1}]", "[[0,{}],{\"a\":2}]", "[[0,null],{\"a\":3}]"),
        concat(FIXARRAY_2, encodeEventTime(0xffff_fffeL, 0), encodeJson("{}")));

    assertThat(readFormattedEvents())
        .containsExactly(
            ARRIVAL_TIME_PREFIX + "{\"a\":1} {\"m\":1}",
            ARRIVAL_TIME_PREFIX + "{\"a\":2}",
            ARRIVAL_TIME_PREFIX + "{\"a\":3}");
    assertThat(buffer.getGroupMarkerCount()).isEqualTo(2);
    assertThat(buffer.getQuota().getTableUsage("t").getReceivedEventCount()).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void rejectsMalformedEntryAndKeepsAdjacentEntries(boolean streamed) throws IOException {
    appendEntries(
        streamed,
        encodeJson("7", "[0]", "[0,{},1]", "[[0],{}]", "[[0,7],{}]", "[true,{}]"),
        concat(FIXARRAY_2, encodeEventTime(EPOCH_SECOND, 1_000_000_000), encodeJson("{}")),
        encodeJson("[1798761600,\"text\"]", "[0,{\"a\":1}]"),
        new byte[] {(byte) 0x92, 0, (byte) 0x81, 1, (byte) 0xc1},
        encodeJson("[0,{\"a\":2}]"),
        new byte[] {(byte) 0x92, 0, (byte) 0xdf, 0x7f});

    String notAnEntryReject = ARRIVAL_TIME_PREFIX + EntryStatus.NOT_AN_ENTRY.rejectReason;
    assertThat(readFormattedEvents())
        .containsExactly(
            notAnEntryReject,
            notAnEntryReject,
            notAnEntryReject,
            notAnEntryReject,
            notAnEntryReject,
            ARRIVAL_TIME_PREFIX + "the entry's time is not a valid timestamp",
            ARRIVAL_TIME_PREFIX + "the entry's time is not a valid timestamp",
            "2027-01-01T00:00:00Z the record is not a map",
            ARRIVAL_TIME_PREFIX + "{\"a\":1}",
            ARRIVAL_TIME_PREFIX + "the entry is truncated or is not valid msgpack",
            ARRIVAL_TIME_PREFIX + "{\"a\":2}",
            ARRIVAL_TIME_PREFIX + "the entry is truncated or is not valid msgpack");
  }

  @ParameterizedTest
  @ValueSource(bytes = {0, (byte) 0x90, (byte) 0xc1})
  void emitsOneRejectPer64KiBOfNonEntryBytes(byte formatByte) throws IOException {
    byte[] nonEntryBytes = new byte[1 << 20];
    Arrays.fill(nonEntryBytes, formatByte);
    appendEntries(true, encodeJson("[0,{}]"), nonEntryBytes, encodeJson("[0,{}]"));

    List<String> events = readFormattedEvents();
    assertThat(events)
        .hasSize(18)
        .startsWith(ARRIVAL_TIME_PREFIX + "{}")
        .endsWith(ARRIVAL_TIME_PREFIX + "{}");
    assertThat(events.subList(1, 17))
        .containsOnly(ARRIVAL_TIME_PREFIX + EntryStatus.NOT_AN_ENTRY.rejectReason);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void rejectsRecordAboveDepthLimit(boolean streamed) throws IOException {
    appendEntries(
        streamed,
        createNestedEntry(MsgpackFormat.MAX_DEPTH),
        createNestedEntry(MsgpackFormat.MAX_DEPTH + 1),
        createNestedEntry(300_000),
        encodeJson("[0,{}]"));

    List<String> events = readFormattedEvents();
    String tooDeepReject = ARRIVAL_TIME_PREFIX + "the record is nested more than 100 levels deep";
    assertThat(events.getFirst()).endsWith("}".repeat(MsgpackFormat.MAX_DEPTH));
    assertThat(events.subList(1, events.size()))
        .containsExactly(tooDeepReject, tooDeepReject, ARRIVAL_TIME_PREFIX + "{}");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void rejectsOversizedRecordAsLosslessFragments(boolean streamed) throws IOException {
    int overheadBytes = createPaddedEntry(1, 1000).length - 1000;
    byte[] maxSizeEntry = createPaddedEntry(1, Event.MAX_RECORD_BYTES - overheadBytes);
    byte[] oversizedEntry = createPaddedEntry(2, Event.MAX_RECORD_BYTES - overheadBytes + 1);
    byte[] multiFragmentEntry = createPaddedEntry(3, 11 << 20);
    byte[] truncatedEntry = Arrays.copyOf(multiFragmentEntry, 7 << 20);
    appendEntries(
        streamed,
        maxSizeEntry,
        oversizedEntry,
        multiFragmentEntry,
        createEntries(4, 5),
        truncatedEntry);
    buffer.sealChunks().join();

    List<String> outcomes = new ArrayList<>();
    List<byte[]> rejects = new ArrayList<>();
    var fragments = new ByteArrayOutputStream();
    buffer
        .getChunkDirectory()
        .createReader(sealedChunks.getFirst())
        .read(event -> {
          if (event.error == null) {
            outcomes.add("row");
            return true;
          }
          assertThat(event.end - event.start).isLessThanOrEqualTo(64 << 10);
          fragments.write(event.bytes, event.start, event.end - event.start);
          if (!event.hasContinuation) {
            outcomes.add(event.error);
            rejects.add(fragments.toByteArray());
            fragments.reset();
          }
          return true;
        });
    String tooLargeReason = "the record is larger than 4 MiB";
    assertThat(outcomes)
        .containsExactly("row", tooLargeReason, tooLargeReason, "row", tooLargeReason);
    assertThat(
            Arrays.deepEquals(
                rejects.toArray(),
                new Object[] {oversizedEntry, multiFragmentEntry, truncatedEntry}))
        .isTrue();
    assertThat(sealedChunks.getFirst().eventCount()).isEqualTo(5);
  }

  @Test
  void encodesMutatedInputIdenticallyFromArrayAndStream() throws IOException {
    var random = new Random(7);
    openBuffer();
    BufferAppender appender = buffer.createAppender(PEER);
    for (int iteration = 0; iteration < 300; iteration++) {
      byte[] entries = createEntries(0, iteration % 50 == 0 ? 20_000 : 20);
      for (int mutationCount = 1 + random.nextInt(8); mutationCount > 0; mutationCount--) {
        entries[random.nextInt(entries.length)] = (byte) random.nextInt();
      }
      appender.append("memory", "t", null, entries, 0, entries.length);
      appender.append("stream", "t", null, () -> new ByteArrayInputStream(entries), 0);
    }
    appender.commit().join();

    List<String> events = readFormattedEvents();
    assertThat(sealedChunks).hasSize(2);
    assertThat(sealedChunks.getFirst().eventCount())
        .isEqualTo(sealedChunks.get(1).eventCount())
        .isEqualTo(events.size() / 2);
    assertThat(
            events
                .subList(0, events.size() / 2)
                .equals(events.subList(events.size() / 2, events.size())))
        .isTrue();
  }

  @Test
  void injectsPeerAddressWhenConfigured() throws IOException {
    addressField = "from";
    appendEntries(false, encodeJson("[0,{\"a\":1}]"));

    assertThat(readFormattedEvents())
        .containsExactly(ARRIVAL_TIME_PREFIX + "{\"a\":1,\"from\":\"10.0.0.7\"}");
  }

  private void appendEntries(boolean streamed, byte[]... entries) throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    byte[] requestBytes = concat(entries);
    if (streamed) {
      appender.append(
          "t", "t", null, () -> new ByteArrayInputStream(requestBytes), requestBytes.length);
      appender.commit().join();
    } else {
      sendRequest(appender, "t", null, requestBytes).join();
    }
  }

  private static byte[] createNestedEntry(int depth) {
    var entry = new ByteArrayOutputStream();
    entry.writeBytes(new byte[] {(byte) 0x92, 0});
    for (int level = 0; level < depth; level++) {
      entry.writeBytes(new byte[] {(byte) 0x81, (byte) 0xa1, 'k'});
    }
    entry.write(1);
    return entry.toByteArray();
  }
}
