package dev.sediment.util;

import module java.base;

/// Formats and parses sizes, durations and time zones in settings, flags and messages.
public final class Units {
  private static final List<String> SIZE_UNITS =
      List.of("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB");

  private Units() {}

  /// Returns a size with at most one decimal, such as `1.5MiB`.
  public static String formatSize(long bytes) {
    int unitIndex = (63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10;
    long tenths = Math.round(bytes * 10.0 / (1L << (10 * unitIndex)));
    return tenths / 10 + (tenths % 10 == 0 ? "" : "." + tenths % 10) + SIZE_UNITS.get(unitIndex);
  }

  /// Returns a duration such as `1m30s`.
  public static String formatDuration(Duration duration) {
    return duration.toString().substring("PT".length()).toLowerCase(Locale.ROOT);
  }

  /// Parses a time zone. The exception for an invalid `name` lists valid examples.
  public static ZoneId parseZone(String name) {
    try {
      // ZoneId.of loads the time zone database, which most daemons do not need at startup.
      return name.equals("UTC") ? ZoneOffset.UTC : ZoneId.of(name);
    } catch (DateTimeException e) {
      String message = "must be a zone such as UTC, Asia/Tokyo or \"+09:00\", not ";
      throw new IllegalArgumentException(message + StringQuoter.quote(name), e);
    }
  }
}
