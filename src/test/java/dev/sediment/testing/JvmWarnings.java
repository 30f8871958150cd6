package dev.sediment.testing;

import module java.base;

/// Detects the warnings that the JVM prints, as opposed to Sediment's own log lines.
final class JvmWarnings {
  /// The JDK's warnings on native access and `Unsafe`, HotSpot's on options, and unified logging.
  private static final Pattern WARNING_LINE =
      Pattern.compile("^WARNING: | VM warning: |^\\[[^]]*]\\[warning *]");

  private JvmWarnings() {}

  static void assertAbsent(String output) {
    if (output.lines().anyMatch(WARNING_LINE.asPredicate())) {
      throw new AssertionError("the process printed a JVM warning:\n" + output);
    }
  }
}
