package dev.sediment.util;

/// Validates UTF-8 in place; the JDK can validate only by decoding.
public final class Utf8 {
  private static final long HIGH_BITS = 0x8080808080808080L;

  private Utf8() {}

  public static boolean isValid(byte[] bytes, int start, int end) {
    return isAscii(bytes, start, end) || isWellFormed(bytes, start, end);
  }

  private static boolean isAscii(byte[] bytes, int start, int end) {
    int length = end - start;
    long bits = Bytes.getFirstWord(bytes, start, length) | Bytes.getLastWord(bytes, start, length);
    for (int offset = start + 8; offset < end - 8; offset += 16) {
      bits |=
          Bytes.getLongLe(bytes, offset) | Bytes.getLongLe(bytes, Math.min(offset + 8, end - 8));
    }
    return (bits & HIGH_BITS) == 0;
  }

  private static boolean isWellFormed(byte[] bytes, int start, int end) {
    int offset = start;
    while (offset < end) {
      while (offset <= end - 8 && (Bytes.getLongLe(bytes, offset) & HIGH_BITS) == 0) {
        offset += 8;
      }
      if (end - offset <= 8 && (Bytes.getWord(bytes, offset, end - offset) & HIGH_BITS) == 0) {
        return true;
      }
      while (bytes[offset] >= 0) {
        offset++;
      }
      while (offset < end && bytes[offset] < 0) {
        int length = getSequenceLength(bytes, offset, end);
        if (length == 0) {
          return false;
        }
        offset += length;
      }
    }
    return true;
  }

  /// The range must be valid UTF-8.
  public static int countCodePoints(byte[] bytes, int start, int end) {
    int codePointCount = 0;
    for (int offset = start; offset < end; offset++) {
      codePointCount += isContinuationByte(bytes[offset]) ? 0 : 1;
    }
    return codePointCount;
  }

  /// Returns the length of the multi-byte sequence at `offset`, or 0 if it is invalid.
  private static int getSequenceLength(byte[] bytes, int offset, int end) {
    int leadByte = bytes[offset] & 0xff;
    int length = leadByte < 0xe0 ? 2 : leadByte < 0xf0 ? 3 : 4;
    if (leadByte < 0xc2 || leadByte > 0xf4 || length > end - offset) {
      return 0;
    }
    // These bounds exclude overlong encodings, surrogates and code points above U+10FFFF.
    int minSecondByte = leadByte == 0xe0 ? 0xa0 : leadByte == 0xf0 ? 0x90 : 0x80;
    int maxSecondByte = leadByte == 0xed ? 0x9f : leadByte == 0xf4 ? 0x8f : 0xbf;
    int secondByte = bytes[offset + 1] & 0xff;
    boolean isValid =
        secondByte >= minSecondByte
            && secondByte <= maxSecondByte
            && (length < 3 || isContinuationByte(bytes[offset + 2]))
            && (length < 4 || isContinuationByte(bytes[offset + 3]));
    return isValid ? length : 0;
  }

  private static boolean isContinuationByte(byte value) {
    return (value & 0xc0) == 0x80;
  }
}
