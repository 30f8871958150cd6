package dev.sediment.codec.json;

import static dev.sediment.util.ByteSearch.LOW_BITS;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.ByteSearch;
import dev.sediment.util.Bytes;
import java.util.HexFormat;

/// Decodes escape sequences in JSON strings. Not thread-safe.
final class JsonStringDecoder {
  private static final int UNICODE_ESCAPE_BYTES = 6;
  private static final int MAX_CHARACTER_BYTES = 4;

  private byte[] buffer = new byte[256];
  private int size;

  /// Returns the offset of the first quote, backslash or control character, or else `end`.
  static int findSpecialByte(byte[] bytes, int start, int end) {
    int offset = start;
    for (; offset <= end - Long.BYTES; offset += Long.BYTES) {
      long matchBits = markSpecialBytes(Bytes.getLongLe(bytes, offset));
      if (matchBits != 0) {
        return offset + ByteSearch.findFirstMarkedByte(matchBits);
      }
    }
    // The zero padding of the last word matches as control characters.
    long lastWord = Bytes.getWord(bytes, offset, end - offset);
    return offset + ByteSearch.findFirstMarkedByte(markSpecialBytes(lastWord));
  }

  /// Decodes a string body and returns the offset of its closing quote or of the syntax error.
  int unescape(byte[] json, int start, int limit) {
    size = 0;
    for (int runStart = start; ; ) {
      int offset = findSpecialByte(json, runStart, limit);
      buffer = Bytes.ensureCapacity(buffer, size + offset - runStart + MAX_CHARACTER_BYTES);
      System.arraycopy(json, runStart, buffer, size, offset - runStart);
      size += offset - runStart;
      runStart =
          offset + 1 < limit && json[offset] == '\\' ? decodeEscape(json, offset, limit) : offset;
      if (runStart == offset) {
        return offset;
      }
    }
  }

  /// Writes the most recently decoded string.
  void writeTo(MsgpackWriter out) {
    out.writeString(buffer, 0, size);
  }

  private static long markSpecialBytes(long word) {
    // The subtraction sets the high bit of each byte that is zero, or less than 0x20.
    long borrowBits =
        ((word ^ (LOW_BITS * '"')) - LOW_BITS)
            | ((word ^ (LOW_BITS * '\\')) - LOW_BITS)
            | (word - LOW_BITS * ' ');
    return borrowBits & ~word & (LOW_BITS << 7);
  }

  /// Decodes one escape sequence and returns its end offset, or `offset` if it is invalid.
  private int decodeEscape(byte[] json, int offset, int limit) {
    int escapeIndex = "\"\\/bfnrt".indexOf(json[offset + 1]);
    if (escapeIndex >= 0) {
      appendCodePoint("\"\\/\b\f\n\r\t".charAt(escapeIndex));
      return offset + 2;
    }
    int codeUnit = parseCodeUnit(json, offset, limit);
    if (codeUnit < 0) {
      return offset;
    }
    int end = offset + UNICODE_ESCAPE_BYTES;
    int lowSurrogate =
        Character.isHighSurrogate((char) codeUnit) ? parseCodeUnit(json, end, limit) : -1;
    boolean isPair = Character.isLowSurrogate((char) lowSurrogate);
    appendCodePoint(
        isPair ? Character.toCodePoint((char) codeUnit, (char) lowSurrogate) : codeUnit);
    return isPair ? end + UNICODE_ESCAPE_BYTES : end;
  }

  private static int parseCodeUnit(byte[] json, int offset, int limit) {
    if (limit - offset < UNICODE_ESCAPE_BYTES || json[offset] != '\\' || json[offset + 1] != 'u') {
      return -1;
    }
    int codeUnit = 0;
    for (int i = offset + 2; i < offset + UNICODE_ESCAPE_BYTES; i++) {
      if (!HexFormat.isHexDigit(json[i])) {
        return -1;
      }
      codeUnit = codeUnit << 4 | HexFormat.fromHexDigit(json[i]);
    }
    return codeUnit;
  }

  // The JDK's encoder would replace an unpaired surrogate with a question mark.
  private void appendCodePoint(int codePoint) {
    int trailBytes = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3;
    int lengthPrefix = trailBytes == 0 ? 0 : 0xff80 >> trailBytes;
    buffer[size++] = (byte) (lengthPrefix | (codePoint >> (6 * trailBytes)));
    for (int remaining = trailBytes - 1; remaining >= 0; remaining--) {
      buffer[size++] = (byte) (0x80 | ((codePoint >> (6 * remaining)) & 0x3f));
    }
  }
}
