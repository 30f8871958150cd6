package dev.sediment.receiver.forward;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.ReadBufferAllocator;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/// Passes the input of one connection to its decoder, and defers bytes while the buffer has no
/// capacity. Confined to the connection's event loop.
final class InboundBuffer {
  private static final ThreadLocal<byte[]> READ_BUFFER =
      ThreadLocal.withInitial(() -> new byte[ReadBufferAllocator.MAX_READ_BYTES]);

  private final ServerContext serverContext;
  private final RequestSink sink;
  private @Nullable RequestDecoder decoder;
  private @Nullable MsgpackWriter deferredBytes;

  InboundBuffer(ServerContext serverContext, RequestSink sink) {
    this.serverContext = serverContext;
    this.sink = sink;
  }

  /// Consumes at most one read buffer of `input`, and defers it if `isPaused` is true.
  void read(ByteBuf input, boolean isPaused) throws ConnectionRejectedException {
    byte[] bytes = READ_BUFFER.get();
    int length = Math.min(input.readableBytes(), bytes.length);
    input.readBytes(bytes, 0, length);
    serverContext.counters().receivedBytes.add(length);
    if (deferredBytes != null) {
      deferredBytes.writeRaw(bytes, 0, length);
    } else if (isPaused) {
      deferredBytes = new MsgpackWriter().writeRaw(bytes, 0, length);
    } else {
      decode(bytes, length);
    }
  }

  void decodeDeferred() throws ConnectionRejectedException {
    MsgpackWriter deferredInput = deferredBytes;
    deferredBytes = null;
    if (deferredInput != null) {
      decode(deferredInput.getBytes(), deferredInput.size());
    }
  }

  boolean hasReceivedInput() {
    return decoder != null;
  }

  boolean hasDeferredBytes() {
    return deferredBytes != null;
  }

  /// Returns true if all input so far has been decoded as complete requests.
  boolean isAtRequestBoundary() {
    return deferredBytes == null && getIncompleteRequestBytes() == 0;
  }

  long getIncompleteRequestBytes() {
    return decoder == null ? 0 : decoder.getIncompleteRequestBytes();
  }

  boolean hasSkippedValues() {
    return decoder != null && decoder.getSkippedValueCount() > 0;
  }

  /// Discards the incomplete request, if any.
  void close() {
    if (decoder != null) {
      decoder.close();
    }
  }

  private void decode(byte[] bytes, int length) throws ConnectionRejectedException {
    if (decoder == null) {
      decoder = new RequestDecoder(bytes[0], serverContext.limits(), serverContext.budget(), sink);
    }
    int consumedBytes = decoder.decode(bytes, 0, length);
    if (consumedBytes < length) {
      deferredBytes = new MsgpackWriter().writeRaw(bytes, consumedBytes, length);
    }
  }
}
