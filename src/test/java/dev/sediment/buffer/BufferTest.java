package dev.sediment.buffer;

import static dev.sediment.buffer.TestRequests.createEntries;
import static dev.sediment.buffer.TestRequests.createPaddedEntry;
import static dev.sediment.buffer.TestRequests.createSequence;
import static dev.sediment.buffer.TestRequests.sendRequest;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.testing.Polling;
import org.junit.jupiter.api.Test;

/// Writing, syncing and sealing.
class BufferTest extends BufferFixture {
  @Test
  void acksAfterSyncingChunkAndDirectory() throws Exception {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.syncedPaths.clear();
    fileSystem.syncSemaphore.acquire();
    CompletableFuture<Void> ack = sendRequest(appender, "t", "token", createEntries(0, 1));
    Polling.waitUntil("the sync", fileSystem.syncSemaphore::hasQueuedThreads);
    assertThat(ack).isNotDone();

    fileSystem.syncSemaphore.release();
    ack.join();
    assertThat(fileSystem.syncedPaths).hasSize(2);
    assertThat(fileSystem.syncedPaths.getFirst().toString()).endsWith(".t.0.open");
    assertThat(fileSystem.syncedPaths.get(1)).isEqualTo(buffer.getChunkDirectory().getPath());
  }

  @Test
  void groupCommitsRequestsReceivedDuringSync() throws Exception {
    openBuffer();
    fileSystem.syncSemaphore.acquire();
    List<CompletableFuture<Void>> acks = new ArrayList<>();
    acks.add(sendRequest(buffer.createAppender(PEER), "t", "first", createEntries(0, 1)));
    Polling.waitUntil("the sync", fileSystem.syncSemaphore::hasQueuedThreads);
    for (int i = 1; i < 100; i++) {
      acks.add(sendRequest(buffer.createAppender(PEER), "t", "token" + i, createEntries(i, i + 1)));
    }
    fileSystem.syncSemaphore.release();
    acks.forEach(CompletableFuture::join);

    assertThat(fileSystem.writeCount).hasValue(2);
    assertThat(fileSystem.syncedPaths).filteredOn(BufferTest::isOpenChunk).hasSize(2);
    assertThat(readSequenceNumbers()).isEqualTo(createSequence(0, 100));
  }

  @Test
  void writesImmediatelyAndSyncsPeriodicallyWithoutAcks() throws Exception {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.syncSemaphore.acquire();
    sendRequest(appender, "t", null, createEntries(0, 1)).join();
    assertThat(fileSystem.writeCount).hasValue(1);

    fileSystem.syncSemaphore.release();
    Polling.waitUntil(
        "the sync", () -> fileSystem.syncedPaths.stream().anyMatch(BufferTest::isOpenChunk));
    assertThat(sealedChunks).isEmpty();
  }

  @Test
  void coalescesEventsOfOneReadIntoOneFrame() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    for (int i = 0; i < 1000; i++) {
      byte[] entry = createEntries(i, i + 1);
      appender.append("t", "t", null, entry, 0, entry.length);
    }
    appender.commit().join();

