package dev.sediment.receiver.http.otlp;

import static dev.sediment.receiver.http.otlp.ProtobufReader.FIXED32;
import static dev.sediment.receiver.http.otlp.ProtobufReader.FIXED64;
import static dev.sediment.receiver.http.otlp.ProtobufReader.LENGTH_DELIMITED;
import static dev.sediment.receiver.http.otlp.ProtobufReader.VARINT;

import module java.base;

import dev.sediment.receiver.http.otlp.MessageType.ScalarType;
import dev.sediment.util.Bytes;
import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// Transcodes one OTLP message from JSON to protobuf, so that both encodings share the mapping to
/// fields. Unknown keys and nulls are skipped. Not thread-safe.
final class JsonToProtobuf {
  /// A message's length is a padded varint, because it is set after the content is written.
  static final int LENGTH_BYTES = 4;

  private static final int MAX_VARINT_BYTES = 10;
  private static final int MAX_LONG_DIGITS = 20;
  private static final int STRING_VALUE_NUMBER = 1;
  private static final Pattern NUMBER_PATTERN =
      Pattern.compile("-?\\d{1,400}+(\\.\\d{1,1100}+)?([eE][+-]?\\d{1,3}+)?");
  private static final Pattern SEVERITY_PATTERN =
      Pattern.compile("SEVERITY_NUMBER_(TRACE|DEBUG|INFO|WARN|ERROR|FATAL)([234])?");
  private static final List<String> SEVERITY_NAMES =
      List.of("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL");

  private final JsonCursor json;
  private byte[] bytes = new byte[1024];
  private int size;
  private int invalidIdMask;
  private @Nullable DeferredStrings deferredStrings;

  JsonToProtobuf(JsonCursor json) {
    this.json = json;
  }

  /// Transcodes the object at the cursor. The result is valid until the next call.
  ///
  /// @throws InvalidInputException if the object is not a valid message of `type`
  /// @throws ProtobufReader.TooDeepException if it is nested too deeply to be stored
  ProtobufReader transcode(MessageType type) throws IOException {
    size = 0;
    invalidIdMask = 0;
    writeFields(type, MessageType.MAX_MESSAGE_DEPTH);
    return new ProtobufReader(bytes, 0, size);
  }

  /// Like [#transcode], for a `LogRecord` of any size. Its long strings are added to `strings`.
  ProtobufReader transcodeLargeRecord(DeferredStrings strings) throws IOException {
    deferredStrings = strings;
    try {
      return transcode(MessageType.LOG_RECORD);
    } finally {
      deferredStrings = null;
    }
  }

  /// Returns the last message's argument for [LogRecordEncoder#encodeRecord].
  int getInvalidIdMask() {
    return invalidIdMask;
  }

  private void writeFields(MessageType type, int remainingDepth) throws IOException {
    if (remainingDepth == 0) {
      throw new ProtobufReader.TooDeepException();
    }
    for (boolean hasMember = json.enterObject(); hasMember; hasMember = json.advanceUntil('}')) {
      json.readString();
      MessageType.Field field = type.findField(json);
      json.consume(':');
      if (field == null || json.peek() == 'n') {
        skipValue();
      } else if (field.isRepeated()) {
        for (boolean hasNext = json.enterArray(); hasNext; hasNext = json.advanceUntil(']')) {
          writeValue(field, remainingDepth);
        }
      } else {
        writeValue(field, remainingDepth);
      }
    }
  }

  private void skipValue() throws IOException {
    if (!json.skipNull()) {
      json.skipValue();
    }
  }

  private void writeValue(MessageType.Field field, int remainingDepth) throws IOException {
    if (deferredStrings != null) {
      DeferredStrings.checkRemainingSize(size);
    }
    if (field.type() instanceof ScalarType scalarType) {
      try {
        writeScalar(field.number(), scalarType);
      } catch (IllegalArgumentException | ArithmeticException _) {
        throw json.createError("expected a value of type " + scalarType);
      }
      return;
    }
    writeTag(field.number(), LENGTH_DELIMITED);
    int lengthOffset = reserve(LENGTH_BYTES);
    if (!json.skipNull()) {
      writeFields((MessageType) field.type(), remainingDepth - 1);
    }
    putPaddedLength(bytes, lengthOffset + LENGTH_BYTES, size);
  }

  /// Writes the length of `[valueStart, valueEnd)` to the [#LENGTH_BYTES] before it.
  static void putPaddedLength(byte[] bytes, int valueStart, int valueEnd) {
    int lengthOffset = valueStart - LENGTH_BYTES;
    int length = valueEnd - valueStart;
    for (int i = 0; i < LENGTH_BYTES; i++) {
      int continuationBit = i < LENGTH_BYTES - 1 ? 0x80 : 0;
      bytes[lengthOffset + i] = (byte) (((length >>> (7 * i)) & 0x7f) | continuationBit);
    }
  }

