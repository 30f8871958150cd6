package dev.sediment.catalog;

import static dev.sediment.catalog.HiveTable.REPRESENTATIVE_FILE_ORDER;
import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.CatalogSettings.CatalogType;
import dev.sediment.commit.BatchCommit;
import dev.sediment.commit.FileNotifier.NotificationObject;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.PartitionPath;
import dev.sediment.table.StoreLayout;
import dev.sediment.util.CorruptDataException;
import org.jspecify.annotations.Nullable;

/// Processes one table's notifications for one catalog type during one publish cycle.
record NotificationProcessor(
    ObjectStore store,
    Clock clock,
    CatalogType catalogType,
    CatalogClients clients,
    PublishResult result) {

  /// Processes one hour of notifications at a time, which bounds memory for any backlog.
  void publish(Predicate<FileNotification> filter) throws IOException {
    // During a catalog outage, a cycle reads only this notification.
    FileNotification firstNotification = findFirstValidNotification();
    if (firstNotification != null) {
      long implicitFileCount = importIfTableMissing(firstNotification);
      for (String hour : new TreeSet<>(store.listChildPrefixes(getPrefix()))) {
        publishHour(hour, filter);
      }
      if (result.getFileCount() > 0) {
        result.addPublishedFiles(implicitFileCount);
      }
    }
  }

  /// Skips a daemon's Iceberg files, which may be awaiting an audit.
  void publishJobFiles() throws IOException {
    publish(notification ->
        catalogType == CatalogType.GLUE || !StoreLayout.isDaemonFile(notification.key()));
  }

  /// Publishes all notifications. If there are none and the table is absent from the catalog, first
  /// imports its files.
  void importAndPublish(FileNotification template) throws IOException {
    if (store.listChildPrefixes(getPrefix()).isEmpty() && isTableMissing(template)) {
      var files = HiveTable.listDataFiles(store, template.location());
      if (!files.isEmpty()) {
        importIfTableMissing(template.withFile(Collections.max(files, REPRESENTATIVE_FILE_ORDER)));
      }
    }
    publish(_ -> true);
  }

  private boolean isTableMissing(FileNotification template) throws IOException {
    return clients.getPublisher(catalogType).isTableMissing(result.getTableName(), template);
  }

  /// Returns the number of imported files that are published without a notification of their own.
  private long importIfTableMissing(FileNotification template) throws IOException {
    Instant now = clock.instant();
    if (!isTableMissing(template)) {
      return 0;
    }
    var importer = new ExistingFileImporter(template, now);
    importer.importFiles();
    return importer.implicitFileCount;
  }

  private void publishHour(String hour, Predicate<FileNotification> filter) throws IOException {
    var notifications = new ArrayList<>(ConcurrentRequests.map(listObjects(hour), this::readEntry));
    notifications.removeIf(entry -> !filter.test(entry.notification()));
    notifications.sort(Comparator.comparing(entry -> entry.notification().key()));
    if (notifications.isEmpty()) {
      return;
    }
    Instant earliestPublishTime;
    try {
      earliestPublishTime = FileNotification.createHourFormatter().parse(hour, Instant::from);
    } catch (DateTimeParseException e) {
      String url = quote(store.getUrl(getPrefix() + hour));
      result.addError(new CorruptDataException(url + " does not end in an hour as YYYYMMDDHH", e));
      return;
    }
    Publisher publisher = clients.getPublisher(catalogType);
    List<PendingNotification> expiredNotifications = new ArrayList<>();
    for (var entry : publisher.publish(notifications, earliestPublishTime, result)) {
      // No file is lost: a writer that resumes rewrites its notification.
      Instant cutoff = clock.instant().minus(FileNotification.RETENTION);
      if (entry.object().lastModified().isBefore(cutoff)) {
        expiredNotifications.add(entry);
      } else {
        result.incrementPendingCount();
      }
    }
    PendingNotification.deleteAll(store, expiredNotifications);
  }

  private @Nullable FileNotification findFirstValidNotification() throws IOException {
    for (String hour : store.listChildPrefixes(getPrefix())) {
      for (ObjectStore.Entry object : listObjects(hour)) {
        PendingNotification entry = readEntry(object);
        if (entry != null) {
          return entry.notification();
        }
      }
    }
    return null;
  }

  /// Returns null if another publisher has deleted `object`, or after recording it as invalid.
  private @Nullable PendingNotification readEntry(ObjectStore.Entry object) throws IOException {
    Optional<ObjectStore.VersionedObject> storedObject = store.read(object.key());
    if (storedObject.isEmpty()) {
      return null;
    }
    String url = store.getUrl(object.key());
    try {
      var json = FileNotification.parseDocument(storedObject.get().content(), url);
      return new PendingNotification(object, FileNotification.fromJson(json, url));
    } catch (IOException e) {
      result.addError(e);
      return null;
    }
  }

  private List<ObjectStore.Entry> listObjects(String hour) throws IOException {
    return store.listDirectObjects(getPrefix() + hour + "/");
  }

  private String getPrefix() {
    return FileNotification.getPrefix(catalogType, result.getTableName());
  }

  /// Writes notifications for the files that a table had before it had a catalog. There may be
  /// millions, and this may run in a daemon, so it lists one partition at a time.
  private final class ExistingFileImporter {
    /// A publisher loads one hour of notifications into memory. Backdating one is always safe.
    private static final int MAX_NOTIFICATIONS_PER_HOUR = 10_000;

    private final FileNotification template;
    private final Instant startTime;

    /// Only an optimization: a duplicate notification is harmless.
    private final Set<String> existingNames = new HashSet<>();

    private long notificationCount;
    private long implicitFileCount;

    /// The table must have been absent from the catalog at `startTime`.
    ExistingFileImporter(FileNotification template, Instant startTime) {
      this.template = template;
      this.startTime = startTime;
    }

    /// Imports the files with the partition keys of `template`, which excludes nested tables.
    void importFiles() throws IOException {
      if (catalogType == CatalogType.ICEBERG) {
        // Otherwise both the inputs and the outputs of an incomplete commit would be imported.
        BatchCommit.completePendingCommits(store, result.getTableName());
      }
      for (String hour : store.listChildPrefixes(getPrefix())) {
        if (existingNames.size() < MAX_NOTIFICATIONS_PER_HOUR) {
          int nameOffset = (getPrefix() + hour + "/").length();
          listObjects(hour)
              .forEach(object -> existingNames.add(object.key().substring(nameOffset)));
        }
      }
      importPartitions(new PartitionPath(template.location(), List.of()));
    }

    private void importPartitions(PartitionPath path) throws IOException {
      List<String> keys = template.getPartitionPath().getKeys();
      int depth = path.segments().size();
      if (depth == keys.size()) {
        writeNotifications(path.listDataFiles(store));
        return;
      }
      for (String segment : store.listChildPrefixes(path.toPrefix())) {
        if (path.resolve(segment).getKeys().get(depth).equals(keys.get(depth))) {
          importPartitions(path.resolve(segment));
        }
      }
    }

    private void writeNotifications(List<ObjectStore.Entry> files) throws IOException {
      // Glue tracks partitions, not files, so one file per partition suffices.
      if (catalogType == CatalogType.GLUE && !files.isEmpty()) {
        ObjectStore.Entry representative = Collections.max(files, REPRESENTATIVE_FILE_ORDER);
        implicitFileCount +=
            files.stream()
                .filter(file -> !file.equals(representative))
                .filter(file -> !existingNames.contains(template.withFile(file).getObjectName()))
                .count();
        files = List.of(representative);
      }
      List<NotificationObject> objects = new ArrayList<>();
      for (FileNotification notification : files.stream().map(template::withFile).toList()) {
        if (!existingNames.contains(notification.getObjectName())) {
          long ageHours = notificationCount++ / MAX_NOTIFICATIONS_PER_HOUR;
          Instant time = startTime.minus(Duration.ofHours(ageHours));
          objects.add(notification.toStoredObject(catalogType, result.getTableName(), time));
        }
      }
      ConcurrentRequests.forEach(objects, object -> store.create(object.key(), object.content()));
    }
  }
}
