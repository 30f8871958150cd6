package dev.sediment.util;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/// Data that Sediment stored is corrupt or inconsistent. A retry fails again: the caller
/// quarantines the data, or reports it to the operator.
public final class CorruptDataException extends IOException {
  public CorruptDataException(String message) {
    super(message);
  }

  public CorruptDataException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
