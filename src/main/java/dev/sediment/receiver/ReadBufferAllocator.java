package dev.sediment.receiver;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import java.util.function.BooleanSupplier;

/// Sizes the reads of one connection. Allows one read per event loop iteration for fairness, and
/// only a minimal read under backpressure, so that thousands of readable sockets cannot fill the
/// heap before each is paused.
@SuppressWarnings("deprecation") // Handle, which Netty's own interface still returns.
public record ReadBufferAllocator(Channel channel, BooleanSupplier backpressureActive)
    implements RecvByteBufAllocator {
  public static final int MAX_READ_BYTES = 128 << 10;
  private static final int MIN_READ_BYTES = 512;

  // With a heap this small, Netty's default allocator does not pool and zeroes each read buffer.
  private static final ByteBufAllocator POOLED_ALLOCATOR =
      new PooledByteBufAllocator(true, 0, 1, 8 << 10, 5, 0, 0, false);

  /// Returns true if the last read from `channel` consumed all available bytes.
  public static boolean isSocketDrained(Channel channel) {
    Handle handle = channel.unsafe().recvBufAllocHandle();
    return handle.lastBytesRead() < handle.attemptedBytesRead();
  }

  @Override
  public Handle newHandle() {
    return new DelegatingHandle(
        new AdaptiveRecvByteBufAllocator(MIN_READ_BYTES, 4 * MIN_READ_BYTES, MAX_READ_BYTES)
            .newHandle()) {
      @Override
      public ByteBuf allocate(ByteBufAllocator allocator) {
        return backpressureActive.getAsBoolean()
            ? allocator.ioBuffer(MIN_READ_BYTES)
            : super.allocate(POOLED_ALLOCATOR);
      }

      @Override
      public boolean continueReading() {
        return false;
      }

      @Override
      public void lastBytesRead(int byteCount) {
        // Netty ignores ALLOW_HALF_CLOSURE on a Unix socket, and would close it with acks unsent.
        if (byteCount < 0 && !(channel instanceof SocketChannel)) {
          super.lastBytesRead(0);
          channel.pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
        } else {
          super.lastBytesRead(byteCount);
        }
      }
    };
  }
}
