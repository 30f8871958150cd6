package dev.sediment.codec.msgpack;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

class KeyIndexTest {
  @Test
  void distinguishesKeysDifferingInOneByteInAnyEncoding() {
    var random = new Random(1);
    for (int length = 0; length <= 40; length++) {
      List<String> keys = new ArrayList<>(List.of("a".repeat(length), "a".repeat(length + 1)));
      for (int offset = 0; offset < length; offset++) {
        keys.add("a".repeat(offset) + "b" + "a".repeat(length - offset - 1));
      }
      KeyIndex<String> index = new KeyIndex<>();
      keys.forEach(key -> index.put(key.getBytes(UTF_8), key));

      for (int iteration = 0; iteration < 2_000; iteration++) {
        String key = keys.get(random.nextBoolean() ? 0 : random.nextInt(keys.size()));
        byte[] bytes = key.getBytes(UTF_8);
        var writer = new MsgpackWriter();
        int end =
            (random.nextInt(4) == 0
                    ? writer.writeBinary(bytes, 0, bytes.length)
                    : writer.writeString(key))
                .size();
        // Trailing bytes up to the end of the array must not affect the match.
        var cursor =
            new MsgpackCursor(writer.writeString("a".repeat(random.nextInt(9))).toByteArray(), 0);
        index.rewind();

        assertThat(index.read(cursor)).isEqualTo(key);
        assertThat(cursor.getPosition()).isEqualTo(end);
      }
    }
  }

  @Test
  void skipsUnknownKeys() {
    KeyIndex<String> index = new KeyIndex<>();
    index.put("a".getBytes(UTF_8), "known");
    var cursor =
        new MsgpackCursor(
            new MsgpackWriter()
                .writeString("b")
                .writeArrayHeader(1)
                .writeString("a")
                .writeString("a")
                .getBytes(),
            0);

    assertThat(index.read(cursor)).isNull();
    assertThat(index.read(cursor)).isNull();
    assertThat(index.read(cursor)).isEqualTo("known");
  }
}
