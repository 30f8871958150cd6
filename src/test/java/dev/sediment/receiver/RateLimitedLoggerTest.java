package dev.sediment.receiver;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

class RateLimitedLoggerTest {
  @Test
  void limitsEachTopicSeparatelyAndReportsSuppressedCount() {
    List<String> lines = new ArrayList<>();
    var nowNanos = new AtomicLong();
    var logger = new RateLimitedLogger(lines::add, nowNanos::get);

    for (int messageNumber = 1; messageNumber <= 25; messageNumber++) {
      logger.warn("flood", "line " + messageNumber);
    }
    logger.warn("other", "rare");
    nowNanos.set(Duration.ofMinutes(1).toNanos());
    logger.warn("flood", "later");

    assertThat(lines)
        .hasSize(12)
        .endsWith(
            "line 9",
            "line 10 (suppressing similar messages for up to one minute)",
            "rare",
            "later (15 similar messages were suppressed)");
  }
}
