package dev.sediment.catalog;

import module java.base;

import dev.sediment.catalog.iceberg.IcebergAuditBranch;

/// Write-audit-publish for Iceberg tables. The methods with a table name return what was staged.
public record AuditService(CatalogClients clients) {

  /// Directs subsequent commits to the audit branch.
  public void enableStaging() {
    clients.enableStaging();
  }

  public Optional<StagedSnapshot> findStagedSnapshot(String tableName) throws IOException {
    return applyToBranch(tableName, IcebergAuditBranch::findStagedSnapshot);
  }

  public Optional<StagedSnapshot> approveStagedSnapshot(String tableName) throws IOException {
    return applyToBranch(tableName, IcebergAuditBranch::approveStagedSnapshot);
  }

  public Optional<StagedSnapshot> discardStagedSnapshot(String tableName) throws IOException {
    return applyToBranch(tableName, IcebergAuditBranch::discardStagedSnapshot);
  }

  private Optional<StagedSnapshot> applyToBranch(
      String tableName, Function<IcebergAuditBranch, Optional<StagedSnapshot>> operation)
      throws IOException {
    return clients.call(
        () -> clients.getIcebergCatalog().findAuditBranch(tableName).flatMap(operation));
  }
}
