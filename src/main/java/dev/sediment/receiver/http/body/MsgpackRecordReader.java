package dev.sediment.receiver.http.body;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.util.InvalidInputException;

/// Reads a sequence of msgpack values, each a record, an array of records, or an entry as Fluent
/// Bit's `http` output sends it: `[EventTime, record]` or `[[EventTime, metadata], record]`.
final class MsgpackRecordReader {
  private static final byte[] EMPTY_BYTES = {};

  private final BodyScanner scanner;
  private final FluentdEntryWriter writer;
  private final MsgpackCursor cursor = new MsgpackCursor();

  MsgpackRecordReader(BodyScanner scanner, FluentdEntryWriter writer) {
    this.scanner = scanner;
    this.writer = writer;
  }

  /// Returns true if the body starts like a msgpack map or array. Consumes nothing.
  boolean startsWithContainer() throws IOException {
    int firstByte = scanner.peekByte();
    return (firstByte & 0xe0) == 0x80 || (firstByte & 0xfc) == 0xdc;
  }

  void readRecords() throws IOException {
    while (scanner.ensureBuffered(1)) {
      long elementCount = peekArraySize(0);
      if (elementCount < 0) {
        readValue(false);
      } else if (elementCount == 2 && isAtEntry()) {
        readValue(true);
      } else {
        scanner.position += bufferHeader(0);
        for (long remaining = elementCount; remaining > 0; remaining--) {
          readValue(false);
        }
      }
    }
  }

  /// Returns true if the two-element array at the scanner's position starts with a time extension.
  private boolean isAtEntry() throws IOException {
    int timeOffset = bufferHeader(0);
    if (peekArraySize(timeOffset) == 2) {
      timeOffset += bufferHeader(timeOffset);
    }
    return peekType(timeOffset) == ValueType.EXTENSION;
  }

  private void readValue(boolean isEntry) throws IOException {
    int start = scanner.position;
    int end =
        MsgpackFormat.findValueEnd(scanner.bytes, start, scanner.limit, MsgpackFormat.MAX_DEPTH);
    if (end >= 0) {
      scanner.position = end;
      addValue(isEntry, scanner.bytes, start, end);
      return;
    }
    long startOffset = scanner.getOffset();
    skipValue();
    if (scanner.getOffset() - startOffset <= Event.MAX_RECORD_BYTES) {
      byte[] value = scanner.readSkippedRange(startOffset);
      addValue(isEntry, value, 0, value.length);
    } else if (isEntry) {
      writer.addOversizedEntry(scanner.openSkippedRange(startOffset));
    } else {
      writer.addOversizedRecord(EMPTY_BYTES, scanner.openSkippedRange(startOffset));
    }
  }

  private void addValue(boolean isEntry, byte[] bytes, int start, int end) throws IOException {
    if (isEntry) {
      writer.addEntry(bytes, start, end);
    } else {
      writer.addRecord(bytes, start, end);
    }
  }

  /// Skips a value of any size and depth.
  private void skipValue() throws IOException {
    for (long remaining = 1; remaining > 0; remaining--) {
      int headerSize = bufferHeader(0);
      remaining += MsgpackFormat.getChildCount(scanner.bytes, scanner.position);
      long payloadSize = MsgpackFormat.getPayloadSize(scanner.bytes, scanner.position);
      if (!scanner.skipBytes(headerSize + payloadSize)) {
        throw createTruncationError();
      }
    }
  }

  /// Returns the element count of the array `offset` bytes ahead, or -1 for another type.
  private long peekArraySize(int offset) throws IOException {
    return peekType(offset) == ValueType.ARRAY
        ? MsgpackFormat.getChildCount(scanner.bytes, scanner.position + offset)
        : -1;
  }

  private ValueType peekType(int offset) throws IOException {
    bufferHeader(offset);
    return cursor.reset(scanner.bytes, scanner.position + offset).peekType();
  }

  /// Buffers the header of the token `offset` bytes ahead, and returns its size.
  private int bufferHeader(int offset) throws IOException {
    if (!scanner.ensureBuffered(offset + 1)) {
      throw createTruncationError();
    }
    int headerSize = MsgpackFormat.getHeaderSize(scanner.bytes[scanner.position + offset]);
    if (headerSize == 0) {
      throw new InvalidInputException(
          "invalid msgpack at byte offset " + (scanner.getOffset() + offset) + ": code 0xC1");
    }
    if (!scanner.ensureBuffered(offset + headerSize)) {
      throw createTruncationError();
    }
    return headerSize;
  }

  private static InvalidInputException createTruncationError() {
    return new InvalidInputException("invalid msgpack: the body ends inside a value");
  }
}
