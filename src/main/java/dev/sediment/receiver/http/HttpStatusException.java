package dev.sediment.receiver.http;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_REQUEST;
import static io.netty.handler.codec.http.HttpResponseStatus.REQUEST_ENTITY_TOO_LARGE;
import static io.netty.handler.codec.http.HttpResponseStatus.SERVICE_UNAVAILABLE;

import module java.base;

import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.ConnectionRejectedException.RejectionReason;
import dev.sediment.util.ExceptionMessages;
import dev.sediment.util.InvalidInputException;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;

/// Answers a request with an error status. The message is sent and logged, so peer input in it must
/// be quoted.
final class HttpStatusException extends IOException {
  final transient HttpResponseStatus status;

  /// Null for a request that contains another signal than logs.
  final @Nullable RejectionReason reason;

  HttpStatusException(HttpResponseStatus status, @Nullable RejectionReason reason, String message) {
    super(message);
    this.status = status;
    this.reason = reason;
  }

  static HttpStatusException forBadRequest(String message) {
    return new HttpStatusException(BAD_REQUEST, RejectionReason.MALFORMED, message);
  }

  static HttpStatusException forUnavailable(String message) {
    return new HttpStatusException(SERVICE_UNAVAILABLE, RejectionReason.NOT_STORED, message);
  }

  /// A failure that the request did not cause becomes 503, because clients do not retry a 500.
  static HttpStatusException fromFailure(Throwable failure) {
    String message = ExceptionMessages.describe(failure);
    return switch (failure) {
      case HttpStatusException error -> error;
      case InvalidInputException _ -> forBadRequest(message);
      case ConnectionRejectedException rejection ->
          new HttpStatusException(getStatus(rejection.getReason()), rejection.getReason(), message);
      default -> forUnavailable("the request was not stored: " + message);
    };
  }

  boolean isRetryable() {
    return status.equals(SERVICE_UNAVAILABLE);
  }

  private static HttpResponseStatus getStatus(RejectionReason reason) {
    return switch (reason) {
      case REQUEST_SIZE, DECOMPRESSED_SIZE -> REQUEST_ENTITY_TOO_LARGE;
      case MALFORMED, TAG_LENGTH -> BAD_REQUEST;
      case TRUNCATED, HANDSHAKE, TLS, NOT_STORED, CONNECTIONS, STALL_TIMEOUT -> SERVICE_UNAVAILABLE;
    };
  }
}
