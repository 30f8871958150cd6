package dev.sediment.receiver.http.otlp;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.util.InvalidInputException;

/// A seekable pull parser for a JSON body of any size. A syntax error throws
/// [InvalidInputException], whose message has no content of the body. Not thread-safe.
final class JsonCursor {
  static final int END_OF_INPUT = -1;

  private static final int SEGMENT_BYTES = 32 << 10;

  private final BodyWindow window;
  private final long endOffset;
  private final JsonToMsgpack stringParser = new JsonToMsgpack();
  private final MsgpackWriter unescaped = new MsgpackWriter();
  private long position;
  private boolean hasEscapes;

  // The last key, string or literal. It is valid until the cursor moves.
  byte[] tokenBytes = {};
  int tokenStart;
  int tokenEnd;

  JsonCursor(BodyWindow window) {
    this.window = window;
    this.endOffset = window.getBodyLength();
  }

  long getPosition() {
    return position;
  }

  void seek(long position) {
    this.position = position;
  }

  /// Skips whitespace and returns the next byte, or [#END_OF_INPUT].
  int peek() throws IOException {
    for (; position < endOffset; position++) {
      int nextByte = window.getByte(position);
      if (!isWhitespace(nextByte)) {
        return nextByte;
      }
    }
    return END_OF_INPUT;
  }

  /// Consumes the start of an object. Returns true if it has a member, whose key is next.
  boolean enterObject() throws IOException {
    consume('{');
    return !tryConsume('}');
  }

  /// Consumes the start of an array. Returns true if it has an element.
  boolean enterArray() throws IOException {
    consume('[');
    return !tryConsume(']');
  }

  /// Consumes a comma and returns true, or consumes `closingBracket` and returns false.
  boolean advanceUntil(char closingBracket) throws IOException {
    if (tryConsume(closingBracket)) {
      return false;
    }
    consume(',');
    return true;
  }

  void consume(char punctuation) throws IOException {
    if (!tryConsume(punctuation)) {
      throw createError("expected " + punctuation);
    }
  }

  /// Consumes the next value and returns true if it is null.
  boolean skipNull() throws IOException {
    if (peek() != 'n') {
      return false;
    }
    if (!readScalar().equals("null")) {
      throw createError("expected a value");
    }
    return true;
  }

  /// Reads a string into the token.
  void readString() throws IOException {
    consume('"');
    long startOffset = position - 1;
    skipStringBody();
    loadToken(startOffset);
    if (!hasEscapes) {
      tokenStart++;
      tokenEnd--;
      return;
    }
    unescapeToken();
  }

  /// Like [#readString]. A long string is added to `strings`, and the token is its placeholder.
  void readOrDeferString(DeferredStrings strings) throws IOException {
    consume('"');
    long startOffset = position;
    skipStringBody();
    long quoteOffset = position - 1;
    if (quoteOffset - startOffset < DeferredStrings.MIN_STRING_BYTES) {
      seek(startOffset - 1);
      readString();
      return;
    }
    var segments = new ArrayList<DeferredStrings.Segment>();
    long length = 0;
    for (long offset = startOffset; offset < quoteOffset; ) {
      long segmentStart = offset;
      long segmentEnd = findSegmentEnd(segmentStart, quoteOffset);
      length += unescapeSegment(segmentStart, segmentEnd).available();
      segments.add(() -> unescapeSegment(segmentStart, segmentEnd));
      offset = segmentEnd;
    }
    tokenBytes = strings.addString(Math.toIntExact(length), segments);
    tokenStart = 0;
    tokenEnd = tokenBytes.length;
  }

  /// Returns an offset in a string that divides neither an escape nor a surrogate pair.
  private long findSegmentEnd(long startOffset, long quoteOffset) throws IOException {
    long offset = startOffset;
    boolean isPairOpen = false;
    while (offset < quoteOffset && offset - startOffset < SEGMENT_BYTES + (isPairOpen ? 6 : 0)) {
      boolean isEscape = window.getByte(offset) == '\\';
      boolean isCodeUnit =
          isEscape && offset + 6 <= quoteOffset && window.getByte(offset + 1) == 'u';
      isPairOpen =
          isCodeUnit
              && Character.digit(window.getByte(offset + 2), 16) == 0xd
              && Character.digit(window.getByte(offset + 3), 16) >> 2 == 0b10;
      offset += isCodeUnit ? 6 : isEscape ? 2 : 1;
    }
    return Math.min(offset, quoteOffset);
  }

