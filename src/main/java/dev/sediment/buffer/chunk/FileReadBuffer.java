package dev.sediment.buffer.chunk;

import module java.base;

/// A sliding, growable read buffer over a file. Not thread-safe.
public final class FileReadBuffer {
  /// Limit per system call, because the JDK caches a direct buffer of that size per thread.
  public static final int MAX_IO_BYTES = 128 << 10;

  final long fileSize;
  private final FileChannel channel;

  private byte[] bytes;
  private long startOffset;
  private int bufferedBytes;

  public FileReadBuffer(FileChannel channel) throws IOException {
    this.channel = channel;
    this.fileSize = channel.size();
    this.bytes = new byte[(int) Math.min(fileSize, 2 * MAX_IO_BYTES)];
  }

  /// Returns the backing array, which is valid until the next [#loadRange].
  byte[] getBytes() {
    return bytes;
  }

  /// Buffers `length` bytes at file `offset`, and returns their index in [#getBytes()].
  int loadRange(long offset, int length) throws IOException {
    if (offset < startOffset || offset + length > startOffset + bufferedBytes) {
      refill(offset, length);
    }
    return (int) (offset - startOffset);
  }

  private void refill(long offset, int length) throws IOException {
    int retainedBytes =
        offset < startOffset ? 0 : (int) Math.max(0, startOffset + bufferedBytes - offset);
    byte[] target = length > bytes.length ? new byte[length + length / 8] : bytes;
    System.arraycopy(bytes, bufferedBytes - retainedBytes, target, 0, retainedBytes);
    bytes = target;
    startOffset = offset;
    bufferedBytes = retainedBytes;
    while (bufferedBytes < length) {
      int readLength = Math.min(bytes.length - bufferedBytes, MAX_IO_BYTES);
      long position = startOffset + bufferedBytes;
      int byteCount = channel.read(ByteBuffer.wrap(bytes, bufferedBytes, readLength), position);
      if (byteCount < 0) {
        throw new EOFException(
            "the chunk was truncated while being read: unexpected end of file at offset "
                + position);
      }
      bufferedBytes += byteCount;
    }
  }
}
