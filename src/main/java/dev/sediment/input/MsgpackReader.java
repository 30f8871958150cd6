package dev.sediment.input;

import static dev.sediment.codec.msgpack.MsgpackFormat.MAX_DEPTH;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.util.InvalidInputException;
import java.io.IOException;

/// Reads concatenated msgpack maps.
final class MsgpackReader {
  private MsgpackReader() {}

  static void read(StreamBuffer in, ReadAheadQueue queue) throws IOException {
    var cursor = new MsgpackCursor();
    long recordNumber = 1;
    while (true) {
      int end = MsgpackFormat.findValueEnd(in.bytes, in.position, in.limit, MAX_DEPTH);
      if (end >= 0) {
        RowBatch batch = queue.getCurrentBatch();
        batch.out.writeRaw(in.bytes, in.position, end);
        boolean isMap = cursor.reset(in.bytes, in.position).peekType() == ValueType.MAP;
        batch.addRow(recordNumber++).error = isMap ? null : "not a msgpack map";
        in.position = end;
      } else if (end == MsgpackFormat.TOO_DEEP) {
        throw new InvalidInputException(
            "record " + recordNumber + " is nested deeper than " + MAX_DEPTH);
      } else if (end == MsgpackFormat.MALFORMED) {
        throw new InvalidInputException("record " + recordNumber + " is not msgpack");
      } else if (!in.refill()) {
        if (in.position < in.limit) {
          throw new InvalidInputException("unexpected end of file in record " + recordNumber);
        }
        return;
      }
    }
  }
}
