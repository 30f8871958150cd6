package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.chunk.FileReadBuffer;

/// Runs work that would block an event loop or the writer: spooling, and reading compressed or
/// spooled requests. Tasks run in order on one thread, which exits when idle.
final class SpoolExecutor {
  /// Memory retained by a task besides its data. Dominates for a small compressed request.
  private static final int TASK_OVERHEAD_BYTES = 1024;

  private final ChunkDirectory directory;
  private final BufferQuota quota;
  private final ChunkWriter writer;
  private final ThreadFactory threadFactory =
      Thread.ofPlatform().daemon().name("buffer-worker").factory();
  private final Executor executor =
      new ThreadPoolExecutor(0, 1, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), threadFactory);

  private byte[] scratchBuffer = PagedBuffer.EMPTY_BYTES;

  SpoolExecutor(ChunkDirectory directory, ChunkWriter writer) {
    this.directory = directory;
    this.quota = directory.quota;
    this.writer = writer;
  }

  /// Queues `task`, and charges `retainedBytes` to the quota until it has run.
  void execute(int retainedBytes, Runnable task) {
    quota.memoryBytes.addAndGet(retainedBytes + TASK_OVERHEAD_BYTES);
    executor.execute(() -> {
      try {
        task.run();
      } finally {
        quota.memoryBytes.addAndGet(-retainedBytes - TASK_OVERHEAD_BYTES);
        quota.notifyWaiters();
      }
    });
  }

  /// Reads `source` into `builder` and submits the batch. Must be called from a task.
  void appendEntries(BufferAppender.EntrySource source, FrameBuilder builder) {
    // A request may decompress to 1000 times its size, which the senders' quota does not bound.
    writer.awaitCapacity();
    if (scratchBuffer.length == 0) {
      scratchBuffer = new byte[FileReadBuffer.MAX_IO_BYTES];
    }
    try (InputStream entries = source.open()) {
      builder.addEntries(entries, scratchBuffer, directory);
    } catch (IOException | RuntimeException | Error e) {
      // Includes a codec that failed to load. Unless the batch fails, the next commit would ack it.
      builder.failBatch(e);
    }
    writer.submit(builder.finishBatch(quota));
  }

  /// Like [#appendEntries], for a request whose `frames` write to `builder`.
  void appendFrames(RequestFrames.Source source, RequestFrames frames, FrameBuilder builder) {
    writer.awaitCapacity();
    try {
      source.writeTo(frames);
      builder.finishSpilling(directory);
    } catch (IOException | RuntimeException | Error e) {
      builder.abortBatch(e, quota);
    }
    writer.submit(builder.finishBatch(quota));
  }
}
