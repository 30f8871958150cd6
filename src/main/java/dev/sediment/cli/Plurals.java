package dev.sediment.cli;

/// Formats a count with a singular or plural noun.
final class Plurals {
  private Plurals() {}

  static String formatCount(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }
}
