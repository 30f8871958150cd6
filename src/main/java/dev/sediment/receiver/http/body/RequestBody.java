package dev.sediment.receiver.http.body;

import module java.base;

/// A complete, decompressed request body, which can be read more than once.
public sealed interface RequestBody {
  long length();

  /// Returns a stream from `offset` to the end. Several streams may be open at once.
  InputStream openStream(long offset) throws IOException;

  /// The first `size` bytes of `bytes`.
  @SuppressWarnings("ArrayRecordComponent")
  record InMemory(byte[] bytes, int size) implements RequestBody {
    @Override
    public long length() {
      return size;
    }

    @Override
    public InputStream openStream(long offset) {
      return new ByteArrayInputStream(bytes, (int) offset, size - (int) offset);
    }
  }

  /// A body that is too large for the heap. Reading it blocks.
  non-sealed interface Spooled extends RequestBody {}
}
