package dev.sediment.transform.join;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.event.EventSink;
import dev.sediment.event.SourceLocation;
import dev.sediment.filter.regex.ByteRegexMatcher;
import dev.sediment.filter.regex.CompiledRegex;
import dev.sediment.transform.join.DividedEvents.Continuation;
import dev.sediment.transform.join.PartialLineFile.StoredEvent;
import org.jspecify.annotations.Nullable;

/// The second stage of a [LineJoiner]: joins entire lines into multi-line events during one read.
/// The result depends only on the sequence of lines, and not on how it is divided into chunks. An
/// event is divided if it is emitted although a later line may belong to it. If redaction spans
/// lines, its state then moves to [DividedEvents], from which those lines continue. Methods that
/// return a boolean return false if the sink stopped the read. Not thread-safe.
final class MultilineJoiner {
  /// Bounds the lines of an exception's message, and the work of joining them again.
  private static final int MAX_TENTATIVE_LINES = 32;

  private EventSink sink;
  private final DividedEvents dividedEvents;
  // Ordered by first line, oldest first.
  private final SequencedMap<StreamKey, OpenEvent> openEvents = new LinkedHashMap<>();
  private final Map<CompiledRegex, ByteRegexMatcher> matchers = new HashMap<>();
  private final StreamKey lookupKey = new StreamKey();
  private final TraceLine text = new TraceLine();
  private final MsgpackWriter record = new MsgpackWriter();
  private @Nullable SourceLocation currentLocation;
  private long retainedBytes;
  private long joinedLineCount;

  MultilineJoiner(EventSink sink, DividedEvents dividedEvents) {
    this.sink = sink;
    this.dividedEvents = dividedEvents;
  }

  /// Joins or emits `event`, which `line` has just read.
  boolean addLine(Event event, LogLine line) throws IOException {
    MultilineRule rule = line.rule.multilineRule();
    if (rule == null) {
      return sink.accept(event);
    }
    if (!Objects.equals(event.sourceLocation, currentLocation)) {
      // An event does not continue in the next input file.
      boolean shouldContinue = endEvents();
      currentLocation = event.sourceLocation;
      return shouldContinue && line.read(event) && addLine(event, line);
    }
    OpenEvent open = openEvents.isEmpty() ? null : openEvents.get(lookupKey.set(event, line));
    if (open == null) {
      return (line.hasMasker() && !dividedEvents.isEmpty())
          ? resumeEvent(event, line, rule)
          : startEvent(event, line, findNextState(null, event, line, rule));
    }
    boolean isTimedOut = open.getGapNanos(event) > rule.timeout().toNanos();
    TraceState next =
        isTimedOut && !line.hasMasker() ? null : findNextState(open.state, event, line, rule);
    if (next != null && !isTimedOut && hasCapacity(open, line, rule)) {
      retainedBytes -= open.getRetainedBytes();
      joinedLineCount += open.addLine(event, line.textStart, line.textEnd, next);
      retainedBytes += open.getRetainedBytes();
      return next != TraceState.END || closeEvent(open, false);
    }
    // So many tentative lines are probably no event, unless they are in the middle of a match.
    boolean mayContinue =
        next != null
            && (isTimedOut
                ? (DividedEvents.isWithinPause(
                        open.getLastSecond(), event.epochSecond, rule.timeout())
                    && !isUndecidedOnlyAcrossFrames(open))
                : (open.tentativeLines.size() < MAX_TENTATIVE_LINES || isUndecided(open)));
    // Masking and tentative lines move `line` to another record.
    boolean usesReader = !open.tentativeLines.isEmpty() || line.hasMasker();
    if (!closeEvent(open, mayContinue) || (usesReader && !line.read(event))) {
      return false;
    }
    if (!open.tentativeLines.isEmpty()
        || (line.hasMasker() && dividedEvents.findContinuation(open.key) != null)) {
      return addLine(event, line);
    }
    // The remainder of an event that reached a limit continues in the same state.
    boolean isRemainder = next != null && next.isConfirmed && !isTimedOut;
    return startEvent(event, line, isRemainder ? next : findNextState(null, event, line, rule));
  }

  /// Reopens an event of a [PartialLineFile], or emits it if `line` no longer joins its tag.
  boolean restoreEvent(StoredEvent stored, LogLine line) throws IOException {
    Event event = stored.event();
    boolean isJoinable = line.rule.multilineRule() != null && line.read(event) && line.hasText();
    if (isJoinable && !openEvents.containsKey(lookupKey.set(event, line))) {
      OpenEvent open = openEvent(event, line, stored.state());
      open.confirmedLineCount = stored.lineCount();
      open.confirmedSecond = stored.lastSecond();
      open.confirmedNano = stored.lastNano();
      open.isTerminated = stored.isTerminated();
    } else if (!sink.accept(markLineCount(event, stored.lineCount()))) {
      return false;
    }
    for (Event tentativeLine : stored.tentativeLines()) {
      if (!(line.read(tentativeLine) ? addLine(tentativeLine, line) : sink.accept(tentativeLine))) {
        return false;
      }
    }
    return true;
  }

