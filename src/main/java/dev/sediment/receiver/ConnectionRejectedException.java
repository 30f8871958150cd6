package dev.sediment.receiver;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.util.Labeled;
import io.netty.handler.ssl.NotSslRecordException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/// Closes a connection without an ack. Peer input in the message must be quoted.
public final class ConnectionRejectedException extends IOException {
  /// The label of a limit is the name of its setting.
  public enum RejectionReason implements Labeled {
    MALFORMED("malformed"),
    TRUNCATED("truncated"),
    HANDSHAKE("handshake"),
    TLS("tls"),
    NOT_STORED("not-stored"),
    REQUEST_SIZE("request-size"),
    DECOMPRESSED_SIZE("expanded-size"),
    TAG_LENGTH("tag-length"),
    CONNECTIONS("connections"),
    STALL_TIMEOUT("silence");

    private final String label;

    RejectionReason(String label) {
      this.label = label;
    }

    @Override
    public String getLabel() {
      return label;
    }

    public ConnectionRejectedException createException(String message) {
      return new ConnectionRejectedException(this, message);
    }
  }

  private final RejectionReason reason;

  private ConnectionRejectedException(RejectionReason reason, String message) {
    super(message);
    this.reason = reason;
  }

  public static ConnectionRejectedException forMalformedInput(String message) {
    return RejectionReason.MALFORMED.createException(message);
  }

  public static ConnectionRejectedException forExceededLimit(
      RejectionReason limit, String subject, long limitBytes) {
    return limit.createException(
        subject + " exceeds limits." + limit.getLabel() + " (" + limitBytes + " bytes)");
  }

  /// Returns null for an I/O error such as a reset, which is how many senders disconnect.
  public static @Nullable ConnectionRejectedException fromConnectionFailure(Throwable throwable) {
    Throwable failure = throwable.getCause() instanceof SSLException cause ? cause : throwable;
    return switch (failure) {
      case ConnectionRejectedException rejection -> rejection;
      case NotSslRecordException _ ->
          RejectionReason.TLS.createException("peer sent plaintext, but security.tls requires TLS");
      case SSLException _ ->
          RejectionReason.TLS.createException("TLS failed: " + quote(describe(failure)));
      case IOException _ -> null;
      default -> RejectionReason.NOT_STORED.createException(quote(failure.toString()));
    };
  }

  public static ConnectionRejectedException fromCommitFailure(Throwable throwable) {
    Throwable cause = throwable instanceof CompletionException ? throwable.getCause() : null;
    Throwable failure = Objects.requireNonNullElse(cause, throwable);
    return failure instanceof ConnectionRejectedException rejection
        ? rejection
        : RejectionReason.NOT_STORED.createException(
            "request was not stored: " + describe(failure));
  }

  public RejectionReason getReason() {
    return reason;
  }
}
