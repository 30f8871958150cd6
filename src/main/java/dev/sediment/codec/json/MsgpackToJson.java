package dev.sediment.codec.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.sediment.codec.msgpack.DuplicateKeyDetector;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.codec.number.Numbers;
import dev.sediment.codec.time.TimestampParser;
import dev.sediment.util.Bytes;
import dev.sediment.util.Utf8;

/// Transcodes msgpack to UTF-8 JSON. Values without a JSON representation are tagged:
///
/// ```
/// invalid UTF-8               {"$bytes": BASE64}
/// NaN and infinities          {"$float": "NaN"}
/// extension                   {"$ext": [TYPE, BASE64]}, or an RFC 3339 string for a timestamp
/// duplicate or non-string key {"$entries": [[KEY, VALUE], ...]}, after the other members
/// key that matches a tag      the key with an additional $ prefix
/// ```
///
/// Reusable; not thread-safe.
public final class MsgpackToJson {
  private static final Pattern TAG_PATTERN = Pattern.compile("\\$+(bytes|float|ext|entries)");

  private final List<DuplicateKeyDetector> detectorsByDepth = new ArrayList<>();
  private final TimestampParser timeParser = new TimestampParser();
  private final byte[] digits = new byte[Long.toString(Long.MIN_VALUE).length()];
  private byte[] bytes = new byte[256];
  private int size;
  private int limit = Integer.MAX_VALUE;

  /// Returns true if the JSON for the value at `cursor` has at most `maxBytes`.
  public static boolean isWithinSize(MsgpackCursor cursor, int maxBytes) {
    var json = new MsgpackToJson();
    json.limit = maxBytes;
    try {
      json.writeValue(cursor);
      return true;
    } catch (BufferOverflowException _) {
      return false;
    }
  }

  public MsgpackToJson clear() {
    size = 0;
    return this;
  }

  /// Appends the value at `cursor` and advances the cursor past it.
  public MsgpackToJson writeValue(MsgpackCursor cursor) {
    writeValue(cursor, 0);
    return this;
  }

  /// Like [#writeValue], followed by a line feed.
  public MsgpackToJson writeLine(MsgpackCursor cursor) {
    writeValue(cursor).writeChar('\n');
    return this;
  }

  /// Appends the value in the form stored in a string column: its JSON, except that timestamps and
  /// NaN are unquoted and untagged. The value must not be a string.
  public MsgpackToJson writeUnquoted(MsgpackCursor cursor) {
    int start = cursor.getPosition();
    if (cursor.peekType() == ValueType.FLOAT) {
      writeAscii(Numbers.formatDouble(cursor.readDouble()));
    } else if (cursor.peekType() == ValueType.EXTENSION && timeParser.readExtension(cursor)) {
      writeAscii(formatTimestamp());
    } else {
      cursor.seek(start);
      writeValue(cursor);
    }
    return this;
  }

  /// Returns the backing array. The next write may reallocate it.
  public byte[] getBytes() {
    return bytes;
  }

  public int size() {
    return size;
  }

  @Override
  public String toString() {
    return new String(bytes, 0, size, UTF_8);
  }

  private void writeValue(MsgpackCursor cursor, int depth) {
    switch (cursor.peekType()) {
      case NIL -> {
        cursor.skip();
        writeAscii("null");
      }
      case BOOLEAN -> writeAscii(cursor.readBoolean() ? "true" : "false");
      case INTEGER -> writeLong(cursor.readLong());
      case UNSIGNED -> writeAscii(Long.toUnsignedString(cursor.readLong()));
      case FLOAT -> {
        double value = cursor.readDouble();
        String string = Numbers.formatDouble(value);
        writeAscii(Double.isFinite(value) ? string : "{\"$float\":\"" + string + "\"}");
      }
      case STRING -> {
        int start = cursor.readStringBytes();
        if (Utf8.isValid(cursor.getBytes(), start, cursor.getPosition())) {
          writeString("\"", cursor.getBytes(), start, cursor.getPosition());
        } else {
          writeAscii("{\"$bytes\":\"" + encodeBase64(cursor, start) + "\"}");
        }
      }
      case EXTENSION -> writeExtension(cursor);
      case ARRAY -> writeArray(cursor, depth);
      case MAP -> writeObject(cursor, depth);
    }
  }

  private void writeExtension(MsgpackCursor cursor) {
    int start = cursor.getPosition();
    if (timeParser.readExtension(cursor)) {
      writeAscii('"' + formatTimestamp() + '"');
    } else {
      cursor.seek(start);
      int dataOffset = cursor.readExtension();
      byte type = cursor.getBytes()[dataOffset - 1];
      writeAscii("{\"$ext\":[" + type + ",\"" + encodeBase64(cursor, dataOffset) + "\"]}");
    }
  }

