package dev.sediment.receiver;

import module java.base;

/// A running server that appends the events of one protocol to the buffer. Thread-safe.
public interface Receiver {
  /// Returns the bound endpoints, with port 0 replaced by the assigned port.
  List<Endpoint> getEndpoints();

  ReceiverCounters.Snapshot getCounters();

  /// Stops listening, stores and acks the data already sent for up to `timeout`, and closes.
  void stop(Duration timeout);
}
