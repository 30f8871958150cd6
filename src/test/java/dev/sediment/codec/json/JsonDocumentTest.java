package dev.sediment.codec.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.CorruptDataException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonDocumentTest {
  @Test
  void escapesStringsLikeMsgpackToJson() throws Exception {
    var characters = new StringBuilder("é日本😀");
    IntStream.range(0, 0x2100).forEach(characters::appendCodePoint);
    String value = characters.toString();
    var msgpack = new MsgpackWriter().writeMapHeader(1).writeString("key").writeString(value);

    String json = JsonDocument.toJson(generator -> generator.writeStringField("key", value));

    assertThat(json)
        .isEqualTo(
            new MsgpackToJson().writeValue(new MsgpackCursor(msgpack.getBytes(), 0)).toString());
    assertThat(parseDocument(json).getString("key")).isEqualTo(value);
  }

  @Test
  void readsEveryFieldType() throws Exception {
    var root =
        parseDocument(
            """
            {"count": 9007199254740993, "flag": true, "names": ["a", "b"], "unknown": [null, 1.5],
             "items": [{"child": {"name": "c"}}]}
            """);
    assertThat(root.getLong("count")).isEqualTo(9007199254740993L);
    assertThat(root.getBoolean("flag")).isTrue();
    assertThat(root.getStrings("names")).containsExactly("a", "b");
    assertThat(root.getObjects("items").getFirst().getObject("child").getString("name"))
        .isEqualTo("c");
    assertThat(root.getString("absent", "default")).isEqualTo("default");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "[1]",
        "{\"count\":1",
        "{\"count\":[",
        "{\"count\":1} {}",
        "{\"count\":null}",
        "{\"count\":1.5}",
        "{\"count\":\"1\"}",
        "{\"count\":99999999999999999999}",
        "\0\0\0\0\0\0\0\0"
      })
  void rejectsInvalidDocument(String json) {
    assertThatThrownBy(() -> parseDocument(json).getLong("count"))
        .isInstanceOf(CorruptDataException.class);
  }

  private static JsonDocument<CorruptDataException> parseDocument(String json)
      throws CorruptDataException {
    return JsonDocument.parse(json.getBytes(UTF_8), CorruptDataException::new);
  }
}