  private void writeArray(MsgpackCursor cursor, int depth) {
    writeChar('[');
    for (int remaining = cursor.readArrayHeader(); remaining > 0; remaining--) {
      writeValue(cursor, depth + 1);
      writeChar(',');
    }
    closeContainer(']');
  }

  private void writeObject(MsgpackCursor cursor, int depth) {
    int start = cursor.getPosition();
    writeChar('{');
    if (writeMembers(cursor, depth, false)) {
      cursor.seek(start);
      writeAscii("\"$entries\":[");
      writeMembers(cursor, depth, true);
      closeContainer(']');
    }
    closeContainer('}');
  }

  /// Writes either the regular entries of a map or the irregular ones, whose key is a duplicate or
  /// not a valid string. Returns true if the map has an irregular entry.
  private boolean writeMembers(MsgpackCursor cursor, int depth, boolean writeIrregular) {
    while (detectorsByDepth.size() <= depth) {
      detectorsByDepth.add(new DuplicateKeyDetector());
    }
    DuplicateKeyDetector detector = detectorsByDepth.get(depth);
    int entryCount = cursor.readMapHeader();
    detector.reset(entryCount);
    boolean hasIrregularKey = false;
    for (int remaining = entryCount; remaining > 0; remaining--) {
      int keyOffset = cursor.getPosition();
      boolean isRegular = readRegularKey(cursor, detector);
      if (!isRegular && cursor.skipNil()) {
        continue;
      }
      hasIrregularKey |= !isRegular;
      if (isRegular == writeIrregular) {
        cursor.skip();
        continue;
      }
      cursor.seek(keyOffset);
      if (writeIrregular) {
        writeChar('[');
        writeValue(cursor, depth + 1);
        writeChar(',');
      } else {
        writeKey(cursor.getBytes(), cursor.readStringBytes(), cursor.getPosition());
      }
      writeValue(cursor, depth + 1);
      writeAscii(writeIrregular ? "]," : ",");
    }
    return hasIrregularKey;
  }

  private static boolean readRegularKey(MsgpackCursor cursor, DuplicateKeyDetector detector) {
    if (cursor.peekType() != ValueType.STRING) {
      cursor.skip();
      return false;
    }
    byte[] source = cursor.getBytes();
    int start = cursor.readStringBytes();
    int end = cursor.getPosition();
    return Utf8.isValid(source, start, end) && detector.add(source, start, end);
  }

  private void writeKey(byte[] source, int start, int end) {
    boolean matchesTag =
        start < end
            && source[start] == '$'
            && TAG_PATTERN.matcher(new String(source, start, end - start, UTF_8)).matches();
    writeString(matchesTag ? "\"$" : "\"", source, start, end);
    writeChar(':');
  }

  private void writeString(String prefix, byte[] source, int start, int end) {
    writeAscii(prefix);
    int offset = start;
    while (offset < end) {
      int specialOffset = JsonStringDecoder.findSpecialByte(source, offset, end);
      reserve(specialOffset - offset);
      System.arraycopy(source, offset, bytes, size, specialOffset - offset);
      size += specialOffset - offset;
      if (specialOffset < end) {
        writeAscii(getEscapeSequence(source[specialOffset]));
      }
      offset = specialOffset + 1;
    }
    writeChar('"');
  }

  private static String getEscapeSequence(byte specialByte) {
    return switch (specialByte) {
      case '"' -> "\\\"";
      case '\\' -> "\\\\";
      case '\n' -> "\\n";
      case '\r' -> "\\r";
      case '\t' -> "\\t";
      default -> "\\u00" + HexFormat.of().toHexDigits(specialByte);
    };
  }

  private String formatTimestamp() {
    return Instant.ofEpochSecond(timeParser.getEpochSecond(), timeParser.getNano()).toString();
  }

  private static String encodeBase64(MsgpackCursor cursor, int start) {
    byte[] payload = Arrays.copyOfRange(cursor.getBytes(), start, cursor.getPosition());
    return Base64.getEncoder().encodeToString(payload);
  }

  /// Ends an array or object, overwriting the trailing comma.
  private void closeContainer(char bracket) {
    if (bytes[size - 1] == ',') {
      size--;
    }
    writeChar(bracket);
  }

  private void writeAscii(String string) {
    reserve(string.length());
    for (int i = 0; i < string.length(); i++) {
      bytes[size++] = (byte) string.charAt(i);
    }
  }

  private void writeLong(long value) {
    int length = NumberOutput.outputLong(value, digits, 0);
    reserve(length);
    System.arraycopy(digits, 0, bytes, size, length);
    size += length;
  }

  private void writeChar(char character) {
    reserve(1);
    bytes[size++] = (byte) character;
  }

  private void reserve(int additionalBytes) {
    if (additionalBytes > limit - size) {
      throw new BufferOverflowException();
    }
    if (additionalBytes > bytes.length - size) {
      bytes = Bytes.ensureCapacity(bytes, size + additionalBytes);
    }
  }
}
