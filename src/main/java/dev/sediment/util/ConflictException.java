package dev.sediment.util;

import java.io.IOException;

/// A concurrent writer changed the same state first. The caller reloads that state and retries.
public final class ConflictException extends IOException {
  public ConflictException(String message) {
    super(message);
  }
}
