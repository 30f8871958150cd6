package dev.sediment.event;

import java.io.IOException;

/// A consumer of events.
@FunctionalInterface
public interface EventSink {
  /// Consumes `event`, which is valid only during this call and must not be modified. Returns true
  /// to continue the read, or false to stop it.
  boolean accept(Event event) throws IOException;
}
