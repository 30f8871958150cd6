package dev.sediment.buffer;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.buffer.chunk.FileReadBuffer;
import org.apache.commons.io.IOUtils;

/// Part of a large request on disk. The file is unlinked once open, so a crash leaves nothing.
public final class TemporaryFile implements AutoCloseable {
  private final BufferFileSystem fileSystem;
  private final FileChannel channel;
  private long sizeBytes;

  TemporaryFile(ChunkDirectory directory) throws IOException {
    String fileName = Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".spool";
    Path file = directory.getPath().resolve(fileName);
    fileSystem = directory.fileSystem;
    channel = fileSystem.open(file, CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
  }

  public long size() {
    return sizeBytes;
  }

  public void append(byte[] bytes, int offset, int length) throws IOException {
    fileSystem.write(channel, ByteBuffer.wrap(bytes, offset, length), sizeBytes);
    sizeBytes += length;
  }

  /// Streams are independent of each other, and need not be closed.
  public InputStream openStream(long startOffset, long endOffset) {
    return new InputStream() {
      private long position = startOffset;

      @Override
      public int read() throws IOException {
        byte[] singleByte = new byte[1];
        return read(singleByte, 0, 1) < 0 ? -1 : singleByte[0] & 0xff;
      }

      @Override
      public int read(byte[] destination, int offset, int length) throws IOException {
        int maxBytes =
            Math.clamp(endOffset - position, 0, Math.min(length, FileReadBuffer.MAX_IO_BYTES));
        if (maxBytes == 0) {
          return length == 0 ? 0 : -1;
        }
        int byteCount = channel.read(ByteBuffer.wrap(destination, offset, maxBytes), position);
        if (byteCount < 0) {
          throw new EOFException("unexpected end of spool file at offset " + position);
        }
        position += byteCount;
        return byteCount;
      }
    };
  }

  void copyTo(PagedBuffer.ByteSink<IOException> sink) throws IOException {
    copyTo(sink, 0, sizeBytes);
  }

  void copyTo(PagedBuffer.ByteSink<IOException> sink, long startOffset, long endOffset)
      throws IOException {
    byte[] block = new byte[Math.clamp(endOffset - startOffset, 1, FileReadBuffer.MAX_IO_BYTES)];
    InputStream in = openStream(startOffset, endOffset);
    for (int byteCount; (byteCount = in.read(block)) >= 0; ) {
      sink.write(block, 0, byteCount);
    }
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(channel);
  }
}
