package dev.sediment.transform.join;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.event.EventSink;
import dev.sediment.event.EventSource;
import dev.sediment.transform.join.PartialLineFile.StoredEvent;
import dev.sediment.transform.join.PartialLineFile.StoredLine;
import dev.sediment.util.MemoryLimits;
import org.jspecify.annotations.Nullable;

/// Joins Docker's and CRI's fragments into lines, and lines into multi-line events. Each read
/// restarts from the partial-line file, so it yields the same events. No text is dropped: what
/// cannot be completed is emitted incomplete. Not thread-safe.
public final class LineJoiner implements EventSource {
  private static final int MAX_RETAINED_BYTES = MemoryLimits.CURRENT.getPartialLineBytes();
  private static final int MAX_CACHED_TAGS = 4096;

  /// Redacts a fragment or an incomplete line before it is emitted.
  @FunctionalInterface
  public interface LinePartRedactor {
    /// `hasWaited` is true if the wait for the line's next fragment has ended.
    void redact(Event part, LineStates states, boolean hasWaited);
  }

  private final EventSource source;
  private final @Nullable Path partialLineFile;
  private final Function<String, JoinRule> ruleResolver;
  private final long nowMillis;
  private final long expiryCutoffMillis;
  private final LineFragment fragment = new LineFragment();
  private final MsgpackWriter record = new MsgpackWriter();
  // Ordered by last append, oldest first.
  private final SequencedMap<String, PartialLine> partialLines = new LinkedHashMap<>();
  private final Map<String, LogLine> readersByTag = new HashMap<>();
  private final Map<JoinRule, LogLine> readersByRule = new HashMap<>();
  private final Event part = new Event();
  private @Nullable String currentTag;
  private LogLine currentReader = new LogLine(JoinRule.NONE);
  private LinePartRedactor partRedactor = (_, _, _) -> {};
  private LineStates lineStates = new LineStates(0);
  private DividedEvents dividedEvents = new DividedEvents(0);
  private MultilineJoiner multilineJoiner = new MultilineJoiner(_ -> true, dividedEvents);
  private byte @Nullable [] initialState;
  private ToLongFunction<String> expiryDelayMillisByTag = _ -> 0;
  private boolean isInputComplete;
  private long sealMillis;
  private long lastArrivalMillis;
  private long retainedBytes;
  private long joinedFragmentCount;

  /// A partial line with no append after `expiryCutoffMillis` is emitted at the end of a read. With
  /// [Long#MAX_VALUE], so is every multi-line event. Times are epoch milliseconds.
  public LineJoiner(
      EventSource source,
      @Nullable Path partialLineFile,
      Function<String, JoinRule> ruleResolver,
      long nowMillis,
      long expiryCutoffMillis) {
    this.source = source;
    this.partialLineFile = partialLineFile;
    this.ruleResolver = ruleResolver;
    this.nowMillis = nowMillis;
    this.expiryCutoffMillis = expiryCutoffMillis;
  }

  /// Returns a view of `source` that is joined under `rule`, and leaves nothing open at its end.
  public static EventSource joinAll(EventSource source, JoinRule rule) {
    return sink -> {
      var joiner = new LineJoiner(source, null, _ -> rule, 0, Long.MAX_VALUE);
      joiner.isInputComplete = true;
      return joiner.read(sink);
    };
  }

  public LineJoiner withPartRedactor(LinePartRedactor partRedactor) {
    this.partRedactor = partRedactor;
    return this;
  }

  /// A multi-line event stays open after a read only if its last line arrived within its timeout of
  /// the epoch millisecond `sealMillis`, which is at least the arrival of the last event.
  public LineJoiner withSealTime(long sealMillis) {
    this.sealMillis = sealMillis;
    return this;
  }

  /// Keeps a tag's multi-line events open for this many milliseconds past their timeout.
  public LineJoiner withExpiryDelay(ToLongFunction<String> delayMillisByTag) {
    expiryDelayMillisByTag = delayMillisByTag;
    return this;
  }

  /// Makes each read start from `state`, a result of [#encodeState], instead of from a file.
  public LineJoiner withState(byte @Nullable [] state) {
    initialState = state;
    return this;
  }

