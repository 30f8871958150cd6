package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.util.ExceptionMessages;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Persists the [DeduplicationCache] as one sidecar file per chunk. A file outlives its chunk for
/// the deduplication window, because a shutdown delivers requests whose senders resend them to the
/// next run. Confined to the writer thread.
final class DeduplicationFiles {
  private static final Logger LOG = LoggerFactory.getLogger(DeduplicationFiles.class);
  private static final int MAX_FILE_COUNT = 2048;
  private static final long MAX_TOTAL_BYTES = 1 << 20;

  private record Sidecar(Path file, long modifiedMillis, long sizeBytes) {}

  private final ChunkDirectory directory;
  private final Queue<Sidecar> sidecars = new ArrayDeque<>();
  private long totalBytes;

  DeduplicationFiles(ChunkDirectory directory) {
    this.directory = directory;
  }

  /// Replaces the cache's entries with the previous run's. Skips the files of open chunks, whose
  /// frames recovery reads.
  void loadFiles() throws IOException {
    directory.deduplicationCache.clear();
    sidecars.clear();
    totalBytes = 0;
    for (Chunk chunk : directory.listChunks(ChunkDirectory.DEDUPLICATION_SUFFIX)) {
      Path file = directory.getDeduplicationPath(chunk);
      var sidecar = new Sidecar(file, file.toFile().lastModified(), chunk.sizeBytes());
      if (isExpired(sidecar)
          || Files.exists(directory.getChunkPath(chunk, ChunkDirectory.OPEN_SUFFIX))) {
        directory.fileSystem.delete(file);
      } else {
        directory.deduplicationCache.loadEntries(chunk, Files.readAllBytes(file));
        addSidecar(sidecar);
      }
    }
  }

  /// Writes and syncs the cache's entries for `chunk`, if it has any. Logs a failure.
  void writeFile(Chunk chunk) {
    ByteBuffer entries = directory.deduplicationCache.serializeEntries(chunk);
    if (entries == null) {
      return;
    }
    Path file = directory.getDeduplicationPath(chunk);
    addSidecar(new Sidecar(file, System.currentTimeMillis(), entries.remaining()));
    try {
      directory.fileSystem.write(file, entries);
      directory.fileSystem.sync(file);
    } catch (IOException e) {
      LOG.warn(
          "Cannot write the deduplication file of chunk {}; requests resent after a restart will be"
              + " duplicated: {}",
          chunk.getId(),
          ExceptionMessages.describe(e));
    }
  }

  /// Deletes the oldest files while they are expired or exceed the count or size limit.
  void deleteExpiredFiles() {
    while (!sidecars.isEmpty()
        && (isExpired(sidecars.element())
            || sidecars.size() > MAX_FILE_COUNT
            || totalBytes > MAX_TOTAL_BYTES)) {
      Sidecar sidecar = sidecars.remove();
      totalBytes -= sidecar.sizeBytes();
      try {
        directory.fileSystem.delete(sidecar.file());
      } catch (IOException e) {
        LOG.debug("Cannot delete {}; the next start retries", sidecar.file(), e);
      }
    }
  }

  private void addSidecar(Sidecar sidecar) {
    sidecars.add(sidecar);
    totalBytes += sidecar.sizeBytes();
  }

  private static boolean isExpired(Sidecar sidecar) {
    return System.currentTimeMillis() - sidecar.modifiedMillis() > DeduplicationCache.WINDOW_MILLIS;
  }
}
