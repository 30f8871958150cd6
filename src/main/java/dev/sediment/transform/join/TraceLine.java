package dev.sediment.transform.join;

import dev.sediment.filter.regex.ByteRegexMatcher;
import dev.sediment.transform.join.LevelDetector.Severity;
import java.util.List;

/// A view of one line that recognizes the lines of stack traces. It excludes the terminator, ANSI
/// colors and Rails' request id. Literals are ASCII. Reusable; not thread-safe.
final class TraceLine {
  private static final int MAX_TOKEN_BYTES = 512;
  private static final byte ESCAPE = 0x1b;
  // The length of a UUID in brackets.
  private static final int REQUEST_ID_BYTES = 38;

  /// The lines that database drivers and SQLAlchemy append to an exception's message.
  private static final List<String> PYTHON_DETAIL_PREFIXES =
      List.of(
          "DETAIL: ",
          "HINT: ",
          "CONTEXT: ",
          "LINE ",
          "[SQL: ",
          "[parameters: ",
          "(Background on this error");

  private byte[] rawBytes = {};
  private int rawStart;
  private int rawEnd;
  private byte[] uncoloredBytes = {};
  private byte[] bytes = {};
  private int start;
  private int end;
  // The end of the first token, or -1 until it is needed.
  private int tokenEnd;

  void reset(byte[] lineBytes, int from, int to) {
    while (to > from && (lineBytes[to - 1] == '\n' || lineBytes[to - 1] == '\r')) {
      to--;
    }
    rawBytes = bytes = lineBytes;
    rawStart = start = from;
    rawEnd = end = to;
    tokenEnd = -1;
    if (getByte(start) == ESCAPE || endsWithColor()) {
      removeColors();
    }
    if (getByte(start) == '['
        && getByte(start + REQUEST_ID_BYTES - 1) == ']'
        && getByte(start + 9) == '-'
        && getByte(start + 14) == '-') {
      start = Math.min(end, start + REQUEST_ID_BYTES + 1);
    }
  }

  boolean matches(ByteRegexMatcher matcher) {
    return matcher.reset(rawBytes, rawStart, rawEnd).find();
  }

  Severity findSeverity() {
    // Reactor's heading "Original Stack Trace:" names no level.
    return isEqualTo("Original Stack Trace:")
        ? Severity.NONE
        : LevelDetector.findSeverity(rawBytes, rawStart, rawEnd);
  }

  boolean isJson() {
    return getByte(start) == '{';
  }

  /// Returns true if the line starts as dates and times do, with or without a bracket.
  boolean startsWithTime() {
    int offset = getByte(start) == '[' ? start + 1 : start;
    return isDigit(getByte(offset)) && isDigit(getByte(offset + 1));
  }

  /// Returns true if the line has only Base64's characters, as in a PEM key, and is no single word.
  boolean isBase64() {
    boolean hasNonLetter = false;
    for (int offset = start; offset < end; offset++) {
      int b = getByte(offset);
      if (isDigit(b) || b == '+' || b == '/' || b == '=') {
        hasNonLetter = true;
      } else if (!isUpperCase(b & ~0x20)) {
        return false;
      }
    }
    return hasNonLetter;
  }

  boolean isBlank() {
    return skipIndentation() == end;
  }

  boolean isIndented() {
    return isSpace(getByte(start)) && !isBlank();
  }

  /// Returns true if the indentation exceeds the single space with which loggers pad a level.
  boolean isNested() {
    return isIndented() && (startsWith("\t") || isSpace(getByte(start + 1)));
  }

  boolean startsWithAfterIndentation(String prefix) {
    return hasTextAt(skipIndentation(), prefix);
  }

  boolean startsWith(String prefix) {
    return hasTextAt(start, prefix);
  }

  boolean endsWith(String suffix) {
    return hasTextBefore(end, suffix);
  }

  boolean isEqualTo(String text) {
    return end - start == text.length() && startsWith(text);
  }

  boolean contains(String text) {
    for (int offset = start; offset < end; offset++) {
      if (hasTextAt(offset, text)) {
        return true;
      }
    }
    return false;
  }

