package dev.sediment.receiver.http;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.NOT_STORED;
import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.STALL_TIMEOUT;
import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.TRUNCATED;
import static dev.sediment.receiver.ConnectionRejectedException.fromConnectionFailure;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import module java.base;

import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.Peer;
import dev.sediment.receiver.ReadBufferAllocator;
import dev.sediment.receiver.StallTimeout;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.ReferenceCountUtil;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/// Runs the exchanges of one connection, one at a time, and manages its reads, timeouts and close.
/// Confined to the connection's event loop.
@SuppressWarnings("FutureReturnValueIgnored") // A failed close ends in channelInactive.
final class HttpConnectionHandler extends ChannelInboundHandlerAdapter {
  /// The user event that makes a connection close after its current request.
  record ShutdownEvent() {}

  private static final Duration BUFFER_CHECK_INTERVAL = Duration.ofMillis(500);

  /// A close with unread input resets the connection, which may destroy the last response.
  private static final int LINGER_MILLIS = 1000;

  private final HttpServerContext server;
  private final Channel channel;
  private final Peer peer;
  private final RequestParser parser;
  private final StallTimeout stallTimeout;
  private final StallTimeout bufferCheckTimer;
  private @Nullable HttpExchange exchange;
  private boolean isAdvancing;
  private boolean isInputEnded;
  private boolean isInputDiscarded;
  private boolean isStopping;
  private boolean isClosing;
  private boolean wasResponding;

  /// Until then the connection may not stay idle, because its peer is not authenticated.
  private boolean hasAcceptedRequest;

