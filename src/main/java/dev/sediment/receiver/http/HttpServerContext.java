package dev.sediment.receiver.http;

import dev.sediment.buffer.Buffer;
import dev.sediment.receiver.ConnectionAcceptor;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.Peer;
import dev.sediment.receiver.RateLimitedLogger;
import dev.sediment.receiver.ReceiverCounters;

/// State shared by all connections of one server.
record HttpServerContext(
    ConnectionAcceptor acceptor,
    Buffer buffer,
    BodyAppender bodyAppender,
    AttemptTracker attempts,
    ReceiverCounters counters,
    RateLimitedLogger logger) {

  void reportClose(Peer peer, ConnectionRejectedException rejection) {
    counters.recordRejection(rejection.getReason());
    logger.warn(
        rejection.getReason().getLabel(),
        "Closed the HTTP connection from " + peer.description() + ": " + rejection.getMessage());
  }

  void reportError(Peer peer, HttpStatusException error) {
    if (error.reason == null) {
      counters.nonLogRequestCount.increment();
    } else {
      counters.recordRejection(error.reason);
    }
    logger.warn(
        error.status.codeAsText().toString(),
        "Answered an HTTP request from %s with %d: %s"
            .formatted(peer.description(), error.status.code(), error.getMessage()));
  }

  /// Throws if the buffer is full or cannot be written.
  void checkBufferAvailable() throws HttpStatusException {
    checkBufferWritable();
    if (buffer.getQuota().isFull()) {
      throw HttpStatusException.forUnavailable("the buffer is full");
    }
  }

  void checkBufferWritable() throws HttpStatusException {
    if (buffer.getError().isPresent()) {
      throw HttpStatusException.forUnavailable("the buffer cannot be written");
    }
  }
}
