package dev.sediment.buffer;

import module java.base;

/// A temporary file with the payloads of one large batch, or of several held ones so that they need
/// one descriptor. It is closed when the last of them is released. Not thread-safe.
final class SharedSpillFile {
  /// The space of released batches is not reused, so a file of this size takes no further batch.
  private static final long MAX_SIZE_BYTES = 8 << 20;

  private final TemporaryFile file;
  private int referenceCount;
  private boolean isClosed;

  SharedSpillFile(ChunkDirectory directory) throws IOException {
    file = new TemporaryFile(directory);
  }

  boolean canAppend() {
    return !isClosed && file.size() < MAX_SIZE_BYTES;
  }

  /// Appends `payloads` and returns their offset. If it succeeds, the caller must call [#release].
  long appendPayloads(PagedBuffer payloads) throws IOException {
    long offset = file.size();
    referenceCount++;
    try {
      extendPayloads(payloads);
    } catch (IOException e) {
      release();
      throw e;
    }
    return offset;
  }

  /// Extends the payloads that were appended last.
  void extendPayloads(PagedBuffer payloads) throws IOException {
    payloads.copyTo(file::append, 0, payloads.size());
  }

  void copyTo(PagedBuffer.ByteSink<IOException> sink, long startOffset, long endOffset)
      throws IOException {
    file.copyTo(sink, startOffset, endOffset);
  }

  void release() {
    if (--referenceCount == 0) {
      close();
    }
  }

  /// Frees the disk space now. Later reads of any batch fail.
  void close() {
    isClosed = true;
    file.close();
  }
}
