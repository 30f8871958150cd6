package dev.sediment.codec.json;

import static dev.sediment.util.ByteSearch.LOW_BITS;

import dev.sediment.util.ByteSearch;
import dev.sediment.util.Bytes;

/// Tracks JSON nesting, to delimit a value or the elements of the outermost array.
public final class JsonNestingTracker {
  private static final long HIGH_BITS = LOW_BITS << 7;

  private int depth;
  private boolean inString;
  private boolean escaped;

  /// Returns true if `nextByte` is a comma or the closing bracket of the outermost array.
  public boolean consumeAndCheckElementEnd(byte nextByte) {
    if (inString) {
      inString = escaped || nextByte != '"';
      escaped = !escaped && nextByte == '\\';
    } else if (nextByte == '"') {
      inString = true;
    } else if (nextByte == '[' || nextByte == '{') {
      depth++;
    } else if (nextByte == ']' || nextByte == '}') {
      return --depth == 0;
    } else if (nextByte == ',') {
      return depth == 1;
    }
    return false;
  }

  /// Consumes bytes through the next element delimiter and returns its offset, or `end` if there is
  /// none. Outside an array nothing is split: the bytes after the closing bracket, or a record.
  public int findElementEnd(byte[] bytes, int start, int end) {
    for (int offset = skipNestedBytes(bytes, start, end);
        offset < end && depth > 0;
        offset = skipNestedBytes(bytes, offset + 1, end)) {
      if (consumeAndCheckElementEnd(bytes[offset])) {
        return offset;
      }
    }
    return end;
  }

  /// Consumes bytes through the end of the outermost object, array or string. Returns the offset
  /// after it, or -1 if it continues past `end`.
  public int findValueEnd(byte[] bytes, int start, int end) {
    for (int offset = skipNestedBytes(bytes, start, end);
        offset < end;
        offset = skipNestedBytes(bytes, offset + 1, end)) {
      consumeAndCheckElementEnd(bytes[offset]);
      if (depth == 0 && !inString) {
        return offset + 1;
      }
    }
    return -1;
  }

  /// Inside an element, consumes a word at a time up to the next bracket, brace or backslash, since
  /// until then only the parity of the quotes matters. Returns the first offset not consumed.
  public int skipNestedBytes(byte[] bytes, int start, int end) {
    if (depth < 2 || escaped) {
      return start;
    }
    int offset = start;
    // Has as many set bits, modulo 2, as there are quotes.
    long quoteBits = 0;
    for (; offset <= end - Long.BYTES; offset += Long.BYTES) {
      long word = Bytes.getLongLe(bytes, offset);
      // Setting bit 5 maps the brackets and the backslash to the range between the braces.
      long stopBits = markRange(word | (LOW_BITS << 5), '{', '}');
      if (stopBits != 0) {
        quoteBits ^= markRange(word, '"', '"') & (Long.lowestOneBit(stopBits) - 1);
        offset += ByteSearch.findFirstMarkedByte(stopBits);
        break;
      }
      quoteBits ^= markRange(word, '"', '"');
    }
    inString ^= (Long.bitCount(quoteBits) & 1) != 0;
    return offset;
  }

  /// Sets the high bit of exactly the bytes from `min` to `max`, which are ASCII.
  private static long markRange(long word, int min, int max) {
    long lowBits = word & ~HIGH_BITS;
    long atLeastMin = lowBits + LOW_BITS * (0x80 - min);
    long aboveMax = lowBits + LOW_BITS * (0x7f - max);
    return atLeastMin & ~aboveMax & ~word & HIGH_BITS;
  }

  public int getDepth() {
    return depth;
  }

  /// Returns true if the bracket just consumed opens an element of the outermost array.
  public boolean isAtElementStart() {
    return depth == 2 && !inString;
  }
}
