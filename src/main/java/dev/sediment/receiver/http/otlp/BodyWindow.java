package dev.sediment.receiver.http.otlp;

import module java.base;

import dev.sediment.receiver.http.body.RequestBody;
import dev.sediment.util.UnavailableException;
import org.apache.commons.io.input.BoundedInputStream;

/// Random access to a request body. A body in memory is not copied; a spooled one is read through a
/// buffer that grows to the longest loaded range. Not thread-safe.
final class BodyWindow {
  static final int MIN_BUFFER_BYTES = 64 << 10;

  private final RequestBody body;
  private byte[] bytes = {};
  private long startOffset;
  private long endOffset;

  BodyWindow(RequestBody body) {
    this.body = body;
    if (body instanceof RequestBody.InMemory(var content, var size)) {
      bytes = content;
      endOffset = size;
    }
  }

  long getBodyLength() {
    return body.length();
  }

  /// Returns the buffer. The next load may replace it.
  byte[] getBytes() {
    return bytes;
  }

  /// Returns the unsigned byte at `offset`, which must be in the body.
  int getByte(long offset) throws IOException {
    int index = loadRange(offset, 1);
    return bytes[index] & 0xff;
  }

  /// Returns the index in [#getBytes] of `length` bytes at `offset`, which must be in the body.
  int loadRange(long offset, int length) throws IOException {
    if (offset < startOffset || offset + length > endOffset) {
      fillBuffer(offset, Math.max(length, MIN_BUFFER_BYTES));
    }
    return (int) (offset - startOffset);
  }

  /// Returns a stream of `length` bytes at `offset`, which bypasses the buffer.
  InputStream openRange(long offset, long length) throws IOException {
    return BoundedInputStream.builder()
        .setInputStream(body.openStream(offset))
        .setMaxCount(length)
        .get();
  }

  private void fillBuffer(long offset, int maxLength) throws IOException {
    int length = (int) Math.min(maxLength, body.length() - offset);
    if (bytes.length < length) {
      bytes = new byte[length];
    }
    try (InputStream in = body.openStream(offset)) {
      if (in.readNBytes(bytes, 0, length) < length) {
        throw new UnavailableException(
            "Cannot read " + length + " bytes at offset " + offset + " of the spooled body");
      }
    }
    startOffset = offset;
    endOffset = offset + length;
  }
}
