package dev.sediment.catalog;

import module java.base;

import dev.sediment.catalog.CatalogSettings.CatalogType;
import dev.sediment.commit.FileNotifier;
import dev.sediment.convert.OutputFile;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.StoreLayout;
import dev.sediment.table.TableSpec;
import org.jspecify.annotations.Nullable;

/// Determines a table's catalog type and creates the notifications that writers store for it. Never
/// calls a catalog. Thread-safe.
public record NotificationFactory(CatalogSettings settings, ObjectStore store, Clock clock) {
  /// Returns true if the settings or the objects in the store identify an Iceberg table.
  public boolean isIcebergTable(TableSpec table) throws IOException {
    String notificationPrefix = FileNotification.getPrefix(CatalogType.ICEBERG, table.name());
    return getCatalogType(table) == CatalogType.ICEBERG
        || !store.listChildPrefixes(notificationPrefix).isEmpty()
        || !store.listChildPrefixes(StoreLayout.getBatchLogPrefix(table.name())).isEmpty()
        || store.listDirectObjects(StoreLayout.getIcebergMetadataPrefix(table.location())).stream()
            .anyMatch(file -> file.key().contains(".metadata.json"));
  }

  /// Returns a notifier for the configured catalogs. `tableLookup` resolves table names.
  public FileNotifier createNotifier(Function<String, TableSpec> tableLookup) {
    if (settings.getCatalogTypes().isEmpty()) {
      return FileNotifier.NONE;
    }
    return file -> {
      TableSpec table = withLocationOf(file, tableLookup.apply(file.tableName()));
      return createNotificationObject(file, table, getCatalogType(table));
    };
  }

  /// As the one-argument overload, but always notifies if `target` is an Iceberg table.
  public FileNotifier createNotifier(Function<String, TableSpec> tableLookup, TableSpec target)
      throws IOException {
    var catalogType = isIcebergTable(target) ? CatalogType.ICEBERG : getCatalogType(target);
    FileNotifier defaultNotifier = createNotifier(tableLookup);
    return file ->
        file.tableName().equals(target.name())
            ? createNotificationObject(file, target, catalogType)
            : defaultNotifier.createNotification(file);
  }

  /// A `location` with a tag placeholder can give one table name several locations.
  private static TableSpec withLocationOf(OutputFile file, TableSpec table) {
    if (file.kind() != OutputFile.Kind.DATA
        || file.key().startsWith(StoreLayout.toPrefix(table.location()))) {
      return table;
    }
    List<String> segments = List.of(file.key().split("/", -1));
    int depth = segments.size() - table.partitionLayout().levels().size() - 1;
    String location = String.join("/", segments.subList(0, depth));
    return new TableSpec(
        table.name(),
        location,
        table.declaredSchema(),
        table.partitionLayout(),
        table.writeOptions());
  }

  CatalogType getCatalogType(TableSpec table) {
    String url = store.getUrl(table.location());
    return settings.glueTablesByUrl().containsKey(url) ? CatalogType.GLUE : settings.type();
  }

  /// Returns a notification with only the fields that all files of `table` share.
  FileNotification createTemplate(TableSpec table) {
    return createNotification(table, "", 0, 0);
  }

  private FileNotifier.@Nullable NotificationObject createNotificationObject(
      OutputFile file, TableSpec table, CatalogType catalogType) throws IOException {
    return catalogType == CatalogType.NONE || file.kind() != OutputFile.Kind.DATA
        ? null
        : createNotification(table, file.key(), Files.size(file.path()), file.rowCount())
            .toStoredObject(catalogType, table.name(), clock.instant());
  }

  private FileNotification createNotification(
      TableSpec table, String key, long sizeBytes, long rowCount) {
    var derivedKeys = List.copyOf(table.partitionLayout().getDerivedKeys());
    var glueTable = settings.glueTablesByUrl().get(store.getUrl(table.location()));
    return new FileNotification(table.location(), key, sizeBytes, rowCount, derivedKeys, glueTable);
  }
}
