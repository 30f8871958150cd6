package dev.sediment.catalog.glue;

import static dev.sediment.util.StringQuoter.quote;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import module java.base;

import dev.sediment.catalog.ConcurrentRequests;
import dev.sediment.catalog.FileNotification;
import dev.sediment.catalog.GlueTableName;
import dev.sediment.catalog.HiveTable;
import dev.sediment.catalog.IncompatibleFileException;
import dev.sediment.catalog.PendingNotification;
import dev.sediment.catalog.PublishResult;
import dev.sediment.catalog.Publisher;
import dev.sediment.schema.SchemaStore;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.PartitionPath;
import dev.sediment.table.StoreLayout;
import dev.sediment.table.TableSpec;
import dev.sediment.util.ConflictException;
import dev.sediment.util.RetryPolicy;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.glue.model.Column;
import software.amazon.awssdk.services.glue.model.Partition;
import software.amazon.awssdk.services.glue.model.PartitionInput;
import software.amazon.awssdk.services.glue.model.Table;

/// Synchronizes Hive tables in Glue with the store. Every step is idempotent and safe to run in
/// concurrent processes. Caches Glue's state, and calls Glue only for new partitions or columns.
public final class GluePublisher implements Publisher, Closeable {
  /// Set when a column's type changes, and removed once all partitions have the new type.
  private static final String STALE_PARTITIONS_PARAMETER = "sediment.partitions-lag";

  private static final RetryPolicy RETRY_POLICY = RetryPolicy.ofAttempts(50);
  private static final int MAX_CACHED_PARTITIONS = 1000;

  /// The Glue state observed since the overwrite that wrote `overwriteMarker`.
  private static final class CachedTable {
    final Set<PartitionPath> partitions = new HashSet<>();
    Optional<Struct> columns = Optional.empty();
    String overwriteMarker = "";
  }

  private final GlueMetastore glue;
  private final String database;
  private final ObjectStore store;
  private final Map<GlueTableName, CachedTable> tableCache = new HashMap<>();

  public GluePublisher(GlueMetastore glue, String database, ObjectStore store) {
    this.glue = glue;
    this.database = database;
    this.store = store;
  }

  @Override
  public boolean isTableMissing(String tableName, FileNotification notification) {
    GlueTableName glueName = getGlueTableName(tableName, notification);
    return notification.glueTable() == null
        && !tableCache.containsKey(glueName)
        && glue.findTable(glueName).isEmpty();
  }

  @Override
  public List<PendingNotification> publish(
      List<PendingNotification> notifications, Instant earliestPublishTime, PublishResult result)
      throws IOException {
    Map<List<Object>, List<PendingNotification>> groups = new LinkedHashMap<>();
    for (PendingNotification entry : notifications) {
      FileNotification file = entry.notification();
      GlueTableName glueName = getGlueTableName(result.getTableName(), file);
      List<Object> layout = List.of(glueName, file.location(), file.getPartitionPath().getKeys());
      groups.computeIfAbsent(layout, _ -> new ArrayList<>()).add(entry);
    }
    List<PendingNotification> unpublishedNotifications = new ArrayList<>();
    for (List<PendingNotification> group : groups.values()) {
      try {
        unpublishedNotifications.addAll(publishGroup(group, result));
      } catch (IncompatibleFileException e) {
        result.addError(e);
      }
    }
    return unpublishedNotifications;
  }

  /// Deletes the partitions that have no files and replaces the columns.
  public void reconcileAfterOverwrite(String tableName, FileNotification template)
      throws IOException {
    GlueTableName glueName = getGlueTableName(tableName, template);
    if (glue.findTable(glueName).isEmpty()) {
      return;
    }
    var nonEmptyPartitions = findNonEmptyPartitions(template.location()).keySet();
    var nonEmptyUrls = nonEmptyPartitions.stream().map(this::getPartitionUrl).collect(toSet());
    String tableUrlPrefix = store.getUrl(template.location()) + "/";
    Predicate<Partition> isEmpty =
        partition -> {
          String url = GlueMetastore.normalizeLocation(partition.storageDescriptor().location());
          return url.startsWith(tableUrlPrefix) && !nonEmptyUrls.contains(url);
        };
    glue.deletePartitions(
        glueName, glue.listPartitionsWithoutColumns(glueName).filter(isEmpty).toList());
    // A new marker invalidates the daemons' caches. The second listing covers files written before
    // they see it.
    String marker = UUID.randomUUID().toString();
    String markerKey = StoreLayout.getOverwriteMarkerKey(template.location());
    var oldMarker = store.read(markerKey);
    if (oldMarker.isEmpty() || !store.replace(markerKey, marker, oldMarker.get().version())) {
      store.create(markerKey, marker);
    }
    var filesByPartition = findNonEmptyPartitions(template.location());
    if (!filesByPartition.isEmpty()) {
      registerPartitions(tableName, template, filesByPartition, GlueColumns::replaceColumns);
    }
  }

