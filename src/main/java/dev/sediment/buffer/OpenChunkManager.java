package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.buffer.chunk.FileReadBuffer;
import dev.sediment.util.ExceptionMessages;
import dev.sediment.util.UnavailableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Schedules the syncing and sealing of all tables' open chunks. Confined to the writer thread.
final class OpenChunkManager {
  private static final Logger LOG = LoggerFactory.getLogger(OpenChunkManager.class);

  /// Data without acks must be durable within one second, including the fsync itself.
  private static final long SYNC_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(800);

  private static final int MAX_OPEN_FILES = 320;

  private final ChunkDirectory chunkDirectory;
  private final BufferQuota quota;
  private final long chunkSizeBytes;
  private final long flushIntervalNanos;
  private final Consumer<Chunk> sealListener;
  private final ByteBuffer writeBuffer = ByteBuffer.allocateDirect(2 * FileReadBuffer.MAX_IO_BYTES);

  // Both oldest first.
  private final SequencedMap<TableUsage, OpenChunk> openChunks = new LinkedHashMap<>();
  private final SequencedSet<OpenChunk> dirtyChunks = new LinkedHashSet<>();

  /// Chunks that are closed to writes but not yet renamed.
  private final Queue<OpenChunk> closedChunks = new ArrayDeque<>();

  private boolean directoryDirty;
  private long openChunkBytes;

  OpenChunkManager(
      BufferSettings settings, ChunkDirectory chunkDirectory, Consumer<Chunk> sealListener) {
    this.chunkDirectory = chunkDirectory;
    this.quota = chunkDirectory.quota;
    this.chunkSizeBytes = settings.chunkSizeBytes();
    this.flushIntervalNanos = TimeUnit.NANOSECONDS.convert(settings.flushInterval());
    this.sealListener = sealListener;
  }

  /// Writes `frames` up to the one that fills the chunk, and returns the number written.
  int append(TableUsage usage, List<Frame> frames) throws IOException {
    OpenChunk chunk = openChunks.computeIfAbsent(usage, this::createChunk);
    if (dirtyChunks.add(chunk) && dirtyChunks.size() > MAX_OPEN_FILES) {
      syncChunk(dirtyChunks.getFirst());
    }
    long initialBytes = chunk.sizeBytes;
    long maxChunkBytes = Math.min(chunkSizeBytes, quota.getMaxChunkBytes());
    long frameBytes = 0;
    long eventCount = 0;
    int frameCount = 0;
    do {
      Frame frame = frames.get(frameCount++);
      frameBytes += frame.getStoredBytes();
      eventCount += frame.header().eventCount();
    } while (frameCount < frames.size() && initialBytes + frameBytes < maxChunkBytes);
    // Set here because the sync above may have cleared the flag before the file exists.
    directoryDirty |= initialBytes == 0;
    chunk.append(frames.subList(0, frameCount));
    usage.receivedEventCount.add(eventCount);
    openChunkBytes += chunk.sizeBytes - initialBytes;
    if (initialBytes == 0) {
      quota.addStoredBytes(usage, chunk.sizeBytes - frameBytes);
    }
    if (chunk.sizeBytes >= maxChunkBytes) {
      sealChunk(chunk);
    }
    return frameCount;
  }

  /// Syncs the table's chunk if it has pending acks.
  void syncForAcks(TableUsage usage) {
    OpenChunk chunk = openChunks.get(usage);
    if (chunk != null && !chunk.framesAwaitingSync.isEmpty()) {
      syncChunk(chunk);
    }
  }

