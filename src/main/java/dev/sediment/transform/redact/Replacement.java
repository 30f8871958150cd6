package dev.sediment.transform.redact;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sediment.codec.msgpack.MsgpackWriter;

/// What is written for a redacted span.
enum Replacement {
  /// The mask's replacement, or [#REMOVED_MARKER].
  MARKER,
  /// One asterisk per byte, which keeps a length header valid that has already been written.
  SAME_LENGTH;

  static final byte[] REMOVED_MARKER = "[removed]".getBytes(UTF_8);
  private static final byte[] ASTERISKS = "*".repeat(256).getBytes(UTF_8);

  void writeSpan(byte[] marker, int spanLength, MsgpackWriter out) {
    if (this == MARKER) {
      out.writeRaw(marker, 0, marker.length);
      return;
    }
    for (int remaining = spanLength; remaining > 0; remaining -= ASTERISKS.length) {
      out.writeRaw(ASTERISKS, 0, Math.min(remaining, ASTERISKS.length));
    }
  }
}
