package dev.sediment.event;

import java.io.IOException;

/// A re-readable event sequence. The converter reads it again when a table needs new columns.
@FunctionalInterface
public interface EventSource {
  /// Passes events to `sink` until it returns false. Each call yields the same events in the same
  /// order. Returns false if `sink` stopped the read.
  boolean read(EventSink sink) throws IOException;
}
