package dev.sediment.testing;

import module java.base;

/// Polls for a condition that another thread or process satisfies.

public final class Polling {
  /// Sufficient for a loaded machine. A passing test never reaches it.
  public static final Duration TIMEOUT = Duration.ofMinutes(2);

  private Polling() {}

  public static void waitUntil(String description, Callable<Boolean> condition) {
    long deadlineNanos = System.nanoTime() + TIMEOUT.toNanos();
    try {
      while (!condition.call()) {
        if (System.nanoTime() - deadlineNanos > 0) {
          throw new AssertionError("timed out after " + TIMEOUT + " waiting for " + description);
        }
        Thread.sleep(20);
      }
    } catch (Exception e) {
      throw new AssertionError("failed while waiting for " + description, e);
    }
  }
}
