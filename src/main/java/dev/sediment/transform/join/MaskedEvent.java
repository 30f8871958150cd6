package dev.sediment.transform.join;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.transform.join.DividedEvents.Continuation;
import dev.sediment.transform.join.EventMasker.Text;
import org.jspecify.annotations.Nullable;

/// The rows of an [OpenEvent] after its route's [EventMasker].
///
/// @param rows the confirmed lines as one row, and then each tentative line
/// @param continuation what the event's later lines need, or null if they need nothing
/// @param isUndecided see [EventMasker.Result]
record MaskedEvent(List<Event> rows, @Nullable Continuation continuation, boolean isUndecided) {
  /// Any plain line may continue an exception's message, so an event is assumed to end after this
  /// many lines that no frame has confirmed. A 16384-bit key in PEM has about 200 lines.
  private static final int MAX_UNCONFIRMED_LINES = 256;

  /// Masks `open` without changing it. The first row may be in `record`.
  ///
  /// @param previous the continuation after the event's earlier rows, if it has any
  /// @param mayContinue false if no further line belongs to the event
  static MaskedEvent create(
      OpenEvent open, @Nullable Continuation previous, boolean mayContinue, MsgpackWriter record) {
    int unconfirmedCount = open.tentativeLines.size();
    if (!open.confirmedState.isConfirmed) {
      unconfirmedCount += 1 + (previous == null ? 0 : previous.unconfirmedLineCount());
    }
    boolean isLast = !mayContinue || unconfirmedCount >= MAX_UNCONFIRMED_LINES;
    List<Event> rows = new ArrayList<>(List.of(open.record.toEvent(record)));
    open.tentativeLines.forEach(tentative -> rows.add(tentative.event()));
    LogLine line = open.reader;
    List<Text> texts = new ArrayList<>();
    for (Event row : rows) {
      line.read(row);
      texts.add(new Text(row.bytes, line.textStart, line.textEnd));
    }
    byte[] context = previous == null ? null : previous.context();
    var result = line.getMasker().maskTexts(line.getFieldName(), context, texts, isLast);
    for (int index = 0; index < rows.size(); index++) {
      Text text = result.texts().get(index);
      if (text != null) {
        rows.set(index, replaceText(rows.get(index), line, text));
      }
    }
    // Under a `start-pattern`, the later lines are joined with each other in any case. Under
    // `remove` alone, an event has no state until a value is open at a division.
    boolean isNeeded =
        result.context().length > 0
            || (open.state != TraceState.PATTERN
                && (previous != null || line.getMasker().canMatchLineFeed()));
    long pauseSecond = open.getLastSecond();
    if (previous != null && result.context().length > 0) {
      Duration timeout = Objects.requireNonNull(line.rule.multilineRule()).timeout();
      pauseSecond = previous.getNextPauseSecond(rows.getFirst().epochSecond, pauseSecond, timeout);
    }
    Continuation continuation =
        !isLast && isNeeded
            ? new Continuation(open.state, unconfirmedCount, pauseSecond, result.context())
            : null;
    return new MaskedEvent(rows, continuation, result.isUndecided());
  }

  private static Event replaceText(Event row, LogLine line, Text text) {
    line.read(row);
    var value = new MsgpackWriter().writeRaw(row.bytes, line.payloadStart, line.textStart);
    value.writeRaw(text.bytes(), text.from(), text.to());
    var out = new MsgpackWriter().writeRaw(row.bytes, row.start, line.valueOffset);
    out.writeString(value.getBytes(), 0, value.size()).writeRaw(row.bytes, line.textEnd, row.end);
    return new Event().copyFrom(row).setRecord(out.getBytes(), 0, out.size());
  }
}
