package dev.sediment.util;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/// The operation is not valid for the current state of its target, which it left unchanged. The
/// user must change the request or the target.
public final class PreconditionFailedException extends IOException {
  public PreconditionFailedException(String message) {
    super(message);
  }

  public PreconditionFailedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
