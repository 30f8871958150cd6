package dev.sediment.job;

import static java.util.stream.Collectors.toSet;

import module java.base;

import dev.sediment.catalog.CatalogService;
import dev.sediment.catalog.CatalogSettings;
import dev.sediment.catalog.PublishResult;
import dev.sediment.catalog.StagedSnapshot;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStoreFactory;
import org.apache.commons.io.IOUtils;

/// Publishes `tables`, which may be in different stores, to their catalogs. Not thread-safe.
public final class PublishJob implements Closeable {
  private final CatalogSettings settings;
  private final ObjectStoreFactory storeFactory;
  private final List<ResolvedTable> tables;
  private final boolean isStaging;
  private final Map<String, CatalogService> catalogsByStoreUrl = new HashMap<>();
  private boolean hasPublishedTables;

  /// With `isStaging`, Iceberg commits go to the audit branch.
  public PublishJob(
      CatalogSettings settings,
      ObjectStoreFactory storeFactory,
      List<ResolvedTable> tables,
      boolean isStaging) {
    this.settings = settings;
    this.storeFactory = storeFactory;
    this.tables = tables;
    this.isStaging = isStaging;
  }

  public List<PublishResult> publishTables() {
    hasPublishedTables = true;
    return tables.stream()
        .map(table -> getCatalog(table.store()).publishTable(table.table()))
        .toList();
  }

  /// Publishes all notifications in `store`. The first call also imports the existing files of
  /// `tables`.
  public List<PublishResult> publishAll(ObjectStore store) {
    List<PublishResult> results = new ArrayList<>(hasPublishedTables ? List.of() : publishTables());
    Set<String> publishedNames = results.stream().map(PublishResult::getTableName).collect(toSet());
    results.addAll(getCatalog(store).publishAll(settings.getCatalogTypes(), publishedNames));
    return results;
  }

  public Optional<StagedSnapshot> findStagedSnapshot(ResolvedTable table) throws IOException {
    return getCatalog(table.store()).getAuditService().findStagedSnapshot(table.table().name());
  }

  /// Commits the staged files if `isApproved`, or discards them. Returns what was staged.
  public Optional<StagedSnapshot> finalizeStagedSnapshot(ResolvedTable table, boolean isApproved)
      throws IOException {
    var audit = getCatalog(table.store()).getAuditService();
    String name = table.table().name();
    return isApproved ? audit.approveStagedSnapshot(name) : audit.discardStagedSnapshot(name);
  }

  @Override
  public void close() throws IOException {
    IOUtils.close(catalogsByStoreUrl.values().toArray(Closeable[]::new));
  }

  private CatalogService getCatalog(ObjectStore store) {
    CatalogService catalog =
        catalogsByStoreUrl.computeIfAbsent(
            store.getUrl(""),
            _ -> new CatalogService(settings, storeFactory, store, Clock.systemUTC()));
    if (isStaging) {
      catalog.getAuditService().enableStaging();
    }
    return catalog;
  }
}
