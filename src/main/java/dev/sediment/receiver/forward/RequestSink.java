package dev.sediment.receiver.forward;

import dev.sediment.buffer.BufferAppender.EntrySource;
import dev.sediment.buffer.Spool;

/// Receives complete requests, with their entries decompressed and concatenated.
interface RequestSink {
  /// Returns true if the buffer has capacity for `tag`. If not, the sink's owner pauses reading.
  boolean hasCapacity(String tag);

  /// `envelope` and `entries` are valid only during the call.
  void accept(RequestEnvelope envelope, byte[] entries, int start, int end);

  /// Accepts entries that are too expensive to produce on an event loop.
  void accept(RequestEnvelope envelope, EntrySource entries, int retainedBytes);

  void acceptNonLogRequest(RequestEnvelope envelope);

  Spool createSpool();
}
