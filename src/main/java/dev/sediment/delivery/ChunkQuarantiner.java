package dev.sediment.delivery;

import module java.base;

import dev.sediment.buffer.ChunkDirectory;
import dev.sediment.buffer.ChunkDirectory.QuarantineReason;
import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.transform.join.PartialLineFile;
import dev.sediment.util.ExceptionMessages;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Removes the files that cannot be converted from a table's queue. Confined to the converter
/// thread.
final class ChunkQuarantiner {
  private static final Logger LOG = LoggerFactory.getLogger(ChunkQuarantiner.class);

  private final DeliveryState state;
  private final EventCounters counters;
  private final PartialLineRegistry registry;
  private final ChunkDirectory chunkDirectory;
  private final PartDirectory partDirectory;
  private final OutboxDirectory outboxDirectory;
  private final ConversionFailureTracker failureTracker;
  private final PartialLineSelector selector;
  private final Consumer<Chunk> chunkReleaser;

  /// `chunkReleaser` releases the quota and the state of a quarantined chunk.
  ChunkQuarantiner(
      DeliveryState state,
      ConversionFailureTracker failureTracker,
      PartialLineSelector selector,
      Consumer<Chunk> chunkReleaser) {
    this.state = state;
    counters = state.counters();
    registry = state.partialLineRegistry();
    chunkDirectory = state.buffer().getChunkDirectory();
    partDirectory = state.partDirectory();
    outboxDirectory = state.outboxDirectory();
    this.failureTracker = failureTracker;
    this.selector = selector;
    this.chunkReleaser = chunkReleaser;
  }

  /// Also quarantines the partial-line file: if it is the cause, every later chunk would fail. A
  /// file with only redaction states stays, unless it was converted alone. A checkpoint stays, so
  /// that a restored chunk continues after its delivered parts.
  void quarantineChunk(Chunk chunk, String reason, @Nullable Throwable failure) throws IOException {
    Chunk partialLines = selector.findPartialLines(chunk);
    Path chunkFile =
        partDirectory.isDeferredRowFile(chunk)
            ? partDirectory.getDeferredRowPath(chunk)
            : chunkDirectory.getChunkPath(chunk);
    Path reportedFile = chunkFile;
    if (partialLines != null && (partialLines.eventCount() > 0 || chunk.isEmpty())) {
      Path partialLineFile = outboxDirectory.getPartialLinePath(partialLines);
      reportedFile = chunk.isEmpty() ? partialLineFile : chunkFile;
      chunkDirectory.quarantineFile(partialLineFile, QuarantineReason.CONVERSION_FAILED);
      registry.replaceFile(partialLines, null);
      counters.recordOutcome(chunk.table(), EventOutcome.QUARANTINED, partialLines.eventCount());
    }
    chunkDirectory.quarantineFile(chunkFile, QuarantineReason.CONVERSION_FAILED);
    clearFailures(chunk, partialLines);
    long eventCount = partDirectory.getRemainingEventCount(chunk);
    chunkReleaser.accept(chunk);
    counters.recordOutcome(chunk.table(), EventOutcome.QUARANTINED, eventCount);
    LOG.error(
        "Cannot convert a chunk of table {}; quarantined as {}: {}",
        chunk.table(),
        chunkDirectory.getQuarantinePath(reportedFile, QuarantineReason.CONVERSION_FAILED),
        reason,
        failure == null ? null : abbreviateFailure(failure));
  }

  /// Redaction can continue without states, so a corrupt file of only states must not fail `chunk`.
  void deleteCorruptStates(Chunk chunk) throws IOException {
    Chunk states = selector.findPartialLines(chunk);
    if (states != null && states.eventCount() == 0) {
      Path file = outboxDirectory.getPartialLinePath(states);
      if (PartialLineFile.isCorrupt(file)) {
        LOG.error("Deleting the corrupt redaction states {} of table {}", file, chunk.table());
        state.buffer().getFileSystem().delete(file);
        registry.replaceFile(states, null);
        failureTracker.clearFailures(states);
      }
    }
  }

  /// Resets the failure counts of `chunk`, and of the partial-line file that it continued.
  void clearFailures(Chunk chunk, @Nullable Chunk partialLines) throws IOException {
    failureTracker.clearFailures(chunk);
    if (partialLines != null) {
      failureTracker.clearFailures(partialLines);
    }
  }

  /// Returns the stack trace of `failure` with a message of bounded length.
  private static Throwable abbreviateFailure(Throwable failure) {
    var abbreviated =
        new Throwable(failure.getClass().getName() + ": " + ExceptionMessages.describe(failure));
    abbreviated.setStackTrace(failure.getStackTrace());
    return abbreviated;
  }
}
