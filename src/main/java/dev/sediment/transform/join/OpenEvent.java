package dev.sediment.transform.join;

import dev.sediment.event.Event;
import java.util.ArrayList;
import java.util.List;

/// A multi-line event that the next line of its stream may continue. Not thread-safe.
final class OpenEvent {
  /// Keeps the restored blank lines within the overhead that each record is charged.
  private static final int MAX_RESTORED_BLANK_LINES = 256;

  /// A copy of a line that belongs to the event only if a later line confirms it.
  record TentativeLine(Event event, int textStart, int textEnd) {}

  final StreamKey key;

  /// The reader of the event's tag.
  final LogLine reader;

  /// The confirmed lines.
  final JoinedRecord record;

  final List<TentativeLine> tentativeLines = new ArrayList<>();

  /// The state after all lines, including the tentative ones.
  TraceState state;

  /// The state and the time after the last confirmed line.
  TraceState confirmedState;

  long confirmedSecond;
  int confirmedNano;
  int confirmedLineCount = 1;

  /// The epoch millisecond at which the last line was received.
  long arrivalMillis;

  /// True if the last confirmed line has its own terminator.
  boolean isTerminated;

  private int tentativeBytes;

  /// The number of the last confirmed line in its input file.
  private long lineNumber;

  /// Starts with `event`, which `reader` has just read.
  OpenEvent(StreamKey key, Event event, LogLine reader, TraceState state) {
    this.key = key;
    this.reader = reader;
    this.state = state;
    record = new JoinedRecord(event, reader.valueOffset, reader.payloadStart, reader.textEnd);
    lineNumber = event.recordNumber;
    confirmedState = state;
    confirmedSecond = event.epochSecond;
    confirmedNano = event.nano;
    arrivalMillis = event.arrivalMillis;
    isTerminated = endsWithNewline(event.bytes, reader.textStart, reader.textEnd);
  }

  /// Adds the text of `event`. Returns the number of lines that became confirmed.
  int addLine(Event event, int textStart, int textEnd, TraceState nextState) {
    state = nextState;
    arrivalMillis = event.arrivalMillis;
    if (!nextState.isConfirmed) {
      Event copy = event.copyDeeply();
      tentativeLines.add(new TentativeLine(copy, textStart - event.start, textEnd - event.start));
      tentativeBytes += JoinedRecord.getRetainedBytes(copy);
      return 0;
    }
    int lineCount = tentativeLines.size() + 1;
    if (lineCount > 1) {
      tentativeLines.forEach(line -> appendLine(line.event, line.textStart, line.textEnd));
      tentativeLines.clear();
      tentativeBytes = 0;
    }
    appendLine(event, textStart, textEnd);
    confirmedState = nextState;
    confirmedSecond = event.epochSecond;
    confirmedNano = event.nano;
    confirmedLineCount += lineCount;
    return lineCount;
  }

  /// Returns the distance between the times of the last line and `event`.
  double getGapNanos(Event event) {
    Event last = tentativeLines.isEmpty() ? null : tentativeLines.getLast().event;
    double seconds =
        (double) event.epochSecond - (last == null ? confirmedSecond : last.epochSecond);
    return Math.abs(seconds * 1e9 + (event.nano - (last == null ? confirmedNano : last.nano)));
  }

  /// Returns the epoch second of the last line.
  long getLastSecond() {
    return tentativeLines.isEmpty() ? confirmedSecond : tentativeLines.getLast().event.epochSecond;
  }

  int getRetainedBytes() {
    return key.getRetainedBytes() + record.getRetainedBytes() + tentativeBytes;
  }

  private void appendLine(Event event, int from, int to) {
    if (event.sourceLocation != null && event.sourceLocation.isPlainText()) {
      // The reader skips blank lines, which leaves a gap in the line numbers.
      long blankLineCount = Math.min(event.recordNumber - lineNumber - 1, MAX_RESTORED_BLANK_LINES);
      for (int i = 0; i < blankLineCount; i++) {
        record.appendLine(false, event.bytes, from, from);
      }
      lineNumber = event.recordNumber;
    }
    record.appendLine(isTerminated, event.bytes, from, to);
    isTerminated = endsWithNewline(event.bytes, from, to);
  }

  private static boolean endsWithNewline(byte[] bytes, int from, int to) {
    return from < to && bytes[to - 1] == '\n';
  }
}
