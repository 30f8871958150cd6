package dev.sediment.receiver.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import module java.base;

import dev.sediment.receiver.Peer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import org.jspecify.annotations.Nullable;

/// One request and its response. After an early response the rest of the body is read and
/// discarded, because most clients read nothing until they have sent it. Confined to the event
/// loop.
@SuppressWarnings("FutureReturnValueIgnored") // A failed write ends in channelInactive.
final class HttpExchange {
  private static final int CLOSE_PROBE_MILLIS = 250;

  private final HttpServerContext server;
  private final Channel channel;
  private final Peer peer;
  private final Runnable progressListener;

  private ResponseFormat format = ResponseFormat.TEXT;
  private boolean isHeadMethod;
  private boolean isHealthCheck;
  private boolean keepAlive;
  private @Nullable IngestRequest request;
  private boolean isRequestComplete;
  private boolean isFramingLost;
  private boolean isPaused;
  private long requestEndNanos;

  private boolean hasResponse;
  private @Nullable HttpStatusException error;
  private boolean isProbing;
  private int writtenPrefixLength;
  private boolean isResponseWritten;

  /// `progressListener` runs when the state changes other than by a call.
  HttpExchange(HttpServerContext server, Channel channel, Peer peer, Runnable progressListener) {
    this.server = server;
    this.channel = channel;
    this.peer = peer;
    this.progressListener = progressListener;
  }

  /// Handles the next part of the request.
  void handleMessage(HttpObject message) {
    try {
      if (message.decoderResult().isFailure()) {
        isFramingLost = true;
        throw HttpStatusException.forBadRequest(describeSyntaxError(message));
      }
      isRequestComplete = message instanceof LastHttpContent;
      if (message instanceof HttpRequest head) {
        handleHead(head);
      } else if (request != null && !hasResponse) {
        handleContent(request, (HttpContent) message);
      }
    } catch (IOException | RuntimeException e) {
      sendResponse(HttpStatusException.fromFailure(e));
    }
  }

  /// Returns true if further input belongs to this request, and can be parsed.
  boolean expectsInput() {
    return !isRequestComplete && !isFramingLost;
  }

  boolean isPaused() {
    return isPaused && !hasResponse;
  }

  /// Returns true if progress depends on the buffer, and not on the peer.
  boolean isWaitingForBuffer() {
    return !hasResponse && (isPaused || isRequestComplete);
  }

  /// Returns true if the request has passed the checks of its head.
  boolean isAccepted() {
    return request != null;
  }

  boolean hasResponse() {
    return hasResponse;
  }

  boolean isResponseWritten() {
    return isResponseWritten;
  }

  boolean isKeepAlive() {
    return keepAlive && !isFramingLost;
  }

  void disableKeepAlive() {
    keepAlive = false;
  }

  /// Answers with 503 if the request waits for a buffer that is full or failing.
  void checkBuffer() {
    try {
      if (request != null && isWaitingForBuffer()) {
        request.checkBuffer();
      }
    } catch (HttpStatusException e) {
      sendResponse(e);
    }
  }

  /// Determines whether a peer that has ended its output still reads. One that has closed its
  /// socket replies to the start of the response with a reset, which fails the next write.
  void startCloseProbe() {
    if (request == null || hasResponse || writtenPrefixLength > 0) {
      return;
    }
    request.markDoubtful();
    isProbing = true;
    tryWritePrefix(ResponseFormat.PREFIX.length() - 1);
    channel.eventLoop().schedule(this::endCloseProbe, CLOSE_PROBE_MILLIS, TimeUnit.MILLISECONDS);
  }

  /// Sends 200 if `responseError` is null. Only the first call has an effect.
  void sendResponse(@Nullable HttpStatusException responseError) {
    if (hasResponse) {
      return;
    }
    hasResponse = true;
    error = responseError;
    if (responseError != null && !isHealthCheck) {
      server.reportError(peer, responseError);
      if (request != null && responseError.isRetryable()) {
        request.end(false);
      }
    }
    if (!isProbing) {
      writeResponse();
    }
  }

  /// Must be called when the connection has closed.
  void abort() {
    hasResponse = true;
    isProbing = false;
    if (request != null) {
      request.end(false);
    }
  }

  private void handleHead(HttpRequest httpRequest) throws IOException {
    var head = new RequestHead(httpRequest);
    format = head.responseFormat;
    isHeadMethod = httpRequest.method().equals(HttpMethod.HEAD);
    boolean isKeepAliveRequested = HttpUtil.isKeepAlive(httpRequest);
    boolean expectsContinue = HttpUtil.is100ContinueExpected(httpRequest);
    // Without a 100 response, the client may or may not send the body.
    keepAlive = isKeepAliveRequested && !expectsContinue;
    if (head.isHealthCheck()) {
      isHealthCheck = true;
      server.checkBufferAvailable();
      sendResponse(null);
      return;
    }
    request = new IngestRequest(server, channel, peer, head);
    keepAlive = isKeepAliveRequested;
    if (expectsContinue) {
      channel.writeAndFlush(Unpooled.copiedBuffer("HTTP/1.1 100 Continue\r\n\r\n", US_ASCII));
    }
  }

  private void handleContent(IngestRequest ingestRequest, HttpContent content) throws IOException {
    ingestRequest.appendBody(content.content());
    if (isRequestComplete) {
      isPaused = false;
      requestEndNanos = System.nanoTime();
      ingestRequest.store(failure -> {
        sendResponse(failure == null ? null : HttpStatusException.fromFailure(failure));
        progressListener.run();
      });
    } else if (!isPaused && ingestRequest.isBlocked()) {
      server.checkBufferAvailable();
      isPaused = true;
      ingestRequest.runWhenUnblocked(() -> {
        isPaused = false;
        progressListener.run();
      });
    }
  }

  private void endCloseProbe() {
    if (isProbing) {
      isProbing = false;
      if (hasResponse) {
        writeResponse();
      } else if (request != null && tryWritePrefix(ResponseFormat.PREFIX.length())) {
        request.markPeerReading();
      }
    }
  }

  /// Writes the response's prefix up to `endIndex`. Returns false if the write fails immediately.
  private boolean tryWritePrefix(int endIndex) {
    String part = ResponseFormat.PREFIX.substring(writtenPrefixLength, endIndex);
    writtenPrefixLength = endIndex;
    return channel.writeAndFlush(Unpooled.copiedBuffer(part, US_ASCII)).cause() == null;
  }

  private void writeResponse() {
    ByteBuf response = format.encodeResponse(error, isKeepAlive(), !isHeadMethod);
    response.skipBytes(writtenPrefixLength);
    IngestRequest ingestRequest = request;
    if (error == null && !isHealthCheck) {
      server.counters().requestCount.increment();
      server.counters().ackLatency.recordSeconds((System.nanoTime() - requestEndNanos) / 1e9, 1);
    }
    var writeFuture = channel.newPromise();
    writeFuture.addListener(future -> {
      isResponseWritten = true;
      if (ingestRequest != null) {
        ingestRequest.end(future.isSuccess());
      }
      progressListener.run();
    });
    if (ingestRequest != null && (error == null || !error.isRetryable())) {
      ingestRequest.markResponding();
    }
    channel.writeAndFlush(response, writeFuture);
  }

  /// Omits the message of the cause, which may quote a bearer token.
  private static String describeSyntaxError(HttpObject message) {
    Throwable cause = message.decoderResult().cause();
    return cause instanceof TooLongFrameException
        ? "the request line or the headers exceed " + RequestParser.MAX_HEAD_BYTES + " bytes"
        : "the request is not valid HTTP/1";
  }
}
