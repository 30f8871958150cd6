package dev.sediment.receiver.http;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.logs.v1.LogsData;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Concurrent senders retry each OTLP request until it is answered, while the daemon is killed
/// repeatedly. Every request has records for several tables.
@Tag("interop")
class HttpCrashIT {
  private static final int SENDER_COUNT = 8;
  private static final int KILL_COUNT = 4;
  private static final int REQUESTS_PER_RUN = 50;
  private static final int RECORDS_PER_SERVICE = 10;
  private static final List<String> SERVICES = List.of("cart", "payment", "search");
  private static final String SETTINGS =
      """
      http.listen = "127.0.0.1:0"
      buffer.flush-interval = 1s
      """;

  private final AtomicInteger requestCount = new AtomicInteger();
  private final AtomicInteger answeredCount = new AtomicInteger();
  private final AtomicInteger retryCount = new AtomicInteger();

  // Incomplete while no daemon runs.
  private volatile CompletableFuture<URI> endpoint = new CompletableFuture<>();
  private volatile boolean isStopping;

  @Test
  void storesEachAnsweredRequestOnceAcrossKills(@TempDir Path directory) throws Exception {
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    String configFile = Files.writeString(directory.resolve("sediment.conf"), SETTINGS).toString();
    try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<Void>> senders =
          Stream.generate(() -> executor.submit(this::runSender)).limit(SENDER_COUNT).toList();
      try {
        for (int run = 0; run <= KILL_COUNT; run++) {
          try (RunningDaemon daemon = sediment.startDaemon("--config", configFile)) {
            int expectedCount = answeredCount.get() + REQUESTS_PER_RUN;
            endpoint.complete(URI.create(daemon.getHttpUrl() + "/v1/logs"));
            Polling.waitUntil(
                expectedCount + " responses",
                () ->
                    answeredCount.get() >= expectedCount
                        || senders.stream().anyMatch(Future::isDone));
            if (run < KILL_COUNT) {
              daemon.kill();
              endpoint = new CompletableFuture<>();
            } else {
              isStopping = true;
              for (Future<Void> sender : senders) {
                sender.get();
              }
              assertThat(daemon.stop()).isZero();
            }
          }
        }
      } finally {
        executor.shutdownNow();
      }
    }

    assertThat(retryCount).hasPositiveValue();
    long recordCount = (long) requestCount.get() * RECORDS_PER_SERVICE;
    for (String service : SERVICES) {
      String table = DuckDb.toTableSource(sediment.getOutputDirectory().resolve("otel_" + service));
      assertThat(
              DuckDb.queryRows(
                  "SELECT count(*), count(DISTINCT body), max(body::BIGINT) + 1 FROM " + table))
          .as(service)
          .containsExactly(List.of(recordCount, recordCount, recordCount));
    }
  }

  private Void runSender() throws InterruptedException, ExecutionException {
    try (HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
      while (!isStopping) {
        byte[] body = encodeRequest(requestCount.getAndIncrement());
        while (!trySend(client, body)) {
          retryCount.incrementAndGet();
        }
        answeredCount.incrementAndGet();
      }
    }
    return null;
  }

  private boolean trySend(HttpClient client, byte[] body)
      throws InterruptedException, ExecutionException {
    HttpRequest request =
        HttpRequest.newBuilder(endpoint.get())
            .header("Content-Type", "application/x-protobuf")
            .timeout(Polling.TIMEOUT)
            .POST(BodyPublishers.ofByteArray(body))
            .build();
    try {
      int statusCode = client.send(request, BodyHandlers.discarding()).statusCode();
      assertThat(statusCode).isIn(200, 503);
      return statusCode == 200;
    } catch (IOException _) {
      return false;
    }
  }

  private static byte[] encodeRequest(int requestIndex) {
    LogsData.Builder request = LogsData.newBuilder();
    for (String service : SERVICES) {
      ResourceLogs.Builder resourceLogs = request.addResourceLogsBuilder();
      resourceLogs
          .getResourceBuilder()
          .addAttributesBuilder()
          .setKey("service.name")
          .setValue(AnyValue.newBuilder().setStringValue(service));
      ScopeLogs.Builder scopeLogs = resourceLogs.addScopeLogsBuilder();
      for (int offset = 0; offset < RECORDS_PER_SERVICE; offset++) {
        int recordIndex = requestIndex * RECORDS_PER_SERVICE + offset;
        scopeLogs
            .addLogRecordsBuilder()
            .setTimeUnixNano(1_767_225_600_000_000_001L + recordIndex)
            .setBody(AnyValue.newBuilder().setStringValue(Integer.toString(recordIndex)));
      }
    }
    return request.build().toByteArray();
  }
}
