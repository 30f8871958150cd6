package dev.sediment.util;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/// A peer, service or port is unavailable. The caller may retry after a delay.
public final class UnavailableException extends IOException {
  public UnavailableException(String message) {
    super(message);
  }

  public UnavailableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