  /// Overwrites the token. The result is valid until the token changes again.
  private ByteArrayInputStream unescapeSegment(long startOffset, long endOffset)
      throws IOException {
    int length = (int) (endOffset - startOffset);
    int index = window.loadRange(startOffset, length);
    tokenBytes = new byte[length + 2];
    tokenBytes[0] = tokenBytes[length + 1] = '"';
    System.arraycopy(window.getBytes(), index, tokenBytes, 1, length);
    tokenStart = 0;
    tokenEnd = tokenBytes.length;
    unescapeToken();
    return new ByteArrayInputStream(tokenBytes, tokenStart, tokenEnd - tokenStart);
  }

  private void unescapeToken() throws InvalidInputException {
    if (!stringParser.convert(tokenBytes, tokenStart, tokenEnd, unescaped.clear())) {
      throw createError(stringParser.getError());
    }
    tokenBytes = unescaped.getBytes();
    tokenStart = new MsgpackCursor(tokenBytes, 0).readStringBytes();
    tokenEnd = unescaped.size();
  }

  /// Reads a string, number or keyword into the token, and returns it with one char for each byte.
  String readScalar() throws IOException {
    if (peek() == '"') {
      readString();
    } else {
      long startOffset = position;
      skipLiteral();
      loadToken(startOffset);
    }
    return new String(tokenBytes, tokenStart, tokenEnd - tokenStart, StandardCharsets.ISO_8859_1);
  }

  boolean isToken(byte[] expected) {
    return tokenEnd - tokenStart == expected.length
        && Arrays.equals(tokenBytes, tokenStart, tokenEnd, expected, 0, expected.length);
  }

  /// Skips a value without recursion. Checks only that its quotes and brackets are balanced.
  void skipValue() throws IOException {
    int firstByte = peek();
    if (firstByte != '"' && firstByte != '{' && firstByte != '[') {
      skipLiteral();
      return;
    }
    long depth = 0;
    do {
      switch (readByte()) {
        case '"' -> skipStringBody();
        case '{', '[' -> depth++;
        case '}', ']' -> depth--;
        default -> {}
      }
    } while (depth > 0);
  }

  InvalidInputException createError(String reason) {
    return new InvalidInputException("Invalid OTLP JSON at byte " + position + ": " + reason);
  }

  private boolean tryConsume(char punctuation) throws IOException {
    if (peek() != punctuation) {
      return false;
    }
    position++;
    return true;
  }

  private void skipStringBody() throws IOException {
    hasEscapes = false;
    for (int nextByte; (nextByte = readByte()) != '"'; ) {
      if (nextByte == '\\') {
        hasEscapes = true;
        readByte();
      }
    }
  }

  private void skipLiteral() throws IOException {
    long startOffset = position;
    while (position < endOffset && isLiteralByte(window.getByte(position))) {
      position++;
    }
    if (position == startOffset) {
      throw createError("expected a string, number or keyword");
    }
  }

  private void loadToken(long startOffset) throws IOException {
    long length = position - startOffset;
    if (length > Event.MAX_RECORD_BYTES) {
      throw createError("a string is larger than " + (Event.MAX_RECORD_BYTES >> 20) + " MiB");
    }
    tokenStart = window.loadRange(startOffset, (int) length);
    tokenEnd = tokenStart + (int) length;
    tokenBytes = window.getBytes();
  }

  private int readByte() throws IOException {
    if (position == endOffset) {
      throw createError("unexpected end of input");
    }
    return window.getByte(position++);
  }

  private static boolean isWhitespace(int value) {
    return value == ' ' || value == '\n' || value == '\r' || value == '\t';
  }

  private static boolean isLiteralByte(int value) {
    return Character.isLetterOrDigit(value) || value == '-' || value == '+' || value == '.';
  }
}
