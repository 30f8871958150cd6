package dev.sediment.receiver.http.otlp;

import module java.base;

import com.google.protobuf.WireFormat;
import dev.sediment.util.InvalidInputException;

/// Iterates over the length-delimited fields of a message of any size, without loading their
/// values. `CodedInputStream` cannot return to an earlier offset.
final class FieldScanner {
  final BodyWindow window;
  final long endOffset;
  private long position;

  int fieldNumber;
  long tagOffset;
  long valueOffset;
  int valueLength;

  FieldScanner(BodyWindow window, long startOffset, long endOffset) {
    this.window = window;
    this.position = startOffset;
    this.endOffset = endOffset;
  }

  /// Advances to the next field. Returns false at the end of the message.
  boolean next() throws IOException {
    for (long groupDepth = 0; position < endOffset || groupDepth > 0; ) {
      tagOffset = position;
      int tag = readVarint32();
      if (WireFormat.getTagFieldNumber(tag) == 0) {
        throw createError("a field number is out of range");
      }
      switch (WireFormat.getTagWireType(tag)) {
        case WireFormat.WIRETYPE_VARINT -> readVarint32();
        case WireFormat.WIRETYPE_FIXED64 -> skipBytes(Long.BYTES);
        case WireFormat.WIRETYPE_FIXED32 -> skipBytes(Integer.BYTES);
        case WireFormat.WIRETYPE_START_GROUP -> groupDepth++;
        case WireFormat.WIRETYPE_END_GROUP -> {
          if (--groupDepth < 0) {
            throw createError("an end-group tag has no start-group tag");
          }
        }
        case WireFormat.WIRETYPE_LENGTH_DELIMITED -> {
          fieldNumber = WireFormat.getTagFieldNumber(tag);
          valueLength = readVarint32();
          valueOffset = position;
          skipBytes(valueLength);
          if (groupDepth == 0) {
            return true;
          }
        }
        default -> throw createError("a field has an unknown wire type");
      }
    }
    return false;
  }

  long getPosition() {
    return position;
  }

  FieldScanner scanValue() {
    return new FieldScanner(window, valueOffset, valueOffset + valueLength);
  }

  int loadValue() throws IOException {
    return window.loadRange(valueOffset, valueLength);
  }

  ProtobufReader readValue() throws IOException {
    int start = loadValue();
    return new ProtobufReader(window.getBytes(), start, valueLength);
  }

  /// Discards the bits above the 32nd, as `CodedInputStream` does.
  private int readVarint32() throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE && position < endOffset; shift += 7) {
      int nextByte = window.getByte(position++);
      value |= (nextByte & 0x7fL) << shift;
      if (nextByte < 0x80) {
        return (int) value;
      }
    }
    throw createError("a varint is truncated or longer than 10 bytes");
  }

  private void skipBytes(int length) throws InvalidInputException {
    if (length < 0 || length > endOffset - position) {
      throw createError("a field extends past the end of its message");
    }
    position += length;
  }

  private InvalidInputException createError(String reason) {
    return new InvalidInputException("Invalid OTLP protobuf at byte " + position + ": " + reason);
  }
}
