package dev.sediment.buffer;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.buffer.chunk.FileReadBuffer;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/// Reserves disk space for a conversion, which [BufferQuota] cannot protect from other processes.
/// The reservation is an unlinked file that grows with the buffer and is released when the disk is
/// nearly full. Confined to the writer thread.
final class DiskReservation {
  private static final long MIN_BYTES = 1 << 20;
  private static final long MAX_BYTES = 64 << 20;
  // Bounded because growing delays acks.
  private static final long GROWTH_STEP_BYTES = 4 << 20;

  private final Path path;
  private @Nullable FileChannel channel;
  long sizeBytes;

  DiskReservation(Path directory) {
    path = directory.resolve("reserve");
  }

  /// Grows by one step toward a target proportional to `usedBytes` and capped by `freeBytes`.
  void growIfNeeded(long usedBytes, long freeBytes) {
    long targetBytes = Math.min(MIN_BYTES + usedBytes / 2, Math.min(MAX_BYTES, freeBytes / 8));
    if (usedBytes == 0 || sizeBytes >= targetBytes) {
      return;
    }
    // A compressing file system would allocate no space for zeros.
    byte[] randomBytes = new byte[FileReadBuffer.MAX_IO_BYTES];
    ThreadLocalRandom.current().nextBytes(randomBytes);
    try {
      if (channel == null) {
        channel = BufferFileSystem.openOwnerOnly(path, CREATE, WRITE, DELETE_ON_CLOSE);
      }
      long endOffset = Math.min(targetBytes, sizeBytes + GROWTH_STEP_BYTES);
      while (sizeBytes < endOffset) {
        sizeBytes += channel.write(ByteBuffer.wrap(randomBytes));
      }
    } catch (IOException _) {
      release();
    }
  }

  void release() {
    IOUtils.closeQuietly(channel);
    channel = null;
    sizeBytes = 0;
  }
}
