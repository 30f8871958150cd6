package dev.sediment.delivery;

import module java.base;

import dev.sediment.buffer.BufferQuota;
import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.convert.TurnExpiredException;
import dev.sediment.delivery.PartConverter.StagedPart;
import dev.sediment.util.ExceptionMessages;
import dev.sediment.util.RequestPendingException;
import org.jspecify.annotations.Nullable;

/// Converts each table's chunks into outboxes, in order, and one part per turn. Runs on one thread,
/// which also publishes the results of [SpeculativeConverterPool].
final class ConversionStage extends DeliveryStage {
  private static final Duration RECHECK_INTERVAL = Duration.ofMillis(250);

  /// One part of a file of deferred rows is encoded while the previous one is uploaded.
  private static final int MAX_QUEUED_PART_COUNT = 2;

  final ConversionFailureTracker failureTracker;
  private final DeliveryRecovery recovery;
  private final PartialLineFlusher flusher;
  private final PartialLineSelector selector;
  private final ChunkQuarantiner quarantiner;
  private final ConversionRecorder recorder;
  private final PartialLineRegistry registry;
  private final BufferQuota quota;
  private final PartDirectory partDirectory;
  private final ConverterVersions versions;
  private final SpeculativeConverterPool speculativePool;
  private final PartLimits partLimits;

  /// Outboxes whose finalization failed. A retry must only finalize them, never convert again.
  private final Map<Chunk, StagedPart> unfinalizedOutboxes = new HashMap<>();

  /// Chunks whose current part was abandoned once, and must now complete.
  private final Set<Chunk> abandonedChunks = new HashSet<>();

  private volatile boolean draining;

  ConversionStage(
      DeliveryState state,
      DeliveryRecovery recovery,
      ConverterVersions versions,
      SpeculativeConverterPool speculativePool,
      PartLimits partLimits,
      Clock clock) {
    super("convert", state, state.conversionQueue());
    this.recovery = recovery;
    this.registry = state.partialLineRegistry();
    this.quota = state.buffer().getQuota();
    this.partDirectory = state.partDirectory();
    this.versions = versions;
    this.speculativePool = speculativePool;
    this.partLimits = partLimits;
    this.failureTracker = new ConversionFailureTracker(state, clock);
    this.flusher = new PartialLineFlusher(state, clock);
    this.selector = new PartialLineSelector(state);
    this.quarantiner = new ChunkQuarantiner(state, failureTracker, selector, this::releaseChunk);
    this.recorder =
        new ConversionRecorder(state.counters(), state.buffer().getChunkDirectory(), clock);
  }

  /// Signals that no more chunks will arrive, so partial lines are flushed without waiting.
  void beginDrain() {
    draining = true;
    workQueue.minimizeBackoff();
  }

  /// See [PartialLineFlusher#flushOpenEvents].
  void flushOpenEvents(long createdMillis) {
    flusher.flushOpenEvents(createdMillis);
  }

  void enqueueExpiredPartialLines() {
    flusher.enqueueFlushChunks(draining);
  }

  @Override
  boolean process(Chunk chunk) throws IOException {
    if (recovery.isUnresolved(chunk)) {
      recovery.resolveOutbox(chunk);
      return true;
    }
    StagedPart part = unfinalizedOutboxes.get(chunk);
    if (part == null) {
      Chunk trackedChunk = getTrackedChunk(chunk);
      if (failureTracker.hasReachedCrashLimit(trackedChunk)) {
        quarantiner.quarantineChunk(chunk, "the process crashed during every attempt", null);
        return true;
      }
      if (postponeIfNeeded(chunk, trackedChunk)) {
        return false;
      }
      speculativePool.suspendIfRunning(chunk, this::isOtherTableWaiting);
      try {
        part = tryConvert(chunk, trackedChunk);
      } catch (TurnExpiredException _) {
        abandonedChunks.add(chunk);
        workQueue.endTurn(chunk);
        return false;
      }
      if (part == null) {
        return true;
      }
      unfinalizedOutboxes.put(chunk, part);
    }
    return finalizePart(chunk, part);
  }

  /// Postpones `chunk` and returns true if it must wait after crashes, or for uploads.
  private boolean postponeIfNeeded(Chunk chunk, Chunk trackedChunk) throws IOException {
    String error = null;
    if (isRetryDelayed(trackedChunk)) {
      error = "the process crashed while converting chunk " + trackedChunk.getId();
      selector.inspectDelayedChunk(chunk);
    } else if (!isOutboxBudgetExhausted(chunk)) {
      return false;
    }
    discardSpeculation(chunk.table());
    if (!selector.usesPartialLines(chunk)) {
      workQueue.moveToTail(chunk);
    }
    workQueue.postpone(chunk, error, RECHECK_INTERVAL);
    return true;
  }

  private boolean isRetryDelayed(Chunk trackedChunk) {
    return !draining && failureTracker.isRetryDelayed(trackedChunk);
  }

  /// Is true only while the table has an outbox whose upload will release space.
  private boolean isOutboxBudgetExhausted(Chunk chunk) {
    TableWorkQueue uploadQueue = state.uploadQueue();
    return (partDirectory.isDeferredRowFile(chunk)
            && uploadQueue.countParts(chunk) >= MAX_QUEUED_PART_COUNT)
        || (quota.getUsedBytes() >= quota.getCapacityBytes() - quota.getCapacityBytes() / 16
            && uploadQueue.size(chunk.table()) > 0);
  }

