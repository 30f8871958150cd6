package dev.sediment.receiver.forward;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.STALL_TIMEOUT;
import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.TRUNCATED;
import static dev.sediment.receiver.ConnectionRejectedException.fromCommitFailure;
import static dev.sediment.receiver.ConnectionRejectedException.fromConnectionFailure;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import module java.base;

import dev.sediment.buffer.BufferAppender;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.EventLoopLivenessProbe;
import dev.sediment.receiver.EventLoopTasks;
import dev.sediment.receiver.ReadBufferAllocator;
import dev.sediment.receiver.ReadCoalescer;
import dev.sediment.receiver.StallTimeout;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/// Manages the lifecycle of one connection: backpressure, acks and shutdown. Complete requests are
/// stored and acked before any close. Confined to the connection's event loop.
@SuppressWarnings("FutureReturnValueIgnored") // A failed write or close ends in channelInactive.
final class ForwardConnectionHandler extends ChannelInboundHandlerAdapter {
  /// User events that the server fires, in this order, to stop a connection.
  enum ShutdownPhase {
    /// Close once the sender is idle.
    WHEN_IDLE,
    /// Close once the socket is drained and no request is incomplete.
    WHEN_DRAINED,
    IMMEDIATE
  }

  private static final int MAX_PENDING_ACK_BYTES = 16 << 10;
  private static final int TICK_MILLIS = 50;
  private static final int MAX_IDLE_TICKS = 2;
  private static final int MAX_IDLE_TICKS_IN_REQUEST = 20;

  private final ServerContext server;
  private final Channel channel;
  private final String peer;
  private final BufferAppender appender;
  private final BufferRequestSink requestSink;
  private final StallTimeout stallTimeout;
  private final InboundBuffer inboundBuffer;
  private final EventLoopLivenessProbe livenessProbe;
  private final ReadCoalescer coalescer;
  private @Nullable ShutdownPhase shutdownPhase;
  private int idleTickCount;
  private int pendingAckBytes;
  private long lastReadNanos;
  private boolean hasNewInput;
  private boolean awaitingCapacity;
  private boolean coalescing;
  private boolean hasUnreadAcks;
  private boolean closing;
  private boolean rejectionReported;

