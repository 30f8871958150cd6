package dev.sediment.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RetryPolicyTest {
  @Test
  void allowsExactlyMaxAttempts() throws ConflictException {
    var policy = RetryPolicy.ofAttempts(3);

    assertThat(policy.allowsAttempt(3)).isTrue();
    assertThat(policy.allowsAttempt(4)).isFalse();
    assertThat(policy.nextAttempt(2, "t")).isEqualTo(3);
    assertThatThrownBy(() -> policy.nextAttempt(3, "t"))
        .isInstanceOf(ConflictException.class)
        .hasMessage("Cannot update t: still conflicting with concurrent writers after 3 attempts");
  }

  @ParameterizedTest
  @CsvSource({"1, 500", "2, 1000", "6, 16000", "7, 30000", "1000, 30000"})
  void doublesDelayUpToMaximum(int failureCount, long expectedMillis) {
    var policy = RetryPolicy.ofBackoff(Duration.ofMillis(500), Duration.ofSeconds(30));

    assertThat(policy.computeJitteredDelay(failureCount).toMillis())
        .isBetween(expectedMillis / 2, expectedMillis);
  }
}