  HttpConnectionHandler(HttpServerContext server, Channel channel, Peer peer) {
    this.server = server;
    this.channel = channel;
    this.peer = peer;
    parser = new RequestParser(server.acceptor().getBudget());
    Duration timeout = server.acceptor().getLimits().stallTimeout();
    stallTimeout = new StallTimeout(channel.eventLoop(), timeout, this::handleStallTimeout);
    bufferCheckTimer =
        new StallTimeout(channel.eventLoop(), BUFFER_CHECK_INTERVAL, this::checkBuffer);
    stallTimeout.restart();
    // Input that follows a complete request is retained, so it is read in small amounts.
    BooleanSupplier isWaiting = () -> exchange != null && exchange.isWaitingForBuffer();
    channel.config().setRecvByteBufAllocator(new ReadBufferAllocator(channel, isWaiting));
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf input = (ByteBuf) message;
    server.counters().receivedBytes.add(input.readableBytes());
    if (isClosing || isInputDiscarded) {
      input.release();
    } else {
      parser.addInput(input);
      advance();
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    switch (event) {
      case ChannelInputShutdownEvent _, SslCloseCompletionEvent _ -> {
        isInputEnded = true;
        if (isClosing) {
          channel.close();
        }
        advance();
      }
      case SslHandshakeCompletionEvent handshake when handshake.cause() instanceof SSLException ->
          exceptionCaught(context, handshake.cause());
      case ShutdownEvent _ -> {
        isStopping = true;
        advance();
      }
      default -> {}
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    closeImmediately(fromConnectionFailure(cause));
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    isClosing = true;
    if (exchange != null) {
      exchange.abort();
    }
    parser.discardInput();
    stallTimeout.close();
    bufferCheckTimer.close();
  }

  /// Makes all progress that the input and the state of the current exchange allow.
  private void advance() {
    // A response may be written during its request's last step.
    if (isAdvancing || isClosing) {
      return;
    }
    isAdvancing = true;
    try {
      do {
        parseInput();
        handleEndOfConnection();
      } while (tryEndExchange());
      if (!isClosing) {
        retainInput();
        updateReadsAndTimers();
      }
    } catch (Exception e) {
      closeImmediately(fromConnectionFailure(e));
    } finally {
      isAdvancing = false;
    }
  }

  private void parseInput() throws Exception {
    ChannelHandlerContext context = channel.pipeline().lastContext();
    while (!isClosing && (exchange == null || exchange.expectsInput())) {
      HttpObject message = parser.parseNext(context);
      if (message == null) {
        return;
      }
      try {
        if (exchange == null) {
          exchange = new HttpExchange(server, channel, peer, this::advance);
          wasResponding = false;
        }
        exchange.handleMessage(message);
      } finally {
        ReferenceCountUtil.release(message);
      }
    }
  }

  /// Applies a stop of the server, or the end of the input, to the current exchange.
  private void handleEndOfConnection() {
    if (isClosing || !(isStopping || isInputEnded)) {
      return;
    }
    HttpExchange current = exchange;
    boolean isIncomplete = current == null ? parser.hasInput() : current.expectsInput();
    if (isInputEnded && isIncomplete && (current == null || !current.hasResponse())) {
      closeImmediately(TRUNCATED.createException("peer closed the connection within a request"));
    } else if (current == null) {
      closeImmediately(null);
    } else {
      if (isInputEnded) {
        current.startCloseProbe();
      }
      if (isStopping) {
        current.disableKeepAlive();
      }
      if (isStopping && isIncomplete) {
        current.sendResponse(HttpStatusException.forUnavailable("the daemon is stopping"));
      }
    }
  }

  /// Returns true if the next exchange may begin.
  private boolean tryEndExchange() {
    if (isClosing || exchange == null || !exchange.isResponseWritten()) {
      return false;
    }
    if (exchange.expectsInput() && !isInputEnded && !isStopping) {
      return false;
    }
    if (exchange.expectsInput() || !exchange.isKeepAlive()) {
      closeAfterLinger();
      return false;
    }
    hasAcceptedRequest |= exchange.isAccepted();
    exchange = null;
    return true;
  }

  private void retainInput() {
    if (parser.tryCompactInput()) {
      return;
    }
    if (exchange == null || exchange.expectsInput()) {
      closeImmediately(NOT_STORED.createException("heap budget is exhausted by partial requests"));
    } else {
      // A client sends pipelined requests again if the connection closes before their responses.
      isInputDiscarded = true;
      exchange.disableKeepAlive();
    }
  }

  private void updateReadsAndTimers() {
    HttpExchange current = exchange;
    // Reading continues after a complete request, so that the peer's close is seen.
    boolean isPaused =
        current != null && (current.isPaused() || (!current.expectsInput() && parser.hasInput()));
    channel.config().setAutoRead(!isPaused && !isInputEnded);
    boolean isWaitingForBuffer = current != null && current.isWaitingForBuffer();
    if (isWaitingForBuffer) {
      bufferCheckTimer.restart();
    } else {
      bufferCheckTimer.stop();
    }
    if (isWaitingForBuffer || (isIdle() && hasAcceptedRequest)) {
      stallTimeout.stop();
    } else if (current == null || !wasResponding) {
      // A body that is being discarded does not extend the timeout.
      stallTimeout.restart();
      wasResponding = current != null && current.hasResponse();
    }
  }

  private void checkBuffer() {
    if (exchange != null) {
      exchange.checkBuffer();
      advance();
    }
  }

  private void handleStallTimeout() {
    String message = "peer stalled in a request for longer than limits.silence";
    closeImmediately(isIdle() ? null : STALL_TIMEOUT.createException(message));
  }

  private boolean isIdle() {
    return exchange == null && !parser.hasInput();
  }

  private void closeAfterLinger() {
    isClosing = true;
    parser.discardInput();
    stallTimeout.stop();
    if (isInputEnded) {
      channel.close();
      return;
    }
    SslHandler tlsHandler = channel.pipeline().get(SslHandler.class);
    if (tlsHandler != null) {
      tlsHandler.closeOutbound();
    } else {
      ((DuplexChannel) channel).shutdownOutput();
    }
    channel.config().setAutoRead(true);
    var timer = channel.eventLoop().schedule(() -> channel.close(), LINGER_MILLIS, MILLISECONDS);
    channel.closeFuture().addListener(_ -> timer.cancel(false));
  }

  private void closeImmediately(@Nullable ConnectionRejectedException rejection) {
    if (rejection != null && !isClosing) {
      server.reportClose(peer, rejection);
    }
    isClosing = true;
    channel.close();
  }
}
