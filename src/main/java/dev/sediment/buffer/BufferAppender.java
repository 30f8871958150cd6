package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.FrameBuilder.Envelope;
import dev.sediment.util.UnavailableException;
import org.jspecify.annotations.Nullable;

/// Appends one connection's requests to the buffer, in call order. Confined to that connection's
/// event loop; no method blocks.
///
/// Entries are concatenated msgpack values, each `[time, record]` or `[[time, metadata], record]`.
/// Callers need not validate them: any other value becomes a reject.
public final class BufferAppender implements AutoCloseable {
  /// Entries that need blocking I/O or decompression. The spool executor owns the stream.
  @FunctionalInterface
  public interface EntrySource {
    InputStream open() throws IOException;
  }

  /// Determines whether a connection that appears open has a close that is still unread.
  @FunctionalInterface
  public interface LivenessProbe {
    /// Runs `callback` once such a close would have been reported to the appender. Callbacks run in
    /// call order, on any thread. Thread-safe, and must not block.
    void startProbe(Runnable callback);
  }

  private final Buffer buffer;
  private final BufferQuota quota;
  private final Clock clock;
  private final byte[] peer;
  private final AppenderState state = new AppenderState();
  private final AtomicInteger pendingTaskCount = new AtomicInteger();

  private @Nullable FrameBuilder builder;
  private @Nullable TableUsage lastUsage;
  private long burstStartNanos;
  private long burstStartMillis;

  // Read through isBlocked by the threads that release space.
  private volatile @Nullable TableUsage fullTableUsage;
  private volatile @Nullable Spool spool;

  BufferAppender(Buffer buffer, byte[] peer) {
    this.buffer = buffer;
    this.quota = buffer.getQuota();
    this.clock = buffer.getChunkDirectory().clock;
    this.peer = peer;
    burstStartNanos = state.openedNanos;
    burstStartMillis = clock.millis();
  }

  /// Without a probe, the connection is assumed open until its close is reported.
  public void setLivenessProbe(LivenessProbe probe) {
    state.livenessProbe = probe;
  }

  /// Records that input arrived while no request was incomplete or waiting for its ack.
  public void recordBurstStart() {
    burstStartNanos = AppenderState.getMonotonicNanos();
    burstStartMillis = clock.millis();
  }

  /// Records that an ack is being sent, after a poll of the socket.
  public void recordAck() {
    state.lastAckNanos = AppenderState.getMonotonicNanos();
  }

  /// Records that the sender closed the connection. Only the first call has an effect.
  ///
  /// @param isAbandoned true if it did so before it could have read all of its acks
  public void recordSenderClose(boolean isAbandoned) {
    if (!state.closed) {
      state.abandoned = isAbandoned;
      state.closed = true;
      state.livenessProbe = null;
    }
  }

  /// Appends a request by copying `entries`. `token` is null if the sender expects no ack.
  public void append(
      String table, String tag, byte @Nullable [] token, byte[] entries, int start, int end) {
    TableUsage usage = resolveUsage(table);
    if (builder == null) {
      builder = createBuilder();
    }
    try {
      if (token != null || !builder.canExtendFrame(usage, tag)) {
        builder.beginFrame(new Envelope(usage, tag, peer, token, clock.millis()));
      }
      builder.addEntries(entries, start, end);
    } catch (RuntimeException | Error e) {
      // A partial entry under a valid checksum would make its entire chunk unreadable.
      builder.failBatch(e);
      throw e;
    }
  }

  /// Appends a compressed or spooled request. If reading `source` fails, none of the request is
  /// stored and the next commit fails with that exception.
  ///
  /// @param retainedBytes the memory that `source` retains until it has been read
  public void append(
      String table, String tag, byte @Nullable [] token, EntrySource source, int retainedBytes) {
    if (builder != null) {
      submitBatch(builder);
    }
    var streamBuilder = createBuilder();
    streamBuilder.beginFrame(new Envelope(resolveUsage(table), tag, peer, token, clock.millis()));
    submitTask(retainedBytes, () -> buffer.spoolExecutor.appendEntries(source, streamBuilder));
  }

