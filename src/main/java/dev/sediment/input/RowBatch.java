package dev.sediment.input;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.util.ByteSearch;

/// A reusable batch of parsed rows, passed from a parser thread to the consumer thread.
public final class RowBatch {
  private static final int TARGET_BYTES = 128 << 10;
  private static final int TARGET_ROW_COUNT = 2048;

  /// A parser writes each record here before it calls [#addRow].
  public final MsgpackWriter out = new MsgpackWriter();

  /// The lines to parse. Returned to the [StreamBuffer] for reuse when the next block is read.
  byte[] inputBytes = {};

  /// The number of lines in [#inputBytes]. Line numbers are relative to the batch.
  long inputLineCount;

  private final List<Event> events = new ArrayList<>();
  private final JsonToMsgpack jsonParser = new JsonToMsgpack();
  private final MsgpackCursor cursor = new MsgpackCursor();
  private long[] recordNumbers = new long[TARGET_ROW_COUNT];
  private int rowCount;
  private int rowsEndOffset;

  void clear() {
    out.clear();
    inputLineCount = 0;
    rowCount = 0;
    rowsEndOffset = 0;
  }

  boolean isFull() {
    return rowsEndOffset >= TARGET_BYTES || rowCount >= TARGET_ROW_COUNT;
  }

  int size() {
    return rowCount;
  }

  Event getEvent(int rowIndex) {
    Event event = events.get(rowIndex);
    event.bytes = out.getBytes();
    return event;
  }

  /// Returns the row's line number, or its record number for a binary format.
  long getRecordNumber(int rowIndex) {
    return recordNumbers[rowIndex];
  }

  /// Adds a row for the bytes written to [#out] since the previous row.
  public Event addRow(long recordNumber) {
    if (rowCount == events.size()) {
      events.add(new Event());
    }
    if (rowCount == recordNumbers.length) {
      recordNumbers = Arrays.copyOf(recordNumbers, 2 * rowCount);
    }
    recordNumbers[rowCount] = recordNumber;
    Event event = events.get(rowCount++);
    event.start = rowsEndOffset;
    rowsEndOffset = out.size();
    event.end = rowsEndOffset;
    event.error = null;
    event.tag = "";
    event.epochSecond = 0;
    event.nano = 0;
    return event;
  }

  /// Discards the bytes written since the previous row, and adds the given range as a reject.
  public Event addReject(long recordNumber, String error, byte[] bytes, int start, int end) {
    out.truncate(rowsEndOffset).writeString(bytes, start, end);
    Event event = addRow(recordNumber);
    event.error = error;
    return event;
  }

  /// Adds a row for a JSON object, or else a reject for the input from `lineOffset`.
  ///
  /// @param jsonOffset the start of the JSON; equals `lineOffset` unless other fields precede it
  Event addJsonRow(long lineNumber, byte[] bytes, int lineOffset, int jsonOffset, int endOffset) {
    if (!jsonParser.convert(bytes, jsonOffset, endOffset, out)) {
      int errorOffset = Math.min(jsonParser.getPosition(), endOffset);
      boolean isFirstLine = ByteSearch.find(bytes, lineOffset, errorOffset, '\n') == errorOffset;
      String prefix = isFirstLine ? "column " + (errorOffset - lineOffset + 1) + ": " : "";
      String error = prefix + "not JSON: " + jsonParser.getError();
      return addReject(lineNumber, error, bytes, lineOffset, endOffset);
    }
    return cursor.reset(out.getBytes(), rowsEndOffset).peekType() == ValueType.MAP
        ? addRow(lineNumber)
        : addReject(lineNumber, "column 1: not a JSON object", bytes, lineOffset, endOffset);
  }
}
