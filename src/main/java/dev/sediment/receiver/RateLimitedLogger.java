package dev.sediment.receiver;

import module java.base;

/// Rate-limits warnings that peers can trigger. The limit is per topic, so that a flood on one
/// topic neither fills the log nor suppresses other topics. Thread-safe.
public final class RateLimitedLogger {
  private static final int MAX_MESSAGES_PER_MINUTE = 10;

  private static final class RateWindow {
    long startNanos;
    long messageCount;
  }

  private final Consumer<String> output;
  private final LongSupplier nanoClock;
  private final Map<String, RateWindow> windowsByTopic = new HashMap<>();

  public RateLimitedLogger(Consumer<String> output, LongSupplier nanoClock) {
    this.output = output;
    this.nanoClock = nanoClock;
  }

  /// `topic` must be a constant, never peer input: topics are not evicted.
  public synchronized void warn(String topic, String message) {
    long nowNanos = nanoClock.getAsLong();
    RateWindow window = windowsByTopic.computeIfAbsent(topic, _ -> new RateWindow());
    String suffix = "";
    if (window.messageCount == 0 || nowNanos - window.startNanos >= TimeUnit.MINUTES.toNanos(1)) {
      long suppressedCount = window.messageCount - MAX_MESSAGES_PER_MINUTE;
      if (suppressedCount > 0) {
        suffix = " (" + suppressedCount + " similar messages were suppressed)";
      }
      window.startNanos = nowNanos;
      window.messageCount = 0;
    }
    if (++window.messageCount == MAX_MESSAGES_PER_MINUTE) {
      suffix = " (suppressing similar messages for up to one minute)";
    }
    if (window.messageCount <= MAX_MESSAGES_PER_MINUTE) {
      output.accept(message + suffix);
    }
  }
}
