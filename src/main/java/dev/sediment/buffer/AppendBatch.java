package dev.sediment.buffer;

import module java.base;

import org.jspecify.annotations.Nullable;

/// Frames of one connection, submitted to the writer together. Owned by one thread at a time.
final class AppendBatch {
  // Includes the futures and acks that the connection attaches to the batch.
  private static final int BATCH_OVERHEAD_BYTES = 768;
  private static final int FRAME_OVERHEAD_BYTES = 80;

  final AppenderState appenderState;
  final PagedBuffer payloads = new PagedBuffer();
  final List<Frame> frames = new ArrayList<>();
  final CompletableFuture<Void> completion = new CompletableFuture<>();

  final long createdNanos = AppenderState.getMonotonicNanos();

  /// The time of the connection's last [BufferAppender#recordBurstStart], which approximates when
  /// the frames were sent. Backpressure can make their arrival much later.
  long burstStartNanos;

  /// The same time on the buffer's clock.
  long burstStartMillis;

  /// True if a sender expects an ack, which must follow an fsync.
  boolean requiresSync;

  /// True if all chunks must be sealed once this and all earlier batches are written.
  boolean requiresSeal;

  @Nullable IOException failure;

  private long reservedMemoryBytes;

  /// If not null, has the bytes of [#payloads] at [#spillOffset].
  private @Nullable SharedSpillFile payloadFile;

  private long spillOffset;

  /// The bytes that [#flushPayloads] has moved, which precede those of [#payloads].
  int flushedBytes;

  AppendBatch(AppenderState appenderState) {
    this.appenderState = appenderState;
  }

  void reserveQuota(BufferQuota quota) {
    payloads.trim();
    long overheadBytes = BATCH_OVERHEAD_BYTES + (long) frames.size() * FRAME_OVERHEAD_BYTES;
    reservedMemoryBytes = payloads.getCapacityBytes() + overheadBytes;
    quota.memoryBytes.addAndGet(reservedMemoryBytes);
    for (Frame frame : frames) {
      quota.addStoredBytes(frame.usage(), frame.getStoredBytes());
    }
  }

  /// Returns the memory or spill file space that the batch retains.
  long getRetainedBytes() {
    return frames.size() == 1
        ? Math.max(reservedMemoryBytes, frames.getFirst().header().payloadLength())
        : reservedMemoryBytes + flushedBytes;
  }

  long getReservedMemoryBytes() {
    return reservedMemoryBytes;
  }

  /// Moves [#payloads] to `file`, and releases the batch's memory quota.
  void spillPayloads(SharedSpillFile file, BufferQuota quota) throws IOException {
    spillOffset = file.appendPayloads(payloads);
    payloadFile = file;
    releaseMemory(quota);
  }

  /// Moves [#payloads] to the end of the batch's own file. After the first call, all payloads must
  /// be flushed before the batch is submitted.
  void flushPayloads(ChunkDirectory directory) throws IOException {
    if (payloadFile == null) {
      var file = new SharedSpillFile(directory);
      file.appendPayloads(payloads);
      payloadFile = file;
    } else {
      payloadFile.extendPayloads(payloads);
    }
    flushedBytes += payloads.size();
    payloads.clear();
  }

  /// Copies a range of [#payloads], which may have been spilled.
  void copyPayloadsTo(PagedBuffer.ByteSink<IOException> sink, int startOffset, int endOffset)
      throws IOException {
    if (payloadFile == null) {
      payloads.copyTo(sink, startOffset, endOffset);
    } else {
      payloadFile.copyTo(sink, spillOffset + startOffset, spillOffset + endOffset);
    }
  }

  /// Closes the file of the spilled payloads. Returns false if they are in memory.
  boolean tryClosePayloadFile() {
    if (payloadFile != null) {
      payloadFile.close();
    }
    return payloadFile != null;
  }

  /// Releases the frames' memory and spill files. Idempotent.
  void releaseFrames(BufferQuota quota) {
    for (Frame frame : frames) {
      if (frame.spillFile() != null) {
        frame.spillFile().close();
      }
    }
    frames.clear();
    if (payloadFile != null) {
      payloadFile.release();
      payloadFile = null;
    }
    releaseMemory(quota);
  }

  private void releaseMemory(BufferQuota quota) {
    payloads.clear();
    quota.memoryBytes.addAndGet(-reservedMemoryBytes);
    reservedMemoryBytes = 0;
  }

  /// Releases resources and completes the future. A failure also fails later batches of the
  /// connection.
  void complete(BufferQuota quota) {
    releaseFrames(quota);
    if (failure != null && appenderState.failure == null) {
      appenderState.failure = failure;
    }
    IOException cause = appenderState.failure;
    if (cause == null) {
      completion.complete(null);
    } else {
      completion.completeExceptionally(cause);
    }
  }
}
