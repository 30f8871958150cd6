package dev.sediment.receiver;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/// Forwards only complete TLS records, and keeps a partial record in an exactly sized array.
/// Netty's handler would retain a full read buffer for each connection that pauses inside a record,
/// and a few hundred of those exhaust direct memory.
public final class TlsRecordDecoder extends ChannelInboundHandlerAdapter {
  private static final int HEADER_BYTES = 5;
  private static final int MIN_CONTENT_TYPE = 20;
  private static final int MAX_CONTENT_TYPE = 23;
  private static final int MAX_RECORD_BYTES = (16 << 10) + 2048;
  private static final byte[] EMPTY_BYTES = {};

  private byte[] partialRecord = EMPTY_BYTES;

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf bytes = prependPartialRecord(context, (ByteBuf) message);
    int end = findEndOfCompleteRecords(bytes);
    int tailBytes = bytes.writerIndex() - end;
    partialRecord = tailBytes == 0 ? EMPTY_BYTES : ByteBufUtil.getBytes(bytes, end, tailBytes);
    context.fireChannelRead(bytes.writerIndex(end));
  }

  private ByteBuf prependPartialRecord(ChannelHandlerContext context, ByteBuf input) {
    if (partialRecord.length == 0) {
      return input;
    }
    try {
      int totalBytes = partialRecord.length + input.readableBytes();
      return context.alloc().ioBuffer(totalBytes).writeBytes(partialRecord).writeBytes(input);
    } finally {
      input.release();
    }
  }

  /// Includes all bytes if they are not TLS, so that Netty rejects them.
  private static int findEndOfCompleteRecords(ByteBuf bytes) {
    int offset = bytes.readerIndex();
    while (bytes.writerIndex() - offset >= HEADER_BYTES) {
      int type = bytes.getUnsignedByte(offset);
      int length = bytes.getUnsignedShort(offset + 3);
      if (type < MIN_CONTENT_TYPE || type > MAX_CONTENT_TYPE || length > MAX_RECORD_BYTES) {
        return bytes.writerIndex();
      }
      if (length > bytes.writerIndex() - offset - HEADER_BYTES) {
        break;
      }
      offset += HEADER_BYTES + length;
    }
    return offset;
  }
}
