package dev.sediment.buffer;

import static dev.sediment.util.ExceptionMessages.describe;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.util.PreconditionFailedException;
import dev.sediment.util.UnavailableException;
import org.jspecify.annotations.Nullable;

/// The disk buffer: accepts requests through [#createAppender] and publishes sealed chunks to a
/// single subscriber. Thread-safe.
public final class Buffer implements Closeable {

  /// Prevents reopening a lock file: closing any of its descriptors releases the process's lock.
  private static final Set<Path> LOCKED_DIRECTORIES = ConcurrentHashMap.newKeySet();

  final ChunkWriter writer;
  final SpoolExecutor spoolExecutor;
  final LongAdder groupMarkerCount = new LongAdder();

  private final BufferSettings settings;
  private final FileChannel lockChannel;
  private final ChunkDirectory chunkDirectory;
  private final Thread writerThread =
      Thread.ofPlatform().daemon().name("buffer-writer").unstarted(this::runWriter);
  private final CompletableFuture<List<Chunk>> recoveredChunks = new CompletableFuture<>();

  private volatile @Nullable String fatalError;

  // Guarded by this.
  private final List<Chunk> unpublishedChunks = new ArrayList<>();
  private Consumer<Chunk> subscriber = unpublishedChunks::add;

  private Buffer(BufferSettings settings, ChunkDirectory chunkDirectory, FileChannel lockChannel) {
    this.settings = settings;
    this.chunkDirectory = chunkDirectory;
    this.lockChannel = lockChannel;
    var openChunks = new OpenChunkManager(settings, chunkDirectory, this::publishChunk);
    writer = new ChunkWriter(chunkDirectory, openChunks);
    spoolExecutor = new SpoolExecutor(chunkDirectory, writer);
  }

  /// Locks the buffer directory and returns without waiting for recovery. Requests are queued in
  /// memory until the previous run's chunks are recovered.
  ///
  /// @throws IOException if the directory is locked by another daemon or is not writable
  public static Buffer open(BufferSettings settings, Clock clock) throws IOException {
    return open(settings, clock, new BufferFileSystem());
  }

  public static Buffer open(BufferSettings settings, Clock clock, BufferFileSystem fileSystem)
      throws IOException {
    Path absolutePath = settings.directory().toAbsolutePath().normalize();
    try {
      Path directory = fileSystem.ensureDirectory(absolutePath).toRealPath();
      Buffer buffer = lockAndCreate(settings, directory, clock, fileSystem);
      buffer.writerThread.start();
      return buffer;
    } catch (IOException e) {
      throw new PreconditionFailedException(
          "cannot use the buffer " + absolutePath + ": " + describe(e), e);
    }
  }

  /// Creates the appender for a new connection. `peer` is its address without the port.
  public BufferAppender createAppender(String peer) {
    return new BufferAppender(this, peer.getBytes(UTF_8));
  }

  /// Returns the number of Fluent Bit group markers that were received.
  public long getGroupMarkerCount() {
    return groupMarkerCount.sum();
  }

  public BufferSettings getSettings() {
    return settings;
  }

  public Path getDirectory() {
    return chunkDirectory.bufferDirectory;
  }

  public BufferFileSystem getFileSystem() {
    return chunkDirectory.fileSystem;
  }

  public BufferQuota getQuota() {
    return chunkDirectory.quota;
  }

  public ChunkDirectory getChunkDirectory() {
    return chunkDirectory;
  }

  /// Returns the error that currently prevents writes. An exhausted quota is not an error.
  public Optional<String> getError() {
    return Optional.ofNullable(fatalError == null ? writer.error : fatalError);
  }

  /// Returns the number of received, unacked events that could not be written before shutdown.
  public long getUnwrittenEventCount() {
    return writer.unwrittenEventCount.sum();
  }

  /// Blocks until all chunks of the previous run are sealed.
  public void awaitRecovery() {
    recoveredChunks.join();
  }

  /// Returns the previous run's chunks, oldest first. Later calls return an empty list.
  public List<Chunk> takeRecoveredChunks() {
    List<Chunk> chunks = recoveredChunks.join();
    recoveredChunks.obtrudeValue(List.of());
    return chunks;
  }

  /// Passes each chunk of this run to `listener` in order, including those already sealed.
  public synchronized void subscribe(Consumer<Chunk> listener) {
    unpublishedChunks.forEach(listener);
    unpublishedChunks.clear();
    subscriber = listener;
  }

  /// Seals all chunks. Completes when the subscriber has received all earlier commits.
  public CompletableFuture<Void> sealChunks() {
    var sealBatch = new AppendBatch(new AppenderState());
    sealBatch.requiresSeal = true;
    spoolExecutor.execute(0, () -> writer.submit(sealBatch));
    return sealBatch.completion;
  }

  /// Writes and seals committed requests and rejects new ones. Returns false if `timeout` expires.
  public boolean stop(Duration timeout) throws InterruptedException {
    writer.retriesDisabled = true;
    spoolExecutor.execute(0, () -> writer.stop(new UnavailableException("the daemon is stopping")));
    TimeUnit.NANOSECONDS.timedJoin(writerThread, timeout.toNanos());
    return !writerThread.isAlive();
  }

  /// Unlocks the directory. Unless [#stop] was called, first waits up to 10 s for the writer.
  @Override
  public void close() throws IOException {
    try {
      if (!writer.retriesDisabled) {
        stop(Duration.ofSeconds(10));
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    if (lockChannel.isOpen()) {
      lockChannel.close();
      LOCKED_DIRECTORIES.remove(getDirectory());
    }
  }

  private static Buffer lockAndCreate(
      BufferSettings settings, Path directory, Clock clock, BufferFileSystem fileSystem)
      throws IOException {
    var lockFailure =
        new PreconditionFailedException(
            "it is locked by another daemon; set a distinct buffer.dir for each daemon");
    if (!LOCKED_DIRECTORIES.add(directory)) {
      throw lockFailure;
    }
    FileChannel lockChannel = null;
    try {
      lockChannel = fileSystem.open(directory.resolve("lock"), CREATE, WRITE);
      if (lockChannel.tryLock() == null) {
        throw lockFailure;
      }
      var chunkDirectory = new ChunkDirectory(settings, directory, clock, fileSystem);
      return new Buffer(settings, chunkDirectory, lockChannel);
    } catch (IOException e) {
      if (lockChannel != null) {
        lockChannel.close();
      }
      LOCKED_DIRECTORIES.remove(directory);
      throw e;
    }
  }

  private synchronized void publishChunk(Chunk chunk) {
    subscriber.accept(chunk);
  }

  private void runWriter() {
    try {
      recoverChunks();
      writer.run();
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      fatalError = "writer thread failed: " + describe(e);
      writer.abort(new UnavailableException("the buffer " + fatalError, e));
      recoveredChunks.completeExceptionally(e);
      // Uncaught, so it terminates the daemon, which must not appear healthy while it cannot ack.
      throw new IllegalStateException("the buffer " + fatalError, e);
    }
  }

  private void recoverChunks() throws IOException, InterruptedException {
    while (!recoveredChunks.isDone()) {
      try {
        List<Chunk> chunks = new ChunkRecovery(chunkDirectory).recoverChunks();
        chunks.forEach(chunk -> getQuota().adjustUsage(chunk.table(), chunk.sizeBytes()));
        writer.clearError();
        recoveredChunks.complete(chunks);
      } catch (IOException e) {
        if (writer.retriesDisabled) {
          throw e;
        }
        writer.reportErrorAndSleep("cannot recover the chunks of the previous run: " + describe(e));
      }
    }
  }
}
