package dev.sediment.transform.redact;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;

/// Copies a value recursively, letting subclasses rewrite maps and strings.
abstract class ValueRewriter {
  final void copy(MsgpackCursor in, MsgpackWriter out) {
    switch (in.peekType()) {
      case MAP -> copyMap(in, out);
      case STRING -> {
        int valueOffset = in.getPosition();
        int from = in.readStringBytes();
        if (!rewriteString(in.getBytes(), from, in.getPosition(), out)) {
          out.writeRaw(in.getBytes(), valueOffset, in.getPosition());
        }
      }
      case ARRAY -> {
        int elementCount = in.readArrayHeader();
        out.writeArrayHeader(elementCount);
        for (int remaining = elementCount; remaining > 0; remaining--) {
          copy(in, out);
        }
      }
      default -> copyScalar(in, out);
    }
  }

  /// Copies a value that is neither a container nor a string.
  void copyScalar(MsgpackCursor in, MsgpackWriter out) {
    out.copyValue(in);
  }

  abstract void copyMap(MsgpackCursor in, MsgpackWriter out);

  /// Writes the rewritten string and returns true. If it is unchanged, only returns false.
  abstract boolean rewriteString(byte[] bytes, int from, int to, MsgpackWriter out);
}
