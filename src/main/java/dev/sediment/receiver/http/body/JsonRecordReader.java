package dev.sediment.receiver.http.body;

import module java.base;

import dev.sediment.codec.json.JsonNestingTracker;
import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.util.InvalidInputException;

/// Reads a sequence of JSON values, each a record or an array of records. A record that is too
/// large or nested too deeply is written as a string, so that it becomes a reject.
final class JsonRecordReader {
  private static final byte[] BYTE_ORDER_MARK = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};
  private static final byte STRING_32 = (byte) 0xdb;

  private final BodyScanner scanner;
  private final FluentdEntryWriter writer;
  private final JsonToMsgpack parser = new JsonToMsgpack();
  private final MsgpackWriter record = new MsgpackWriter();

  JsonRecordReader(BodyScanner scanner, FluentdEntryWriter writer) {
    this.scanner = scanner;
    this.writer = writer;
  }

  /// Returns true if the body starts like a JSON object or array. Consumes only whitespace.
  boolean startsWithContainer() throws IOException {
    skipByteOrderMark();
    return peekToken() == '{' || peekToken() == '[';
  }

  void readRecords() throws IOException {
    skipByteOrderMark();
    while (peekToken() >= 0) {
      if (tryConsume('[')) {
        readArrayElements();
      } else {
        readRecord();
      }
    }
  }

  private void readArrayElements() throws IOException {
    for (boolean isFirst = true; !tryConsume(']'); isFirst = false) {
      if (!isFirst && !tryConsume(',')) {
        throw createSyntaxError(scanner.getOffset(), "expected a comma or ]");
      }
      readRecord();
    }
  }

  private void readRecord() throws IOException {
    int firstByte = peekToken();
    if (firstByte == '{') {
      int end =
          parser.convertFirstValue(scanner.bytes, scanner.position, scanner.limit, record.clear());
      if (end >= 0) {
        scanner.position = end;
        writer.addRecord(record.getBytes(), 0, record.size());
        return;
      }
    }
    long startOffset = scanner.getOffset();
    boolean isComplete = skipValue(firstByte);
    long length = scanner.getOffset() - startOffset;
    if (length <= Event.MAX_RECORD_BYTES) {
      byte[] json = scanner.readSkippedRange(startOffset);
      if (!parser.convert(json, 0, json.length, record.clear())) {
        if (!isComplete || !parser.isTooDeep()) {
          throw createSyntaxError(startOffset + parser.getPosition(), parser.getError());
        }
        record.writeString(json, 0, json.length);
      }
      writer.addRecord(record.getBytes(), 0, record.size());
    } else if (isComplete && length <= Integer.MAX_VALUE) {
      byte[] header = ByteBuffer.allocate(5).put(STRING_32).putInt((int) length).array();
      writer.addOversizedRecord(header, scanner.openSkippedRange(startOffset));
    } else {
      throw createSyntaxError(startOffset, "the value that starts here does not end");
    }
  }

  /// Skips a value without validating it. Returns false if the body ends inside it.
  private boolean skipValue(int firstByte) throws IOException {
    if (firstByte != '{' && firstByte != '[' && firstByte != '"') {
      long startOffset = scanner.getOffset();
      while (scanner.peekByte() > ' ' && ",[]{}\"".indexOf(scanner.peekByte()) < 0) {
        scanner.position++;
      }
      if (scanner.getOffset() == startOffset) {
        throw createSyntaxError(startOffset, "expected a value");
      }
      return true;
    }
    var nestingTracker = new JsonNestingTracker();
    while (scanner.ensureBuffered(1)) {
      int end = nestingTracker.findValueEnd(scanner.bytes, scanner.position, scanner.limit);
      scanner.position = end < 0 ? scanner.limit : end;
      if (end >= 0) {
        return true;
      }
    }
    return false;
  }

  private void skipByteOrderMark() throws IOException {
    int length = BYTE_ORDER_MARK.length;
    if (scanner.getOffset() == 0
        && scanner.ensureBuffered(length)
        && Arrays.equals(scanner.bytes, 0, length, BYTE_ORDER_MARK, 0, length)) {
      scanner.position = length;
    }
  }

  private boolean tryConsume(char punctuation) throws IOException {
    if (peekToken() != punctuation) {
      return false;
    }
    scanner.position++;
    return true;
  }

  /// Skips whitespace and returns the next byte, or -1 at the end of the body.
  private int peekToken() throws IOException {
    int nextByte = scanner.peekByte();
    while (nextByte == ' ' || nextByte == '\n' || nextByte == '\r' || nextByte == '\t') {
      scanner.position++;
      nextByte = scanner.peekByte();
    }
    return nextByte;
  }

  private static InvalidInputException createSyntaxError(long offset, String error) {
    return new InvalidInputException("invalid JSON at byte offset " + offset + ": " + error);
  }
}
