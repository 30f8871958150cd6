package dev.sediment.util;

import com.fasterxml.jackson.core.io.JsonStringEncoder;

/// Escapes untrusted strings for log and error messages, to prevent log injection.
public final class StringQuoter {
  private static final int MAX_LENGTH = 300;

  private StringQuoter() {}

  /// Returns `value` as a JSON string, truncated to [#MAX_LENGTH] characters.
  public static String quote(String value) {
    String prefix = value.length() > MAX_LENGTH ? value.substring(0, MAX_LENGTH) + "..." : value;
    return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(prefix)) + '"';
  }
}