  /// Emits the events whose last line arrived more than their timeout and delay before
  /// `sealMillis`. An event that ends in a possible match has at least `undecidedDelayMillis`,
  /// because its stream's next line may show that nothing needs to be masked.
  boolean emitExpiredEvents(
      long sealMillis,
      ToLongFunction<String> delayMillisByTag,
      long nowMillis,
      long undecidedDelayMillis)
      throws IOException {
    dividedEvents.removeExpiredStates(openEvents.keySet());
    return emitEvents(
        open ->
            isExpired(open, sealMillis - delayMillisByTag.applyAsLong(open.key.getTag()))
                && (isExpired(open, sealMillis - undecidedDelayMillis) || !isUndecided(open)),
        open -> !isExpired(open, nowMillis) || !isUndecidedOnlyAcrossFrames(open));
  }

  /// Emits all events, which no later line continues.
  boolean endEvents() throws IOException {
    boolean shouldContinue = emitEvents(_ -> true, _ -> false);
    dividedEvents.clear();
    return shouldContinue;
  }

  /// Passes `newSink` the events that have timed out at `sealMillis` and that `filter` accepts.
  boolean closeEvents(long sealMillis, Predicate<OpenText> filter, EventSink newSink)
      throws IOException {
    sink = newSink;
    return emitEvents(
        open -> isExpired(open, sealMillis) && filter.test(createOpenText(open)), _ -> true);
  }

  /// Emits the oldest events until at most `maxBytes` are retained.
  boolean evictEvents(long maxBytes) throws IOException {
    boolean shouldContinue = true;
    while (shouldContinue && retainedBytes > maxBytes && !openEvents.isEmpty()) {
      shouldContinue = closeEvent(openEvents.firstEntry().getValue(), true);
    }
    return shouldContinue;
  }

  Collection<OpenEvent> getOpenEvents() {
    return openEvents.values();
  }

  /// Returns the number of rows that the open events become if no further line arrives.
  long getPendingEventCount() {
    return openEvents.values().stream().mapToLong(open -> 1L + open.tentativeLines.size()).sum();
  }

  long getJoinedLineCount() {
    return joinedLineCount;
  }

  private @Nullable TraceState findNextState(
      @Nullable TraceState state, Event event, LogLine line, MultilineRule rule) {
    if (!line.hasText()) {
      return null;
    }
    text.reset(event.bytes, line.textStart, line.textEnd);
    CompiledRegex pattern = rule.startPattern();
    if (pattern == null) {
      return text.isJson() ? null : TraceGrammar.findNextState(state, text);
    }
    boolean startsEvent =
        state != null
            && text.matches(matchers.computeIfAbsent(pattern, CompiledRegex::createMatcher));
    return startsEvent ? null : TraceState.PATTERN;
  }

  private static boolean isExpired(OpenEvent open, long sealMillis) {
    Duration timeout = Objects.requireNonNull(open.reader.rule.multilineRule()).timeout();
    return open.arrivalMillis < sealMillis - timeout.toMillis();
  }

  private OpenText createOpenText(OpenEvent open) {
    Event event = open.record.toEvent(record);
    LogLine line = open.reader;
    line.read(event);
    List<String> parts = new ArrayList<>();
    parts.add(decodeLine(event, line.textStart, line.textEnd));
    open.tentativeLines.forEach(
        next -> parts.add(decodeLine(next.event(), next.textStart(), next.textEnd())));
    String fieldName = line.getFieldName();
    boolean isInMatch = dividedEvents.findContinuation(open.key) != null && isUndecided(open);
    return new OpenText(event.tag, fieldName, parts, isInMatch);
  }

  private static String decodeLine(Event event, int from, int to) {
    int end = from < to && event.bytes[to - 1] == '\n' ? to - 1 : to;
    return new String(event.bytes, from, end - from, StandardCharsets.ISO_8859_1);
  }

  private static boolean hasCapacity(OpenEvent open, LogLine line, MultilineRule rule) {
    int tentativeCount = open.tentativeLines.size();
    return open.confirmedLineCount + tentativeCount < rule.maxLines()
        && tentativeCount < MAX_TENTATIVE_LINES
        && open.getRetainedBytes() + (line.textEnd - line.textStart) < Event.MAX_RECORD_BYTES;
  }

