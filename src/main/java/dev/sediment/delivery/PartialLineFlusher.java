package dev.sediment.delivery;

import module java.base;

import dev.sediment.buffer.BufferQuota;
import dev.sediment.buffer.ChunkDirectory;
import dev.sediment.buffer.chunk.Chunk;

/// Queues empty chunks, whose conversion delivers what waits in a table's partial-line file.
/// Confined to the converter thread, except for [#flushOpenEvents].
final class PartialLineFlusher {
  /// A file with only redaction states is rewritten at this age, without the expired ones.
  private static final Duration STATE_EXPIRY_INTERVAL = Duration.ofHours(1);

  private final PartialLineRegistry registry;
  private final TableWorkQueue workQueue;
  private final BufferQuota quota;
  private final ChunkDirectory chunkDirectory;
  private final Clock clock;

  /// The queued empty chunks that deliver multi-line events, but leave partial lines waiting.
  private final Set<Chunk> flushChunks = new HashSet<>();

  private final AtomicLong flushCutoffMillis = new AtomicLong(Long.MIN_VALUE);

  PartialLineFlusher(DeliveryState state, Clock clock) {
    registry = state.partialLineRegistry();
    workQueue = state.conversionQueue();
    quota = state.buffer().getQuota();
    chunkDirectory = state.buffer().getChunkDirectory();
    this.clock = clock;
  }

  /// Delivers the multi-line events that the chunks created up to `createdMillis` leave open.
  void flushOpenEvents(long createdMillis) {
    flushCutoffMillis.accumulateAndGet(createdMillis, Math::max);
  }

  /// Enqueues an empty chunk to flush each expired partial-line file of a table without chunks.
  void enqueueFlushChunks(boolean isDraining) {
    List<String> tables = new ArrayList<>(registry.getExpiredTables(isDraining));
    if (!isDraining) {
      tables.addAll(
          registry.getTablesWithOldStates(clock.millis() - STATE_EXPIRY_INTERVAL.toMillis()));
    }
    for (String table : tables) {
      if (quota.getTableUsage(table).getOpenChunkCreatedMillis() == Long.MAX_VALUE
          && workQueue.size(table) == 0) {
        workQueue.add(chunkDirectory.createChunk(table));
      }
    }
    long cutoffMillis = flushCutoffMillis.get();
    for (Chunk file : registry.getFilesWithOpenEvents(cutoffMillis)) {
      if (!workQueue.containsChunkUpTo(file.table(), cutoffMillis)) {
        // It has the creation time of `file`, so that the flush waits for it too.
        long randomId = chunkDirectory.createChunk(file.table()).randomId();
        var chunk = new Chunk(file.createdMillis(), randomId, file.table(), 0, 0);
        flushChunks.add(chunk);
        registry.putSealMillis(chunk, Long.MAX_VALUE);
        workQueue.add(chunk);
      }
    }
  }

  /// Returns true if the empty `chunk` was queued by a flush, which leaves partial lines waiting.
  boolean keepsPartialLines(Chunk chunk) {
    return flushChunks.contains(chunk);
  }

  void releaseChunk(Chunk chunk) {
    flushChunks.remove(chunk);
  }
}
