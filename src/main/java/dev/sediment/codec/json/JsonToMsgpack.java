package dev.sediment.codec.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.codec.number.Numbers;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/// Lossless JSON to msgpack transcoder. A number that a long or double would round becomes a
/// string; invalid UTF-8 and unpaired surrogates are passed through. Also accepts NaN and Infinity,
/// which Python writes. Reusable; not thread-safe.
public final class JsonToMsgpack {
  private static final int MAX_SAFE_LONG_DIGITS = 18;
  private static final String TOO_DEEP = "JSON nesting depth exceeds " + MsgpackFormat.MAX_DEPTH;

  private final JsonStringDecoder stringDecoder = new JsonStringDecoder();
  private byte[] json = {};
  private int position;
  private int limit;
  private MsgpackWriter out = new MsgpackWriter();
  private long mantissa;
  private int lineFeedCount;
  private String error = "";

  /// Returns a cursor on `value` if it is a map or a string containing a JSON object, else null.
  public static @Nullable MsgpackCursor asMapCursor(MsgpackCursor value) {
    if (value.peekType() != ValueType.STRING) {
      return value.peekType() == ValueType.MAP ? value : null;
    }
    int start = value.readStringBytes();
    if (start == value.getPosition() || value.getBytes()[start] != '{') {
      return null;
    }
    var map = new MsgpackWriter();
    boolean isJson = new JsonToMsgpack().convert(value.getBytes(), start, value.getPosition(), map);
    return isJson ? new MsgpackCursor(map.getBytes(), 0) : null;
  }

  /// Appends one complete JSON document to `out`. On a syntax error, appends nothing and returns
  /// false; see [#getError] and [#getPosition].
  public boolean convert(byte[] json, int start, int end, MsgpackWriter out) {
    int mark = out.size();
    if (convertFirstValue(json, start, end, out) >= 0
        && (peekToken() < 0 || fail("trailing characters after the JSON value"))) {
      return true;
    }
    out.truncate(mark);
    return false;
  }

  /// Like [#convert], but allows trailing input. Returns the value's end offset, or -1.
  public int convertFirstValue(byte[] json, int start, int end, MsgpackWriter out) {
    this.json = json;
    this.position = start;
    this.limit = end;
    this.out = out;
    lineFeedCount = 0;
    int mark = out.size();
    if (parseValue(MsgpackFormat.MAX_DEPTH)) {
      return position;
    }
    out.truncate(mark);
    return -1;
  }

  /// Returns the number of line feeds consumed by the last conversion.
  public int getLineFeedCount() {
    return lineFeedCount;
  }

  public String getError() {
    return error;
  }

  /// Returns true if the last error is the nesting depth, not the syntax.
  public boolean isTooDeep() {
    return error.equals(TOO_DEEP);
  }

  /// Returns the input offset of the syntax error.
  public int getPosition() {
    return position;
  }

  private boolean parseValue(int remainingDepth) {
    return switch (peekToken()) {
      case '"' -> parseString();
      case '{' -> remainingDepth > 0 ? parseObject(remainingDepth - 1) : fail(TOO_DEEP);
      case '[' -> remainingDepth > 0 ? parseArray(remainingDepth - 1) : fail(TOO_DEEP);
      case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9' -> parseNumber();
      default -> parseLiteral();
    };
  }

  private boolean parseObject(int remainingDepth) {
    position++;
    int mark = out.openMap();
    int entryCount = 0;
    while (!tryConsume('}')) {
      if (entryCount++ > 0 && !tryConsume(',')) {
        return failExpecting("a comma or }");
      }
      if (peekToken() != '"') {
        return failExpecting("a quoted key");
      }
      if (!parseString()
          || !(tryConsume(':') || failExpecting("a colon"))
          || !parseValue(remainingDepth)) {
        return false;
      }
    }
    out.closeContainer(mark, entryCount);
    return true;
  }

  private boolean parseArray(int remainingDepth) {
    position++;
    int mark = out.openArray();
    int itemCount = 0;
    while (!tryConsume(']')) {
      if (itemCount++ > 0 && !tryConsume(',')) {
        return failExpecting("a comma or ]");
      }
      if (!parseValue(remainingDepth)) {
        return false;
      }
    }
    out.closeContainer(mark, itemCount);
    return true;
  }

  private boolean parseString() {
    int start = position + 1;
    position = JsonStringDecoder.findSpecialByte(json, start, limit);
    if (peekByte() == '"') {
      out.writeString(json, start, position++);
      return true;
    }
    position = stringDecoder.unescape(json, start, limit);
    if (peekByte() != '"') {
      return failExpecting(peekByte() == '\\' ? "a valid escape" : "a closing quote");
    }
    position++;
    stringDecoder.writeTo(out);
    return true;
  }

