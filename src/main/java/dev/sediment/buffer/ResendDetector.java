package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.DeduplicationCache.RequestKey;
import dev.sediment.buffer.DeduplicationCache.StoredCopy;

/// Decides whether a request and an equal stored one are attempts of the same send. Confined to the
/// writer thread.
///
/// A sender closes the connection of one attempt before it starts the next. Under backpressure the
/// attempts are read in any order, and a close may still be unread. Two equal requests are
/// therefore distinct only once a liveness probe has shown that the earlier one's connection stayed
/// open.
final class ResendDetector {
  enum Decision {
    /// The frame must be stored.
    DISTINCT,
    /// A synced copy exists, so the frame is acked without being stored.
    RESEND,
    /// An equal frame is not synced yet. Classify this one again after [#clearUnsyncedFrames].
    AWAITS_SYNC,
    /// Classify the frame again when a liveness probe has completed.
    AWAITS_PROBE
  }

  private final DeduplicationCache cache;
  private final Runnable probeListener;
  private final Map<RequestKey, AppenderState> unsyncedOwners = new HashMap<>();

  /// `probeListener` runs, on any thread, after each liveness probe.
  ResendDetector(DeduplicationCache cache, Runnable probeListener) {
    this.cache = cache;
    this.probeListener = probeListener;
  }

  Decision classifyFrame(Frame frame) {
    if (frame.header().digest() == 0) {
      return Decision.DISTINCT;
    }
    var key = new RequestKey(frame.header());
    AppendBatch batch = frame.batch();
    List<StoredCopy> copies = cache.getCopies(key);
    Decision decision = Decision.DISTINCT;
    for (int index = 0; index < copies.size(); index++) {
      Decision copyDecision = compareWithCopy(batch, copies, index);
      if (copyDecision == Decision.RESEND) {
        return copyDecision;
      }
      if (copyDecision == Decision.AWAITS_PROBE) {
        decision = copyDecision;
      }
    }
    if (decision == Decision.AWAITS_PROBE) {
      return decision;
    }
    AppenderState unsyncedOwner = unsyncedOwners.putIfAbsent(key, batch.appenderState);
    return unsyncedOwner == null || unsyncedOwner == batch.appenderState
        ? Decision.DISTINCT
        : Decision.AWAITS_SYNC;
  }

  /// Called after the fsync of the distinct frames, which adds them to the cache if it succeeds.
  void clearUnsyncedFrames() {
    unsyncedOwners.clear();
  }

  /// Transfers the copy at `index` to the connection of `batch` if that is its latest attempt.
  private Decision compareWithCopy(AppendBatch batch, List<StoredCopy> copies, int index) {
    StoredCopy copy = copies.get(index);
    AppenderState sender = batch.appenderState;
    AppenderState owner = copy.owner();
    if (owner == sender) {
      return Decision.DISTINCT;
    }
    // Read before `closed`: a close also completes the connection's probes.
    boolean isOwnerProbed = owner == null || isProbedSince(owner, batch);
    boolean isSenderProbed = isProbedSince(sender, batch);
    boolean isOwnerClosed = owner == null || owner.closed;
    if (isOwnerClosed && canBeLaterAttempt(batch, copy)) {
      // A further equal request on this connection is then distinct.
      copies.set(index, copy.withOwner(batch));
      return Decision.RESEND;
    }
    if (owner == null) {
      return Decision.DISTINCT;
    }
    boolean canBeEarlierAttempt =
        batch.burstStartNanos < copy.burstStartNanos() || sender.openedNanos < owner.openedNanos;
    boolean isSenderClosed = sender.closed;
    if (canBeEarlierAttempt && isSenderClosed && sender.abandoned) {
      return Decision.RESEND;
    }
    boolean awaitsOwner = !isOwnerClosed && !isOwnerProbed;
    boolean awaitsSender = canBeEarlierAttempt && !isSenderClosed && !isSenderProbed;
    if (!awaitsOwner && !awaitsSender) {
      return Decision.DISTINCT;
    }
    requestProbe(owner, batch);
    requestProbe(sender, batch);
    return Decision.AWAITS_PROBE;
  }

  /// Returns true if `batch` can be a resend of `copy`, whose connection is closed.
  private static boolean canBeLaterAttempt(AppendBatch batch, StoredCopy copy) {
    AppenderState owner = copy.owner();
    if (owner != null && owner.abandoned) {
      // The resend is expected, however long backpressure delays it.
      return true;
    }
    boolean wasAckedSince = owner != null && owner.lastAckNanos > batch.burstStartNanos;
    long ageMillis = batch.burstStartMillis - copy.arrivalMillis();
    return !wasAckedSince && ageMillis <= DeduplicationCache.WINDOW_MILLIS;
  }

  private static boolean isProbedSince(AppenderState state, AppendBatch batch) {
    return state.livenessProbe == null || state.completedProbeNanos >= batch.createdNanos;
  }

  private void requestProbe(AppenderState state, AppendBatch batch) {
    if (state.requestedProbeNanos >= batch.createdNanos) {
      return;
    }
    long startNanos = AppenderState.getMonotonicNanos();
    state.requestedProbeNanos = startNanos;
    Runnable callback =
        () -> {
          state.completedProbeNanos = startNanos;
          probeListener.run();
        };
    BufferAppender.LivenessProbe probe = state.livenessProbe;
    if (probe == null) {
      callback.run();
    } else {
      probe.startProbe(callback);
    }
  }
}