  /// Opens an event in the state of its stream's divided event, if `event` continues that.
  private boolean resumeEvent(Event event, LogLine line, MultilineRule rule) throws IOException {
    Continuation previous = dividedEvents.findContinuation(lookupKey.set(event, line));
    TraceState next =
        (previous != null && previous.isResumable(event.epochSecond, rule.timeout()))
            ? findNextState(previous.traceState(), event, line, rule)
            : null;
    if (next == null) {
      dividedEvents.removeContinuation(lookupKey);
      return startEvent(event, line, findNextState(null, event, line, rule));
    }
    OpenEvent open = openEvent(event, line, next);
    return next != TraceState.END || closeEvent(open, false);
  }

  private boolean startEvent(Event event, LogLine line, @Nullable TraceState state)
      throws IOException {
    if (state == null || state == TraceState.END) {
      return sink.accept(event);
    }
    openEvent(event, line, state);
    return true;
  }

  private OpenEvent openEvent(Event event, LogLine line, TraceState state) {
    var open = new OpenEvent(lookupKey.set(event, line).copy(), event, line, state);
    openEvents.put(open.key, open);
    retainedBytes += open.getRetainedBytes();
    return open;
  }

  /// Closes the events that match `filter`, and those that their tentative lines open.
  private boolean emitEvents(Predicate<OpenEvent> filter, Predicate<OpenEvent> mayContinue)
      throws IOException {
    for (OpenEvent oldest : List.copyOf(openEvents.values())) {
      for (OpenEvent open = oldest; open != null && filter.test(open); ) {
        if (!closeEvent(open, mayContinue.test(open))) {
          return false;
        }
        open = openEvents.get(open.key);
      }
    }
    return true;
  }

  /// Emits the confirmed lines, and adds the tentative ones again, which may open another event.
  ///
  /// @param mayContinue true if the event is divided, and false if it has ended
  private boolean closeEvent(OpenEvent open, boolean mayContinue) throws IOException {
    openEvents.remove(open.key);
    retainedBytes -= open.getRetainedBytes();
    if (open.reader.hasMasker()
        && (mayContinue || dividedEvents.findContinuation(open.key) != null)) {
      return emitMaskedEvent(open, mayContinue);
    }
    boolean shouldContinue =
        sink.accept(markLineCount(open.record.toEvent(record), open.confirmedLineCount));
    for (int i = 0; shouldContinue && i < open.tentativeLines.size(); i++) {
      Event event = open.tentativeLines.get(i).event();
      shouldContinue = open.reader.read(event) && addLine(event, open.reader);
    }
    return shouldContinue;
  }

  private boolean emitMaskedEvent(OpenEvent open, boolean mayContinue) throws IOException {
    MaskedEvent masked = maskEvent(open, mayContinue);
    dividedEvents.removeContinuation(open.key);
    List<Event> rows = masked.rows();
    boolean shouldContinue = sink.accept(markLineCount(rows.getFirst(), open.confirmedLineCount));
    for (int i = 1; shouldContinue && i < rows.size(); i++) {
      shouldContinue = open.reader.read(rows.get(i)) && addLine(rows.get(i), open.reader);
    }
    Continuation continuation = masked.continuation();
    if (continuation != null) {
      // The continuation follows the tentative lines, so an event that they opened ends here.
      while (shouldContinue && openEvents.containsKey(open.key)) {
        shouldContinue = closeEvent(Objects.requireNonNull(openEvents.get(open.key)), false);
      }
      dividedEvents.putContinuation(open.key, continuation);
    }
    return shouldContinue;
  }

  /// Returns true if dividing `open` now would mask text that may turn out to be no match.
  private boolean isUndecided(OpenEvent open) {
    return open.reader.hasMasker() && maskEvent(open, true).isUndecided();
  }

  /// Returns true if `open`, once it has timed out, ends instead of having its frames masked.
  private boolean isUndecidedOnlyAcrossFrames(OpenEvent open) {
    Continuation previous = dividedEvents.findContinuation(open.key);
    return (previous == null || previous.context().length == 0)
        && isUndecided(open)
        && FrameMatchDetector.hasFrameAfterMatchStarts(open, record);
  }

  private MaskedEvent maskEvent(OpenEvent open, boolean mayContinue) {
    return MaskedEvent.create(open, dividedEvents.findContinuation(open.key), mayContinue, record);
  }

  private static Event markLineCount(Event event, int lineCount) {
    event.joinedFragmentCount += lineCount - 1;
    return event;
  }
}
