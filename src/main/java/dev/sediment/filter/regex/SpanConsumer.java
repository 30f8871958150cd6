package dev.sediment.filter.regex;

/// Receives the offsets of a match in the caller's array.
@FunctionalInterface
public interface SpanConsumer {
  void accept(int start, int end);
}