  ForwardConnectionHandler(
      ServerContext server, Channel channel, String peer, BufferAppender appender) {
    this.server = server;
    this.channel = channel;
    this.peer = peer;
    this.appender = appender;
    coalescer =
        new ReadCoalescer(
            channel.localAddress() instanceof UnixDomainSocketAddress, System.nanoTime());
    requestSink = new BufferRequestSink(server, appender, this::sendAcksAfterCommit);
    inboundBuffer = new InboundBuffer(server, requestSink);
    Duration timeout = server.limits().stallTimeout();
    stallTimeout = new StallTimeout(channel.eventLoop(), timeout, this::handleStallTimeout);
    livenessProbe =
        new EventLoopLivenessProbe(
            channel.eventLoop(), () -> !isPausedForCapacity(), this::updateAutoRead);
    appender.setLivenessProbe(livenessProbe);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message)
      throws ConnectionRejectedException {
    ByteBuf input = (ByteBuf) message;
    try {
      if (!hasNewInput && pendingAckBytes == 0 && inboundBuffer.isAtRequestBoundary()) {
        appender.recordBurstStart();
      }
      lastReadNanos = System.nanoTime();
      coalescer.recordRead(input.readableBytes());
      while (input.isReadable() && !closing) {
        hasNewInput = true;
        inboundBuffer.read(input, awaitingCapacity && inboundBuffer.isAtRequestBoundary());
      }
    } finally {
      input.release();
    }
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    if (hasNewInput && !closing) {
      hasNewInput = false;
      commitAndApplyBackpressure();
      if (requestSink.isSenderWithoutAcks()
          && shutdownPhase == null
          && ReadBufferAllocator.isSocketDrained(channel)) {
        pauseToCoalesce();
      }
      if (shutdownPhase == ShutdownPhase.WHEN_DRAINED
          && inboundBuffer.getIncompleteRequestBytes() == 0
          && ReadBufferAllocator.isSocketDrained(channel)) {
        closeGracefully();
      }
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    // Sampled only here, because a channel whose output is shut down is never writable.
    hasUnreadAcks = !channel.isWritable();
    if (!closing) {
      updateAutoRead();
      updateStallTimeout();
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    switch (event) {
      case ChannelInputShutdownEvent _, SslCloseCompletionEvent _ -> {
        closeGracefully();
        appender.recordSenderClose(hasUnackedInput());
      }
      case SslHandshakeCompletionEvent handshake
          when handshake.cause() instanceof SSLException && !closing ->
          exceptionCaught(context, handshake.cause());
      case ShutdownPhase phase -> enterShutdownPhase(phase);
      default -> {}
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (cause instanceof SocketException) {
      // A reset is the reply to an ack that was written to a closed socket.
      appender.recordSenderClose(true);
    }
    rejectAndClose(fromConnectionFailure(cause));
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    boolean isUnexpectedClose = endInput();
    appender.recordSenderClose(isUnexpectedClose || hasUnackedInput());
    appender.close();
    stallTimeout.close();
  }

  private boolean hasUnackedInput() {
    return pendingAckBytes > 0 || !inboundBuffer.isAtRequestBoundary();
  }

  /// Decodes the bytes deferred for lack of buffer capacity. Returns false if decoding fails.
  private boolean tryDecodeDeferred() {
    try {
      inboundBuffer.decodeDeferred();
      return true;
    } catch (ConnectionRejectedException | RuntimeException | Error e) {
      reportRejection(fromConnectionFailure(e));
      return false;
    }
  }

  private void commitAndApplyBackpressure() {
    coalescer.recordRequests(requestSink.commit());
    if (!awaitingCapacity && (inboundBuffer.hasDeferredBytes() || appender.isBlocked())) {
      awaitingCapacity = true;
      appender.runWhenUnblocked(() -> EventLoopTasks.execute(channel, this::resumeReading));
    }
    updateAutoRead();
    updateStallTimeout();
    idleTickCount = 0;
  }

  private void pauseToCoalesce() {
    long pauseNanos = coalescer.computePauseNanos(System.nanoTime());
    if (pauseNanos > 0 && !coalescing) {
      setCoalescing(true);
      channel.eventLoop().schedule(() -> setCoalescing(false), pauseNanos, NANOSECONDS);
    }
  }

  private void setCoalescing(boolean coalescing) {
    this.coalescing = coalescing;
    updateAutoRead();
  }

  private void updateStallTimeout() {
    if (hasUnreadAcks || (inboundBuffer.getIncompleteRequestBytes() > 0 && !awaitingCapacity)) {
      stallTimeout.restart();
    } else {
      stallTimeout.stop();
    }
  }

  private void sendAcksAfterCommit(
      CompletableFuture<Void> commit, @Nullable MsgpackWriter acks, int ackCount) {
    long readNanos = lastReadNanos;
    pendingAckBytes += acks == null ? 0 : acks.size();
    // Commits complete in order. A successful one without acks need not wake the event loop.
    commit.whenComplete((_, failure) -> {
      if (failure != null) {
        EventLoopTasks.execute(channel, () -> rejectAndClose(fromCommitFailure(failure)));
      } else if (acks != null) {
        EventLoopTasks.executeAfterPoll(channel, () -> sendAcks(acks, ackCount, readNanos));
      }
    });
  }

  private void sendAcks(MsgpackWriter acks, int ackCount, long readNanos) {
    server.counters().ackLatency.recordSeconds((System.nanoTime() - readNanos) / 1e9, ackCount);
    pendingAckBytes -= acks.size();
    appender.recordAck();
    channel.writeAndFlush(Unpooled.wrappedBuffer(acks.getBytes(), 0, acks.size()));
    updateAutoRead();
  }

  private void rejectAndClose(@Nullable ConnectionRejectedException rejection) {
    reportRejection(rejection);
    closeGracefully();
  }

  private void resumeReading() {
    awaitingCapacity = false;
    if (!tryDecodeDeferred()) {
      closeGracefully();
    } else if (!closing) {
      commitAndApplyBackpressure();
    }
  }

  /// Also pauses a sender that does not read its acks. A liveness probe suspends the limit on
  /// pending acks, because those acks may be waiting for it.
  private void updateAutoRead() {
    boolean paused = closing || coalescing || isPausedForCapacity() || hasUnreadAcks;
    boolean canQueueAcks = pendingAckBytes < MAX_PENDING_ACK_BYTES || livenessProbe.isActive();
    channel.config().setAutoRead(!paused && canQueueAcks);
  }

  /// A sender with acks gets one more read at a request boundary, so that its close is seen under
  /// backpressure. Any bytes of that read are deferred.
  private boolean isPausedForCapacity() {
    return awaitingCapacity
        && !(requestSink.isSenderWithAcks() && inboundBuffer.isAtRequestBoundary());
  }

  private void handleStallTimeout() {
    String reason = hasUnreadAcks ? "peer did not read its acks" : "peer stalled in a request";
    reportRejection(STALL_TIMEOUT.createException(reason + " for longer than limits.silence"));
    channel.close();
  }

  private void enterShutdownPhase(ShutdownPhase phase) {
    shutdownPhase = phase;
    setCoalescing(false);
    if (phase == ShutdownPhase.IMMEDIATE && inboundBuffer.hasDeferredBytes()) {
      // The deferred request may be an abandoned attempt, whose close the next poll reads.
      resumeReading();
      EventLoopTasks.executeAfterPoll(channel, this::closeGracefully);
    } else if (phase == ShutdownPhase.IMMEDIATE) {
      closeGracefully();
    } else if (phase == ShutdownPhase.WHEN_IDLE) {
      // A half-close is the only way to make a sender without acks fail over while it is still
      // being read.
      if (requestSink.isSenderWithoutAcks() && channel.pipeline().get(SslHandler.class) == null) {
        ((DuplexChannel) channel).shutdownOutput();
      }
      idleTickCount = 0;
      pollForIdle();
    }
  }

  /// Counts ticks instead of elapsed time, because the sockets are polled between two ticks.
  private void pollForIdle() {
    idleTickCount = awaitingCapacity ? 0 : idleTickCount + 1;
    boolean inRequest = inboundBuffer.getIncompleteRequestBytes() > 0;
    if (idleTickCount > (inRequest ? MAX_IDLE_TICKS_IN_REQUEST : MAX_IDLE_TICKS)) {
      closeGracefully();
    } else if (!closing) {
      channel.eventLoop().schedule(this::pollForIdle, TICK_MILLIS, MILLISECONDS);
    }
  }

  /// Stops reading, and closes the channel after all acks are written.
  private void closeGracefully() {
    if (!endInput()) {
      return;
    }
    updateAutoRead();
    if (inboundBuffer.hasReceivedInput()) {
      appender
          .commit()
          .whenComplete((_, _) -> EventLoopTasks.executeAfterPoll(channel, this::closeAfterAcks));
    } else {
      channel.close();
    }
  }

  private void closeAfterAcks() {
    if (channel.isActive()) {
      stallTimeout.restart();
      channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }
  }

  /// Returns false if the input has already ended.
  private boolean endInput() {
    if (closing) {
      return false;
    }
    closing = true;
    stallTimeout.stop();
    // Queued, so that the caller records the sender's close before the probes complete.
    EventLoopTasks.execute(channel, livenessProbe::close);
    tryDecodeDeferred();
    requestSink.commit();
    inboundBuffer.close();
    long discardedBytes = inboundBuffer.getIncompleteRequestBytes();
    if (discardedBytes > 0) {
      String reason = "discarded " + discardedBytes + " bytes of an incomplete request";
      reportRejection(TRUNCATED.createException(reason));
    } else if (inboundBuffer.hasSkippedValues() && !rejectionReported) {
      String message = "Skipped values from " + peer + " that are not requests";
      server.logger().warn("skipped-values", message);
    }
    return true;
  }

  /// Reports only the first rejection, because later ones are its consequences.
  private void reportRejection(@Nullable ConnectionRejectedException rejection) {
    if (rejection != null && !rejectionReported) {
      rejectionReported = true;
      server.reportRejection(peer, rejection);
    }
  }
}