  /// Returns true for the first line of an exception or a panic.
  boolean isHeader() {
    boolean hasKnownPrefix =
        switch (getByte(start)) {
          case 'E' -> startsWith("Exception in thread ") || startsWith("Exception ignored ");
          case 'U' ->
              startsWith("Uncaught ")
                  || startsWith("Unhandled exception")
                  || startsWith("Unhandled Exception");
          case 'P' -> startsWith("PHP Fatal error:");
          case 'N' -> startsWith("NOTICE: PHP message: PHP Fatal error:");
          case 'F' -> startsWith("Fatal error:");
          case 'p' -> startsWith("panic: ");
          case 'f' -> startsWith("fatal error: ");
          default -> false;
        };
    return hasKnownPrefix
        || startsWithExceptionType()
        || isRailsHeader()
        || (isRubyLocation() && !endsWith("'"));
  }

  /// Returns true for a type name that a colon or the end of the line follows.
  boolean startsWithTypeName() {
    int nameEnd = findTypeNameEnd();
    return nameEnd > start && (nameEnd == end || bytes[nameEnd] == ':');
  }

  boolean isCause() {
    int offset = skipIndentation();
    return hasTextAt(offset, "Caused by: ")
        || hasTextAt(offset, "Suppressed: ")
        || hasTextAt(offset, "Wrapped by: ")
        || hasTextAt(offset, "---> ");
  }

  /// Returns true for a frame of the JVM, .NET or Node.js.
  boolean isFrame() {
    int offset = skipIndentation();
    if (offset == start || !hasTextAt(offset, "at ") || isDigit(getByte(offset + 3))) {
      return false;
    }
    // Unlike prose, a frame starts with a qualified name, or has a position in a file.
    for (offset += 3; offset + 1 < end && bytes[offset] != ' '; offset++) {
      if (bytes[offset] == '(' || (bytes[offset] == '.' && bytes[offset + 1] != ' ')) {
        return true;
      }
    }
    for (offset = start; offset < end; offset++) {
      if (bytes[offset] == ':' && isDigit(getByte(offset + 1)) && !isDigit(getByte(offset - 1))) {
        return true;
      }
    }
    return contains("<anonymous>");
  }

  /// Returns true if the line starts with `FILE:LINE:in `.
  boolean isRubyLocation() {
    return isRubyLocationEnd(findTokenEnd());
  }

  boolean isRubyFrame() {
    int offset = skipIndentation();
    if (offset == start) {
      return endsWith("'") && (isRubyLocation() || isGemLocation());
    }
    return (hasTextAt(offset, "from ") && contains(":in ")) || endsWith(" levels...");
  }

  boolean isPhpFrame() {
    return getByte(start) == '#' && isDigit(getByte(start + 1));
  }

  boolean isGoroutine() {
    return (startsWith("goroutine ") && endsWith("]:")) || isEqualTo("runtime stack:");
  }

  /// Returns true for a function without arguments, as zap and `pkg/errors` print it.
  boolean isGoFunction() {
    return !isIndented() && findTokenEnd() == end && contains(".");
  }

  /// Returns true for the `FILE.go:LINE` that follows such a function.
  boolean isGoLocation() {
    return startsWith("\t")
        && isDigit(getByte(end - 1))
        && hasTextBefore(skipTrailingDigits(), ".go:");
  }

  /// Returns true for a line that only the message of a Python exception contains.
  boolean isPythonDetail() {
    // Pydantic indents each validation error.
    return isIndented()
        ? contains(" [type=")
        : PYTHON_DETAIL_PREFIXES.stream().anyMatch(this::startsWith);
  }

  boolean isPythonChain() {
    return startsWith("During handling of the above exception")
        || startsWith("The above exception was the direct cause");
  }

  /// Returns true for `FILE:LINE`, which starts the report of an uncaught exception.
  boolean isNodeLocation() {
    if (!(startsWith("/") || startsWith("file:") || startsWith("node:") || startsWith("["))) {
      return false;
    }
    int offset = skipTrailingDigits();
    return offset < end && getByte(offset - 1) == ':' && findTokenEnd() == end;
  }

  /// Returns true for the line that underlines source code.
  boolean isCaret() {
    int offset = skipIndentation();
    while (getByte(offset) == '^') {
      offset++;
    }
    return offset == end && endsWith("^");
  }

  /// Returns true for `TYPE (MESSAGE):`.
  private boolean isRailsHeader() {
    return endsWith("):") && isUpperCase(getByte(start)) && hasTextAt(findTokenEnd(), " (");
  }

