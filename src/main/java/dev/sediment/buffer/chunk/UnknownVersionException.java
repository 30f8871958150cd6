package dev.sediment.buffer.chunk;

import java.io.IOException;

/// A file in the buffer is intact but was written by a newer release. Not retryable.
public final class UnknownVersionException extends IOException {
  public UnknownVersionException(String formatName, int version) {
    super("this release cannot read version " + version + " of the " + formatName + " format");
  }
}
