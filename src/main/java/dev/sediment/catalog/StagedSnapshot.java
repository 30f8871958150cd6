package dev.sediment.catalog;

/// Rows that are committed to a table's audit branch, and not yet visible.
///
/// @param tableName the catalog's table name, qualified with the database
/// @param snapshotId the head snapshot of the audit branch
public record StagedSnapshot(String tableName, long snapshotId, long fileCount, long rowCount) {
  public static final String AUDIT_BRANCH = "sediment_audit";
}