  private void writeScalar(int fieldNumber, ScalarType type) throws IOException {
    switch (type) {
      case STRING -> {
        if (deferredStrings == null) {
          json.readString();
        } else {
          json.readOrDeferString(deferredStrings);
        }
        writeToken(fieldNumber);
      }
      case BASE64 -> {
        String standardText = json.readScalar().replace('-', '+').replace('_', '/');
        byte[] value = Base64.getDecoder().decode(standardText);
        writeBytes(fieldNumber, value, 0, value.length);
      }
      case HEX -> writeId(fieldNumber, json.readScalar());
      case BOOL -> writeVarintField(fieldNumber, parseBoolean(json.readScalar()) ? 1 : 0);
      case DOUBLE ->
          writeFixed64(fieldNumber, Double.doubleToLongBits(parseDouble(json.readScalar())));
      case INT64 -> writeIntValue(fieldNumber, json.readScalar());
      case UINT32 -> writeVarintField(fieldNumber, parseUnsigned(json.readScalar(), Integer.SIZE));
      case FIXED32 -> {
        int value = (int) parseUnsigned(json.readScalar(), Integer.SIZE);
        writeTag(fieldNumber, FIXED32);
        int offset = reserve(Integer.BYTES);
        Bytes.putIntLe(bytes, offset, value);
      }
      case FIXED64 -> writeFixed64(fieldNumber, parseUnsigned(json.readScalar(), Long.SIZE));
      case SEVERITY -> writeVarintField(fieldNumber, parseSeverity(json.readScalar()));
    }
  }

  private void writeId(int fieldNumber, String text) {
    try {
      byte[] id = HexFormat.of().parseHex(text);
      writeBytes(fieldNumber, id, 0, id.length);
      invalidIdMask &= ~(1 << fieldNumber);
    } catch (IllegalArgumentException _) {
      writeToken(fieldNumber);
      invalidIdMask |= 1 << fieldNumber;
    }
  }

  private void writeIntValue(int fieldNumber, String text) {
    BigInteger value = parseInteger(text);
    if (value.bitLength() < Long.SIZE) {
      writeVarintField(fieldNumber, value.longValue());
    } else {
      // JavaScript's SDK sends every whole number as an `intValue`, whatever its magnitude.
      writeToken(STRING_VALUE_NUMBER);
    }
  }

  private static boolean parseBoolean(String text) {
    return switch (text) {
      case "true" -> true;
      case "false" -> false;
      default -> throw new IllegalArgumentException();
    };
  }

  private static double parseDouble(String text) {
    return switch (text) {
      case "NaN", "Infinity", "-Infinity" -> Double.parseDouble(text);
      default -> Double.parseDouble(checkNumber(text));
    };
  }

  private static int parseSeverity(String text) {
    if (!text.startsWith("S")) {
      return parseInteger(text).intValueExact();
    }
    if (text.equals("SEVERITY_NUMBER_UNSPECIFIED")) {
      return 0;
    }
    Matcher matcher = SEVERITY_PATTERN.matcher(text);
    if (!matcher.matches()) {
      throw new IllegalArgumentException();
    }
    int indexInRange = matcher.group(2) == null ? 1 : Integer.parseInt(matcher.group(2));
    return (4 * SEVERITY_NAMES.indexOf(matcher.group(1))) + indexInRange;
  }

  private static long parseUnsigned(String text, int bitCount) {
    BigInteger value = parseInteger(text);
    if (value.signum() < 0 || value.bitLength() > bitCount) {
      throw new IllegalArgumentException();
    }
    return value.longValue();
  }

  /// Also accepts an integer with a fraction or an exponent, such as `1.5e3`.
  private static BigInteger parseInteger(String text) {
    boolean isPlain = text.length() <= MAX_LONG_DIGITS;
    for (int i = 0; isPlain && i < text.length(); i++) {
      isPlain = text.charAt(i) >= '0' && text.charAt(i) <= '9';
    }
    return isPlain ? new BigInteger(text) : new BigDecimal(checkNumber(text)).toBigIntegerExact();
  }

  /// Java's parsers accept more than JSON's grammar, and take quadratic time for long numbers.
  private static String checkNumber(String text) {
    if (!NUMBER_PATTERN.matcher(text).matches()) {
      throw new IllegalArgumentException();
    }
    return text;
  }

  private void writeToken(int fieldNumber) {
    writeBytes(fieldNumber, json.tokenBytes, json.tokenStart, json.tokenEnd);
  }

  private void writeBytes(int fieldNumber, byte[] source, int start, int end) {
    writeTag(fieldNumber, LENGTH_DELIMITED);
    writeVarint(end - start);
    int offset = reserve(end - start);
    System.arraycopy(source, start, bytes, offset, end - start);
  }

  private void writeFixed64(int fieldNumber, long value) {
    writeTag(fieldNumber, FIXED64);
    int offset = reserve(Long.BYTES);
    Bytes.putLongLe(bytes, offset, value);
  }

  private void writeVarintField(int fieldNumber, long value) {
    writeTag(fieldNumber, VARINT);
    writeVarint(value);
  }

  private void writeTag(int fieldNumber, int wireType) {
    writeVarint((fieldNumber << 3) | wireType);
  }

  private void writeVarint(long value) {
    bytes = Bytes.ensureCapacity(bytes, size + MAX_VARINT_BYTES);
    long remainingBits = value;
    for (; remainingBits >>> 7 != 0; remainingBits >>>= 7) {
      bytes[size++] = (byte) (remainingBits | 0x80);
    }
    bytes[size++] = (byte) remainingBits;
  }

  /// Appends `length` unset bytes, and returns their offset.
  private int reserve(int length) {
    bytes = Bytes.ensureCapacity(bytes, size + length);
    size += length;
    return size - length;
  }
}
