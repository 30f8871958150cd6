package dev.sediment.store;

import dev.sediment.util.Labeled;
import dev.sediment.util.StringQuoter;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/// The store rejected a request or was unreachable. A retry may succeed.
public final class StoreException extends IOException {
  /// Determines how callers handle the error, and labels the retry metrics.
  public enum Reason implements Labeled {
    /// The role is missing a permission.
    DENIED("denied"),
    /// Credentials are missing, expired or invalid.
    CREDENTIALS("credentials"),
    NO_BUCKET("no_bucket"),
    NO_OBJECT("no_object"),
    THROTTLED("throttled"),
    /// A connection failure, a timeout or a server error.
    UNAVAILABLE("unavailable"),
    OTHER("other");

    private final String label;

    Reason(String label) {
      this.label = label;
    }

    @Override
    public String getLabel() {
      return label;
    }
  }

  private final Reason reason;

  public StoreException(Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
  }

  /// Returns an exception with the message `cannot OPERATION "URL": DETAIL`.
  public static StoreException of(
      Reason reason, String operation, String url, String detail, @Nullable Throwable cause) {
    String message = "cannot " + operation + " " + StringQuoter.quote(url) + ": " + detail;
    return new StoreException(reason, message, cause);
  }

  public Reason getReason() {
    return reason;
  }
}