  @Override
  public void close() {
    glue.close();
  }

  private List<PendingNotification> publishGroup(
      List<PendingNotification> notifications, PublishResult result) throws IOException {
    String tableName = result.getTableName();
    FileNotification template = notifications.getFirst().notification();
    GlueTableName glueName = getGlueTableName(tableName, template);
    // Evicted until this call succeeds, so that Glue is queried again after a failure.
    CachedTable cachedTable = requireNonNullElse(tableCache.remove(glueName), new CachedTable());
    boolean wasCached = !cachedTable.partitions.isEmpty();
    // Compaction may have replaced the file, so any file in its partition suffices.
    var partitionPaths =
        notifications.stream().map(entry -> entry.notification().getPartitionPath()).distinct();
    var files = ConcurrentRequests.map(partitionPaths.toList(), this::findRepresentativeFile);
    var filesByPartition = indexByPartition(template.location(), files);
    String markerKey = StoreLayout.getOverwriteMarkerKey(template.location());
    String overwriteMarker = store.read(markerKey).map(marker -> marker.content()).orElse("");
    if (!overwriteMarker.equals(cachedTable.overwriteMarker)
        || cachedTable.partitions.size() > MAX_CACHED_PARTITIONS) {
      cachedTable.partitions.clear();
    }
    Optional<Struct> columns = new SchemaStore(store).readColumns(tableName);
    var unregisteredPartitions = new LinkedHashMap<>(filesByPartition);
    if (columns.equals(cachedTable.columns) || template.glueTable() != null) {
      unregisteredPartitions.keySet().removeAll(cachedTable.partitions);
    }
    if (!unregisteredPartitions.isEmpty()) {
      if (wasCached && isTableMissing(tableName, template)) {
        throw new ConflictException(
            glueName + " has been dropped; the next publish cycle recreates it");
      }
      registerPartitions(tableName, template, unregisteredPartitions, GlueColumns::appendColumns);
      cachedTable.partitions.addAll(unregisteredPartitions.keySet());
      cachedTable.columns = columns;
      cachedTable.overwriteMarker = overwriteMarker;
    }
    if (!cachedTable.partitions.isEmpty()) {
      tableCache.put(glueName, cachedTable);
    }
    Predicate<PendingNotification> isPublished =
        entry -> filesByPartition.containsKey(entry.notification().getPartitionPath());
    var publishedNotifications = notifications.stream().filter(isPublished).toList();
    result.addPublishedFiles(publishedNotifications.size());
    PendingNotification.deleteAll(store, publishedNotifications);
    return notifications.stream().filter(isPublished.negate()).toList();
  }

