package dev.sediment.util;

import module java.base;

/// The attempt limit and the backoff delays of a retry loop. Attempts are numbered from 1.
///
/// @param initialDelay the delay after the first failure; it doubles up to `maxDelay`
public record RetryPolicy(int maxAttempts, Duration initialDelay, Duration maxDelay) {
  /// For a compare-and-set loop in which every conflict means that another writer has succeeded.
  public static final RetryPolicy COMPARE_AND_SET = ofAttempts(1000);

  /// Returns a policy that retries without delay.
  public static RetryPolicy ofAttempts(int maxAttempts) {
    return new RetryPolicy(maxAttempts, Duration.ZERO, Duration.ZERO);
  }

  /// Returns a policy that retries indefinitely.
  public static RetryPolicy ofBackoff(Duration initialDelay, Duration maxDelay) {
    return new RetryPolicy(Integer.MAX_VALUE, initialDelay, maxDelay);
  }

  public static RetryPolicy ofFixedDelay(Duration delay) {
    return ofBackoff(delay, delay);
  }

  public boolean allowsAttempt(int attempt) {
    return attempt <= maxAttempts;
  }

  /// Returns the number of the attempt after `attempt`, which conflicted when it updated `target`.
  ///
  /// @throws ConflictException if `attempt` was the last one allowed
  public int nextAttempt(int attempt, String target) throws ConflictException {
    if (attempt >= maxAttempts) {
      throw new ConflictException(
          "Cannot update %s: still conflicting with concurrent writers after %d attempts"
              .formatted(target, maxAttempts));
    }
    return attempt + 1;
  }

  /// Returns between half and all of the backoff after `failureCount` consecutive failures. The
  /// jitter prevents a fleet of daemons from retrying against the store simultaneously.
  public Duration computeJitteredDelay(int failureCount) {
    long delayNanos =
        Math.min(maxDelay.toNanos(), initialDelay.toNanos() << Math.min(failureCount - 1, 16));
    return Duration.ofNanos(ThreadLocalRandom.current().nextLong(delayNanos / 2, delayNanos));
  }
}