  /// Returns the nanoseconds until the next fsync or seal is due.
  long syncAndSealDueChunks() {
    if (!closedChunks.isEmpty()) {
      publishClosedChunks();
    }
    if (quota.shouldSealEarly(openChunkBytes)) {
      sealAll();
    }
    long nowNanos = System.nanoTime();
    long waitNanos = Long.MAX_VALUE;
    while (!openChunks.isEmpty()) {
      OpenChunk oldestChunk = openChunks.sequencedValues().getFirst();
      if (nowNanos - oldestChunk.createdNanos < flushIntervalNanos) {
        waitNanos = flushIntervalNanos - (nowNanos - oldestChunk.createdNanos);
        break;
      }
      sealChunk(oldestChunk);
    }
    while (!dirtyChunks.isEmpty()) {
      OpenChunk oldestChunk = dirtyChunks.getFirst();
      long remainingNanos = SYNC_DELAY_NANOS - (nowNanos - oldestChunk.dirtySinceNanos);
      if (remainingNanos > 0) {
        return Math.min(waitNanos, remainingNanos);
      }
      syncChunk(oldestChunk);
    }
    return waitNanos;
  }

  void sealAll() {
    List.copyOf(openChunks.values()).forEach(this::sealChunk);
    publishClosedChunks();
  }

  private OpenChunk createChunk(TableUsage usage) {
    Chunk chunk = chunkDirectory.createChunk(usage.getTable());
    usage.openChunkCreatedMillis = chunk.createdMillis();
    return new OpenChunk(chunkDirectory, chunk, usage, writeBuffer);
  }

  private void syncChunk(OpenChunk chunk) {
    if (!trySync(chunk)) {
      closeChunk(chunk);
    }
  }

  private void sealChunk(OpenChunk chunk) {
    trySync(chunk);
    closeChunk(chunk);
  }

  /// Returns false if the fsync fails. A retry could succeed although the kernel has dropped the
  /// dirty pages, so pending acks fail and the caller must not write to the file again.
  private boolean trySync(OpenChunk chunk) {
    dirtyChunks.remove(chunk);
    try {
      chunk.sync();
      if (directoryDirty) {
        chunkDirectory.sync();
        directoryDirty = false;
      }
      DeduplicationCache cache = chunkDirectory.deduplicationCache;
      long chunkRandomId = chunk.toChunk().randomId();
      for (Frame frame : chunk.framesAwaitingSync) {
        chunk.hasDeduplicationEntries |= cache.add(frame.header(), chunkRandomId, frame.batch());
      }
      return true;
    } catch (IOException e) {
      String message = "cannot sync " + chunk.file + ": " + ExceptionMessages.describe(e);
      LOG.error("Closing a chunk without acking its unsynced requests: {}", message);
      var failure = new UnavailableException(message, e);
      chunk.framesAwaitingSync.forEach(frame -> frame.batch().failure = failure);
      return false;
    } finally {
      chunk.framesAwaitingSync.clear();
    }
  }

  private void closeChunk(OpenChunk chunk) {
    openChunks.remove(chunk.usage);
    openChunkBytes -= chunk.sizeBytes;
    if (chunk.hasDeduplicationEntries) {
      chunkDirectory.deduplicationFiles.writeFile(chunk.toChunk());
    }
    closedChunks.add(chunk);
    publishClosedChunks();
  }

  private void publishClosedChunks() {
    for (int remainingCount = closedChunks.size(); remainingCount > 0; remainingCount--) {
      OpenChunk chunk = closedChunks.remove();
      try {
        if (chunk.sizeBytes == 0) {
          chunkDirectory.fileSystem.delete(chunk.file);
        } else {
          // If the file was deleted externally, conversion counts its events as lost.
          if (Files.exists(chunk.file)) {
            chunkDirectory.fileSystem.rename(
                chunk.file, chunkDirectory.getChunkPath(chunk.toChunk()));
          }
          sealListener.accept(chunk.toChunk());
        }
        if (!openChunks.containsKey(chunk.usage)) {
          chunk.usage.openChunkCreatedMillis = Long.MAX_VALUE;
        }
      } catch (IOException e) {
        if (!chunk.sealFailed) {
          LOG.error("Cannot seal {}; will retry: {}", chunk.file, ExceptionMessages.describe(e));
        }
        chunk.sealFailed = true;
        closedChunks.add(chunk);
      }
    }
  }
}
