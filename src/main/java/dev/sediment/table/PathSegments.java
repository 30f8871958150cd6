package dev.sediment.table;

import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

/// Encodes tags and values as path segments that are safe in S3 keys and file system paths.
public final class PathSegments {
  /// NAME_MAX on Linux.
  static final int MAX_SEGMENT_BYTES = 255;

  static final int HASH_LENGTH = 8;
  private static final String HIVE_ESCAPES = "\"#%'*/:=?\\{[]^";

  private PathSegments() {}

  /// Applies Hive's partition value escaping, which readers reverse.
  public static String escape(String value) {
    var escaped = new StringBuilder();
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      if (c < ' ' || c == 0x7f || HIVE_ESCAPES.indexOf(c) >= 0) {
        escaped.append('%').append(HexFormat.of().withUpperCase().toHexDigits((byte) c));
      } else {
        escaped.append(c);
      }
    }
    return escaped.toString();
  }

  /// Returns `value`, truncated with a hash suffix if its escaped form exceeds `maxBytes` or it
  /// contains characters that are invalid in S3 listings.
  public static String truncateWithHash(String value, int maxBytes) {
    int usedBytes = 0;
    int truncationIndex = 0;
    for (int index = 0; index < value.length(); ) {
      int codePoint = value.codePointAt(index);
      usedBytes += getUtf8Length(escape(Character.toString(codePoint)));
      if (usedBytes > maxBytes || codePoint == 0xfffe || codePoint == 0xffff) {
        return value.substring(0, truncationIndex) + "-" + computeHash(value);
      }
      index += Character.charCount(codePoint);
      truncationIndex = usedBytes < maxBytes - HASH_LENGTH ? index : truncationIndex;
    }
    return value;
  }

  /// Escapes a leading dot or underscore in each segment, to prevent hidden paths and traversal.
  public static String escapeHiddenSegments(String path) {
    return ("/" + path).replace("/.", "/%2E").replace("/_", "/%5F").substring(1);
  }

  /// Rejects a configured path unless it is relative, with no hidden or traversal segments.
  public static void validatePath(String path) {
    for (String segment : path.split("/", -1)) {
      if (segment.isEmpty() || segment.startsWith(".") || segment.startsWith("_")) {
        throw new IllegalArgumentException(
            "path segments cannot be empty or start with . or _, as in " + quote(path));
      }
      if (segment.chars().anyMatch(c -> c < ' ' || c == 0x7f || c == '\\' || c >= 0xfffe)) {
        throw new IllegalArgumentException(
            "path segment " + quote(segment) + " contains a backslash or a control character");
      }
    }
  }

  public static int getUtf8Length(String value) {
    return value.getBytes(UTF_8).length;
  }

  static String computeHash(String value) {
    var crc = new CRC32C();
    crc.update(value.getBytes(UTF_8));
    return HexFormat.of().toHexDigits((int) crc.getValue());
  }
}
