package dev.sediment.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sediment.catalog.PublishScheduler;
import dev.sediment.delivery.DeliveryStatus;
import dev.sediment.delivery.DeliveryStatus.Alert;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.ReceiverCounters;
import dev.sediment.testing.Polling;
import dev.sediment.util.LatencyHistogram;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AdminServerTest implements DaemonControl {
  private final CompletableFuture<Void> flushFuture = new CompletableFuture<>();
  private final AtomicInteger flushCount = new AtomicInteger();
  private final AtomicInteger reloadCount = new AtomicInteger();
  private volatile ReloadResult.Outcome reloadOutcome = ReloadResult.Outcome.APPLIED;
  private volatile boolean accepting = true;
  private volatile boolean stopping;
  private AdminServer server;

  @BeforeEach
  void startServer() throws IOException {
    server = new AdminServer(new Endpoint("127.0.0.1", 0), this);
  }

  @AfterEach
  void stopServer() {
    server.close();
  }

  @Override
  public DaemonStatus getStatus() {
    var table =
        new DeliveryStatus.TableStatus(
            "app",
            new DeliveryStatus.EventCounts(
                5,
                100,
                0,
                0,
                Map.of(
                    EventOutcome.DELIVERED,
                    70L,
                    EventOutcome.REJECTED,
                    4L,
                    EventOutcome.FILTERED,
                    6L)),
            new DeliveryStatus.OutputCounts(3, 7, 5, 2, 4096),
            512,
            Duration.ofMillis(90_500),
            Map.of("denied", 7L));
    var outage = new Alert(Alert.Kind.UPLOAD_FAILING, "app", "HTTP 403 \"AccessDenied\"");
    var histogram = new LatencyHistogram(1, 10);
    histogram.recordSeconds(-5, 1);
    histogram.recordSeconds(1, 2);
    histogram.recordSeconds(1.5, 4);
    histogram.recordSeconds(20, 8);
    var latency = histogram.createSnapshot();
    return new DaemonStatus(
        new DaemonStatus.ProcessStatus(
            "1.2.3",
            Instant.EPOCH,
            stopping,
            "s3://logs",
            List.of(),
            DaemonStatus.ReloadStatus.INITIAL),
        new DaemonStatus.IngestStatus(
            List.of(new Endpoint("127.0.0.1", 24224)),
            List.of(),
            new ReceiverCounters.Snapshot(1, 10, 9000, 0, Map.of("malformed", 2L), latency),
            0),
        new DeliveryStatus(512, 1 << 20, accepting, List.of(table), List.of(outage), latency),
        List.of(new DaemonStatus.SchemaStatus("app", 2, List.of("one", "two"))),
        List.of(new PublishScheduler.PublishStatus("app", 4, 1, 0, List.of())),
        List.of());
  }

  @Override
  public CompletableFuture<Void> flush() {
    flushCount.incrementAndGet();
    return flushFuture.copy();
  }

  @Override
  public CompletableFuture<ReloadResult> reload() {
    reloadCount.incrementAndGet();
    return CompletableFuture.completedFuture(new ReloadResult(reloadOutcome, List.of("a", "b")));
  }

  @ParameterizedTest
  @CsvSource({"APPLIED, 200", "INVALID, 422", "UNAVAILABLE, 503"})
  void reportsReloadOutcomeInStatusCode(ReloadResult.Outcome outcome, int expectedStatus)
      throws IOException {
    reloadOutcome = outcome;

    assertThat(executeRequest("POST /reload"))
        .startsWith("HTTP/1.1 " + expectedStatus)
        .endsWith("a\nb\n");
  }

  @Test
  void passesProbesDuringOutageUntilBufferIsFull() throws IOException {
    assertThat(executeRequest("GET /healthz")).startsWith("HTTP/1.1 200");
    assertThat(executeRequest("GET /readyz")).startsWith("HTTP/1.1 200");

    accepting = false;
    assertThat(executeRequest("GET /readyz")).startsWith("HTTP/1.1 503").endsWith("blocked\n");
    stopping = true;
    assertThat(executeRequest("GET /readyz")).startsWith("HTTP/1.1 503").endsWith("stopping\n");
    assertThat(executeRequest("HEAD /healthz")).startsWith("HTTP/1.1 200").endsWith("\r\n\r\n");
  }

  @Test
  void returnsStatusAsJson() throws IOException {
    JsonNode status = new ObjectMapper().readTree(extractBody(executeRequest("GET /status")));

    assertThat(status.at("/state").asText()).isEqualTo("ready");
    assertThat(status.at("/tables/0/pending").asLong()).isEqualTo(25);
    assertThat(status.at("/tables/0/retries/denied").asLong()).isEqualTo(7);
    assertThat(status.at("/alerts").findValuesAsText("message"))
        .containsExactly("HTTP 403 \"AccessDenied\"", "one", "two");
  }

  @Test
  void accountsForEveryEventInMetrics() throws IOException {
    assertThat(extractBody(executeRequest("GET /metrics")).lines())
        .contains(
            "# TYPE sediment_events_received_total counter",
            "sediment_events_received_total{table=\"app\"} 100.0",
            "sediment_events_recovered_total{table=\"app\"} 5.0",
            "sediment_events_delivered_total{table=\"app\"} 70.0",
            "sediment_events_rejected_total{table=\"app\"} 4.0",
            "sediment_events_filtered_total{table=\"app\"} 6.0",
            "sediment_events_resent_total{table=\"app\"} 0.0",
            "sediment_events_pending{table=\"app\"} 25.0",
            "sediment_oldest_pending_age_seconds{table=\"app\"} 90.5",
            "sediment_retries_total{cause=\"denied\",table=\"app\"} 7.0",
            "sediment_schema_changes_total{table=\"app\"} 2.0",
            "sediment_invalid_times_total{table=\"app\"} 7.0",
            "sediment_parse_failures_total{table=\"app\"} 5.0",
            "sediment_misfits_total{table=\"app\"} 3.0",
            "sediment_alerts{kind=\"schema\",table=\"app\"} 2.0");
  }

  @Test
  void exportsCumulativeBucketsWithInclusiveBounds() throws IOException {
    assertThat(extractBody(executeRequest("GET /metrics")).lines())
        .containsSequence(
            "# TYPE sediment_ack_latency_seconds histogram",
            "sediment_ack_latency_seconds_bucket{le=\"1.0\"} 3",
            "sediment_ack_latency_seconds_bucket{le=\"10.0\"} 7",
            "sediment_ack_latency_seconds_bucket{le=\"+Inf\"} 15",
            "sediment_ack_latency_seconds_count 15",
            "sediment_ack_latency_seconds_sum 168.0");
  }

  @Test
  void exportsMetricsNamedInDocsAndAlertRules() throws IOException {
    List<String> exportedMetrics =
        extractBody(executeRequest("GET /metrics"))
            .lines()
            .filter(line -> line.startsWith("# TYPE"))
            .map(line -> line.split(" ", -1)[2])
            .toList();

    assertThat(findMetricNames("docs/monitoring.md")).hasSameElementsAs(exportedMetrics);
    assertThat(findMetricNames("conf/alerts.yml")).isNotEmpty().isSubsetOf(exportedMetrics);
  }

  @Test
  void reportsFlushCompletionInStatusCode() throws IOException {
    assertThat(executeRequest("POST /flush?wait=0")).startsWith("HTTP/1.1 202");

    try (Socket pendingSocket = sendRequest("POST /flush")) {
      Polling.waitUntil("the second flush", () -> flushCount.get() == 2);
      assertThat(executeRequest("GET /healthz")).startsWith("HTTP/1.1 200");
      flushFuture.complete(null);
      assertThat(readResponse(pendingSocket)).startsWith("HTTP/1.1 200");
    }
  }

  @Test
  void reportsCauseOfFailedFlush() throws IOException {
    flushFuture.completeExceptionally(new IOException("the daemon is stopping"));

    assertThat(executeRequest("POST /flush"))
        .startsWith("HTTP/1.1 503")
        .endsWith("the daemon is stopping\n");
  }

  @ParameterizedTest
  @CsvSource({
    "GET /flush, 405",
    "GET /reload, 405",
    "POST /metrics, 405",
    "GET /, 404",
    "POST /flush?wait=-1, 400",
    "GET /%zz, 400",
    "nonsense, 400"
  })
  void rejectsInvalidRequest(String request, int expectedStatus) throws IOException {
    assertThat(executeRequest(request)).startsWith("HTTP/1.1 " + expectedStatus);
    assertThat(flushCount).hasValue(0);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Origin: https://example.com",
        "Origin: null",
        "Sec-Fetch-Site: cross-site",
        "Host: rebound.example.com:24231"
      })
  void rejectsCrossOriginRequests(String header) throws IOException {
    assertThat(executeRequest("POST /flush", header)).startsWith("HTTP/1.1 403");
    assertThat(executeRequest("POST /reload", header)).startsWith("HTTP/1.1 403");
    assertThat(reloadCount).hasValue(0);
    assertThat(executeRequest("GET /status", header)).startsWith("HTTP/1.1 403");
    assertThat(executeRequest("GET /metrics", header)).startsWith("HTTP/1.1 403");
    assertThat(flushCount).hasValue(0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"localhost:24231", "[::1]:24231", "10.0.0.7"})
  void allowsDirectBrowserNavigation(String host) throws IOException {
    assertThat(
            executeRequest(
                "GET /status", "Host: " + host, "Sec-Fetch-Site: none", "User-Agent: Mozilla/5.0"))
        .startsWith("HTTP/1.1 200");
  }

  @Test
  void allowsAnyHostOnNonLoopbackPortExceptFromBrowsers() {
    var filter = new CrossOriginFilter("0.0.0.0", false);
    HttpHeaders headers = new DefaultHttpHeaders().set("Host", "sediment:24231");

    assertThat(filter.isAllowed(headers.set("User-Agent", "Prometheus/3.0"))).isTrue();
    assertThat(filter.isAllowed(headers.set("Accept-Language", "en"))).isFalse();
  }

  @Test
  void listsAllowedMethodsOfPath() throws IOException {
    assertThat(executeRequest("GET /flush")).contains("allow: POST\r\n").endsWith("use POST\n");
    assertThat(executeRequest("POST /status")).contains("allow: GET, HEAD\r\n");
  }

  @Test
  void exemptsProbesFromCrossOriginFilter() throws IOException {
    assertThat(executeRequest("GET /healthz", "Origin: null")).startsWith("HTTP/1.1 200");
    assertThat(executeRequest("GET /readyz", "Origin: null")).startsWith("HTTP/1.1 200");
  }

  @Test
  void reportsPortAlreadyInUse() {
    assertThatIOException()
        .isThrownBy(() -> new AdminServer(server.getEndpoint(), this))
        .withMessageStartingWith("cannot open the admin port " + server.getEndpoint());
  }

  private static List<String> findMetricNames(String file) throws IOException {
    return Pattern.compile("(?<![\\w:])(sediment|process|jvm)_[a-z_]+")
        .matcher(Files.readString(Path.of(file)))
        .results()
        .map(MatchResult::group)
        .toList();
  }

  private String executeRequest(String request, String... headers) throws IOException {
    try (Socket socket = sendRequest(request, headers)) {
      return readResponse(socket);
    }
  }

  private Socket sendRequest(String request, String... headers) throws IOException {
    var socket = new Socket(InetAddress.getLoopbackAddress(), server.getEndpoint().port());
    String requestHead = request + " HTTP/1.1\r\n" + String.join("\r\n", headers) + "\r\n\r\n";
    socket.getOutputStream().write(requestHead.getBytes(UTF_8));
    return socket;
  }

  private static String readResponse(Socket socket) throws IOException {
    return new String(socket.getInputStream().readAllBytes(), UTF_8);
  }

  private static String extractBody(String response) {
    return response.substring(response.indexOf("\r\n\r\n") + 4);
  }
}
