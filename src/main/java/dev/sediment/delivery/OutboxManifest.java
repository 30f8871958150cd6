package dev.sediment.delivery;

import module java.base;

import dev.sediment.buffer.chunk.UnknownVersionException;
import dev.sediment.codec.json.JsonDocument;
import dev.sediment.commit.FileNotifier.NotificationObject;
import dev.sediment.util.CorruptDataException;
import org.jspecify.annotations.Nullable;

/// The contents of an outbox and the files it supersedes. Stored as `manifest.json`: one JSON
/// object with the keys that [#toJson] writes. Version 2 adds `old-parts` and `new-parts`, and is
/// written only for a chunk that is delivered in parts.
///
/// @param outputUrl the root of the store that the keys belong to, even if the setting has changed
/// @param corrupt true if the chunk must be quarantined instead of deleted
/// @param oldPartialLineFile the name of the file that the conversion consumed, or empty
/// @param newPartialLineFile the name of the file that the conversion produced, or empty
/// @param oldPartFiles the names of the files in [PartDirectory] that this outbox supersedes
/// @param newPartFiles the names of the files that move from this outbox to [PartDirectory]
/// @param items the objects, in the order in which to upload them
record OutboxManifest(
    String outputUrl,
    boolean corrupt,
    String oldPartialLineFile,
    String newPartialLineFile,
    List<String> oldPartFiles,
    List<String> newPartFiles,
    List<Item> items) {
  static final String FILE_NAME = "manifest.json";

  private static final int SINGLE_PART_VERSION = 1;
  private static final int MULTI_PART_VERSION = 2;

  /// An object to upload: its path within the outbox, and its key.
  ///
  /// @param notification the catalog notification to store before the object, or null
  record Item(
      String relativePath,
      String key,
      Rows rows,
      long sizeBytes,
      @Nullable NotificationObject notification) {}

  /// The contents of an item: `count` rows or rejects of `table`.
  record Rows(String table, boolean areRejects, long count) {}

  boolean isMultiPart() {
    return !oldPartFiles.isEmpty() || !newPartFiles.isEmpty();
  }

  String toJson() {
    return JsonDocument.toJson(json -> {
      json.writeNumberField("version", isMultiPart() ? MULTI_PART_VERSION : SINGLE_PART_VERSION);
      json.writeStringField("output", outputUrl);
      json.writeBooleanField("damaged", corrupt);
      json.writeStringField("old-carry", oldPartialLineFile);
      json.writeStringField("new-carry", newPartialLineFile);
      if (isMultiPart()) {
        json.writeFieldName("old-parts");
        json.writeArray(oldPartFiles.toArray(String[]::new), 0, oldPartFiles.size());
        json.writeFieldName("new-parts");
        json.writeArray(newPartFiles.toArray(String[]::new), 0, newPartFiles.size());
      }
      json.writeArrayFieldStart("items");
      for (Item item : items) {
        json.writeStartObject();
        json.writeStringField("file", item.relativePath());
        json.writeStringField("key", item.key());
        json.writeStringField("table", item.rows().table());
        json.writeBooleanField("rejects", item.rows().areRejects());
        json.writeNumberField("rows", item.rows().count());
        json.writeNumberField("bytes", item.sizeBytes());
        if (item.notification() != null) {
          json.writeStringField("note-key", item.notification().key());
          json.writeStringField("note", item.notification().content());
        }
        json.writeEndObject();
      }
      json.writeEndArray();
    });
  }

  static OutboxManifest read(Path file) throws IOException {
    byte[] json = Files.readAllBytes(file);
    var root =
        JsonDocument.parse(json, error -> new CorruptDataException(file + " is corrupt: " + error));
    long version = root.getLong("version");
    if (version != SINGLE_PART_VERSION && version != MULTI_PART_VERSION) {
      throw new UnknownVersionException("outbox", (int) version);
    }
    List<Item> items = new ArrayList<>();
    for (var item : root.getObjects("items")) {
      items.add(
          new Item(
              item.getString("file"),
              item.getString("key"),
              new Rows(item.getString("table"), item.getBoolean("rejects"), item.getLong("rows")),
              item.getLong("bytes"),
              item.hasField("note")
                  ? new NotificationObject(item.getString("note-key"), item.getString("note"))
                  : null));
    }
    return new OutboxManifest(
        root.getString("output"),
        root.getBoolean("damaged"),
        root.getString("old-carry"),
        root.getString("new-carry"),
        version == MULTI_PART_VERSION ? root.getStrings("old-parts") : List.of(),
        version == MULTI_PART_VERSION ? root.getStrings("new-parts") : List.of(),
        items);
  }
}
