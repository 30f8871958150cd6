package dev.sediment.receiver.http.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.util.InvalidInputException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FluentdRequestTest {
  private static final String JSON = "application/json";
  private static final String MSGPACK = "application/msgpack";
  private static final String FORM = "application/x-www-form-urlencoded";

  @ParameterizedTest
  @CsvSource({
    "/app.web, app.web",
    "/app/web/, app.web",
    "/caf%C3%A9/a%2Fb, café.a/b",
    "/a+b&c/100%, a+b&c.100%"
  })
  void derivesTagFromPath(String path, String expectedTag) throws IOException {
    assertThat(FluentdRequest.createDecoder(path, "", JSON).getTag()).isEqualTo(expectedTag);
  }

  @ParameterizedTest
  @CsvSource({
    "/, '', application/json, must name a tag",
    "/%FF, '', application/json, not valid UTF-8",
    "/app, time=noon, application/json, time parameter",
    "/app, time=2026-01-01T00:00:00, application/json, time parameter",
    "/app, json=%7B%7D, application/json, must be in the body",
    "/app, '', multipart/form-data; boundary=x, Content-Type must be"
  })
  void refusesInvalidRequest(String path, String query, String contentType, String message) {
    assertThatThrownBy(() -> FluentdRequest.createDecoder(path, query, contentType))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void decodesSameRecordsFromEveryBodyFormat() throws IOException {
    String first = "{\"a\":\"x+y&z=%41\"}";
    String second = "{\"b\":[2]}";
    String array = "[" + first + ",\n" + second + "]";
    String lines = first + "\r\n\n" + second + "\n";
    String stream = encodeMsgpack(first) + encodeMsgpack(second);
    for (var request :
        List.of(
            Map.entry("Application/JSON; charset=utf-8", array),
            Map.entry(JSON, "\u00ef\u00bb\u00bf" + lines),
            Map.entry("application/x-ndjson", lines),
            Map.entry(MSGPACK, encodeMsgpack(array)),
            Map.entry(MSGPACK, stream),
            Map.entry("text/plain", " " + array),
            Map.entry(FORM, first + second),
            Map.entry(FORM, stream),
            Map.entry(FORM, "x&json=" + URLEncoder.encode(array, ISO_8859_1) + "&y=1"),
            Map.entry(FORM, "ndjson=" + URLEncoder.encode(lines, ISO_8859_1)),
            Map.entry(FORM, "msgpack=" + URLEncoder.encode(stream, ISO_8859_1)))) {
      assertThat(decodeToJson("", request.getKey(), request.getValue()))
          .as("%s", request)
          .containsExactly("[null," + first + "]", "[null," + second + "]");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                              | 1767225600                  | 2026-01-01T00:00:00Z
          ''                              | 1767225600.25               | 2026-01-01T00:00:00.250Z
          ''                              | 1767225600123               | 2026-01-01T00:00:00.123Z
          ''                              | 2026030110                  | 2034-03-15T10:08:30Z
          ''                              | "1960-01-01T01:00:00+01:00" | 1960-01-01T00:00:00Z
          ''                              | "2026-01-01 00:00:00"       |
          ''                              | 0.25                        |
          ''                              | -1                          |
          ''                              | {"ms":3}                    |
          time=0                          | "noon"                      |
          time=1767225600.123456789       | 1500000000                  | 2026-01-01T00:00:00.123456789Z
          time=4294967295                 | null                        | 2106-02-07T06:28:15Z
          a&time=2026-01-01T01:00:00+01:00 | null                       | 2026-01-01T00:00:00Z
          """)
  void selectsEventTimeAndKeepsTimeField(String query, String timeField, Instant expectedTime)
      throws IOException {
    String record = "{\"time\":" + timeField + "}";
    var entry = new MsgpackCursor(decodeEntries(query, JSON, record), 1);
    String time = new MsgpackToJson().writeUnquoted(entry).toString();
    assertThat(time.equals("null") ? null : Instant.parse(time)).isEqualTo(expectedTime);
    assertThat(new MsgpackToJson().writeValue(entry)).hasToString(record);
  }

  @Test
  void prefersFormTimeToQueryTime() throws IOException {
    assertThat(decodeEntries("time=5", FORM, "json={\"a\":\"100%\"}&time=1767225600"))
        .isEqualTo(decodeEntries("time=1767225600", JSON, "{\"a\":\"100%\"}"));
  }

  @Test
  void passesFluentBitEntriesThrough() throws IOException {
    byte[] entries =
        HexFormat.of()
            .parseHex(
                "dd00000002dd00000002d7006955b9000000000181a16d0181a16101"
                    + "92d7006955b9000000000281a16102");
    assertThat(decodeEntries("", MSGPACK, new String(entries, ISO_8859_1))).isEqualTo(entries);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          application/json    | {"a":1} {"a":}   | offset 13: expected a value
          application/json    | [{"a":1} {}]     | offset 9: expected a comma or ]
          application/json    | [{"a":1},]       | offset 9: expected a value
          application/json    | [{"a":1}         | offset 8: expected a comma or ]
          application/json    | {"a":"b          | unexpected end
          application/json    | hello            | offset 0: expected a value
          application/msgpack | \u0081\u00a1a    | ends inside a value
          application/msgpack | \u0091\u00c1     | offset 1: code 0xC1
          text/plain          | a=1              | the body must be
          text/plain          | json={}&json={}  | more than one
          """)
  void refusesMalformedBody(String contentType, String body, String message) {
    assertThatThrownBy(() -> decodeEntries("", contentType, body))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void keepsInvalidJsonRecordsBetweenValidOnes() throws IOException {
    String deep = "{\"a\":".repeat(200) + "1" + "}".repeat(200);
    String large = "{\"a\":\"]" + "x".repeat(Event.MAX_RECORD_BYTES) + "\"}";
    String body = "[{\"a\":1},7,%s,%s,\"s\",%s,{\"a\":2}]".formatted(deep, large, large);
    var expected = new MsgpackWriter();
    writeEntryHeader(expected).openMap();
    writeEntryHeader(expected.closeContainer(2, 1).writeString("a").writeLong(1)).writeLong(7);
    for (String reject : List.of(deep, large, "s", large)) {
      writeEntryHeader(expected).writeString(reject);
    }
    expected.closeContainer(writeEntryHeader(expected).openMap(), 1).writeString("a").writeLong(2);
    assertThat(Arrays.mismatch(decodeEntries("", JSON, body), expected.toByteArray())).isNegative();
  }

  @Test
  void keepsInvalidMsgpackRecordsBetweenValidOnes() throws IOException {
    String valid = encodeMsgpack("{\"a\":1}");
    String deep = "\u0081\u00a1a".repeat(50_000) + "\u0001";
    String large = encodeMsgpack("{\"a\":\"" + "x".repeat(Event.MAX_RECORD_BYTES) + "\"}");
    var records = List.of(valid, "\u0007", deep, large, valid);
    byte[] expected = ("\u0092\u00c0" + String.join("\u0092\u00c0", records)).getBytes(ISO_8859_1);
    byte[] entries = decodeEntries("", MSGPACK, "\u0095" + String.join("", records));
    assertThat(Arrays.mismatch(entries, expected)).isNegative();
  }

  @Test
  void satisfiesFuzzInvariantsOnMutatedBodies() throws IOException {
    String json =
        "[{\"time\":1767225600.5,\"a\":[true,\"\\\"]}\\u00e9\"]},12345,\"s\",{\"b\":\"%s\"},{}]"
            .formatted("x".repeat(70));
    var random = new Random(1);
    for (String body : List.of(json + json, encodeMsgpack(json).repeat(2), "time=1&json=" + json)) {
      for (int iteration = 0; iteration < 500; iteration++) {
        byte[] input = body.getBytes(ISO_8859_1);
        for (int remaining = random.nextInt(3); remaining > 0; remaining--) {
          input[random.nextInt(input.length)] = input[random.nextInt(input.length)];
        }
        int length = random.nextInt(4) == 0 ? random.nextInt(input.length) : input.length;
        FluentdRequestFuzz.fuzzerTestOneInput(Arrays.copyOf(input, length));
      }
    }
  }

  private static MsgpackWriter writeEntryHeader(MsgpackWriter out) {
    return out.writeArrayHeader(2).writeNil();
  }

  /// Returns the msgpack of `json`, with one char for each byte.
  private static String encodeMsgpack(String json) {
    byte[] bytes = json.getBytes(UTF_8);
    var out = new MsgpackWriter();
    assertThat(new JsonToMsgpack().convert(bytes, 0, bytes.length, out)).isTrue();
    return new String(out.toByteArray(), ISO_8859_1);
  }

  private static List<String> decodeToJson(String query, String contentType, String body)
      throws IOException {
    var cursor = new MsgpackCursor(decodeEntries(query, contentType, body), 0);
    List<String> entries = new ArrayList<>();
    while (cursor.getPosition() < cursor.getBytes().length) {
      entries.add(new MsgpackToJson().writeValue(cursor).toString());
    }
    return entries;
  }

  private static byte[] decodeEntries(String query, String contentType, String body)
      throws IOException {
    var allEntries = new ByteArrayOutputStream();
    FluentdRequest.createDecoder("/app", query, contentType)
        .decode(
            new RequestBody.InMemory(body.getBytes(ISO_8859_1), body.length()),
            1,
            (_, entries, start, end) -> allEntries.write(entries, start, end - start));
    return allEntries.toByteArray();
  }
}
