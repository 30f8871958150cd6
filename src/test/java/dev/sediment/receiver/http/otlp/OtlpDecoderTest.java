package dev.sediment.receiver.http.otlp;

import static dev.sediment.receiver.http.otlp.DecodedEntry.decodeBody;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import com.google.protobuf.CodedOutputStream;
import dev.sediment.event.Event;
import dev.sediment.util.InvalidInputException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/// In the JSON of these tests, a single quote stands for a double quote.
class OtlpDecoderTest {
  private static final String RECEIVE_TIME = DecodedEntry.RECEIVE_TIME.toString();
  private static final byte[] VALID_RECORD = HexFormat.of().parseHex("1009");

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '`',
      textBlock =
          """
          {'body':null,'attributes':null,'traceId':'','flags':null}  => {}
          {'b\\u006fdy':{'stringValue':'\\ud83d\\ude00\\/'}}         => {'body': '😀/'}
          {'body':{'stringValue':'\\ud83d'}}                         => {'body': 0xeda0bd}
          {'body':{'intValue':'-1.5e3'}}                             => {'body': -1500}
          {'body':{'intValue':1e+21}}                                => {'body': '1e+21'}
          {'body':{'doubleValue':'Infinity'}}                        => {'body': Infinity}
          {'body':{'doubleValue':'2'}}                               => {'body': 2.0}
          {'body':{'bytesValue':'-_8'}}                              => {'body': 0xfbff}
          {'body':{'arrayValue':{'values':[null,{}]}}}               => {'body': [null, null]}
          {'severityNumber':'SEVERITY_NUMBER_WARN3'}                 => {'severity_number': 15}
          {'traceId':'AB','spanId':'0000000000000000'}               => {'trace_id': 'ab'}
          """)
  void acceptsJsonVariant(String record, String expectedRecord) throws IOException {
    assertThat(decodeJson(wrapJsonRecords(record)))
        .extracting(DecodedEntry::record)
        .containsExactly(expectedRecord);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "null",
        "[1]",
        "{'body':'text'}",
        "{'body' {}}",
        "{'body':{'intValue':'0x10'}}",
        "{'body':{'intValue':1e999999999}}",
        "{'body':{'doubleValue':'1f'}}",
        "{'body':{'stringValue':'\\x'}}",
        "{'body':{'bytesValue':'*'}}",
        "{'timeUnixNano':-1}",
        "{'severityNumber':'INFO'}",
        "{'attributes':{}}"
      })
  void rejectsOnlyInvalidJsonRecord(String record) throws IOException {
    List<DecodedEntry> entries = decodeJson(wrapJsonRecords("{}, " + record + " ,{}"));

    assertThat(entries)
        .extracting(DecodedEntry::time)
        .containsExactly(RECEIVE_TIME, "MALFORMED_JSON", RECEIVE_TIME);
    assertThat(entries.get(1).record())
        .isEqualTo("['undecoded', '" + record.replace('\'', '"') + "']");
  }

  @ParameterizedTest
  @ValueSource(strings = {"1a05ff", "2a020a05", "00", "0c", "0f", "1affffffff0f", "0901"})
  void rejectsOnlyMalformedProtobufRecord(String hex) throws IOException {
    byte[] body = wrapProtobufRecords(VALID_RECORD, HexFormat.of().parseHex(hex), VALID_RECORD);

    assertThat(decodeBody(new OtlpProtobufDecoder(), body))
        .extracting(DecodedEntry::time)
        .containsExactly(RECEIVE_TIME, "MALFORMED_PROTOBUF", RECEIVE_TIME);
  }

  @Test
  void keepsInvalidUtf8() throws IOException {
    byte[] json =
        wrapJsonRecords("{'severityText':'\u00ff'}").replace('\'', '"').getBytes(ISO_8859_1);
    byte[] protobuf = wrapProtobufRecords(HexFormat.of().parseHex("1a01ff"));

    assertThat(decodeBody(new OtlpJsonDecoder(), json))
        .isEqualTo(decodeBody(new OtlpProtobufDecoder(), protobuf))
        .extracting(DecodedEntry::record)
        .containsExactly("{'severity_text': 0xff}");
  }

  @ParameterizedTest
  @CsvSource({"100, false", "101, true", "3000, true"})
  void limitsDepthEquallyInBothEncodings(int depth, boolean isRejected) throws IOException {
    String json = "{'kvlistValue':{'values':[{'value':".repeat(depth) + "{}" + "}]}}".repeat(depth);
    byte[] value = {};
    for (int level = 0; level < depth; level++) {
      value = encodeFields(6, encodeFields(1, encodeFields(2, value)));
    }
    String expectedTime = isRejected ? "TOO_DEEP" : RECEIVE_TIME;

    assertThat(decodeJson(wrapJsonRecords("{'body':" + json + "}")))
        .extracting(DecodedEntry::time)
        .containsExactly(expectedTime);
    assertThat(decodeBody(new OtlpProtobufDecoder(), wrapProtobufRecords(encodeFields(5, value))))
        .extracting(DecodedEntry::time)
        .containsExactly(expectedTime);
  }

  @Test
  void decodesRecordOverSizeLimit() throws IOException {
    String escaped = "a\\n\\ud83d\\ude00\u00e9".repeat(Event.MAX_RECORD_BYTES / 8);
    String text = "a\n\ud83d\ude00\u00e9".repeat(Event.MAX_RECORD_BYTES / 8);
    byte[] body = encodeFields(5, encodeFields(1, text.getBytes(UTF_8)));
    byte[] severity = encodeFields(3, "INFO".getBytes(UTF_8));
    byte[] record =
        ByteBuffer.allocate(body.length + severity.length).put(body).put(severity).array();
    String json = "{'body':{'stringValue':'" + escaped + "'},'severityText':'INFO'},{}";
    String expected = "{'body': '" + text + "', 'severity_text': 'INFO'}";

    for (List<DecodedEntry> entries :
        List.of(
            decodeBody(new OtlpProtobufDecoder(), wrapProtobufRecords(record, VALID_RECORD)),
            decodeJson(wrapJsonRecords(json)))) {
      assertThat(entries)
          .extracting(DecodedEntry::time)
          .containsExactly(RECEIVE_TIME, RECEIVE_TIME);
      // A failed `isEqualTo` would print both strings.
      assertThat(entries.getFirst().record().equals(expected)).isTrue();
    }
  }

  @Test
  void rejectsOnlyOversizedRecordThatIsMalformed() throws IOException {
    String text = "x".repeat(Event.MAX_RECORD_BYTES);
    byte[] protobuf = wrapProtobufRecords(encodeFields(5, new byte[text.length()]), VALID_RECORD);

    for (List<DecodedEntry> entries :
        List.of(
            decodeBody(new OtlpProtobufDecoder(), protobuf),
            decodeJson(wrapJsonRecords("{'severityText':'" + text + "','body':1},{}")))) {
      assertThat(entries).extracting(DecodedEntry::time).containsExactly("TOO_LARGE", RECEIVE_TIME);
      assertThat(entries.getFirst().record().length()).isGreaterThan(text.length());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "[]",
        "{} {}",
        "{'resourceLogs':{}}",
        "{'resourceLogs':[{'resource':{'attributes':1}}]}",
        "{'resourceLogs':[{'scopeLogs':[{'logRecords':[{'body':"
      })
  void refusesMalformedJsonEnvelope(String body) {
    assertThatThrownBy(() -> decodeJson(body))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageStartingWith("Invalid OTLP JSON at byte ");
  }

  @ParameterizedTest
  @CsvSource({
    "0a05, extends past the end",
    "0a0412021205, extends past the end",
    "0a, varint is truncated",
    "00, field number is out of range",
    "0c, no start-group tag",
    "0a030a010a, Invalid OTLP resource"
  })
  void refusesMalformedProtobufEnvelope(String hex, String expectedMessage) {
    assertThatThrownBy(() -> decodeBody(new OtlpProtobufDecoder(), HexFormat.of().parseHex(hex)))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void truncatesLongServiceNameOnlyInTag() throws IOException {
    String name = "😀".repeat(300);
    List<DecodedEntry> entries = decodeJson(createRequest(name, "", "{'logRecords':[{}]}"));

    assertThat(entries.getFirst().tag()).isEqualTo("otel." + "😀".repeat(200));
    assertThat(entries.getFirst().group()).contains(name);
  }

  @Test
  void storesOversizedResourceOnceAndKeepsItsSmallAttributes() throws IOException {
    String commandLine = "x".repeat(70_000);
    List<DecodedEntry> entries =
        decodeJson(createRequest("api", commandLine, "{'logRecords':[{}]},{'logRecords':[{}]}"));

    assertThat(entries)
        .extracting(DecodedEntry::time)
        .containsExactly("GROUP_TOO_LARGE", RECEIVE_TIME, RECEIVE_TIME);
    assertThat(entries.getFirst().record())
        .isEqualTo("{'resource': {'command': '" + commandLine + "', 'service.name': 'api'}}");
    assertThat(entries.getLast().group())
        .isEqualTo("{'resource': {'attributes': {'service.name': 'api'}}, 'scope': {}}");
  }

  @Test
  void survivesMutatedRequests() throws IOException {
    String record = "'body':{'kvlistValue':{'values':[{'key':'k','value':{'intValue':'1'}}]}}";
    byte[] protobuf = HexFormat.of().parseHex("10092a0c320a0a080a016b12030a0176");
    var random = new Random(18);
    for (byte[] input : List.of(record.substring(1).replace('\'', '"').getBytes(UTF_8), protobuf)) {
      for (int i = 0; i < 300; i++) {
        byte[] mutated = input.clone();
        mutated[random.nextInt(input.length)] = input[random.nextInt(input.length)];
        OtlpDecoderFuzz.fuzzerTestOneInput(mutated);
      }
    }
  }

  static String wrapJsonRecords(String records) {
    return "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[" + records + "]}]}]}";
  }

  static byte[] wrapProtobufRecords(byte[]... records) throws IOException {
    return encodeFields(1, encodeFields(2, encodeFields(2, records)));
  }

  /// Encodes a length-delimited field for each of `values`.
  static byte[] encodeFields(int fieldNumber, byte[]... values) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var out = CodedOutputStream.newInstance(bytes, 32);
    for (byte[] value : values) {
      out.writeByteArray(fieldNumber, value);
    }
    out.flush();
    return bytes.toByteArray();
  }

  private static String createRequest(String serviceName, String command, String scopes) {
    return """
    {'resourceLogs':[{'scopeLogs':[%s],'resource':{'attributes':[
      {'key':'command','value':{'stringValue':'%s'}},
      {'key':'service.name','value':{'stringValue':'%s'}}]}}]}
    """
        .formatted(scopes, command, serviceName);
  }

  private static List<DecodedEntry> decodeJson(String body) throws IOException {
    return decodeBody(new OtlpJsonDecoder(), body.replace('\'', '"').getBytes(UTF_8));
  }
}
