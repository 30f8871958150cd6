package dev.sediment.receiver.http.body;

import module java.base;

/// Receives the entries of one request, in order.
@FunctionalInterface
public interface EntrySink {
  /// Copies whole entries, in the form that `BufferAppender` takes. Consecutive calls with the same
  /// `tag` continue one frame, so a group may span them.
  void addEntries(String tag, byte[] entries, int start, int end) throws IOException;

  /// Copies one entry that exceeds the record size limit, and so becomes a reject. Reads `entry` to
  /// its end. A sink overrides this if the entry may not fit in memory.
  default void addOversizedEntry(String tag, InputStream entry) throws IOException {
    byte[] bytes = entry.readAllBytes();
    addEntries(tag, bytes, 0, bytes.length);
  }
}
