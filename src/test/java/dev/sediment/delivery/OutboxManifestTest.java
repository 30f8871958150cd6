package dev.sediment.delivery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.buffer.chunk.UnknownVersionException;
import dev.sediment.commit.FileNotifier.NotificationObject;
import dev.sediment.delivery.OutboxManifest.Item;
import dev.sediment.delivery.OutboxManifest.Rows;
import dev.sediment.util.CorruptDataException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutboxManifestTest {
  private static final String VERSION_1_JSON =
      """
      {"version":1,"output":"s3://b/é","damaged":true,"old-carry":"old","new-carry":"","items":[\
      {"file":"0","key":"t/0","table":"t","rejects":false,"rows":5,"bytes":90,\
      "note-key":"_notes/0","note":"{\\"a\\":1}"},\
      {"file":"1","key":"_rejects/1","table":"u","rejects":true,"rows":1,"bytes":40}]}\
      """;

  @TempDir Path tempDirectory;

  @Test
  void readsAndWritesVersion1() throws IOException {
    var notification = new NotificationObject("_notes/0", "{\"a\":1}");
    List<Item> items =
        List.of(
            new Item("0", "t/0", new Rows("t", false, 5), 90, notification),
            new Item("1", "_rejects/1", new Rows("u", true, 1), 40, null));
    var manifest = new OutboxManifest("s3://b/é", true, "old", "", List.of(), List.of(), items);

    assertThat(readManifest(VERSION_1_JSON)).isEqualTo(manifest);
    assertThat(manifest.toJson()).isEqualTo(VERSION_1_JSON);
  }

  @Test
  void readsAndWritesVersion2() throws IOException {
    String json =
        """
        {"version":2,"output":"o","damaged":false,"old-carry":"","new-carry":"",\
        "old-parts":["a"],"new-parts":["b","c"],"items":[]}\
        """;
    var manifest =
        new OutboxManifest("o", false, "", "", List.of("a"), List.of("b", "c"), List.of());

    assertThat(readManifest(json)).isEqualTo(manifest);
    assertThat(manifest.toJson()).isEqualTo(json);
  }

  @Test
  void distinguishesUnknownVersionFromCorruption() {
    assertThatThrownBy(() -> readManifest("{\"version\":3}"))
        .isInstanceOf(UnknownVersionException.class);
    assertThatThrownBy(() -> readManifest(VERSION_1_JSON.substring(0, 40)))
        .isInstanceOf(CorruptDataException.class)
        .hasMessageContaining("manifest.json is corrupt");
  }

  private OutboxManifest readManifest(String json) throws IOException {
    return OutboxManifest.read(
        Files.writeString(tempDirectory.resolve(OutboxManifest.FILE_NAME), json));
  }
}
