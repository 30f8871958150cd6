package dev.sediment.receiver.http.body;

import module java.base;

import dev.sediment.buffer.BufferAppender.EntrySource;
import org.jspecify.annotations.Nullable;

/// Reads a body through a fixed buffer that decoders access directly. A value that does not fit is
/// first skipped, to find its length, and then read from a second stream that trails the first.
final class BodyScanner implements Closeable {
  private static final int MIN_BUFFER_BYTES = 64;
  private static final int MAX_BUFFER_BYTES = 64 << 10;

  final byte[] bytes;
  int position;
  int limit;

  private final EntrySource source;
  private final InputStream stream;
  private long bufferOffset;
  private @Nullable InputStream trailingStream;
  private long trailingOffset;

  /// `source` is opened at most twice, and has at most `maxLength` bytes.
  BodyScanner(EntrySource source, long maxLength) throws IOException {
    this.source = source;
    bytes = new byte[Math.clamp(maxLength, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES)];
    stream = source.open();
  }

  /// Returns the offset of [#position] in the body.
  long getOffset() {
    return bufferOffset + position;
  }

  /// Buffers `byteCount` bytes from [#position], at most 64. Returns false if the body has fewer.
  boolean ensureBuffered(int byteCount) throws IOException {
    if (limit - position < byteCount) {
      bufferOffset += position;
      limit -= position;
      System.arraycopy(bytes, position, bytes, 0, limit);
      position = 0;
      limit += stream.readNBytes(bytes, limit, bytes.length - limit);
    }
    return limit - position >= byteCount;
  }

  /// Returns the next byte without consuming it, or -1 at the end of the body.
  int peekByte() throws IOException {
    return ensureBuffered(1) ? bytes[position] & 0xff : -1;
  }

  /// Returns false if the body ends within `byteCount` bytes.
  boolean skipBytes(long byteCount) throws IOException {
    long remaining = byteCount;
    while (remaining > 0 && ensureBuffered(1)) {
      int skippedBytes = (int) Math.min(remaining, limit - position);
      position += skippedBytes;
      remaining -= skippedBytes;
    }
    return remaining == 0;
  }

  /// Returns the bytes from `startOffset` to [#getOffset]. Ranges must ascend, and each must be
  /// read to its end before the next is opened.
  InputStream openSkippedRange(long startOffset) throws IOException {
    if (startOffset >= bufferOffset) {
      int start = (int) (startOffset - bufferOffset);
      return new ByteArrayInputStream(bytes, start, position - start);
    }
    if (trailingStream == null) {
      trailingStream = source.open();
    }
    trailingStream.skipNBytes(startOffset - trailingOffset);
    trailingOffset = getOffset();
    return new RangeStream(trailingStream, trailingOffset - startOffset);
  }

  /// Like [#openSkippedRange], for a range that fits in memory.
  byte[] readSkippedRange(long startOffset) throws IOException {
    byte[] range = new byte[Math.toIntExact(getOffset() - startOffset)];
    new DataInputStream(openSkippedRange(startOffset)).readFully(range);
    return range;
  }

  @Override
  public void close() throws IOException {
    try (stream) {
      if (trailingStream != null) {
        trailingStream.close();
      }
    }
  }

  /// The next bytes of a stream, which stays open.
  private static final class RangeStream extends InputStream {
    private final InputStream in;
    private long remainingBytes;

    RangeStream(InputStream in, long length) {
      this.in = in;
      remainingBytes = length;
    }

    @Override
    public int read() throws IOException {
      byte[] singleByte = new byte[1];
      return read(singleByte, 0, 1) < 0 ? -1 : singleByte[0] & 0xff;
    }

    @Override
    public int read(byte[] destination, int offset, int length) throws IOException {
      if (remainingBytes == 0) {
        return length == 0 ? 0 : -1;
      }
      int byteCount = (int) Math.min(length, remainingBytes);
      if (in.readNBytes(destination, offset, byteCount) < byteCount) {
        throw new EOFException("request body is shorter than its scanned length");
      }
      remainingBytes -= byteCount;
      return byteCount;
    }
  }
}
