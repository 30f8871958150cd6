package dev.sediment.buffer;

import static dev.sediment.buffer.TestRequests.concat;
import static dev.sediment.buffer.TestRequests.encodeEventTime;
import static dev.sediment.buffer.TestRequests.encodeJson;
import static dev.sediment.buffer.TestRequests.sendRequest;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

class GroupFieldsTest extends BufferFixture {
  private static final byte[] GROUP_END = encodeMarker(0xffff_fffeL, "{}");
  private static final byte[] SHOP_GROUP =
      encodeGroupStart("{'resource':{'attributes':{'service.name':'shop'}}}");
  private static final String SHOP_FIELDS =
      "'service_name':'shop','resource':{'service.name':'shop'}";

  @Test
  void addsFieldsToRecordsInsideGroupAcrossRestart() throws IOException {
    byte[] groupStart =
        encodeGroupStart(
            """
            {'resource':{'attributes':{'service.name':'api','pid':7,'ports':[1,2]},'schema_url':'u'},
             'scope':{'name':'lib','version':'1.0','attributes':{'sampled':true}}}
            """);
    byte[] entries =
        concat(
            groupStart,
            encodeEntry("{'n':1}"),
            GROUP_END,
            encodeEntry("{'n':2}"),
            SHOP_GROUP,
            encodeEntry("{'n':3}"));
    sendRequest(openBuffer().createAppender(PEER), "t", "token", entries).join();
    assertThat(buffer.getQuota().getTableUsage("t").getReceivedEventCount()).isEqualTo(3);
    openBuffer();

    assertThat(readRecords())
        .containsExactly(
            "{'n':1,'service_name':'api','resource':{'service.name':'api','pid':'7','ports':[1,2]},"
                + "'schema_url':'u','scope_name':'lib','scope_version':'1.0',"
                + "'scope_attributes':{'sampled':'true'}}",
            "{'n':2}",
            "{'n':3," + SHOP_FIELDS + "}");
    assertThat(sealedChunks.getFirst().eventCount()).isEqualTo(3);
  }

  @Test
  void endsGroupWithItsRequest() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    byte[] entries = concat(SHOP_GROUP, encodeEntry("{'n':1}"));
    appender.append("t", "t", null, entries, 0, entries.length);
    sendRequest(appender, "t", null, encodeEntry("{'n':2}")).join();

    assertThat(readRecords()).containsExactly("{'n':1," + SHOP_FIELDS + "}", "{'n':2}");
  }

  @Test
  void keepsBothValuesOfConflictingField() throws IOException {
    byte[] entries = concat(SHOP_GROUP, encodeEntry("{'service_name':'shop','resource':'/cart'}"));
    sendRequest(openBuffer().createAppender(PEER), "t", null, entries).join();

    assertThat(readRecords())
        .containsExactly(
            "{'service_name':'shop','resource':'/cart','otel_resource':{'service.name':'shop'}}");
  }

  @Test
  void rejectsOversizedMarkerAndKeepsItsRecords() throws IOException {
    byte[] groupStart = encodeGroupStart("{'scope':{'name':'" + "x".repeat(64 << 10) + "'}}");
    byte[] entries = concat(SHOP_GROUP, groupStart, encodeEntry("{'n':1}"));
    sendRequest(openBuffer().createAppender(PEER), "t", null, entries).join();

    assertThat(readRecords()).containsExactly("the group marker is larger than 64 KiB", "{'n':1}");
    assertThat(buffer.getQuota().getTableUsage("t").getReceivedEventCount()).isEqualTo(2);
  }

  @Test
  void readsRejectEntriesOfStoredSample() throws IOException {
    Path chunkDirectory = Files.createDirectories(getBufferDirectory().resolve("chunks"));
    try (var files = Files.list(Path.of("src/test/resources/formats/chunk-3"))) {
      for (Path file : files.toList()) {
        Files.copy(file, chunkDirectory.resolve(file.getFileName()));
      }
    }
    openBuffer();

    assertThat(readRecords())
        .containsExactly(
            "{'body':'a'," + SHOP_FIELDS + "}",
            "the record's traceId or spanId is not hexadecimal",
            "the record is not a valid OTLP LogRecord in JSON {" + SHOP_FIELDS + "}");
  }

  @Test
  void doesNotReadForwardEntryAsRejectEntry() throws IOException {
    // The reasons 2 and 127, which is unknown, each with a time of 0 and an empty map.
    byte[] entries =
        HexFormat.of().parseHex("92c7095202000000000000000080" + "92c709527f000000000000000080");
    sendRequest(openBuffer().createAppender(PEER), "t", "token", concat(SHOP_GROUP, entries))
        .join();
    openBuffer();

    assertThat(readRecords())
        .containsExactly(
            "the entry is neither [time, record] nor [[time, metadata], record]",
            "the entry's time is not a valid timestamp");
  }

  /// Returns the stored records as JSON with single quotes.
  private List<String> readRecords() throws IOException {
    return readFormattedEvents().stream()
        .map(event -> event.substring(event.indexOf(' ') + 1).replace('"', '\''))
        .toList();
  }

  private static byte[] encodeEntry(String record) {
    return encodeJson("[0," + record.replace('\'', '"') + "]");
  }

  private static byte[] encodeGroupStart(String record) {
    return encodeMarker(0xffff_ffffL, record);
  }

  private static byte[] encodeMarker(long epochSecond, String record) {
    byte[] arrayHeader = {(byte) 0x92};
    return concat(
        arrayHeader,
        encodeEventTime(epochSecond, 0),
        encodeJson(record.replace('\'', '"').strip()));
  }
}