  /// Returns true if `part` is the last of `chunk`, and otherwise ends the table's turn.
  private boolean finalizePart(Chunk chunk, StagedPart part) throws IOException {
    outboxDirectory.finalizeOutbox(part.outbox(), part.manifest());
    unfinalizedOutboxes.remove(chunk);
    abandonedChunks.remove(chunk);
    recorder.recordPart(chunk, part);
    state.enqueueOutbox(part.outbox(), part.manifest());
    part.deferredRowFiles().forEach(state::enqueueDeferredRows);
    Chunk newPartialLines = part.newPartialLines();
    if (newPartialLines != null && !part.result().hasOpenEvents()) {
      registry.markWithoutOpenEvents(newPartialLines);
    }
    registry.replaceFile(part.oldPartialLines(), newPartialLines);
    PartDirectory.Checkpoint checkpoint = part.checkpoint();
    if (checkpoint == null) {
      releaseChunk(chunk);
      return true;
    }
    partDirectory.putCheckpoint(checkpoint);
    workQueue.endTurn(chunk);
    return false;
  }

  private void releaseChunk(Chunk chunk) {
    partDirectory.remove(chunk);
    versions.unpin(chunk);
    abandonedChunks.remove(chunk);
    selector.releaseChunk(chunk);
    flusher.releaseChunk(chunk);
    registry.removeSealMillis(chunk);
    quota.adjustUsage(chunk.table(), -chunk.sizeBytes());
  }

  /// Converts and publishes the next part of `chunk`. Returns null if it was quarantined instead.
  private @Nullable StagedPart tryConvert(Chunk chunk, Chunk trackedChunk) throws IOException {
    // A retry runs alone, so that another chunk cannot cause its next failure or crash.
    boolean isRetry = failureTracker.hasFailed(trackedChunk);
    if (isRetry) {
      speculativePool.discardTasks(_ -> true);
    }
    try {
      failureTracker.beginAttempt(trackedChunk);
      return convertAndPublish(chunk, isRetry);
    } catch (RequestPendingException | TurnExpiredException e) {
      failureTracker.cancelAttempt();
      outboxDirectory.deleteStagingDirectory();
      if (e instanceof RequestPendingException) {
        // The request may add columns, which the table's later chunks must have.
        discardSpeculation(chunk.table());
      }
      throw e;
    } catch (IOException | RuntimeException | Error e) {
      Throwable cause =
          e instanceof UncheckedIOException && e.getCause() != null ? e.getCause() : e;
      Throwable failure = DiskFullException.translate(cause, state.buffer().getDirectory());
      failureTracker.clearAttemptMarker();
      versions.unpin(chunk);
      boolean isStopping = Thread.currentThread().isInterrupted();
      if (!isStopping) {
        failureTracker.recordFailure(trackedChunk, failure);
      }
      boolean shouldQuarantine =
          !isStopping && failureTracker.shouldQuarantine(trackedChunk, failure);
      outboxDirectory.deleteStagingDirectory();
      speculativePool.discardTasks(_ -> true);
      if (shouldQuarantine) {
        quarantiner.quarantineChunk(chunk, ExceptionMessages.describe(failure), failure);
        return null;
      }
      if (failure instanceof IOException ioException) {
        throw ioException;
      }
      throw e;
    }
  }

  private StagedPart convertAndPublish(Chunk chunk, boolean isRetry) throws IOException {
    quarantiner.deleteCorruptStates(chunk);
    Chunk oldPartialLines = selector.findPartialLines(chunk);
    boolean isLastChunk =
        (chunk.isEmpty() && !flusher.keepsPartialLines(chunk))
            || !selector.mayHaveLines(chunk)
            || (draining && workQueue.size(chunk.table()) == 1);
    var budget = partLimits.createBudget(state.buffer(), chunk, this::isOtherTableWaiting);
    boolean mustComplete = abandonedChunks.contains(chunk);
    var request =
        new PartConverter.Request(chunk, oldPartialLines, isLastChunk, mustComplete, budget);
    ConverterVersion version = versions.getVersion(chunk);
    StagedPart part = speculativePool.takePart(request, version);
    if (!isRetry && (part == null || part.newPartialLines() == null)) {
      speculativePool.submitChunks(chunk, this::canSpeculate, versions);
    }
    if (part == null) {
      var partConverter =
          new PartConverter(state, version.converter(), version.notifier(), version.outputUrl());
      part = partConverter.convert(request, outboxDirectory.getStagingPath());
    }
    failureTracker.clearAttemptMarker();
    quarantiner.clearFailures(chunk, oldPartialLines);
    outboxDirectory.publishOutbox(part.outbox(), part.manifest());
    versions.pinRemainder(chunk, part, version);
    return part;
  }

  private boolean canSpeculate(Chunk chunk) {
    return !chunk.isEmpty()
        && registry.findFile(chunk.table()) == null
        && !partDirectory.isDeferredRowFile(chunk)
        && !recovery.hasUnresolvedOutbox(chunk.table())
        && !unfinalizedOutboxes.containsKey(chunk)
        && !failureTracker.hasFailed(chunk);
  }

  private void discardSpeculation(String table) throws IOException {
    speculativePool.discardTasks(chunk -> chunk.table().equals(table));
  }

  /// Ignores chunks that would only be postponed again, since a turn is of no use to them.
  private boolean isOtherTableWaiting() {
    enqueueExpiredPartialLines();
    return workQueue.hasReadyChunk(
        chunk -> !isRetryDelayed(getTrackedChunk(chunk)) && !isOutboxBudgetExhausted(chunk));
  }

  /// An empty chunk gets a new id on each start, so its partial-line file is tracked instead.
  private Chunk getTrackedChunk(Chunk chunk) {
    Chunk partialLines = chunk.isEmpty() ? registry.findFile(chunk.table()) : null;
    return partialLines == null ? chunk : partialLines;
  }
}
