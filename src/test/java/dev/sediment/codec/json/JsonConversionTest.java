package dev.sediment.codec.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JsonConversionTest {
  private static final ObjectMapper JACKSON =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          { "a" : [1, -2.5, true, null, {}], "b":"" } | {"a":[1,-2.5,true,null,{}],"b":""}
          -9223372036854775808                        | -9223372036854775808
          18446744073709551615                        | 18446744073709551615
          18446744073709551616                        | "18446744073709551616"
          99999999999999.99                           | "99999999999999.99"
          0.30000000000000004                         | 0.30000000000000004
          0.10000000000000001                         | 0.1
          1e3                                         | 1000.0
          1e999                                       | "1e999"
          1e-999                                      | "1e-999"
          [NaN,-Infinity]                             | [{"$float":"NaN"},{"$float":"-Infinity"}]
          "\\u00e9\\ud83d\\ude00\\n\\/\\u0001"        | "é😀\\n/\\u0001"
          "\\ud83d"                                   | {"$bytes":"7aC9"}
          {"a":1,"a":2,"$ext":3}                      | {"a":1,"$$ext":3,"$entries":[["a",2]]}
          """)
  void preservesValuesInRoundTrip(String json, String expected) {
    assertThat(convertRoundTrip(json.getBytes(UTF_8))).isEqualTo(expected);
  }

  @Test
  void tagsValuesWithoutJsonRepresentation() {
    var map =
        new MsgpackWriter()
            .writeMapHeader(3)
            .writeLong(1)
            .writeExtension((byte) 7, new byte[] {1, 2});
    map.writeString("t")
        .writeExtension((byte) -1, ByteBuffer.allocate(12).putInt(2).putLong(1).array());
    map.writeString("b").writeBinary(new byte[] {-1}, 0, 1);
    assertThat(new MsgpackToJson().writeValue(new MsgpackCursor(map.getBytes(), 0)))
        .hasToString(
            "{\"t\":\"1970-01-01T00:00:01.000000002Z\",\"b\":{\"$bytes\":\"/w==\"},"
                + "\"$entries\":[[1,{\"$ext\":[7,\"AQI=\"]}]]}");
  }

  @Test
  void reportsSyntaxErrorAndOffset() {
    var parser = new JsonToMsgpack();
    var out = new MsgpackWriter();
    assertThat(parser.convert("{\"a\" 1}".getBytes(UTF_8), 0, 7, out)).isFalse();
    assertThat(parser.getError()).isEqualTo("expected a colon");
    assertThat(parser.getPosition()).isEqualTo(5);
    assertThat(out.size()).isZero();
    assertThat(convertRoundTrip("[".repeat(100_000).getBytes(UTF_8))).isNull();
  }

  @Test
  void convertsFirstValueOfLongerInput() {
    byte[] json = "{\"a\":\n[1,\n2]}\n{}".getBytes(UTF_8);
    var parser = new JsonToMsgpack();
    var out = new MsgpackWriter();
    for (int length = 0; length < 13; length++) {
      assertThat(parser.convertFirstValue(json, 0, length, out)).isEqualTo(-1);
      assertThat(out.size()).isZero();
    }
    assertThat(parser.convertFirstValue(json, 0, json.length, out)).isEqualTo(13);
    assertThat(parser.getLineFeedCount()).isEqualTo(2);
  }

  @Test
  void matchesJacksonOnCorruptedInput() throws IOException {
    byte[] sample =
        "{\"key\": [10, -0.25, 3e2, true, null], \"long text\": \"a\\tb\\u0041 and more\", \"\": {}}"
            .getBytes(UTF_8);
    String alphabet = "{}[]\",:\\ -+.01eut\n";
    var random = new Random(1);
    for (int iteration = 0; iteration < 20_000; iteration++) {
      byte[] json = sample.clone();
      for (int editCount = random.nextInt(3); editCount > 0; editCount--) {
        json[random.nextInt(json.length)] =
            (byte) alphabet.charAt(random.nextInt(alphabet.length()));
      }
      String actual = convertRoundTrip(json);
      assertThat(actual == null ? null : JACKSON.readTree(actual))
          .as(new String(json, UTF_8))
          .isEqualTo(parseWithJackson(json));
    }
  }

  private static JsonNode parseWithJackson(byte[] json) {
    try {
      return JACKSON.readTree(json);
    } catch (IOException e) {
      return null;
    }
  }

  private static String convertRoundTrip(byte[] json) {
    var msgpack = new MsgpackWriter();
    if (!new JsonToMsgpack().convert(json, 0, json.length, msgpack)) {
      return null;
    }
    assertThat(MsgpackFormat.findValueEnd(msgpack.getBytes(), 0, msgpack.size(), 100))
        .isEqualTo(msgpack.size());
    return new MsgpackToJson().writeValue(new MsgpackCursor(msgpack.toByteArray(), 0)).toString();
  }
}
