package dev.sediment.receiver.forward;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.InputLimits;

/// Scans msgpack requests. Nesting needs no stack: an array or map adds its child count to
/// `pendingValueCount`.
final class MsgpackRequestScanner extends RequestScanner {
  /// The element expected after the pending bytes and values are skipped.
  private enum State {
    REQUEST,
    TAG,
    SECOND_ELEMENT,
    RECORD,
    OPTIONS,
    END
  }

  private static final int MAX_HEADER_BYTES = 18;

  private final MsgpackCursor cursor = new MsgpackCursor();
  private State state = State.REQUEST;
  private long elementCount;
  private long pendingBytes;
  private long pendingValueCount;

  // A token header that is split across reads.
  private final byte[] partialHeader = new byte[MAX_HEADER_BYTES];
  private int partialHeaderLength;

  MsgpackRequestScanner(InputLimits limits) {
    super(limits);
  }

  @Override
  int scan(byte[] bytes, int start, int end) throws ConnectionRejectedException {
    if (scannedBytes == 0) {
      int formatByte = bytes[start] & 0xff;
      boolean isArray = (formatByte & 0xf0) == 0x90 || formatByte == 0xdc || formatByte == 0xdd;
      var nonArrayType = formatByte == 0xc0 ? TopLevelType.PADDING : TopLevelType.UNEXPECTED;
      topLevelType = isArray ? TopLevelType.REQUEST : nonArrayType;
    }
    long baseOffset = scannedBytes - start;
    int offset = start;
    while (true) {
      offset = skipPending(bytes, offset, end);
      if (offset == NEED_MORE_INPUT || state == State.END) {
        break;
      } else if (state == State.RECORD) {
        bodyStart = baseOffset + offset;
        pendingValueCount = 1;
        state = State.OPTIONS;
      } else if (state == State.OPTIONS) {
        bodyEnd = baseOffset + offset;
        pendingValueCount = elementCount;
        state = State.END;
      } else {
        offset = readTokenHeader(bytes, offset, end);
        if (offset == NEED_MORE_INPUT) {
          break;
        }
        handleEnvelopeToken(baseOffset + offset);
      }
    }
    scannedBytes = baseOffset + (offset == NEED_MORE_INPUT ? end : offset);
    checkRequestSize();
    return offset;
  }

  @Override
  long getMinRequestBytes() {
    return scannedBytes + pendingBytes + pendingValueCount;
  }

  @Override
  void reset() {
    super.reset();
    state = State.REQUEST;
  }

  /// Handles the token at the cursor. `headerEnd` is relative to the start of the request.
  private void handleEnvelopeToken(long headerEnd) throws ConnectionRejectedException {
    ValueType valueType = cursor.peekType();
    if (state == State.REQUEST) {
      state = State.END;
      if (topLevelType == TopLevelType.REQUEST) {
        elementCount = pendingValueCount;
        pendingValueCount = 0;
        checkElementCount(elementCount, 2, 4);
        state = State.TAG;
      }
    } else if (state == State.TAG) {
      checkTagType(valueType);
      checkTagLength(pendingBytes, limits.maxTagBytes());
      state = State.SECOND_ELEMENT;
    } else if (valueType == ValueType.ARRAY || valueType == ValueType.STRING) {
      checkElementCount(elementCount, 2, 3);
      elementCount -= 2;
      bodyStart = headerEnd;
      state = State.OPTIONS;
    } else {
      checkElementCount(elementCount, 3, 4);
      elementCount -= 3;
      state = State.RECORD;
    }
  }

  /// The hot loop, which processes nearly all tokens.
  private int skipPending(byte[] bytes, int start, int end) throws ConnectionRejectedException {
    long offset = start;
    while (true) {
      offset += pendingBytes;
      long remainingValueCount = pendingValueCount;
      if (partialHeaderLength == 0) {
        for (; remainingValueCount > 0 && offset <= end - MAX_HEADER_BYTES; remainingValueCount--) {
          int tokenOffset = (int) offset;
          byte formatByte = bytes[tokenOffset];
          if ((formatByte & 0xe0) == 0xa0) {
            offset += 1 + (formatByte & 0x1f);
          } else {
            offset +=
                getHeaderLength(formatByte) + MsgpackFormat.getPayloadSize(bytes, tokenOffset);
            remainingValueCount += MsgpackFormat.getChildCount(bytes, tokenOffset);
          }
        }
      }
      pendingValueCount = remainingValueCount;
      pendingBytes = Math.max(0, offset - end);
      if (offset > end) {
        return NEED_MORE_INPUT;
      }
      if (remainingValueCount == 0) {
        return (int) offset;
      }
      offset = readTokenHeader(bytes, (int) offset, end);
      if (offset == NEED_MORE_INPUT) {
        return NEED_MORE_INPUT;
      }
      pendingValueCount--;
    }
  }

  /// Reads a token header, which may span reads, and marks its payload and children as pending.
  private int readTokenHeader(byte[] bytes, int start, int end) throws ConnectionRejectedException {
    if (start == end) {
      return NEED_MORE_INPUT;
    }
    byte formatByte = partialHeaderLength > 0 ? partialHeader[0] : bytes[start];
    int missingBytes = getHeaderLength(formatByte) - partialHeaderLength;
    if (partialHeaderLength == 0 && missingBytes <= end - start) {
      cursor.reset(bytes, start);
    } else {
      int copiedBytes = Math.min(missingBytes, end - start);
      System.arraycopy(bytes, start, partialHeader, partialHeaderLength, copiedBytes);
      partialHeaderLength += copiedBytes;
      if (copiedBytes < missingBytes) {
        return NEED_MORE_INPUT;
      }
      partialHeaderLength = 0;
      cursor.reset(partialHeader, 0);
    }
    pendingBytes = MsgpackFormat.getPayloadSize(cursor.getBytes(), cursor.getPosition());
    pendingValueCount += MsgpackFormat.getChildCount(cursor.getBytes(), cursor.getPosition());
    return start + missingBytes;
  }

  private static int getHeaderLength(byte formatByte) throws ConnectionRejectedException {
    int headerLength = MsgpackFormat.getHeaderSize(formatByte);
    if (headerLength == 0) {
      throw ConnectionRejectedException.forMalformedInput("byte 0xC1 is not valid msgpack");
    }
    return headerLength;
  }
}