  private boolean parseNumber() {
    int start = position;
    boolean isNegative = json[position] == '-';
    position += isNegative ? 1 : 0;
    mantissa = 0;
    int integerDigits = parseDigits();
    if (integerDigits == 0 || (integerDigits > 1 && json[position - integerDigits] == '0')) {
      position = start;
      return parseLiteral();
    }
    int fractionDigits = 0;
    if (peekByte() == '.') {
      position++;
      fractionDigits = parseDigits();
      if (fractionDigits == 0) {
        return failExpecting("a digit");
      }
    }
    if ((peekByte() | 0x20) == 'e') {
      position++;
      position += peekByte() == '+' || peekByte() == '-' ? 1 : 0;
      if (parseDigits() == 0) {
        return failExpecting("a digit");
      }
      writeDoubleOrString(start);
    } else if (fractionDigits == 0 && integerDigits <= MAX_SAFE_LONG_DIGITS) {
      out.writeLong(isNegative ? -mantissa : mantissa);
    } else if (fractionDigits == 0) {
      writeLargeInteger(start);
    } else if (integerDigits + fractionDigits <= Numbers.MAX_SAFE_DOUBLE_DIGITS) {
      // Both operands are exact, so the quotient is correctly rounded.
      double value = mantissa / Numbers.getPowerOfTen(fractionDigits);
      out.writeDouble(isNegative ? -value : value);
    } else {
      writeDoubleOrString(start);
    }
    return true;
  }

  private int parseDigits() {
    int start = position;
    long value = mantissa;
    int end = start;
    for (; end < limit && json[end] >= '0' && json[end] <= '9'; end++) {
      value = value * 10 + (json[end] - '0');
    }
    mantissa = value;
    position = end;
    return end - start;
  }

  private void writeLargeInteger(int start) {
    BigInteger value = position - start <= 20 ? new BigInteger(getToken(start)) : null;
    if (value != null && value.bitLength() < Long.SIZE) {
      out.writeLong(value.longValue());
    } else if (value != null && value.signum() > 0 && value.bitLength() == Long.SIZE) {
      out.writeUnsignedLong(value.longValue());
    } else {
      out.writeString(json, start, position);
    }
  }

  private void writeDoubleOrString(int start) {
    double value = Numbers.parseExactDouble(getToken(start));
    if (Double.isNaN(value)) {
      out.writeString(json, start, position);
    } else {
      out.writeDouble(value);
    }
  }

  private boolean parseLiteral() {
    if (tryConsume("true")) {
      out.writeBoolean(true);
    } else if (tryConsume("false")) {
      out.writeBoolean(false);
    } else if (tryConsume("null")) {
      out.writeNil();
    } else {
      int start = position;
      if (!tryConsume("NaN") && !tryConsume("Infinity") && !tryConsume("-Infinity")) {
        return failExpecting("a value");
      }
      out.writeDouble(Double.parseDouble(getToken(start)));
    }
    return true;
  }

  private String getToken(int start) {
    return new String(json, start, position - start, ISO_8859_1);
  }

  private boolean tryConsume(String keyword) {
    if (limit - position < keyword.length()) {
      return false;
    }
    for (int i = 0; i < keyword.length(); i++) {
      if (json[position + i] != keyword.charAt(i)) {
        return false;
      }
    }
    position += keyword.length();
    return true;
  }

  private boolean tryConsume(char punctuation) {
    if (peekToken() != punctuation) {
      return false;
    }
    position++;
    return true;
  }

  /// Skips whitespace and returns the next byte, or -1 at the end of input.
  private int peekToken() {
    int nextByte = peekByte();
    return nextByte > ' ' ? nextByte : skipWhitespace();
  }

  private int skipWhitespace() {
    int nextByte = peekByte();
    while (nextByte == ' ' || nextByte == '\n' || nextByte == '\r' || nextByte == '\t') {
      lineFeedCount += nextByte == '\n' ? 1 : 0;
      position++;
      nextByte = peekByte();
    }
    return nextByte;
  }

  private int peekByte() {
    return position < limit ? json[position] & 0xff : -1;
  }

  private boolean failExpecting(String expectedToken) {
    return fail(position < limit ? "expected " + expectedToken : "unexpected end of JSON input");
  }

  private boolean fail(String error) {
    this.error = error;
    return false;
  }
}
