package dev.sediment.receiver.http;

import module java.base;

import dev.sediment.receiver.http.AttemptFile.Send;
import org.jspecify.annotations.Nullable;

/// Supplies the request id that HTTP lacks. Thread-safe.
///
/// A request gets a new id, unless an equal one from its peer is known to be unanswered. It then
/// gets that request's id and receive time, so that its frames are identical, and the buffer drops
/// those that it has stored. The buffer compares the frames themselves, so a collision of
/// fingerprints drops nothing.
final class AttemptTracker {
  static final Duration RETRY_WINDOW = Duration.ofMinutes(10);

  private static final int NO_SLOT = -1;

  /// One transmission of a complete request. Guarded by the tracker.
  static final class Attempt {
    private final long fingerprint;
    private @Nullable Send send;
    private int slot = NO_SLOT;
    private boolean isDoubtful;

    Attempt(long fingerprint) {
      this.fingerprint = fingerprint;
    }
  }

  private final AttemptFile file;
  private final Clock clock;
  private final RandomGenerator random = new SplittableRandom(new SecureRandom().nextLong());
  private final Deque<Integer> freeSlots = new ArrayDeque<>();

  /// Attempts that have ended without a response, oldest first.
  private final SequencedSet<Attempt> unansweredAttempts = new LinkedHashSet<>();

  private final Map<Long, List<Attempt>> unansweredByFingerprint = new HashMap<>();

  /// Attempts that have not ended and whose sender may have stopped waiting, oldest first.
  private final Map<Long, List<Attempt>> doubtfulByFingerprint = new HashMap<>();

  /// The sequence number of the last attempt that began, for the most recent fingerprints.
  private final SequencedMap<Long, Long> sequenceNumberByFingerprint = new LinkedHashMap<>();

  private long lastSequenceNumber;

  AttemptTracker(AttemptFile file, Clock clock) {
    this.file = file;
    this.clock = clock;
    for (int slot = 0; slot < AttemptFile.SLOT_COUNT; slot++) {
      Send send = file.readSlot(slot);
      if (send == null) {
        freeSlots.add(slot);
      } else {
        var attempt = new Attempt(send.fingerprint());
        attempt.send = send;
        attempt.slot = slot;
        addUnanswered(attempt);
      }
    }
  }

  /// Returns null if `attempt` must wait for the outcome of an equal, doubtful one. Those run one
  /// at a time and before the others, so that each can pass its id to the next.
  synchronized @Nullable Send tryBeginAttempt(Attempt attempt) {
    List<Attempt> doubtfulAttempts = doubtfulByFingerprint.get(attempt.fingerprint);
    if (doubtfulAttempts != null && doubtfulAttempts.getFirst() != attempt) {
      return null;
    }
    long nowMillis = clock.millis();
    Send send = takeUnansweredSend(attempt.fingerprint, nowMillis);
    if (send == null) {
      send = new Send(random.nextLong() | 1, attempt.fingerprint, nowMillis);
    }
    if (freeSlots.isEmpty() && !unansweredAttempts.isEmpty()) {
      removeUnanswered(unansweredAttempts.getFirst());
    }
    attempt.send = send;
    sequenceNumberByFingerprint.putLast(attempt.fingerprint, ++lastSequenceNumber);
    if (sequenceNumberByFingerprint.size() > AttemptFile.SLOT_COUNT) {
      sequenceNumberByFingerprint.pollFirstEntry();
    }
    if (!freeSlots.isEmpty()) {
      attempt.slot = freeSlots.pop();
      file.writeSlot(attempt.slot, send);
    }
    return send;
  }

  /// Returns the sequence number of the last attempt that began.
  synchronized long getLastSequenceNumber() {
    return lastSequenceNumber;
  }

  /// Returns true if `attempt` is doubtful, and an equal one with a greater number than
  /// `sequenceNumber` has begun. That one may be its retry, whose body arrived first.
  synchronized boolean mayBeSuperseded(Attempt attempt, long sequenceNumber) {
    return attempt.isDoubtful
        && sequenceNumberByFingerprint.getOrDefault(attempt.fingerprint, 0L) > sequenceNumber;
  }

  /// Makes equal attempts wait until `attempt` ends.
  synchronized void markDoubtful(Attempt attempt) {
    if (!attempt.isDoubtful) {
      attempt.isDoubtful = true;
      List<Attempt> attempts = getOrCreateList(doubtfulByFingerprint, attempt);
      attempts.add(attempt.send == null ? attempts.size() : 0, attempt);
    }
  }

  /// Must precede the write of a final response. A crash between the two then causes a duplicate,
  /// whereas the other order could drop a later equal request.
  synchronized void markResponding(Attempt attempt) {
    if (attempt.slot != NO_SLOT) {
      file.clearSlot(attempt.slot);
    }
  }

  /// `isAnswered` is true if a response other than 503 was written.
  synchronized void endAttempt(Attempt attempt, boolean isAnswered) {
    removeFromList(doubtfulByFingerprint, attempt);
    if (attempt.slot == NO_SLOT) {
      return;
    }
    if (isAnswered) {
      releaseSlot(attempt);
    } else {
      file.writeSlot(attempt.slot, Objects.requireNonNull(attempt.send));
      addUnanswered(attempt);
    }
  }

  private @Nullable Send takeUnansweredSend(long fingerprint, long nowMillis) {
    for (List<Attempt> attempts; (attempts = unansweredByFingerprint.get(fingerprint)) != null; ) {
      Send send = Objects.requireNonNull(attempts.getFirst().send);
      removeUnanswered(attempts.getFirst());
      if (nowMillis - send.receivedMillis() <= RETRY_WINDOW.toMillis()) {
        return send;
      }
    }
    return null;
  }

  private void addUnanswered(Attempt attempt) {
    unansweredAttempts.add(attempt);
    getOrCreateList(unansweredByFingerprint, attempt).add(attempt);
  }

  private void removeUnanswered(Attempt attempt) {
    unansweredAttempts.remove(attempt);
    removeFromList(unansweredByFingerprint, attempt);
    releaseSlot(attempt);
  }

  private void releaseSlot(Attempt attempt) {
    file.clearSlot(attempt.slot);
    freeSlots.push(attempt.slot);
  }

  private static List<Attempt> getOrCreateList(Map<Long, List<Attempt>> lists, Attempt attempt) {
    return lists.computeIfAbsent(attempt.fingerprint, _ -> new ArrayList<>(1));
  }

  private static void removeFromList(Map<Long, List<Attempt>> lists, Attempt attempt) {
    List<Attempt> attempts = lists.get(attempt.fingerprint);
    if (attempts != null && attempts.remove(attempt) && attempts.isEmpty()) {
      lists.remove(attempt.fingerprint);
    }
  }
}