  /// Submits a request that may have several tags. If `source` throws, none of it is stored. The
  /// future completes like that of [#commit], after an fsync.
  ///
  /// @param requestId equal only for the attempts of one send
  public CompletableFuture<Void> commitRequest(long requestId, RequestFrames.Source source) {
    if (builder != null) {
      submitBatch(builder);
    }
    var requestBuilder = createBuilder();
    var frames = new RequestFrames(requestBuilder, buffer.getChunkDirectory(), peer, requestId);
    submitTask(0, () -> buffer.spoolExecutor.appendFrames(source, frames, requestBuilder));
    return requestBuilder.getCompletion();
  }

  /// Submits the appended requests. The future completes on a buffer thread, in commit order, once
  /// the requests are written and those with a token are synced. After a failure nothing may be
  /// acked, and all later commits fail too.
  public CompletableFuture<Void> commit() {
    return submitBatch(builder == null ? createBuilder() : builder).completion;
  }

  /// Creates a spool for the incoming request. The previous spool must be closed.
  public Spool createSpool() {
    var newSpool = new Spool(buffer.spoolExecutor, buffer.getChunkDirectory());
    quota.registerSpool(newSpool);
    spool = newSpool;
    return newSpool;
  }

  /// Returns true if `table` is below its quota. Otherwise [#isBlocked] returns true until it is.
  /// Checking before each append enforces the quota on senders that reconnect for every request.
  public boolean checkTableQuota(String table) {
    return !quota.isFull(resolveUsage(table));
  }

  /// Returns true if the connection should stop reading. Cheap and thread-safe.
  public boolean isBlocked() {
    TableUsage usage = fullTableUsage;
    Spool currentSpool = spool;
    return (usage != null && quota.isFull(usage))
        || quota.isBlocked(currentSpool == null || currentSpool.closed ? null : currentSpool);
  }

  /// Runs `callback` once, on any thread, when [#isBlocked] is false. Replaces a pending callback.
  public void runWhenUnblocked(Runnable callback) {
    quota.registerWaiter(state, this::isBlocked, callback);
  }

  /// Marks the connection as closed. Requests that were appended are still stored.
  @Override
  public void close() {
    if (builder != null) {
      submitBatch(builder);
    }
    Spool currentSpool = spool;
    if (currentSpool != null) {
      currentSpool.close();
    }
    quota.removeWaiter(state);
    recordSenderClose(false);
  }

  private FrameBuilder createBuilder() {
    var batch = new AppendBatch(state);
    batch.burstStartNanos = burstStartNanos;
    batch.burstStartMillis = burstStartMillis;
    return new FrameBuilder(batch, buffer.groupMarkerCount);
  }

  private TableUsage resolveUsage(String table) {
    TableUsage usage = lastUsage;
    if (usage == null || !usage.getTable().equals(table)) {
      usage = quota.getTableUsage(table);
      lastUsage = usage;
    }
    if (quota.isFull(usage)) {
      fullTableUsage = usage;
    }
    return usage;
  }

  private AppendBatch submitBatch(FrameBuilder frameBuilder) {
    builder = null;
    AppendBatch batch = frameBuilder.finishBatch(quota);
    if (pendingTaskCount.get() > 0) {
      submitTask(0, () -> buffer.writer.submit(batch));
    } else {
      buffer.writer.submit(batch);
    }
    return batch;
  }

  private void submitTask(int retainedBytes, Runnable task) {
    pendingTaskCount.incrementAndGet();
    buffer.spoolExecutor.execute(
        retainedBytes,
        () -> {
          try {
            task.run();
          } catch (RuntimeException | Error e) {
            // The task's batch is lost, so no later batch may be acked.
            state.failure = new UnavailableException(e.toString(), e);
            throw e;
          } finally {
            pendingTaskCount.decrementAndGet();
          }
        });
  }
}
