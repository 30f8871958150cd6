package dev.sediment.catalog.iceberg;

import static dev.sediment.catalog.StagedSnapshot.AUDIT_BRANCH;
import static java.util.function.Predicate.not;

import module java.base;

import dev.sediment.catalog.StagedSnapshot;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotChanges;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.util.SnapshotUtil;

/// Write-audit-publish. Staged batches are appended to the audit branch. Approval appends their
/// files to the main branch, which may have advanced, and removes the audit branch in one
/// transaction.
public record IcebergAuditBranch(String tableName, Table table) {
  private static final String STAGED_PROPERTY = "sediment.staged";

  /// Commits `append` to the audit branch within `transaction`.
  static void stageAppend(Transaction transaction, AppendFiles append) {
    append.set(STAGED_PROPERTY, "true").toBranch(AUDIT_BRANCH).commit();
    // Snapshots that await approval must not expire.
    transaction.manageSnapshots().setMinSnapshotsToKeep(AUDIT_BRANCH, Integer.MAX_VALUE).commit();
  }

  public Optional<StagedSnapshot> findStagedSnapshot() {
    List<Snapshot> snapshots = listBranchSnapshots();
    long fileCount = sumSummaryProperty(snapshots, "added-data-files");
    long rowCount = sumSummaryProperty(snapshots, "added-records");
    Optional<Long> headId = snapshots.stream().findFirst().map(Snapshot::snapshotId);
    return headId.map(id -> new StagedSnapshot(tableName, id, fileCount, rowCount));
  }

  public Optional<StagedSnapshot> approveStagedSnapshot() {
    Transaction transaction = table.newTransaction();
    Optional<StagedSnapshot> stagedSnapshot = findStagedSnapshot();
    stagedSnapshot.ifPresent(head -> {
      appendStagedFiles(transaction, head.snapshotId());
      removeBranch(transaction);
    });
    return stagedSnapshot;
  }

  public Optional<StagedSnapshot> discardStagedSnapshot() {
    Transaction transaction = table.newTransaction();
    Optional<StagedSnapshot> stagedSnapshot = findStagedSnapshot();
    stagedSnapshot.ifPresent(_ -> removeBranch(transaction));
    return stagedSnapshot;
  }

  private void appendStagedFiles(Transaction transaction, long headSnapshotId) {
    AppendFiles append = transaction.newAppend().validateWith(_ -> isBranchHead(headSnapshotId));
    for (Snapshot snapshot : listBranchSnapshots()) {
      if (!isStaged(snapshot)) {
        throw new IllegalArgumentException(
            "Another program has modified branch %s of %s; merge it with that program, or discard it"
                .formatted(AUDIT_BRANCH, tableName));
      }
      var changes = SnapshotChanges.builderFor(table).snapshot(snapshot).build();
      changes.addedDataFiles().forEach(append::appendFile);
    }
    append.commit();
  }

  private static void removeBranch(Transaction transaction) {
    transaction.manageSnapshots().removeBranch(AUDIT_BRANCH).commit();
    transaction.commitTransaction();
  }

  private boolean isStaged(Snapshot snapshot) {
    return snapshot.summary().containsKey(STAGED_PROPERTY);
  }

  private boolean isBranchHead(long snapshotId) {
    Snapshot head = table.snapshot(AUDIT_BRANCH);
    return head != null && head.snapshotId() == snapshotId;
  }

  /// Returns the snapshots that are not on the main branch, from the head to the oldest staged one.
  private List<Snapshot> listBranchSnapshots() {
    Snapshot head = table.snapshot(AUDIT_BRANCH);
    if (head == null) {
      return List.of();
    }
    Set<Long> mainSnapshotIds = Set.copyOf(SnapshotUtil.currentAncestorIds(table));
    var ancestors = SnapshotUtil.ancestorsOf(head.snapshotId(), table::snapshot);
    List<Snapshot> snapshots =
        StreamSupport.stream(ancestors.spliterator(), false)
            .takeWhile(snapshot -> !mainSnapshotIds.contains(snapshot.snapshotId()))
            .toList();
    return snapshots.reversed().stream().dropWhile(not(this::isStaged)).toList().reversed();
  }

  private static long sumSummaryProperty(List<Snapshot> snapshots, String propertyName) {
    return snapshots.stream()
        .mapToLong(snapshot -> Long.parseLong(snapshot.summary().getOrDefault(propertyName, "0")))
        .sum();
  }
}
