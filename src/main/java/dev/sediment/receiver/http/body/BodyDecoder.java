package dev.sediment.receiver.http.body;

import module java.base;

/// Decodes request bodies of one format, in memory that does not depend on their size. Not
/// thread-safe.
public interface BodyDecoder {
  /// Passes the entries of `body` to `sink`.
  ///
  /// @param receivedMillis the time of an entry that has none of its own
  /// @throws dev.sediment.util.InvalidInputException if `body` is malformed. The caller then
  ///   discards the entries that `sink` has received
  void decode(RequestBody body, long receivedMillis, EntrySink sink) throws IOException;
}