  @Override
  public boolean read(EventSink sink) throws IOException {
    partialLines.clear();
    lineStates = new LineStates(nowMillis);
    dividedEvents = new DividedEvents(nowMillis);
    multilineJoiner = new MultilineJoiner(sink, dividedEvents);
    retainedBytes = 0;
    lastArrivalMillis = 0;
    joinedFragmentCount = 0;
    boolean shouldContinue = restoreState(sink) && source.read(event -> joinEvent(event, sink));
    for (var entry : List.copyOf(partialLines.entrySet())) {
      if (shouldContinue && entry.getValue().lastAppendMillis <= expiryCutoffMillis) {
        shouldContinue = emitLine(entry.getKey(), true, sink);
      }
    }
    if (shouldContinue) {
      lineStates.releaseExpiredStates(expiryCutoffMillis, partialLines.keySet());
      boolean isEndOfInput = expiryCutoffMillis == Long.MAX_VALUE;
      shouldContinue =
          isInputComplete
              ? multilineJoiner.endEvents()
              : multilineJoiner.emitExpiredEvents(
                  isEndOfInput ? Long.MAX_VALUE : Math.max(sealMillis, lastArrivalMillis),
                  expiryDelayMillisByTag,
                  nowMillis,
                  Math.max(0, nowMillis - expiryCutoffMillis));
    }
    return emitReleasedTails(sink, shouldContinue);
  }

  /// Writes what the next chunk needs after the last read to `file`. Returns false, and creates no
  /// file, if there is nothing.
  public boolean writePartialLineFile(Path file) throws IOException {
    if (!hasState()) {
      return false;
    }
    try (var out = Files.newOutputStream(file)) {
      writeState(out);
    }
    return true;
  }

  /// Returns the content that [#writePartialLineFile] writes, or null if there is none.
  public byte @Nullable [] encodeState() throws IOException {
    if (!hasState()) {
      return null;
    }
    var out = new ByteArrayOutputStream();
    writeState(out);
    return out.toByteArray();
  }

  /// After a read, closes the multi-line events that have timed out at the epoch millisecond
  /// `timeMillis` and that `filter` accepts, whatever their expiry delay. Returns false if `sink`
  /// stopped the read.
  public boolean closeOpenEvents(long timeMillis, Predicate<OpenText> filter, EventSink sink)
      throws IOException {
    return multilineJoiner.closeEvents(timeMillis, filter, sink);
  }

  /// Returns true if a multi-line event waits for its next line after the last read.
  public boolean hasOpenEvents() {
    return !multilineJoiner.getOpenEvents().isEmpty();
  }

  /// Returns the number of events that wait for a fragment or a line after the last read.
  public long getPendingEventCount() {
    long pendingLineCount = partialLines.size() + (long) lineStates.getPendingTailCount();
    return pendingLineCount + multilineJoiner.getPendingEventCount();
  }

  /// Returns the number of fragments and lines that the last read appended to an earlier one, less
  /// the number of tails that it split off.
  public long getJoinedFragmentCount() {
    long joinedCount = joinedFragmentCount + multilineJoiner.getJoinedLineCount();
    return joinedCount - lineStates.getPendingTailCount();
  }

  private boolean hasState() {
    return !partialLines.isEmpty()
        || !lineStates.isEmpty()
        || hasOpenEvents()
        || !dividedEvents.isEmpty();
  }

  private void writeState(OutputStream out) throws IOException {
    PartialLineFile.write(
        out, partialLines.values(), lineStates, multilineJoiner.getOpenEvents(), dividedEvents);
  }

  /// What the current settings no longer join is emitted as it is.
  private boolean restoreState(EventSink sink) throws IOException {
    PartialLineFile.Content content;
    if (initialState != null) {
      content = PartialLineFile.decode(initialState, "content", lineStates, dividedEvents);
    } else if (partialLineFile != null) {
      content = PartialLineFile.read(partialLineFile, lineStates, dividedEvents);
    } else {
      return true;
    }
    lineStates.addLegacyTails(partRedactor);
    joinedFragmentCount = lineStates.getPendingTailCount();
    for (StoredEvent stored : content.events()) {
      if (!multilineJoiner.restoreEvent(stored, getReader(stored.event().tag))) {
        return false;
      }
    }
    for (StoredLine stored : content.lines()) {
      Event event = stored.event();
      // Its text may consist of several fragments, so its length says nothing about its end.
      event.joinedFragmentCount = 1;
      if (fragment.read(event, getReader(event.tag), lineStates)
          && !partialLines.containsKey(fragment.lineKey)) {
        var line = new PartialLine(event, fragment, stored.lastAppendMillis());
        line.nextOrdinal = stored.nextOrdinal();
        partialLines.put(fragment.lineKey, line);
        retainedBytes += line.getRetainedBytes();
      } else if (!emitPart(event, lineStates, true, sink)) {
        return false;
      }
    }
    return true;
  }

