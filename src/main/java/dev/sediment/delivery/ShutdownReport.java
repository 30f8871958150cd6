package dev.sediment.delivery;

import module java.base;

/// Describes what remains undelivered after shutdown.
///
/// @param bufferDirectory the directory from which the next run delivers it
/// @param details one sentence per undelivered item or cause
public record ShutdownReport(Path bufferDirectory, List<String> details) {
  public boolean isEmpty() {
    return details.isEmpty();
  }

  /// Returns a one-line summary for the log.
  @Override
  public String toString() {
    return isEmpty()
        ? "Everything is delivered"
        : "Left undelivered in %s, for the next start: %s"
            .formatted(bufferDirectory, String.join("; ", details));
  }
}
