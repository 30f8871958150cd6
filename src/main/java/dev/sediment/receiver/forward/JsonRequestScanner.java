package dev.sediment.receiver.forward;

import static dev.sediment.receiver.ConnectionRejectedException.forMalformedInput;

import dev.sediment.codec.json.JsonNestingTracker;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.InputLimits;

/// Scans JSON requests using only brackets and commas. Unlike in msgpack, the body of a Forward
/// request includes its array delimiters.
final class JsonRequestScanner extends RequestScanner {
  private final JsonNestingTracker nestingTracker = new JsonNestingTracker();
  private int commaCount;

  JsonRequestScanner(InputLimits limits) {
    super(limits);
  }

  static boolean isWhitespace(byte value) {
    return value == ' ' || value == '\n' || value == '\r' || value == '\t';
  }

  static boolean isAllWhitespace(byte[] json, int start, int end) {
    int offset = start;
    while (offset < end && isWhitespace(json[offset])) {
      offset++;
    }
    return offset == end;
  }

  @Override
  int scan(byte[] bytes, int start, int end) throws ConnectionRejectedException {
    if (scannedBytes == 0) {
      if (isWhitespace(bytes[start]) || bytes[start] == ',') {
        topLevelType = TopLevelType.PADDING;
        return start + 1;
      }
      if (bytes[start] != '[') {
        throw forMalformedInput("JSON request must be an array of the form [tag, time, record]");
      }
      topLevelType = TopLevelType.REQUEST;
    }
    long baseOffset = scannedBytes - start;
    int requestEnd = NEED_MORE_INPUT;
    for (int offset = start;
        offset < end && requestEnd == NEED_MORE_INPUT;
        offset = nestingTracker.skipNestedBytes(bytes, offset + 1, end)) {
      if (nestingTracker.consumeAndCheckElementEnd(bytes[offset])) {
        if (bodyStart != UNKNOWN_OFFSET && bodyEnd == UNKNOWN_OFFSET) {
          bodyEnd = baseOffset + offset;
        }
        if (nestingTracker.getDepth() == 0) {
          requestEnd = offset + 1;
        } else if (++commaCount == 2 && bodyStart == UNKNOWN_OFFSET) {
          bodyStart = baseOffset + offset + 1;
        }
      } else if (commaCount == 1
          && bodyStart == UNKNOWN_OFFSET
          && bytes[offset] == '['
          && nestingTracker.isAtElementStart()) {
        bodyStart = baseOffset + offset;
      }
    }
    scannedBytes = baseOffset + (requestEnd == NEED_MORE_INPUT ? end : requestEnd);
    checkRequestSize();
    if (requestEnd != NEED_MORE_INPUT && bodyStart == UNKNOWN_OFFSET) {
      throw forMalformedInput("JSON request has neither a record nor an array of entries");
    }
    return requestEnd;
  }

  @Override
  long getMinRequestBytes() {
    return scannedBytes;
  }

  @Override
  void reset() {
    super.reset();
    commaCount = 0;
  }
}