  /// Returns true if the line starts with `GEM (VERSION) FILE:LINE:in `.
  private boolean isGemLocation() {
    int nameEnd = findTokenEnd();
    return hasTextAt(nameEnd, " (") && isRubyLocationEnd(findSpace(findSpace(nameEnd + 1) + 1));
  }

  private boolean isRubyLocationEnd(int offset) {
    return offset < end && hasTextBefore(offset, ":in") && isDigit(getByte(offset - 4));
  }

  /// An error code may follow the name, as in `Error [ERR_X]: ` and `IOException (0x80): `.
  private boolean startsWithExceptionType() {
    int nameEnd = findTypeNameEnd();
    if (nameEnd == start) {
      return false;
    }
    boolean hasSuffix =
        hasTextBefore(nameEnd, "Exception")
            || hasTextBefore(nameEnd, "Error")
            || hasTextBefore(nameEnd, "Throwable");
    if (nameEnd == end || bytes[nameEnd] == ':') {
      return hasSuffix || isQualifiedClassName(nameEnd);
    }
    return hasSuffix && (hasTextAt(nameEnd, " [") || hasTextAt(nameEnd, " (0x"));
  }

  /// Returns true if the name that ends at `nameEnd` has a package, and is in camel case.
  private boolean isQualifiedClassName(int nameEnd) {
    int offset = nameEnd;
    while (offset > start && bytes[offset - 1] != '.') {
      offset--;
    }
    return offset > start && isUpperCase(getByte(offset)) && getByte(offset + 1) >= 'a';
  }

  private int findTypeNameEnd() {
    int offset = start;
    int limit = Math.min(end, start + MAX_TOKEN_BYTES);
    while (offset < limit && isNameByte(bytes[offset])) {
      offset++;
    }
    return offset;
  }

  private int findTokenEnd() {
    if (tokenEnd < 0) {
      tokenEnd = findSpace(start);
    }
    return tokenEnd;
  }

  private int findSpace(int offset) {
    int limit = Math.min(end, offset + MAX_TOKEN_BYTES);
    while (offset < limit && bytes[offset] != ' ') {
      offset++;
    }
    return offset;
  }

  private int skipTrailingDigits() {
    int offset = end;
    while (isDigit(getByte(offset - 1))) {
      offset--;
    }
    return offset;
  }

  private boolean endsWithColor() {
    return getByte(end - 1) == 'm' && LevelDetector.followsColorCode(bytes, start, end - 1);
  }

  private void removeColors() {
    if (uncoloredBytes.length < end - start) {
      uncoloredBytes = new byte[end - start];
    }
    int length = 0;
    for (int offset = start; offset < end; offset++) {
      if (bytes[offset] == 'm' && LevelDetector.followsColorCode(bytes, start, offset)) {
        // Discards the start of the sequence, which has been copied.
        do {
          length--;
        } while (uncoloredBytes[length] != ESCAPE);
      } else {
        uncoloredBytes[length++] = bytes[offset];
      }
    }
    bytes = uncoloredBytes;
    start = 0;
    end = length;
  }

  private int skipIndentation() {
    int offset = start;
    while (offset < end && isSpace(bytes[offset])) {
      offset++;
    }
    return offset;
  }

  private boolean hasTextBefore(int offset, String text) {
    return offset - start >= text.length() && hasTextAt(offset - text.length(), text);
  }

  private boolean hasTextAt(int offset, String text) {
    if (end - offset < text.length()) {
      return false;
    }
    for (int i = 0; i < text.length(); i++) {
      if (bytes[offset + i] != text.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  /// Returns 0 outside the line.
  private int getByte(int offset) {
    return offset >= start && offset < end ? bytes[offset] : 0;
  }

  private static boolean isNameByte(int b) {
    return isUpperCase(b & ~0x20) || isDigit(b) || b == '.' || b == '_' || b == '$' || b == '\\';
  }

  private static boolean isUpperCase(int b) {
    return b >= 'A' && b <= 'Z';
  }

  private static boolean isDigit(int b) {
    return b >= '0' && b <= '9';
  }

  private static boolean isSpace(int b) {
    return b == ' ' || b == '\t';
  }
}
