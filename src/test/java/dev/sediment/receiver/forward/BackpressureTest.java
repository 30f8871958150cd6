package dev.sediment.receiver.forward;

import static dev.sediment.receiver.forward.RawForwardClient.encodeAck;
import static dev.sediment.receiver.forward.RawForwardClient.encodeEntry;
import static dev.sediment.receiver.forward.RawForwardClient.encodeMessage;
import static dev.sediment.receiver.forward.RawForwardClient.pack;
import static dev.sediment.receiver.forward.RawForwardClient.repeat;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.testing.Polling;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/// Backpressure on senders, and draining them at shutdown.
@Timeout(60)
class BackpressureTest {
  private static final long TABLE_QUOTA_BYTES = ForwardServerFixture.BUFFER_BYTES * 2;
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(30);

  @TempDir Path directory;

  @Test
  void blocksOnlySendersOfFullTableWithoutStallTimeout() throws Exception {
    byte[] chunk =
        pack(List.of("full", repeat(encodeEntry(Map.of("n", 1)), 4000), Map.of("chunk", "2")));
    try (var server = new ForwardServerFixture(directory, "limits.silence = 300ms");
        RawForwardClient smallSender = server.connect();
        RawForwardClient largeSender = server.connect();
        RawForwardClient otherSender = server.connect()) {
      server.adjustTableUsage("full", TABLE_QUOTA_BYTES);
      smallSender.write(encodeMessage("full", 1, "1")).channel.shutdownOutput();
      largeSender.write(chunk).channel.shutdownOutput();
      Thread.sleep(500);

      assertThat(otherSender.write(encodeMessage("other", 3, "3")).halfCloseAndReadAll())
          .isEqualTo(encodeAck("3"));
      assertThat(server.drainJsonRecords()).containsExactly("{\"n\":3}");
      assertThat(server.server.getCounters().receivedBytes()).isLessThan(chunk.length / 4);

      server.adjustTableUsage("full", -TABLE_QUOTA_BYTES);
      assertThat(smallSender.readUntilClosed()).isEqualTo(encodeAck("1"));
      assertThat(largeSender.readUntilClosed()).isEqualTo(encodeAck("2"));
      assertThat(server.drainEvents()).hasSize(4001);
      assertThat(server.logMessages).isEmpty();
    }
  }

  @Test
  void pausesAndDisconnectsPeerWithUnreadAcksWithoutBlockingOthers() throws Exception {
    ByteBuffer requests = ByteBuffer.wrap(repeat(encodeMessage("debug", 1, "t".repeat(1000)), 100));
    try (var server = new ForwardServerFixture(directory, "limits.silence = 2s");
        RawForwardClient nonReadingSender = server.connect();
        RawForwardClient otherSender = server.connect()) {
      nonReadingSender.channel.configureBlocking(false);
      long totalBytesWritten = 0;
      for (int idleCount = 0; idleCount < 10; ) {
        int bytesWritten =
            nonReadingSender.channel.write(requests.hasRemaining() ? requests : requests.rewind());
        totalBytesWritten += bytesWritten;
        idleCount = bytesWritten == 0 ? idleCount + 1 : 0;
        Thread.sleep(bytesWritten == 0 ? 20 : 0);
        assertThat(totalBytesWritten)
            .as("bytes written before the socket buffers filled")
            .isLessThan(128 << 20);
      }

      assertThat(otherSender.write(encodeMessage("a", 1, "t")).halfCloseAndReadAll())
          .isEqualTo(encodeAck("t"));
      server.awaitNoConnections();
      assertThat(server.logMessages).singleElement().asString().contains("did not read its acks");
    }
  }

  @Test
  void drainsSentRequestsOnStopThenRefusesConnections() throws Exception {
    try (var server = new ForwardServerFixture(directory, "");
        RawForwardClient idleSender = server.connect();
        RawForwardClient senderWithoutAcks = server.connect();
        RawForwardClient senderWithAcks = server.connect()) {
      senderWithoutAcks.write(repeat(encodeMessage("a", 1, null), 200_000));
      senderWithAcks.write(encodeMessage("a", 2, "t"));

      server.server.stop(STOP_TIMEOUT);

      assertThat(server.drainEvents()).hasSize(200_001);
      assertThat(senderWithAcks.readUntilClosed()).isEqualTo(encodeAck("t"));
      assertThat(idleSender.readUntilClosed()).isEmpty();
      assertThatThrownBy(server::connect).isInstanceOf(ConnectException.class);
      assertThat(server.logMessages).isEmpty();
    }
  }

  @Test
  void halfClosesSenderWithoutAcksOnStopAndCompletesItsRequest() throws Exception {
    byte[] lastRequest = encodeMessage("a", 2, null);
    try (var server = new ForwardServerFixture(directory, "");
        RawForwardClient client = server.connect()) {
      client.write(encodeMessage("a", 1, null), Arrays.copyOf(lastRequest, 5));
      Polling.waitUntil("the first request", () -> server.server.getCounters().requestCount() == 1);
      CompletableFuture<Void> stopFuture =
          CompletableFuture.runAsync(() -> server.server.stop(STOP_TIMEOUT));

      assertThat(client.readUntilClosed()).isEmpty();
      client.write(Arrays.copyOfRange(lastRequest, 5, lastRequest.length));
      stopFuture.join();

      assertThat(server.drainJsonRecords()).containsExactly("{\"n\":1}", "{\"n\":2}");
    }
  }

  @Test
  void stopsDespiteContinuousSenderAndStoresAllAckedEvents() throws Exception {
    try (var server = new ForwardServerFixture(directory, "");
        RawForwardClient client = server.connect()) {
      client.write(encodeMessage("a", 0, "t")).readReplyAsJson();
      CompletableFuture<Void> stopFuture =
          CompletableFuture.runAsync(() -> server.server.stop(Duration.ofDays(1)));
      int ackedCount = 1;
      try {
        while (client.write(encodeMessage("a", ackedCount, "t")).hasReply()) {
          client.readReply();
          ackedCount++;
        }
      } catch (IOException e) {
        // A reset is as valid as an orderly close.
      }
      stopFuture.join();

      assertThat(server.drainEvents()).hasSize(ackedCount);
    }
  }
}
