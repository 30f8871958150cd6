package dev.sediment.table;

import static dev.sediment.codec.time.TimestampParser.MAX_EPOCH_SECOND;
import static dev.sediment.codec.time.TimestampParser.MIN_EPOCH_SECOND;

import module java.base;

import org.jspecify.annotations.Nullable;

/// Maps timestamps to local hour or minute buckets, and caches recent ones. Not thread-safe.
final class TimeBucketCache {
  private static final int CACHE_SIZE = 256;
  private static final int SECONDS_PER_DAY = 86_400;

  /// The range `[startSecond, endSecond)`, within which the zone offset is constant.
  record TimeBucket(long startSecond, long endSecond, ZonedDateTime startTime) {
    boolean contains(long epochSecond) {
      return epochSecond >= startSecond && epochSecond < endSecond;
    }
  }

  private final ZoneRules rules;
  private final int bucketSeconds;
  private final @Nullable TimeBucket[] cachedBuckets = new TimeBucket[CACHE_SIZE];

  TimeBucketCache(ZoneId zone, int bucketSeconds) {
    this.rules = zone.getRules();
    this.bucketSeconds = bucketSeconds;
  }

  TimeBucket getBucket(long epochSecond) {
    // Clamp so that the year in a partition path has four digits in every zone.
    long clampedSecond =
        Math.clamp(
            epochSecond, MIN_EPOCH_SECOND + SECONDS_PER_DAY, MAX_EPOCH_SECOND - SECONDS_PER_DAY);
    // Zone offsets are multiples of 15 minutes, so a quarter-hour never spans two hour buckets.
    int index = Math.floorMod(clampedSecond / Math.min(bucketSeconds, 900), CACHE_SIZE);
    TimeBucket bucket = cachedBuckets[index];
    if (bucket == null || !bucket.contains(clampedSecond)) {
      bucket = computeBucket(clampedSecond);
      cachedBuckets[index] = bucket;
    }
    return bucket;
  }

  private TimeBucket computeBucket(long epochSecond) {
    Instant instant = Instant.ofEpochSecond(epochSecond);
    ZoneOffset offset = rules.getOffset(instant);
    long start = epochSecond - Math.floorMod(epochSecond + offset.getTotalSeconds(), bucketSeconds);
    long end = start + bucketSeconds;
    ZoneOffsetTransition previousTransition = rules.previousTransition(instant.plusSeconds(1));
    ZoneOffsetTransition nextTransition = rules.nextTransition(instant);
    return new TimeBucket(
        previousTransition == null ? start : Math.max(start, previousTransition.toEpochSecond()),
        nextTransition == null ? end : Math.min(end, nextTransition.toEpochSecond()),
        LocalDateTime.ofEpochSecond(start, 0, offset).atZone(offset));
  }
}