  private boolean joinEvent(Event event, EventSink sink) throws IOException {
    lastArrivalMillis = event.arrivalMillis;
    LogLine reader = getReader(event.tag);
    if (!reader.read(event)) {
      return sink.accept(event);
    }
    boolean shouldContinue =
        fragment.readLine(event, reader, lineStates, partialLines)
            ? joinFragment(event, reader.rule, sink)
            : multilineJoiner.addLine(event, reader);
    return shouldContinue && multilineJoiner.evictEvents(MAX_RETAINED_BYTES - retainedBytes);
  }

  private LogLine getReader(String tag) {
    if (!tag.equals(currentTag)) {
      if (readersByTag.size() == MAX_CACHED_TAGS) {
        readersByTag.clear();
      }
      LogLine reader = readersByTag.get(tag);
      if (reader == null) {
        reader = readersByRule.computeIfAbsent(ruleResolver.apply(tag), LogLine::new);
        readersByTag.put(tag, reader);
      }
      currentTag = tag;
      currentReader = reader;
    }
    return currentReader;
  }

  private boolean emitPart(Event event, LineStates states, boolean hasWaited, EventSink sink)
      throws IOException {
    partRedactor.redact(part.copyFrom(event), states, hasWaited);
    return emitReleasedTails(sink, sink.accept(part));
  }

  private boolean emitReleasedTails(EventSink sink, boolean shouldContinue) throws IOException {
    for (Event tail : lineStates.takeReleasedTails()) {
      joinedFragmentCount--;
      shouldContinue = shouldContinue && sink.accept(tail);
    }
    return shouldContinue;
  }

  private boolean joinFragment(Event event, JoinRule rule, EventSink sink) throws IOException {
    PartialLine line = partialLines.get(fragment.lineKey);
    if (line != null && fragment.ordinal < line.nextOrdinal) {
      // A duplicate fragment is emitted as a separate row and does not affect its line.
      boolean isDuplicate = fragment.ordinal >= line.firstOrdinal;
      return emitPart(event, isDuplicate ? new LineStates(nowMillis) : lineStates, false, sink);
    }
    if (!rule.joinFragments()) {
      // A line from before a change of the settings must pass the redactor first.
      return emitLine(fragment.lineKey, false, sink) && emitPart(event, lineStates, false, sink);
    }
    int length = fragment.textEnd - fragment.textStart;
    if (line != null
        && fragment.ordinal == line.nextOrdinal
        && line.getRetainedBytes() + length <= Event.MAX_RECORD_BYTES) {
      partialLines.remove(fragment.lineKey);
      retainedBytes -= line.getRetainedBytes();
      line.append(event, fragment, nowMillis);
      joinedFragmentCount++;
    } else if (emitLine(fragment.lineKey, false, sink)) {
      line = new PartialLine(event, fragment, nowMillis);
    } else {
      return false;
    }
    retainedBytes += line.getRetainedBytes();
    partialLines.put(fragment.lineKey, line);
    boolean shouldContinue = !fragment.isLast || emitLine(fragment.lineKey, false, sink);
    while (shouldContinue && retainedBytes > MAX_RETAINED_BYTES) {
      shouldContinue = emitLine(partialLines.firstEntry().getKey(), false, sink);
    }
    return shouldContinue;
  }

  /// Returns false if `sink` stopped the read.
  private boolean emitLine(String key, boolean hasWaited, EventSink sink) throws IOException {
    PartialLine line = partialLines.remove(key);
    if (line == null) {
      return true;
    }
    retainedBytes -= line.getRetainedBytes();
    Event event = line.toEvent(record);
    LogLine reader = getReader(event.tag);
    boolean isRead = reader.read(event);
    if (isRead && line.hasStaleCriFlag()) {
      event.bytes[reader.criFlagOffset] = 'F';
    }
    if (isRead && line.isEntireLine()) {
      return multilineJoiner.addLine(event, reader);
    }
    return emitPart(event, lineStates, hasWaited, sink);
  }
}
