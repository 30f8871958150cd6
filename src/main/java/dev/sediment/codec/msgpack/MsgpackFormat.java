package dev.sediment.codec.msgpack;

import dev.sediment.util.Bytes;

/// Sizes and validation of msgpack tokens. A token is a scalar with its payload, or an array or map
/// header.
public final class MsgpackFormat {
  /// The maximum nesting depth of a record, which prevents stack overflow in recursive code.
  public static final int MAX_DEPTH = 100;

  /// Result of [#findValueEnd]: the value extends past `limit`.
  public static final int TRUNCATED = -1;

  /// Result of [#findValueEnd]: the value contains the reserved code 0xC1.
  public static final int MALFORMED = -2;

  /// Result of [#findValueEnd]: the nesting depth exceeds `maxDepth`.
  public static final int TOO_DEEP = -3;

  // For codes 0xC0 to 0xDF: the size before the payload, or the total size of a fixed-size token.
  private static final byte[] HEADER_SIZES = {
    1, 0, 1, 1, 2, 3, 5, 3, 4, 6, 5, 9, 2, 3, 5, 9, 2, 3, 5, 9, 3, 4, 6, 10, 18, 2, 3, 5, 3, 5, 3, 5
  };

  // The size of each fixed-size scalar by code, and 0 for other codes.
  private static final byte[] SCALAR_SIZES = new byte[256];

  static {
    for (int code = 0; code < 256; code++) {
      boolean isFixint = code < 0x80 || code >= 0xe0;
      boolean isFixedSize =
          isFixint || (code >= 0xc0 && code <= 0xc3) || (code >= 0xca && code <= 0xd8);
      SCALAR_SIZES[code] = isFixedSize ? (byte) getHeaderSize((byte) code) : 0;
    }
  }

  private MsgpackFormat() {}

  /// Returns the number of token bytes that [#getPayloadSize] and [#getChildCount] require: the
  /// entire token unless it has a variable-length payload. Returns 0 for code 0xC1.
  public static int getHeaderSize(byte code) {
    return (code & 0xe0) == 0xc0 ? HEADER_SIZES[code & 0x1f] : 1;
  }

  /// Returns the number of bytes after the header of the token at `offset`.
  public static long getPayloadSize(byte[] bytes, int offset) {
    int code = bytes[offset] & 0xff;
    if ((code & 0xe0) == 0xa0) {
      return code & 0x1f;
    }
    return switch (code) {
      case 0xc4, 0xc7, 0xd9 -> bytes[offset + 1] & 0xff;
      case 0xc5, 0xc8, 0xda -> Bytes.getShort(bytes, offset + 1) & 0xffff;
      case 0xc6, 0xc9, 0xdb -> Bytes.getInt(bytes, offset + 1) & 0xffffffffL;
      default -> 0;
    };
  }

  /// Returns the number of elements, or keys plus values, of the token at `offset`.
  public static long getChildCount(byte[] bytes, int offset) {
    int code = bytes[offset] & 0xff;
    if ((code & 0xe0) == 0x80) {
      return code < 0x90 ? 2L * (code & 0xf) : code & 0xf;
    }
    return switch (code) {
      case 0xdc -> Bytes.getShort(bytes, offset + 1) & 0xffff;
      case 0xdd -> Bytes.getInt(bytes, offset + 1) & 0xffffffffL;
      case 0xde -> 2L * (Bytes.getShort(bytes, offset + 1) & 0xffff);
      case 0xdf -> 2 * (Bytes.getInt(bytes, offset + 1) & 0xffffffffL);
      default -> 0;
    };
  }

  /// Validates the value at `start` and returns its end offset, or [#TRUNCATED], [#MALFORMED] or
  /// [#TOO_DEEP]. A flat map has a depth of 1.
  public static int findValueEnd(byte[] bytes, int start, int limit, int maxDepth) {
    return findValueEnd(bytes, start, limit, 1, maxDepth);
  }

  private static int findValueEnd(
      byte[] bytes, int start, int limit, long valueCount, int remainingDepth) {
    int offset = start;
    for (long remaining = valueCount; remaining > 0; remaining--) {
      if (offset >= limit) {
        return TRUNCATED;
      }
      byte code = bytes[offset];
      if ((code & 0xe0) == 0xa0) {
        offset += 1 + (code & 0x1f);
        continue;
      }
      if (code == (byte) 0xd9 && offset + 1 < limit) {
        offset += 2 + (bytes[offset + 1] & 0xff);
        continue;
      }
      int scalarSize = SCALAR_SIZES[code & 0xff];
      if (scalarSize > 0) {
        offset += scalarSize;
        continue;
      }
      int headerSize = getHeaderSize(code);
      if (headerSize == 0) {
        return MALFORMED;
      }
      if (headerSize > limit - offset) {
        return TRUNCATED;
      }
      if ((code & 0xe0) == 0x80 || (code & 0xfc) == 0xdc) {
        if (remainingDepth == 0) {
          return TOO_DEEP;
        }
        long childCount = getChildCount(bytes, offset);
        offset = findValueEnd(bytes, offset + headerSize, limit, childCount, remainingDepth - 1);
        if (offset < 0) {
          return offset;
        }
      } else {
        long nextOffset = offset + headerSize + getPayloadSize(bytes, offset);
        if (nextOffset > limit) {
          return TRUNCATED;
        }
        offset = (int) nextOffset;
      }
    }
    return offset > limit ? TRUNCATED : offset;
  }
}
