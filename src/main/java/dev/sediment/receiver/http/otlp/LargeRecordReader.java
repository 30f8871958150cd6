package dev.sediment.receiver.http.otlp;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.http.otlp.MessageType.ScalarType;

/// Copies one protobuf `LogRecord` of any size to memory, with a placeholder for each long string.
final class LargeRecordReader {
  private final DeferredStrings strings;
  private final MsgpackWriter out = new MsgpackWriter();

  LargeRecordReader(DeferredStrings strings) {
    this.strings = strings;
  }

  ProtobufReader readRecord(FieldScanner fields) throws IOException {
    copyMessage(fields, MessageType.LOG_RECORD, MessageType.MAX_MESSAGE_DEPTH);
    return new ProtobufReader(out.getBytes(), 0, out.size());
  }

  private void copyMessage(FieldScanner fields, MessageType type, int remainingDepth)
      throws IOException {
    if (remainingDepth == 0) {
      throw new ProtobufReader.TooDeepException();
    }
    long copiedOffset = fields.getPosition();
    while (fields.next()) {
      if (fields.valueLength < DeferredStrings.MIN_STRING_BYTES) {
        continue;
      }
      MessageType.Field field = type.findField(fields.fieldNumber);
      if (field != null && field.type() == ScalarType.HEX) {
        continue;
      }
      copyRange(fields.window, copiedOffset, fields.tagOffset);
      copiedOffset = fields.getPosition();
      if (field != null) {
        copyLongField(fields, field, remainingDepth);
      }
    }
    copyRange(fields.window, copiedOffset, fields.endOffset);
  }

  private void copyLongField(FieldScanner fields, MessageType.Field field, int remainingDepth)
      throws IOException {
    // Every known field has a tag of one byte.
    byte[] header = new byte[1 + JsonToProtobuf.LENGTH_BYTES];
    header[0] = (byte) ((field.number() << 3) | ProtobufReader.LENGTH_DELIMITED);
    int valueStart = out.writeRaw(header, 0, header.length).size();
    if (field.type() instanceof MessageType messageType) {
      copyMessage(fields.scanValue(), messageType, remainingDepth - 1);
    } else {
      BodyWindow window = fields.window;
      long offset = fields.valueOffset;
      int length = fields.valueLength;
      byte[] placeholder =
          strings.addString(length, List.of(() -> window.openRange(offset, length)));
      out.writeRaw(placeholder, 0, placeholder.length);
    }
    JsonToProtobuf.putPaddedLength(out.getBytes(), valueStart, out.size());
  }

  private void copyRange(BodyWindow window, long startOffset, long endOffset) throws IOException {
    DeferredStrings.checkRemainingSize(out.size() + (endOffset - startOffset));
    int length = (int) (endOffset - startOffset);
    int index = window.loadRange(startOffset, length);
    out.writeRaw(window.getBytes(), index, index + length);
  }
}
