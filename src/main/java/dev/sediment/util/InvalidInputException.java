package dev.sediment.util;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/// An input or argument is malformed, missing or unsupported. A retry fails again: the caller
/// rejects the input, or reports it to the user.
public final class InvalidInputException extends IOException {
  public InvalidInputException(String message) {
    super(message);
  }

  public InvalidInputException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
