package dev.sediment.transform.redact;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;

/// The state of a redaction pass between two parts of a text, as a prefix for the next part.
///
/// @param prefix text that puts the pass in the state that it had at the end of the previous part
/// @param searchStart the offset in `prefix` at which a match may start
/// @param emitStart the offset in `prefix` of the bytes that have not been written yet
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record TextContext(byte[] prefix, int searchStart, int emitStart) {
  static final TextContext START = new TextContext(new byte[0], 0, 0);

  static TextContext decode(MsgpackCursor in) {
    int start = in.readStringBytes();
    byte[] prefix = Arrays.copyOfRange(in.getBytes(), start, in.getPosition());
    return new TextContext(prefix, (int) in.readLong(), (int) in.readLong());
  }

  void encode(MsgpackWriter out) {
    out.writeBinary(prefix, 0, prefix.length).writeLong(searchStart).writeLong(emitStart);
  }

  /// Returns a writer that contains only the prefix.
  MsgpackWriter createWindow() {
    return new MsgpackWriter().writeRaw(prefix, 0, prefix.length);
  }
}
