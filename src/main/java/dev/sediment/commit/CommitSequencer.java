package dev.sediment.commit;

import module java.base;

import dev.sediment.store.ObjectStore;
import dev.sediment.table.StoreLayout;
import dev.sediment.util.CorruptDataException;
import dev.sediment.util.RetryPolicy;
import org.apache.commons.io.function.IOSupplier;

/// Serializes the commits that delete a table's data files, so that an overwrite and a compaction
/// never both replace the same rows.
///
/// The object `_commits/TABLE/turn` identifies the last such commit, as `1 ID RANDOM`, where 1 is
/// the format version. A job finalizes that commit, verifies that the files it replaces still
/// exist, and writes its own ID by compare-and-set. There is no blocking and no lease: a commit
/// that has no manifest yet is fenced with an empty one, so that its job, whether crashed or slow,
/// changes nothing.
public record CommitSequencer(ObjectStore store, String tableName, String commitId) {
  private static final String VERSION = "1";

  /// Makes `commitId` the next commit. Returns false if `precondition` fails, which verifies that
  /// the files to replace are unchanged since the job listed them.
  public boolean tryAcquire(IOSupplier<Boolean> precondition) throws IOException {
    String key = StoreLayout.getSequencerKey(tableName);
    String newContent = VERSION + " " + commitId + " " + UUID.randomUUID();
    String url = store.getUrl(key);
    for (int attempt = 1; ; attempt = RetryPolicy.COMPARE_AND_SET.nextAttempt(attempt, url)) {
      Optional<ObjectStore.VersionedObject> currentObject = store.read(key);
      if (currentObject.isPresent()) {
        finalizeCommit(parseCommitId(currentObject.get().content(), url));
      }
      if (!precondition.get()) {
        return false;
      }
      if (currentObject.isEmpty()
          ? store.create(key, newContent)
          : store.replace(key, newContent, currentObject.get().version())) {
        return true;
      }
    }
  }

  private void finalizeCommit(String previousCommitId) throws IOException {
    var commit = new BatchCommit(store, tableName, previousCommitId);
    // Runs with the same ID already compete for the same manifest.
    if (commit.resume().isEmpty() && !previousCommitId.equals(commitId)) {
      commit.commit(List.of(), Map.of());
    }
  }

  private static String parseCommitId(String content, String url) throws IOException {
    String[] tokens = content.split(" ", -1);
    if (tokens.length != 3 || !tokens[0].equals(VERSION)) {
      throw new CorruptDataException(url + " is corrupt or not in format version " + VERSION);
    }
    return tokens[1];
  }
}
