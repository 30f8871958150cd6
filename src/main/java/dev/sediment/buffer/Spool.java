package dev.sediment.buffer;

import module java.base;

import dev.sediment.util.UnavailableException;
import org.jspecify.annotations.Nullable;

/// Stores an incoming request that is too large for memory on disk. The connection's event loop
/// appends and closes; only the spool executor accesses the file, in the same order.
public final class Spool implements AutoCloseable {
  private final SpoolExecutor spoolExecutor;
  private final ChunkDirectory directory;

  volatile boolean closed;
  private volatile long sizeBytes;
  private volatile @Nullable IOException failure;

  // Confined to the spool executor.
  private @Nullable TemporaryFile file;

  Spool(SpoolExecutor spoolExecutor, ChunkDirectory directory) {
    this.spoolExecutor = spoolExecutor;
    this.directory = directory;
  }

  public long size() {
    return sizeBytes;
  }

  /// Appends a copy of the range. A write failure is thrown when the spool is read.
  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the event loop writes it.
  public void append(byte[] bytes, int startOffset, int endOffset) {
    if (failure != null) {
      return;
    }
    var data = new PagedBuffer();
    data.put(bytes, startOffset, endOffset);
    data.trim();
    sizeBytes += endOffset - startOffset;
    directory.quota.spooledBytes.addAndGet(endOffset - startOffset);
    spoolExecutor.execute(data.getCapacityBytes(), () -> writeToFile(data));
  }

  /// Must be called only from [BufferAppender.EntrySource#open].
  public InputStream openStream(long startOffset, long endOffset) throws IOException {
    return getOrCreateFile().openStream(startOffset, endOffset);
  }

  /// Deletes the file once the requests appended so far have been read.
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      spoolExecutor.execute(0, this::delete);
    }
  }

  private TemporaryFile getOrCreateFile() throws IOException {
    IOException cause = failure;
    if (cause != null) {
      throw cause;
    }
    if (file == null) {
      file = new TemporaryFile(directory);
    }
    return file;
  }

  private void writeToFile(PagedBuffer data) {
    try {
      TemporaryFile target = getOrCreateFile();
      // Storing the request copies it, so a spool that fills the disk blocks its sender forever.
      long freeBytes = directory.getFreeBytes();
      if (target.size() > freeBytes) {
        throw new UnavailableException(
            "cannot spool request in the buffer: spooled size %d bytes exceeds free space %d bytes"
                .formatted(target.size(), freeBytes));
      }
      data.copyTo(target::append, 0, data.size());
    } catch (IOException e) {
      failure = e;
      closeFile();
    } finally {
      data.clear();
    }
  }

  private void delete() {
    closeFile();
    directory.quota.unregisterSpool(this);
  }

  private void closeFile() {
    if (file != null) {
      file.close();
    }
  }
}