  /// Rereads the table after each change, so that the last writer also performs the last check.
  private void registerPartitions(
      String tableName,
      FileNotification template,
      Map<PartitionPath, ObjectStore.Entry> filesByPartition,
      BiFunction<List<Column>, Struct, List<Column>> merger)
      throws IOException {
    GlueTableName glueName = getGlueTableName(tableName, template);
    var file = Collections.max(filesByPartition.values(), HiveTable.REPRESENTATIVE_FILE_ORDER);
    List<Column> partitionColumns = null;
    for (int attempt = 1; ; attempt = RETRY_POLICY.nextAttempt(attempt, glueName.toString())) {
      Table glueTable = glue.findTable(glueName).orElse(null);
      HiveTable expected = HiveTable.read(store, tableName, template.location(), file);
      if (glueTable == null) {
        checkCreatable(glueName, tableName, template);
        glue.createTable(glueName, GlueColumns.toTableInput(expected));
        continue;
      }
      checkCompatible(glueName, glueTable, expected);
      List<Column> currentColumns = glueTable.storageDescriptor().columns();
      boolean isDeclared = template.glueTable() != null;
      var columns = isDeclared ? currentColumns : merger.apply(currentColumns, expected.columns());
      Map<String, String> parameters = new HashMap<>(glueTable.parameters());
      boolean isPartitioned = !glueTable.partitionKeys().isEmpty();
      if (!columns.equals(currentColumns)) {
        if (isPartitioned && GlueColumns.hasTypeDifference(currentColumns, columns)) {
          parameters.put(STALE_PARTITIONS_PARAMETER, "true");
        }
        glue.updateTable(glueName, glueTable, columns, parameters);
      } else if (!isPartitioned) {
        return;
      } else if (partitionColumns == null) {
        var paths = filesByPartition.keySet().stream();
        glue.addPartitions(
            glueName, paths.map(path -> toPartitionInput(glueTable, path)), currentColumns);
        partitionColumns = currentColumns;
      } else if (parameters.remove(STALE_PARTITIONS_PARAMETER) != null) {
        glue.updatePartitionColumns(glueName, currentColumns);
        glue.updateTable(glueName, glueTable, currentColumns, parameters);
        partitionColumns = currentColumns;
      } else if (GlueColumns.hasTypeDifference(partitionColumns, currentColumns)) {
        glue.updatePartitionColumns(glueName, currentColumns);
        partitionColumns = currentColumns;
      } else {
        return;
      }
    }
  }

  private void checkCreatable(GlueTableName glueName, String tableName, FileNotification template)
      throws IOException {
    if (template.glueTable() != null) {
      throw new IncompatibleFileException("Table " + glueName + " does not exist");
    }
    if (!store.listChildPrefixes(StoreLayout.getBatchLogPrefix(tableName)).isEmpty()) {
      throw new IncompatibleFileException(
          "Cannot create a Hive table at %s: it is an Iceberg table"
              .formatted(store.getUrl(template.location())));
    }
  }

  private static void checkCompatible(GlueTableName name, Table table, HiveTable expected)
      throws IncompatibleFileException {
    GlueMetastore.requireHiveTable(name, table);
    String location = GlueMetastore.getLocation(table);
    if (!location.equals(expected.url())) {
      throw new IncompatibleFileException(
          "%s has location %s, but the files are in %s"
              .formatted(name, quote(location), quote(expected.url())));
    }
    List<String> tableKeys = GlueMetastore.getPartitionKeys(table);
    List<String> fileKeys = expected.samplePartition().getKeys();
    if (!tableKeys.equals(fileKeys)) {
      throw new IncompatibleFileException(
          "%s is partitioned by %s, but the files are partitioned by %s"
              .formatted(name, tableKeys, fileKeys));
    }
  }

  private PartitionInput toPartitionInput(Table table, PartitionPath path) {
    String url = getPartitionUrl(path) + "/";
    var storage = table.storageDescriptor().toBuilder().location(url).build();
    return PartitionInput.builder().values(path.getValues()).storageDescriptor(storage).build();
  }

  private Map<PartitionPath, ObjectStore.Entry> findNonEmptyPartitions(String location)
      throws IOException {
    return indexByPartition(location, HiveTable.listDataFiles(store, location));
  }

  private static Map<PartitionPath, ObjectStore.Entry> indexByPartition(
      String location, List<ObjectStore.Entry> files) {
    Map<PartitionPath, ObjectStore.Entry> index = new LinkedHashMap<>();
    files.forEach(file -> index.put(PartitionPath.fromObjectKey(location, file.key()), file));
    return index;
  }

  private ObjectStore.@Nullable Entry findRepresentativeFile(PartitionPath path)
      throws IOException {
    return path.listDataFiles(store).stream().max(HiveTable.REPRESENTATIVE_FILE_ORDER).orElse(null);
  }

  private String getPartitionUrl(PartitionPath partitionPath) {
    return GlueMetastore.normalizeLocation(store.getUrl(partitionPath.toPrefix()));
  }

  private GlueTableName getGlueTableName(String tableName, FileNotification notification) {
    return requireNonNullElse(
        notification.glueTable(), new GlueTableName(database, TableSpec.sanitizeName(tableName)));
  }
}
