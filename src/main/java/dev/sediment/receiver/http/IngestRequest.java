package dev.sediment.receiver.http;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.REQUEST_SIZE;
import static dev.sediment.receiver.ConnectionRejectedException.forExceededLimit;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.buffer.BufferAppender;
import dev.sediment.buffer.RequestFrames;
import dev.sediment.receiver.BodyBuffer;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.EventLoopTasks;
import dev.sediment.receiver.Peer;
import dev.sediment.receiver.ReadBufferAllocator;
import dev.sediment.receiver.http.AttemptFile.Send;
import dev.sediment.receiver.http.AttemptTracker.Attempt;
import dev.sediment.receiver.http.RequestHead.BodyType;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpUtil;
import org.jspecify.annotations.Nullable;

/// An accepted request, from its first body byte until it is both stored and answered. It has its
/// own appender, so that the buffer takes each attempt for a connection. Confined to the event
/// loop.
final class IngestRequest {
  private static final int RECHECK_MILLIS = 20;
  private static final ThreadLocal<byte[]> READ_BUFFER =
      ThreadLocal.withInitial(() -> new byte[ReadBufferAllocator.MAX_READ_BYTES]);

  private final HttpServerContext server;
  private final Channel channel;
  private final BodyType bodyType;
  private final long contentLength;
  private final BufferAppender appender;
  private final BodyBuffer body;
  private final CRC32C checksum = new CRC32C();
  private final long sequenceNumberAtHead;
  private @Nullable Attempt attempt;
  private boolean isPeerReading;
  private boolean isStoring;
  private boolean isSubmitted;
  private boolean hasEnded;
  private boolean isAnswered;
  private volatile boolean hasSubSecondTime;

  /// Throws if the request must not be stored.
  IngestRequest(HttpServerContext server, Channel channel, Peer peer, RequestHead head)
      throws IOException {
    this.server = server;
    this.channel = channel;
    var bearerTokens = server.acceptor().getSecurity().bearerTokens();
    AccessControl.checkAccess(head.request.headers(), bearerTokens);
    bodyType = head.resolveBodyType();
    contentLength = HttpUtil.getContentLength(head.request, 0L);
    checkSize(server, contentLength);
    server.checkBufferAvailable();
    sequenceNumberAtHead = server.attempts().getLastSequenceNumber();
    appender = server.buffer().createAppender(peer.host());
    body = new BodyBuffer(server.acceptor().getBudget(), appender::createSpool);
    checksum.update((peer.host() + "\n" + head.getIdentity() + "\n").getBytes(UTF_8));
  }

  /// `content` must not exceed one read buffer.
  void appendBody(ByteBuf content) throws ConnectionRejectedException {
    int length = content.readableBytes();
    long minRequestBytes = Math.max(contentLength, body.size() + length);
    checkSize(server, minRequestBytes);
    byte[] bytes = READ_BUFFER.get();
    content.readBytes(bytes, 0, length);
    checksum.update(bytes, 0, length);
    body.append(bytes, 0, length, minRequestBytes);
  }

  /// Returns true if the connection should stop reading the body.
  boolean isBlocked() {
    return appender.isBlocked();
  }

  void runWhenUnblocked(Runnable callback) {
    appender.runWhenUnblocked(() -> EventLoopTasks.execute(channel, callback));
  }

  /// Throws if the request should stop waiting for the buffer.
  void checkBuffer() throws HttpStatusException {
    if (!isSubmitted) {
      server.checkBufferAvailable();
    } else {
      server.checkBufferWritable();
    }
  }

  /// Stores the complete request, and passes null or the failure to `listener`.
  void store(Consumer<@Nullable Throwable> listener) {
    isStoring = true;
    var newAttempt = new Attempt((checksum.getValue() << Integer.SIZE) ^ body.size());
    attempt = newAttempt;
    // The close of an earlier attempt may be among the unread input.
    EventLoopTasks.executeAfterPoll(channel, () -> submit(newAttempt, listener));
  }

  /// Records that the sender may have stopped waiting for the response.
  void markDoubtful() {
    if (attempt != null) {
      server.attempts().markDoubtful(attempt);
    }
  }

  /// Records that the sender has only half-closed its connection.
  void markPeerReading() {
    isPeerReading = true;
  }

  /// See [AttemptTracker#markResponding]. A request with a sub-second time stays unanswered until
  /// its response is written: an equal one after a crash is a retry, as in the forward protocol.
  void markResponding() {
    if (attempt != null && !hasSubSecondTime) {
      server.attempts().markResponding(attempt);
    }
  }

  /// Releases the request, at the latest once it is stored. Only the first call has an effect.
  ///
  /// @param isAnswered true if a response other than 503 was written
  void end(boolean isAnswered) {
    if (hasEnded) {
      return;
    }
    hasEnded = true;
    this.isAnswered = isAnswered;
    if (isStoring) {
      markDoubtful();
    } else {
      release();
    }
  }

  private void submit(Attempt newAttempt, Consumer<@Nullable Throwable> listener) {
    // A complete spool must not wait for the quota that it occupies.
    boolean isBlocked = !body.isSpooled() && appender.isBlocked();
    // Such an attempt is stored only if its sender can still be answered.
    boolean mayBeSuperseded =
        !isPeerReading && server.attempts().mayBeSuperseded(newAttempt, sequenceNumberAtHead);
    Send send =
        (isBlocked || mayBeSuperseded) ? null : server.attempts().tryBeginAttempt(newAttempt);
    if (send == null) {
      if (hasEnded) {
        release();
      } else {
        Runnable retry = () -> submit(newAttempt, listener);
        var _ = channel.eventLoop().schedule(retry, RECHECK_MILLIS, TimeUnit.MILLISECONDS);
      }
      return;
    }
    isSubmitted = true;
    var _ =
        appender
            .commitRequest(send.id(), frames -> writeFrames(frames, send.receivedMillis()))
            .whenComplete((_, failure) ->
                EventLoopTasks.executeAfterPoll(channel, () -> handleCommit(listener, failure)));
  }

  /// Runs on the buffer's worker thread, which then owns the body.
  private void writeFrames(RequestFrames frames, long receivedMillis) throws IOException {
    try {
      hasSubSecondTime = server.bodyAppender().appendBody(body, bodyType, receivedMillis, frames);
    } finally {
      body.close();
    }
  }

  private void handleCommit(Consumer<@Nullable Throwable> listener, @Nullable Throwable failure) {
    isStoring = false;
    if (hasEnded) {
      release();
    } else {
      listener.accept(failure);
    }
  }

  private void release() {
    body.close();
    // Before the id is available to a retry.
    appender.recordSenderClose(!isAnswered);
    appender.close();
    if (attempt != null) {
      server.attempts().endAttempt(attempt, isAnswered);
    }
  }

  private static void checkSize(HttpServerContext server, long requestBytes)
      throws ConnectionRejectedException {
    long maxRequestBytes = server.acceptor().getLimits().maxRequestBytes();
    if (requestBytes > maxRequestBytes) {
      throw forExceededLimit(REQUEST_SIZE, "request", maxRequestBytes);
    }
  }
}
