package dev.sediment.buffer;

import module java.base;

/// A real file system whose writes and syncs fail or block on demand. Syncs are only recorded.

public final class FaultInjectingFileSystem extends BufferFileSystem {
  /// The files and directories that were synced, in order.
  public final List<Path> syncedPaths = new CopyOnWriteArrayList<>();

  public final AtomicInteger writeCount = new AtomicInteger();

  /// Every sync blocks while a test has acquired this.
  public final Semaphore syncSemaphore = new Semaphore(1, true);

  public volatile Predicate<Path> syncFailurePredicate = path -> false;

  /// While set, a write stores half of its bytes and fails.
  public volatile boolean diskFull;

  public volatile long freeBytes = Long.MAX_VALUE / 2;

  @Override
  public void write(FileChannel channel, ByteBuffer bytes, long position) throws IOException {
    writeCount.incrementAndGet();
    if (diskFull) {
      super.write(channel, bytes.limit(bytes.position() + bytes.remaining() / 2), position);
      throw new IOException("No space left on device");
    }
    super.write(channel, bytes, position);
  }

  @Override
  public void sync(Path path, FileChannel channel) throws IOException {
    syncSemaphore.acquireUninterruptibly();
    syncSemaphore.release();
    if (syncFailurePredicate.test(path)) {
      throw new IOException("Input/output error");
    }
    syncedPaths.add(path);
  }

  @Override
  public long getFreeBytes(Path directory) {
    return diskFull ? 0 : freeBytes;
  }
}
