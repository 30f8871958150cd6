package dev.sediment.transform.redact;

import static dev.sediment.util.ByteSearch.LOW_BITS;
import static dev.sediment.util.ByteSearch.markZeroBytes;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sediment.util.ByteSearch;
import dev.sediment.util.Bytes;
import java.util.List;
import java.util.stream.Stream;

/// Checks eight bytes at a time whether a record may contain a removed key in any case or escaping.
/// Most records do not, and skip the traversal. Immutable.
final class KeyPrefilter {
  private static final long CASE_BITS = 0x20 * LOW_BITS;
  // An escape can encode any letter, and the Kelvin sign (lead byte 0xe2) lower-cases to k.
  private static final long BACKSLASHES = '\\' * LOW_BITS;
  private static final long KELVIN_LEAD_BYTES = 0xe2e2e2e2e2e2e2e2L;

  private final byte[][] names;
  private final boolean enabled;

  KeyPrefilter(List<RemoveRule> rules) {
    names = rules.stream().map(rule -> rule.leafName).toArray(byte[][]::new);
    // Other names have more encodings: non-ASCII case variants, or non-string keys.
    String plainName = "(?!(true|false|null)$)[a-z_@][-\\w]*";
    enabled = Stream.of(names).allMatch(name -> new String(name, ISO_8859_1).matches(plainName));
  }

  boolean mayContainKey(byte[] bytes, int from, int to) {
    if (!enabled) {
      return true;
    }
    long specialMask = 0;
    for (int offset = from; offset < to; offset += Long.BYTES) {
      long word = readWord(bytes, offset, to);
      specialMask |= markZeroBytes(word ^ BACKSLASHES) | markZeroBytes(word ^ KELVIN_LEAD_BYTES);
    }
    for (int i = 0; specialMask == 0 && i < names.length; i++) {
      if (containsName(bytes, from, to, names[i])) {
        return true;
      }
    }
    return specialMask != 0;
  }

  /// Compares `name` only at offsets where both its first and its last byte match.
  private static boolean containsName(byte[] bytes, int from, int to, byte[] name) {
    int lastIndex = name.length - 1;
    long firstBytePattern = name[0] * LOW_BITS;
    long lastBytePattern = name[lastIndex] * LOW_BITS;
    for (int offset = from; offset < to - lastIndex; offset += Long.BYTES) {
      long differenceBits =
          (readWord(bytes, offset, to) ^ firstBytePattern)
              | (readWord(bytes, offset + lastIndex, to) ^ lastBytePattern);
      for (long candidateMask = markZeroBytes(differenceBits & ~CASE_BITS);
          candidateMask != 0;
          candidateMask &= candidateMask - 1) {
        int start = offset + ByteSearch.findFirstMarkedByte(candidateMask);
        int matchedLength = 0;
        while (matchedLength <= lastIndex
            && start + matchedLength < to
            && LowerCasePath.toLowerCase(bytes[start + matchedLength]) == name[matchedLength]) {
          matchedLength++;
        }
        if (matchedLength > lastIndex) {
          return true;
        }
      }
    }
    return false;
  }

  private static long readWord(byte[] bytes, int offset, int to) {
    int remainingBytes = to - offset;
    return remainingBytes >= Long.BYTES
        ? Bytes.getLongLe(bytes, offset)
        : Bytes.getWord(bytes, offset, remainingBytes);
  }
}