    assertThat(readSequenceNumbers()).isEqualTo(createSequence(0, 1000));
    assertThat(sealedChunks.getFirst().sizeBytes())
        .isLessThan(createEntries(0, 1000).length + 2 * 1000 + 100);
  }

  @Test
  void sealsChunkByAge() throws IOException {
    flushInterval = Duration.ofMillis(50);
    sendRequest(openBuffer().createAppender(PEER), "t", null, createEntries(0, 3)).join();

    Polling.waitUntil("the seal", () -> sealedChunks.size() == 1);
    assertThat(sealedChunks.getFirst().eventCount()).isEqualTo(3);
    assertThat(buffer.getChunkDirectory().getChunkPath(sealedChunks.getFirst()))
        .hasSize(sealedChunks.getFirst().sizeBytes());
  }

  @Test
  void sealsChunkBySizeWithinOneBatch() throws IOException {
    chunkSizeBytes = 10_000;
    BufferAppender appender = openBuffer().createAppender(PEER);
    for (int i = 0; i < 10; i++) {
      byte[] entry = createPaddedEntry(i, 4000);
      appender.append("t", "t", new byte[] {(byte) i}, entry, 0, entry.length);
    }
    appender.commit().join();

    assertThat(sealedChunks).extracting(Chunk::eventCount).containsExactly(3L, 3L, 3L);
    assertThat(readSequenceNumbers()).isEqualTo(createSequence(0, 10));
    assertThat(buffer.getQuota().getUsedBytes())
        .isEqualTo(sealedChunks.stream().mapToLong(Chunk::sizeBytes).sum());
  }

  @Test
  void closesChunkWithoutAckAfterSyncFailure() throws IOException {
    BufferAppender firstAppender = openBuffer().createAppender(PEER);
    sendRequest(firstAppender, "t", "a", createEntries(0, 1)).join();
    fileSystem.syncFailurePredicate = BufferTest::isOpenChunk;
    assertThatThrownBy(sendRequest(firstAppender, "t", "b", createEntries(1, 2))::join)
        .hasMessageContaining("Input/output error");
    fileSystem.syncFailurePredicate = path -> false;
    assertThatThrownBy(firstAppender.commit()::join).hasMessageContaining("cannot sync");
    firstAppender.close();

    // The original may not be durable, so the resend must not be deduplicated.
    sendRequest(buffer.createAppender(PEER), "t", "b", createEntries(1, 2)).join();
    assertThat(readSequenceNumbers()).containsExactly(0L, 1L, 1L);
    assertThat(sealedChunks).extracting(Chunk::eventCount).containsExactly(2L, 1L);
  }

  @Test
  void doesNotAckAfterDirectorySyncFailure() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.syncFailurePredicate = Files::isDirectory;

    assertThatThrownBy(sendRequest(appender, "t", "a", createEntries(0, 1))::join)
        .hasMessageContaining("Input/output error");
  }

  @Test
  void retriesWriteAndDelaysAckWhileDiskIsFull() throws IOException {
    BufferAppender ackAppender = openBuffer().createAppender(PEER);
    sendRequest(ackAppender, "t", "a", createEntries(0, 10)).join();
    fileSystem.diskFull = true;
    CompletableFuture<Void> ack = sendRequest(ackAppender, "t", "b", createEntries(10, 20));
    CompletableFuture<Void> commitWithoutAck =
        sendRequest(buffer.createAppender(PEER), "t", null, createEntries(20, 30));
    Polling.waitUntil(
        "the write error", () -> buffer.getError().isPresent() && ackAppender.isBlocked());

    assertThat(buffer.getError().orElseThrow()).contains("No space left on device");
    assertThat(ack).isNotDone();
    assertThat(sealedChunks).as("sealed, so that delivery can free space").hasSize(1);

    CompletableFuture<Void> unblockedFuture = new CompletableFuture<>();
    ackAppender.runWhenUnblocked(() -> unblockedFuture.complete(null));
    fileSystem.diskFull = false;
    CompletableFuture.allOf(ack, commitWithoutAck, unblockedFuture).join();
    assertThat(readSequenceNumbers()).isEqualTo(createSequence(0, 30));
    assertThat(buffer.getError()).isEmpty();
  }

  @Test
  void countsUnwrittenEventsWhenStoppedOnFullDisk() throws Exception {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.diskFull = true;
    CompletableFuture<Void> ack = sendRequest(appender, "t", "a", createEntries(0, 10));

    assertThat(buffer.stop(Polling.TIMEOUT)).isTrue();
    assertThat(ack).isCompletedExceptionally();
    assertThat(buffer.getUnwrittenEventCount()).isEqualTo(10);
    assertThat(buffer.getChunkDirectory().getPath()).isEmptyDirectory();
  }

  @Test
  void locksDirectoryUntilClosed() throws IOException {
    BufferSettings settings = openBuffer().getSettings();

    assertThatThrownBy(() -> Buffer.open(settings, Clock.systemUTC()))
        .hasMessageContaining("locked by another daemon")
        .hasMessageContaining(getBufferDirectory().toString());
    sendRequest(openBuffer().createAppender(PEER), "t", "a", createEntries(0, 1)).join();
    assertThat(readSequenceNumbers()).containsExactly(0L);
  }

  @Test
  void boundsOpenFilesWithThousandsOfTables() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    for (int i = 0; i < 2000; i++) {
      byte[] entry = createEntries(i, i + 1);
      appender.append("t" + i, "t" + i, null, entry, 0, entry.length);
    }
    long initialOpenFileCount = countOpenFiles();
    appender.commit().join();

    assertThat(countOpenFiles() - initialOpenFileCount).isLessThan(400);
    assertThat(readSequenceNumbers()).isEqualTo(createSequence(0, 2000));
  }

  @Test
  void preservesOrderOfSpooledRequestAndDeletesSpool() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    byte[] smallRequest = createEntries(0, 1);
    byte[] largeRequest = createEntries(1, 400_000);
    appender.append("t", "t", null, smallRequest, 0, smallRequest.length);
    try (Spool spool = appender.createSpool()) {
      spool.append(smallRequest, 0, 3);
      for (int offset = 0; offset < largeRequest.length; offset += 50_000) {
        spool.append(largeRequest, offset, Math.min(largeRequest.length, offset + 50_000));
      }
      appender.append("t", "t", new byte[1], () -> spool.openStream(3, spool.size()), 0);
    }
    sendRequest(appender, "t", null, createEntries(400_000, 400_001)).join();

    assertThat(readSequenceNumbers().equals(createSequence(0, 400_001))).isTrue();
    assertThat(buffer.getQuota().getUsedBytes()).isEqualTo(sealedChunks.getFirst().sizeBytes());
    assertThat(buffer.getChunkDirectory().getPath()).isDirectoryNotContaining("glob:**.spool");
  }

  @Test
  void discardsRequestWhenSourceFails() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    CompletableFuture<Void> earlierAck = sendRequest(appender, "t", "a", createEntries(0, 1));
    var failingStream =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw new IOException("not gzip");
          }

          @Override
          public int read(byte[] destination, int offset, int length) throws IOException {
            return read();
          }
        };
    InputStream validPrefix = new ByteArrayInputStream(createEntries(1, 300_000));
    appender.append(
        "t", "t", new byte[1], () -> new SequenceInputStream(validPrefix, failingStream), 0);

    assertThatThrownBy(appender.commit()::join).hasRootCauseMessage("not gzip");
    assertThat(earlierAck).isCompleted();
    assertThat(readSequenceNumbers()).containsExactly(0L);
  }

  @Test
  void writesNoPartialEntryWhenCopyFails() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    byte[] truncatedEntries =
        Arrays.copyOf(
            TestRequests.concat(createEntries(0, 1), TestRequests.createPaddedEntry(0, 100_000)),
            50_000);

    assertThatThrownBy(() -> appender.append("t", "t", null, truncatedEntries, 0, 200_000))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(appender.commit()::join).hasCauseInstanceOf(IOException.class);
    sendRequest(buffer.createAppender(PEER), "t", "a", createEntries(1, 2)).join();
    assertThat(readSequenceNumbers()).containsExactly(1L);
  }

  @Test
  void doesNotAckWhenCodecFailsToLoad() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    BufferAppender.EntrySource failingSource =
        () -> {
          throw new UnsatisfiedLinkError("failed to map segment from shared object");
        };
    appender.append("t", "t", new byte[1], failingSource, 0);

    assertThatThrownBy(appender.commit()::join).hasRootCauseInstanceOf(UnsatisfiedLinkError.class);
  }

  @Test
  void failsSpilledRequestOnFullDiskWithoutBlockingOthers() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    InputStream decompressedStream =
        new ByteArrayInputStream(createEntries(1, 400_000)) {
          @Override
          public void close() {
            fileSystem.diskFull = true;
          }
        };
    appender.append("t", "t", new byte[1], () -> decompressedStream, 0);

    assertThatThrownBy(appender.commit()::join).hasRootCauseMessage("No space left on device");
    assertThat(buffer.getQuota().getUsedBytes()).isZero();
    fileSystem.diskFull = false;
    sendRequest(buffer.createAppender(PEER), "t", "a", createEntries(0, 1)).join();
    assertThat(readSequenceNumbers()).containsExactly(0L);
  }

  @Test
  void failsSpoolLargerThanFreeSpace() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.freeBytes = 150_000;
    byte[] largeRequest = createEntries(0, 30_000);
    try (Spool spool = appender.createSpool()) {
      for (int offset = 0; offset < largeRequest.length; offset += 16_000) {
        spool.append(largeRequest, offset, Math.min(largeRequest.length, offset + 16_000));
      }
      appender.append("t", "t", new byte[1], () -> spool.openStream(0, spool.size()), 0);
    }

    assertThatThrownBy(appender.commit()::join).hasMessageContaining("exceeds free space");
    assertThat(fileSystem.writeCount).hasValue(10);
  }

  private static boolean isOpenChunk(Path path) {
    return path.toString().endsWith(".open");
  }

  private static long countOpenFiles() throws IOException {
    try (Stream<Path> descriptors = Files.list(Path.of("/dev/fd"))) {
      return descriptors.count();
    }
  }
}
