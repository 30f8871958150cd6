package dev.sediment.delivery;

import module java.base;

/// A write failed because the buffer's disk is full. Never counts against a chunk.
final class DiskFullException extends IOException {
  private static final int MAX_CAUSE_DEPTH = 16;

  /// The JDK reports `ENOSPC` and `EDQUOT` only as text.
  private static final List<String> REASONS =
      List.of("No space left on device", "Disk quota exceeded", "Quota exceeded");

  private DiskFullException(Path directory, String reason, Throwable cause) {
    super("the disk of buffer.dir " + directory + " is full: " + reason, cause);
  }

  /// Returns an instance if a full disk caused `failure`, and otherwise `failure`. The Parquet
  /// library wraps such errors in unchecked exceptions whose message is the whole footer.
  static Throwable translate(Throwable failure, Path directory) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_CAUSE_DEPTH; depth++) {
      String message = cause instanceof IOException ? cause.getMessage() : null;
      for (String reason : REASONS) {
        if (message != null && message.endsWith(reason)) {
          return new DiskFullException(directory, reason, failure);
        }
      }
      cause = cause.getCause();
    }
    return failure;
  }
}
