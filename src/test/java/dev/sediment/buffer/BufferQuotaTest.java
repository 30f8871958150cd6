package dev.sediment.buffer;

import static dev.sediment.buffer.TestRequests.createPaddedEntry;
import static dev.sediment.buffer.TestRequests.sendRequest;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.testing.Polling;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/// Tests when senders are blocked, and that they are always resumed.
class BufferQuotaTest extends BufferFixture {
  private static final int REQUEST_BYTES = 10_000;

  @BeforeEach
  void configureSmallBuffer() {
    maxSizeBytes = 1_000_000;
  }

  @Test
  void blocksSendersAtMemoryLimit() throws Exception {
    maxSizeBytes = 1 << 30;
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.syncSemaphore.acquire();
    List<CompletableFuture<Void>> acks = new ArrayList<>();
    while (!appender.isBlocked()) {
      acks.add(sendRequest(appender, "t", "token", createPaddedEntry(acks.size(), 1 << 20)));
    }
    CompletableFuture<Void> unblockedFuture = createUnblockedFuture(appender);
    assertThat(acks).hasSize(8);
    assertThat(unblockedFuture).isNotDone();

    fileSystem.syncSemaphore.release();
    unblockedFuture.join();
  }

  @Test
  void buffersSmallRequestsFromThousandsOfConnections() throws Exception {
    maxSizeBytes = 1 << 30;
    BufferAppender firstAppender = openBuffer().createAppender(PEER);
    fileSystem.syncSemaphore.acquire();
    for (int i = 0; i < 4096; i++) {
      var _ = sendRequest(buffer.createAppender(PEER), "t", "token", createPaddedEntry(i, 400));
    }
    boolean isBlocked = firstAppender.isBlocked();
    fileSystem.syncSemaphore.release();

    assertThat(isBlocked).isFalse();
    assertThat(readSequenceNumbers()).isEqualTo(TestRequests.createSequence(0, 4096));
  }

  @Test
  void countsTaskOverheadOfSmallCompressedRequests() throws Exception {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fileSystem.syncSemaphore.acquire();
    var _ = sendRequest(appender, "t", "token", createPaddedEntry(0, 1));
    int requestCount = 0;
    for (; requestCount < 20_000 && !appender.isBlocked(); requestCount++) {
      appender.append("t", "t", new byte[1], InputStream::nullInputStream, 20);
    }
    fileSystem.syncSemaphore.release();

    assertThat(requestCount).isLessThan(20_000);
  }

  @Test
  void blocksOnlySendersOfTableAtHalfCapacity() throws IOException {
    BufferAppender failingAppender = openBuffer().createAppender(PEER);
    fillTableQuota(failingAppender, "failing");
    CompletableFuture<Void> unblockedFuture = createUnblockedFuture(failingAppender);

    assertThat(buffer.getQuota().getUsedBytes()).isBetween(500_000L, 500_000L + 2 * REQUEST_BYTES);
    BufferAppender newAppender = buffer.createAppender(PEER);
    assertThat(newAppender.checkTableQuota("healthy")).isTrue();
    assertThat(newAppender.isBlocked()).isFalse();
    assertThat(newAppender.checkTableQuota("failing")).isFalse();
    assertThat(newAppender.isBlocked()).isTrue();

    assertThat(unblockedFuture).isNotDone();
    buffer.getQuota().adjustUsage("failing", -sealedChunks.getFirst().sizeBytes());
    assertThat(unblockedFuture).isDone();
  }

  @Test
  void reservesQuarterOfCapacityAndSealsChunksEarly() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    for (int tableIndex = 0; !appender.isBlocked(); tableIndex++) {
      sendRequest(appender, "t" + tableIndex, null, createPaddedEntry(0, REQUEST_BYTES)).join();
    }

    assertThat(buffer.getQuota().getUsedBytes()).isBetween(750_000L, 750_000L + 2 * REQUEST_BYTES);
    assertThat(buffer.createAppender(PEER).isBlocked()).isTrue();
    Polling.waitUntil(
        "sealed chunks", () -> sealedChunks.stream().mapToLong(Chunk::sizeBytes).sum() > 650_000);
  }

  @Test
  void grantsHalfOfHeadroomToSendersOnShutdown() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    fillTableQuota(appender, "t");
    CompletableFuture<Void> unblockedFuture = createUnblockedFuture(appender);
    buffer.getQuota().raiseLimitsForShutdown();
    assertThat(unblockedFuture).isDone();

    while (!appender.isBlocked()) {
      sendRequest(appender, "t", null, createPaddedEntry(0, REQUEST_BYTES)).join();
    }
    assertThat(buffer.getQuota().getUsedBytes()).isBetween(875_000L, 875_000L + 2 * REQUEST_BYTES);
  }

  @Test
  void limitsCapacityToFreeDiskSpace() throws IOException {
    fileSystem.freeBytes = 200_000;
    openBuffer();

    Polling.waitUntil("the capacity update", () -> buffer.getQuota().getCapacityBytes() == 200_000);
    fileSystem.freeBytes = 0;
    BufferAppender appender = buffer.createAppender(PEER);
    Polling.waitUntil("a full disk", appender::isBlocked);
    fileSystem.freeBytes = 5_000_000;
    createUnblockedFuture(appender).join();
    assertThat(buffer.getQuota().getCapacityBytes()).isEqualTo(maxSizeBytes);
  }

  @Test
  void completesOldestSpoolFirstWhenBufferIsFull() throws IOException {
    openBuffer();
    byte[] request = createPaddedEntry(0, 2_000_000);
    List<BufferAppender> appenders =
        List.of(
            buffer.createAppender(PEER), buffer.createAppender(PEER), buffer.createAppender(PEER));
    List<Spool> spools = appenders.stream().map(BufferAppender::createSpool).toList();
    spools.forEach(spool -> spool.append(request, 0, 400_000));
    assertThat(appenders).extracting(BufferAppender::isBlocked).containsExactly(false, true, true);
    assertThat(buffer.createAppender(PEER).isBlocked()).as("a sender of small requests").isFalse();

    for (int index = 0; index < appenders.size(); index++) {
      BufferAppender appender = appenders.get(index);
      createUnblockedFuture(appender).join();
      try (Spool spool = spools.get(index)) {
        spool.append(request, 400_000, request.length);
        appender.append("t", "t", new byte[1], () -> spool.openStream(0, spool.size()), 0);
      }
      appender.commit().join();
      assertThat(appenders).allMatch(BufferAppender::isBlocked);
      buffer.getQuota().adjustUsage("t", -sealedChunks.get(index).sizeBytes());
    }
    assertThat(sealedChunks).extracting(Chunk::eventCount).containsExactly(1L, 1L, 1L);
  }

  @Test
  void releasesSpoolWhenAppenderCloses() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    appender.createSpool().append(new byte[100_000], 0, 100_000);
    assertThat(buffer.getQuota().getUsedBytes()).isEqualTo(100_000);

    appender.close();
    Polling.waitUntil("spool deletion", () -> buffer.getQuota().getUsedBytes() == 0);
  }

  private static void fillTableQuota(BufferAppender appender, String table) {
    while (appender.checkTableQuota(table)) {
      sendRequest(appender, table, null, createPaddedEntry(0, REQUEST_BYTES)).join();
    }
  }

  private static CompletableFuture<Void> createUnblockedFuture(BufferAppender appender) {
    CompletableFuture<Void> unblockedFuture = new CompletableFuture<>();
    appender.runWhenUnblocked(() -> unblockedFuture.complete(null));
    return unblockedFuture;
  }
}
