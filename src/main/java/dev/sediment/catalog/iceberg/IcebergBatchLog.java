package dev.sediment.catalog.iceberg;

import module java.base;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sediment.catalog.ConcurrentRequests;
import dev.sediment.catalog.FileNotification;
import dev.sediment.codec.json.JsonDocument;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.StoreLayout;
import dev.sediment.util.ConflictException;

/// The log of numbered file batches of one Iceberg table. In format version 1, a batch is the
/// object `_batches/TABLE/UUID/NUMBER.json`, where UUID is the Iceberg table's UUID:
///
/// ```
/// {"version": 1, "claimed": "2027-01-01T00:05:00Z", "staged": false, "notes": [NOTIFICATION, ...]}
/// ```
///
/// A batch is created by a conditional PUT and is immutable, so all publishers see the same one.
record IcebergBatchLog(ObjectStore store, String tableName, String tableUuid) {
  /// The files of one commit.
  ///
  /// @param claimTime never earlier than that of the previous batch
  /// @param isStaged true if the batch is committed to the audit branch
  record Batch(
      long number, Instant claimTime, boolean isStaged, List<FileNotification> notifications) {
    void writeFields(JsonGenerator json) throws IOException {
      json.writeNumberField("version", FileNotification.FORMAT_VERSION);
      json.writeStringField("claimed", claimTime.toString());
      json.writeBooleanField("staged", isStaged);
      json.writeArrayFieldStart("notes");
      for (FileNotification notification : notifications) {
        json.writeStartObject();
        notification.writeFields(json);
        json.writeEndObject();
      }
      json.writeEndArray();
    }
  }

  /// Returns this log's random ID, stored in the object `id` beside the batches. Each output that
  /// writes to a table has its own log, whose batch numbers the table tracks separately.
  String getOrCreateLogId() throws IOException {
    String key = getPrefix() + "id";
    Optional<ObjectStore.VersionedObject> object = store.read(key);
    if (object.isEmpty()) {
      store.create(key, UUID.randomUUID().toString());
      object = store.read(key);
    }
    if (object.isEmpty()) {
      throw new ConflictException(
          "Cannot read batch log ID %s: it was deleted right after creation"
              .formatted(store.getUrl(key)));
    }
    return object.get().content();
  }

  /// Returns false if another publisher has claimed the batch number.
  boolean tryClaim(Batch batch) throws IOException {
    return store.create(getBatchKey(batch.number()), JsonDocument.toJson(batch::writeFields));
  }

  Optional<Batch> readBatch(long batchNumber) throws IOException {
    Optional<ObjectStore.VersionedObject> object = store.read(getBatchKey(batchNumber));
    if (object.isEmpty()) {
      return Optional.empty();
    }
    String url = store.getUrl(getBatchKey(batchNumber));
    var json = FileNotification.parseDocument(object.get().content(), url);
    List<FileNotification> notifications = new ArrayList<>();
    for (var notificationJson : json.getObjects("notes")) {
      notifications.add(FileNotification.fromJson(notificationJson, url));
    }
    Instant claimTime = Instant.parse(json.getString("claimed"));
    return Optional.of(new Batch(batchNumber, claimTime, json.getBoolean("staged"), notifications));
  }

  /// Deletes the batches that precede `latestBatchNumber` and were written before `cutoff`.
  void deleteExpiredBatches(long latestBatchNumber, Instant cutoff) throws IOException {
    String latestKey = getBatchKey(latestBatchNumber);
    var objects = new ArrayList<>(store.listDirectObjects(getPrefix()));
    objects.removeIf(object -> !object.lastModified().isBefore(cutoff));
    objects.removeIf(object -> object.key().compareTo(latestKey) >= 0);
    ConcurrentRequests.forEach(objects, object -> store.delete(object.key()));
  }

  private String getBatchKey(long batchNumber) {
    return getPrefix() + String.format(Locale.ROOT, "%012d.json", batchNumber);
  }

  private String getPrefix() {
    return StoreLayout.getBatchLogPrefix(tableName) + tableUuid + "/";
  }
}
