package dev.sediment.catalog.iceberg;

import static dev.sediment.catalog.FileNotification.RETENTION;
import static java.util.stream.Gatherers.windowFixed;

import module java.base;

import dev.sediment.catalog.ConcurrentRequests;
import dev.sediment.catalog.FileNotification;
import dev.sediment.catalog.IncompatibleFileException;
import dev.sediment.catalog.PendingNotification;
import dev.sediment.catalog.PublishResult;
import dev.sediment.catalog.Publisher;
import dev.sediment.catalog.iceberg.IcebergBatchLog.Batch;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.StoreLayout;
import dev.sediment.util.CorruptDataException;
import dev.sediment.util.PreconditionFailedException;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/// Commits each notified file exactly once, with any number of concurrent or crashing publishers.
///
/// 1. Read the last committed batch number N from the table. If batch N+1 exists, commit it first.
/// 2. Delete the notifications of the files in batches up to N.
/// 3. Claim some remaining notifications, whose files exist, as batch N+1. Only one claim succeeds.
/// 4. Commit that batch atomically with its number, and repeat.
///
/// @param isStagingEnabled true to commit new batches to the audit branch
public record IcebergPublisher(
    IcebergCatalog catalog, ObjectStore store, Clock clock, boolean isStagingEnabled)
    implements Publisher {
  /// The metadata of this many files fits in a daemon's heap during conversion.
  private static final int MAX_FILES_PER_BATCH = 250;

  /// S3 tolerates 15 minutes of skew, and the writer and the publisher may each have that much.
  private static final Duration MAX_CLOCK_SKEW = Duration.ofMinutes(30);

  private static final int BATCHES_PER_CLEANUP = 100;

  @Override
  public boolean isTableMissing(String tableName, FileNotification notification)
      throws IOException {
    String logPrefix = StoreLayout.getBatchLogPrefix(tableName);
    boolean wasPublished = !store.listChildPrefixes(logPrefix).isEmpty();
    boolean isMissing = catalog.findTable(tableName).isEmpty();
    // Otherwise a mistyped database would consume the notifications of the intended table.
    if (isMissing && wasPublished) {
      throw new PreconditionFailedException(
          "Table %s does not exist in this catalog, but earlier files were published; check the catalog settings or, if the table was dropped, delete %s"
              .formatted(catalog.toTableIdentifier(tableName), store.getUrl(logPrefix)));
    }
    return isMissing;
  }

  @Override
  public List<PendingNotification> publish(
      List<PendingNotification> notifications, Instant earliestPublishTime, PublishResult result)
      throws IOException {
    String tableName = result.getTableName();
    Table table = catalog.findTable(tableName).orElse(null);
    for (int i = 0; table == null && i < notifications.size(); i++) {
      for (var file : readFileMetadata(List.of(notifications.get(i)), new ArrayList<>(), result)) {
        table = createTable(tableName, file);
      }
    }
    return table == null
        ? notifications
        : new PublishCycle(table, notifications, result).run(earliestPublishTime);
  }

  private Table createTable(String tableName, DataFileMetadata file) {
    var columns = IcebergTypes.toIcebergType(file.columns()).asStructType().fields();
    Schema schema = TypeUtil.assignIncreasingFreshIds(new Schema(columns));
    PartitionSpec.Builder spec = PartitionSpec.builderFor(schema);
    file.partitionValues().keySet().forEach(spec::identity);
    if (schema.findType(ColumnNames.TIME) instanceof Types.TimestampType) {
      boolean hasNameConflict = DataFileMetadata.hasColumn(file.columns(), ColumnNames.TIME_DAY);
      String suffix = hasNameConflict ? "_" + schema.highestFieldId() : "";
      spec.day(ColumnNames.TIME, ColumnNames.TIME_DAY + suffix);
    }
    return catalog.createTable(
        tableName, store.getUrl(file.notification().location()), schema, spec.build());
  }

  /// Reads Parquet footers. Adds missing files' notifications to `unpublishedNotifications`.
  private List<DataFileMetadata> readFileMetadata(
      List<PendingNotification> notifications,
      List<PendingNotification> unpublishedNotifications,
      PublishResult result)
      throws IOException {
    Map<Struct, Struct> schemaCache = new ConcurrentHashMap<>();
    var synchronizedList = Collections.synchronizedList(unpublishedNotifications);
    return ConcurrentRequests.map(
        notifications,
        entry -> {
          try {
            DataFileMetadata file = DataFileMetadata.read(store, entry.notification(), schemaCache);
            if (file == null) {
              synchronizedList.add(entry);
            }
            return file;
          } catch (IncompatibleFileException e) {
            result.addError(e);
            return null;
          }
        });
  }

  /// Publishes one set of notifications.
  private final class PublishCycle {
    private final IcebergBatchCommitter committer;
    private final IcebergBatchLog batchLog;
    private final PublishResult result;

    /// Notifications that are in no batch read so far and have not been attempted, by file key.
    private final Map<String, PendingNotification> pendingByKey = new LinkedHashMap<>();

    private final List<PendingNotification> unpublishedNotifications = new ArrayList<>();
    private Instant lastClaimTime = Instant.EPOCH;

    PublishCycle(Table table, List<PendingNotification> notifications, PublishResult result)
        throws IOException {
      this.batchLog = new IcebergBatchLog(store, result.getTableName(), table.uuid().toString());
      this.committer = new IcebergBatchCommitter(table, store, batchLog.getOrCreateLogId());
      this.result = result;
      notifications.forEach(entry -> pendingByKey.put(entry.notification().key(), entry));
    }

    List<PendingNotification> run(Instant earliestPublishTime) throws IOException {
      long batchNumber = committer.getLastCommittedBatch();
      // An old notification whose file is missing must not make every cycle read a month of
      // batches.
      boolean isOlderThanOneDay =
          earliestPublishTime.isBefore(clock.instant().minus(Duration.ofDays(1)));
      if (isOlderThanOneDay && areAllFilesMissing()) {
        return unpublishedNotifications;
      }
      removeCommittedNotifications(batchNumber, earliestPublishTime.minus(MAX_CLOCK_SKEW));
      while (!pendingByKey.isEmpty()) {
        Optional<Batch> claimedBatch = batchLog.readBatch(batchNumber + 1);
        if (claimedBatch.isPresent()) {
          completeClaimedBatch(claimedBatch.get());
          batchNumber++;
        } else if (committer.getLastCommittedBatch() > batchNumber) {
          throw new CorruptDataException(
              "Batch %d is committed but missing from the batch log in the store"
                  .formatted(batchNumber + 1));
        } else if (tryClaimAndCommit(batchNumber + 1)) {
          batchNumber++;
        }
      }
      return unpublishedNotifications;
    }

    private boolean areAllFilesMissing() throws IOException {
      var batches = pendingByKey.values().stream().gather(windowFixed(MAX_FILES_PER_BATCH));
      for (List<PendingNotification> candidates : batches.toList()) {
        if (!readFileMetadata(candidates, unpublishedNotifications, result).isEmpty()) {
          unpublishedNotifications.clear();
          return false;
        }
      }
      return true;
    }

    /// Scans committed batches from `latestNumber` back to the first claimed before `cutoff`.
    private void removeCommittedNotifications(long latestNumber, Instant cutoff)
        throws IOException {
      if (latestNumber == 0) {
        removeNotificationsOfLiveFiles();
      }
      for (long batchNumber = latestNumber;
          batchNumber > 0 && !pendingByKey.isEmpty();
          batchNumber--) {
        Batch batch = batchLog.readBatch(batchNumber).orElse(null);
        if (batch == null) {
          removeNotificationsOfLiveFiles();
          return;
        }
        markCommitted(batch);
        if (batch.claimTime().isBefore(cutoff)) {
          return;
        }
      }
    }

    /// Checks the table's current files, for when the batch log does not reach back far enough.
    private void removeNotificationsOfLiveFiles() throws IOException {
      Map<String, String> keysByUrl = new HashMap<>();
      pendingByKey.keySet().forEach(key -> keysByUrl.put(store.getUrl(key), key));
      removeNotifications(committer.findLiveFiles(keysByUrl.keySet()).stream().map(keysByUrl::get));
    }

    /// Returns false if there was nothing to claim or a concurrent publisher claimed the batch.
    private boolean tryClaimAndCommit(long batchNumber) throws IOException {
      var candidates = pendingByKey.values().stream().limit(MAX_FILES_PER_BATCH).toList();
      Map<Struct, IcebergSchemaMapping> icebergSchemaCache = new HashMap<>();
      List<FileNotification> notifications = new ArrayList<>();
      List<DataFile> files = new ArrayList<>();
      for (DataFileMetadata file : readFileMetadata(candidates, unpublishedNotifications, result)) {
        try {
          files.add(committer.prepareDataFile(file, icebergSchemaCache));
          notifications.add(file.notification());
        } catch (IncompatibleFileException e) {
          result.addError(e);
        }
      }
      for (PendingNotification candidate : candidates) {
        if (!notifications.contains(candidate.notification())) {
          pendingByKey.remove(candidate.notification().key());
        }
      }
      Instant claimTime = Collections.max(List.of(clock.instant(), lastClaimTime));
      var batch = new Batch(batchNumber, claimTime, isStagingEnabled, notifications);
      if (notifications.isEmpty() || !batchLog.tryClaim(batch)) {
        return false;
      }
      result.addPublishedFiles(committer.commitBatch(batch, files) ? files.size() : 0);
      markCommitted(batch);
      if (batchNumber % BATCHES_PER_CLEANUP == 0) {
        batchLog.deleteExpiredBatches(batchNumber, clock.instant().minus(RETENTION));
      }
      return true;
    }

    /// Commits a batch claimed by another publisher, which may have crashed.
    private void completeClaimedBatch(Batch batch) throws IOException {
      if (committer.getLastCommittedBatch() < batch.number()) {
        committer.table().refresh();
      }
      if (committer.getLastCommittedBatch() < batch.number()) {
        Map<Struct, Struct> schemaCache = new ConcurrentHashMap<>();
        Map<Struct, IcebergSchemaMapping> icebergSchemaCache = new HashMap<>();
        List<DataFile> files = new ArrayList<>();
        // Files deleted since the claim are skipped.
        for (var file :
            ConcurrentRequests.map(
                batch.notifications(), entry -> DataFileMetadata.read(store, entry, schemaCache))) {
          files.add(committer.prepareDataFile(file, icebergSchemaCache));
        }
        result.addPublishedFiles(committer.commitBatch(batch, files) ? files.size() : 0);
      }
      markCommitted(batch);
    }

    private void markCommitted(Batch batch) throws IOException {
      lastClaimTime = Collections.max(List.of(lastClaimTime, batch.claimTime()));
      removeNotifications(batch.notifications().stream().map(FileNotification::key));
    }

    private void removeNotifications(Stream<String> keys) throws IOException {
      PendingNotification.deleteAll(
          store, keys.map(pendingByKey::remove).filter(Objects::nonNull).toList());
    }
  }
}
