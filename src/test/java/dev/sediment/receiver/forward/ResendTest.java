package dev.sediment.receiver.forward;

import static dev.sediment.buffer.TestRequests.createEntries;
import static dev.sediment.buffer.TestRequests.createPaddedEntry;
import static dev.sediment.receiver.forward.RawForwardClient.concat;
import static dev.sediment.receiver.forward.RawForwardClient.encodeEntry;
import static dev.sediment.receiver.forward.RawForwardClient.pack;
import static dev.sediment.receiver.forward.RawForwardClient.repeat;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.buffer.TableUsage;
import dev.sediment.testing.Polling;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/// Resends over real sockets, while the table's quota is full and after it is released.
@Timeout(60)
class ResendTest {
  private static final long TABLE_QUOTA_BYTES = ForwardServerFixture.BUFFER_BYTES * 2;
  private static final String ACK_JSON = "{\"ack\":\"token\"}";

  @TempDir Path directory;
  private ForwardServerFixture server;

  @BeforeEach
  void startServerWithFullTable() throws Exception {
    server =
        new ForwardServerFixture(
            directory, "listen = [\"127.0.0.1:0\", \"unix://%s/s\"]".formatted(directory));
    server.adjustTableUsage("app", TABLE_QUOTA_BYTES);
  }

  @AfterEach
  void stopServer() throws IOException {
    server.close();
  }

  /// With one free byte, the first stored attempt fills the quota again.
  @ParameterizedTest(name = "endpoint {0}, {1} events, {2} free bytes")
  @CsvSource({"0, 10, 1", "0, 10, 9999999", "0, 2000, 9999999", "1, 10, 1", "1, 2000, 9999999"})
  void storesSevenAttemptsOnce(int endpointIndex, int eventCount, long freeBytes) throws Exception {
    var endpoint = server.server.getEndpoints().get(endpointIndex);
    byte[] request = encodeRequest("token", createEntries(0, eventCount));
    for (int attempt = 0; attempt < 6; attempt++) {
      new RawForwardClient(endpoint).write(request).close();
    }
    try (var client = new RawForwardClient(endpoint).write(request)) {
      awaitConnectionCount(7);
      server.adjustTableUsage("app", -freeBytes);
      Polling.waitUntil("the first attempt", () -> getUsage().getReceivedEventCount() > 0);
      server.adjustTableUsage("app", freeBytes - TABLE_QUOTA_BYTES);

      assertThat(client.readReplyAsJson()).isEqualTo(ACK_JSON);
      awaitConnectionCount(1);
    }

    awaitReceivedEventCount(7L * eventCount);
    assertThat(server.drainEvents()).hasSize(eventCount);
    assertThat(getUsage().getResentEventCount()).isEqualTo(6L * eventCount);
  }

  @Test
  void storesAttemptsOnceIfServerStopsWhileTableIsFull() throws Exception {
    byte[] request = encodeRequest("token", createEntries(0, 10));
    for (int attempt = 0; attempt < 6; attempt++) {
      server.connect().write(request).close();
    }
    try (RawForwardClient client = server.connect().write(request)) {
      Polling.waitUntil(
          "all attempts", () -> server.server.getCounters().receivedBytes() == 7L * request.length);
      server.server.stop(Duration.ZERO);

      assertThat(client.readReplyAsJson()).isEqualTo(ACK_JSON);
    }

    assertThat(server.drainEvents()).hasSize(10);
  }

  @Test
  void storesPipelinedAttemptsOnce() throws Exception {
    byte[] requests =
        concat(
            IntStream.range(0, 600)
                .mapToObj(n -> encodeRequest("token", createEntries(n, n + 1)))
                .toArray(byte[][]::new));
    server.connect().write(requests).close();
    server.connect().write(requests).close();
    try (RawForwardClient client = server.connect().write(requests)) {
      awaitConnectionCount(3);
      releaseQuota();

      for (int n = 0; n < 600; n++) {
        assertThat(client.readReplyAsJson()).isEqualTo(ACK_JSON);
      }
      awaitConnectionCount(1);
    }

    assertThat(server.drainJsonRecords()).hasSize(600).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(strings = {"7f1c2a9e-3b4d-4e5f-8a6b-0c1d2e3f4a5b", "BfT3xk9Qm2LwYc7Ha1Zp0g==\n"})
  void recognizesWholeSecondEventsByUniqueToken(String token) throws Exception {
    byte[] request = encodeRequest(token, repeat(encodeEntry(Map.of("n", 1)), 10));
    server.connect().write(request).close();
    try (RawForwardClient client = server.connect().write(request)) {
      awaitConnectionCount(2);
      releaseQuota();
      client.readReply();
    }

    awaitReceivedEventCount(20);
    assertThat(server.drainEvents()).hasSize(10);
  }

  /// Each sender closes as soon as it is acked. A held 3 MiB request is spilled to disk.
  @ParameterizedTest
  @ValueSource(ints = {10, 3 << 20})
  void storesEqualRequestsOfConcurrentSenders(int paddingBytes) throws Exception {
    byte[] request = encodeRequest("token", createPaddedEntry(1, paddingBytes));
    Callable<String> sender =
        () -> {
          try (RawForwardClient client = server.connect()) {
            return client.write(request).readReplyAsJson();
          }
        };
    try (var executor = Executors.newCachedThreadPool()) {
      List<Future<String>> acks = new ArrayList<>();
      for (int index = 0; index < 3; index++) {
        long previousBytes = server.server.getCounters().receivedBytes();
        acks.add(executor.submit(sender));
        Polling.waitUntil(
            "the request's first bytes",
            () -> server.server.getCounters().receivedBytes() > previousBytes);
      }
      releaseQuota();
      for (Future<String> ack : acks) {
        assertThat(ack.get()).isEqualTo(ACK_JSON);
      }
    }

    List<String> records = server.drainJsonRecords();
    assertThat(records.size()).isEqualTo(3);
    assertThat(Set.copyOf(records).size()).isEqualTo(1);
  }

  @Test
  void storesEqualRequestsOfOpenConnectionsAndAcksInOrder() throws Exception {
    releaseQuota();
    byte[] request = encodeRequest("token", createEntries(0, 1));
    try (RawForwardClient firstClient = server.connect();
        RawForwardClient secondClient = server.connect()) {
      firstClient.write(request).readReply();
      firstClient.write(request).readReply();
      secondClient.write(request);
      Polling.waitUntil("the third request", () -> server.server.getCounters().requestCount() == 3);
      secondClient.write(encodeRequest("next", createEntries(1, 2)));

      assertThat(secondClient.readReplyAsJson()).isEqualTo(ACK_JSON);
      assertThat(secondClient.readReplyAsJson()).isEqualTo("{\"ack\":\"next\"}");
    }

    assertThat(server.drainEvents()).hasSize(4);
  }

  private static byte[] encodeRequest(String token, byte[] entries) {
    return pack(List.of("app", entries, Map.of("chunk", token)));
  }

  private void releaseQuota() {
    server.adjustTableUsage("app", -TABLE_QUOTA_BYTES);
  }

  private TableUsage getUsage() {
    return server.buffer.getQuota().getTableUsage(ForwardServerFixture.resolveTable("app"));
  }

  private void awaitReceivedEventCount(long expectedCount) {
    Polling.waitUntil(
        expectedCount + " events", () -> getUsage().getReceivedEventCount() == expectedCount);
  }

  private void awaitConnectionCount(int expectedCount) {
    Polling.waitUntil(
        expectedCount + " connections",
        () -> server.server.getCounters().connectionCount() == expectedCount);
  }
}
