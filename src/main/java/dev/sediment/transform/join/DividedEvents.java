package dev.sediment.transform.join;

import module java.base;

import org.jspecify.annotations.Nullable;
import org.msgpack.core.MessagePacker;
import org.msgpack.core.MessageUnpacker;

/// The states of multi-line events whose first rows have been emitted, on routes whose redaction
/// spans lines. A state contains no text but the key of a removed value. Not thread-safe.
final class DividedEvents {
  private static final int MAX_RETAINED_BYTES = 2 << 20;
  private static final int ENTRY_OVERHEAD_BYTES = 256;
  private static final Duration MAX_MATCHING_AGE = Duration.ofDays(1);
  private static final Duration MAX_IDLE_AGE = Duration.ofHours(1);
  private static final Duration MAX_PAUSE = Duration.ofMinutes(2);

  /// The state after the emitted lines of an event.
  ///
  /// @param unconfirmedLineCount the number of lines since the last one that proved the event
  /// @param pauseSecond the epoch second of the last line or, if a match has continued after a gap
  ///   above the timeout, of the line before the first such gap
  /// @param context see [EventMasker.Result]
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Continuation(
      TraceState traceState, int unconfirmedLineCount, long pauseSecond, byte[] context) {
    /// Returns true if a line at `epochSecond` is not too late to continue the event.
    boolean isResumable(long epochSecond, Duration timeout) {
      return isWithinPause(pauseSecond, epochSecond, timeout);
    }

    /// Returns the `pauseSecond` after further lines from `firstSecond` to `lastSecond`.
    long getNextPauseSecond(long firstSecond, long lastSecond, Duration timeout) {
      boolean hasPausedInMatch =
          context.length > 0 && !isWithin(pauseSecond, firstSecond, timeout.plusSeconds(1));
      return hasPausedInMatch ? pauseSecond : lastSecond;
    }
  }

  private record Entry(long updatedMillis, Continuation continuation) {}

  // Oldest first. An idle entry has no match in progress, and is evicted before any that has.
  private final SequencedMap<StreamKey, Entry> matchingEntries = new LinkedHashMap<>();
  private final SequencedMap<StreamKey, Entry> idleEntries = new LinkedHashMap<>();
  private final long nowMillis;
  private long retainedBytes;

  /// New states get the epoch millisecond `nowMillis`.
  DividedEvents(long nowMillis) {
    this.nowMillis = nowMillis;
  }

  /// Returns true if two lines with these epoch seconds may be in rows of one event. Without a
  /// limit, a match that has no end would cover a quiet stream's unrelated lines for days.
  static boolean isWithinPause(long fromSecond, long toSecond, Duration timeout) {
    return isWithin(fromSecond, toSecond, timeout.plus(MAX_PAUSE));
  }

  private static boolean isWithin(long fromSecond, long toSecond, Duration maxGap) {
    return Math.abs((double) toSecond - (double) fromSecond) <= (double) maxGap.toSeconds();
  }

  boolean isEmpty() {
    return matchingEntries.isEmpty() && idleEntries.isEmpty();
  }

  @Nullable Continuation findContinuation(StreamKey key) {
    Entry entry = matchingEntries.getOrDefault(key, idleEntries.get(key));
    return entry == null ? null : entry.continuation;
  }

  void putContinuation(StreamKey key, Continuation continuation) {
    putEntry(key, new Entry(nowMillis, continuation));
  }

  void removeContinuation(StreamKey key) {
    Entry entry = (idleEntries.containsKey(key) ? idleEntries : matchingEntries).remove(key);
    if (entry != null) {
      retainedBytes -= getSize(key, entry);
    }
  }

  void clear() {
    matchingEntries.clear();
    idleEntries.clear();
    retainedBytes = 0;
  }

  /// The states of `openKeys` do not expire.
  void removeExpiredStates(Set<StreamKey> openKeys) {
    List<StreamKey> expiredKeys = new ArrayList<>();
    for (var entry : listEntries()) {
      Duration maxAge = idleEntries.containsKey(entry.getKey()) ? MAX_IDLE_AGE : MAX_MATCHING_AGE;
      if (entry.getValue().updatedMillis <= nowMillis - maxAge.toMillis()
          && !openKeys.contains(entry.getKey())) {
        expiredKeys.add(entry.getKey());
      }
    }
    expiredKeys.forEach(this::removeContinuation);
  }

  void writeStates(MessagePacker packer) throws IOException {
    packer.packInt(matchingEntries.size() + idleEntries.size());
    for (var entry : listEntries()) {
      Continuation continuation = entry.getValue().continuation;
      entry.getKey().write(packer);
      packer.packLong(entry.getValue().updatedMillis);
      packer.packString(continuation.traceState.getLabel());
      packer.packInt(continuation.unconfirmedLineCount);
      packer.packBinaryHeader(continuation.context.length).writePayload(continuation.context);
      packer.packLong(continuation.pauseSecond);
    }
  }

  void readStates(MessageUnpacker in) throws IOException {
    var reusedKey = new StreamKey();
    for (int remaining = in.unpackInt(); remaining > 0; remaining--) {
      StreamKey key = reusedKey.read(in).copy();
      long updatedMillis = in.unpackLong();
      TraceState traceState = PartialLineFile.unpackTraceState(in);
      int unconfirmedLineCount = in.unpackInt();
      byte[] context = in.readPayload(in.unpackBinaryHeader());
      long pauseSecond = in.unpackLong();
      var continuation = new Continuation(traceState, unconfirmedLineCount, pauseSecond, context);
      putEntry(key, new Entry(updatedMillis, continuation));
    }
  }

  private List<Map.Entry<StreamKey, Entry>> listEntries() {
    return Stream.concat(matchingEntries.entrySet().stream(), idleEntries.entrySet().stream())
        .toList();
  }

  private void putEntry(StreamKey key, Entry entry) {
    removeContinuation(key);
    (entry.continuation.context.length == 0 ? idleEntries : matchingEntries).put(key, entry);
    retainedBytes += getSize(key, entry);
    while (retainedBytes > MAX_RETAINED_BYTES) {
      var entries = idleEntries.isEmpty() ? matchingEntries : idleEntries;
      removeContinuation(entries.firstEntry().getKey());
    }
  }

  private static int getSize(StreamKey key, Entry entry) {
    int keyBytes = key.getRetainedBytes() + 2 * key.getTag().length();
    return ENTRY_OVERHEAD_BYTES + keyBytes + entry.continuation.context.length;
  }
}
