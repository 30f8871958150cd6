package dev.sediment.receiver.http;

import static dev.sediment.receiver.http.HttpServerFixture.encodeOtlp;
import static dev.sediment.receiver.http.RawHttpClient.PROTOBUF;
import static dev.sediment.receiver.http.RawHttpClient.encodePost;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.ClientTlsContexts;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/// Runs the HTTP receiver in the launcher's daemon.
@Tag("interop")
@Timeout(300)
class HttpDaemonIT {
  private static final String LISTEN_FLAG = "--set=http.listen=127.0.0.1:0";

  @TempDir Path directory;
  private SedimentLauncher sediment;

  @BeforeEach
  void createLauncher() {
    sediment = SedimentLauncher.create(directory).withSidecarHeap();
  }

  /// The daemon is killed while a close probe delays the response to a stored request.
  @Test
  void recognizesOnlyUnansweredRequestAfterKill() throws Exception {
    byte[] answered = encodePost("/v1/logs", encodeOtlp(1, "answered", "a", "b"), PROTOBUF);
    byte[] unanswered = encodePost("/v1/logs", encodeOtlp(1, "unanswered", "a", "b"), PROTOBUF);
    boolean wasAnswered;
    try (RunningDaemon daemon = sediment.startDaemon(LISTEN_FLAG);
        var client = connect(daemon)) {
      assertThat(client.send(answered).readStatus()).isEqualTo(200);
      client.send(unanswered).channel.shutdownOutput();
      Polling.waitUntil("4 events", () -> daemon.sumMetric("sediment_events_received_total") == 4);
      daemon.kill();
      wasAnswered = hasResponse(client);
    }
    try (RunningDaemon daemon = sediment.startDaemon(LISTEN_FLAG)) {
      try (var client = connect(daemon)) {
        assertThat(client.send(answered).readStatus()).isEqualTo(200);
        if (!wasAnswered) {
          assertThat(client.send(unanswered).readStatus()).isEqualTo(200);
          assertThat(daemon.sumMetric("sediment_events_resent_total")).isEqualTo(2);
        }
      }
      assertThat(daemon.stop()).isZero();
    }

    for (String table : List.of("otel_a", "otel_b")) {
      assertThat(DuckDb.queryStrings("SELECT body FROM " + toSource(table)))
          .containsExactlyInAnyOrder("answered", "answered", "unanswered");
    }
  }

  /// The attempts wait in their sockets, and are read together.
  @Test
  void storesOnceWhatSenderRetriedWhileDaemonWasSuspended() throws Exception {
    byte[] request = encodePost("/v1/logs", encodeOtlp(1, "x", "a", "b"), PROTOBUF);
    try (RunningDaemon daemon = sediment.startDaemon(LISTEN_FLAG)) {
      daemon.sendSignal("STOP");
      for (int attempt = 0; attempt < 3; attempt++) {
        connect(daemon).send(request).close();
      }
      try (var client = connect(daemon).send(request)) {
        daemon.sendSignal("CONT");
        assertThat(client.readStatus()).isEqualTo(200);
      }
      assertThat(daemon.stop()).isZero();
    }

    assertThat(DuckDb.queryStrings("SELECT body FROM " + toSource("otel_b"))).containsExactly("x");
  }

  @Test
  void storesAttemptThatCompletesAfterEqualOneOnlyIfItsSenderStillReads() throws Exception {
    String body = "{\"a\":1}";
    String head = "POST /%s HTTP/1.1\r\nContent-Length: 7\r\nExpect: 100-continue\r\n\r\n";
    try (RunningDaemon daemon = sediment.startDaemon(LISTEN_FLAG)) {
      try (var halfClosed = connect(daemon).send(head.formatted("half_closed"))) {
        assertThat(halfClosed.readStatus()).isEqualTo(100);
        try (var closed = connect(daemon).send(head.formatted("closed"));
            var retry = connect(daemon)) {
          assertThat(closed.readStatus()).isEqualTo(100);
          for (String tag : List.of("closed", "half_closed")) {
            assertThat(retry.send(head.formatted(tag)).readStatus()).isEqualTo(100);
            assertThat(retry.send(body).readStatus()).isEqualTo(200);
          }
          // Each body and its FIN then arrive together.
          daemon.sendSignal("STOP");
          closed.send(body);
          halfClosed.send(body).channel.shutdownOutput();
        }
        daemon.sendSignal("CONT");
        assertThat(halfClosed.readStatus()).isEqualTo(200);
      }
      assertThat(daemon.stop()).isZero();
    }

    assertThat(DuckDb.queryStrings("SELECT a FROM " + toSource("closed"))).hasSize(1);
    assertThat(DuckDb.queryStrings("SELECT a FROM " + toSource("half_closed"))).hasSize(2);
  }

  @Test
  void keepsTokensOfListenerThatReloadCannotClose() throws Exception {
    Path settingsFile = directory.resolve("sediment.conf");
    Files.writeString(
        settingsFile, "http.listen = \"127.0.0.1:0\"\nsecurity.bearer-tokens = [hunter1]");
    try (RunningDaemon daemon = sediment.startDaemon("--config=sediment.conf");
        var client = HttpClient.newHttpClient()) {
      URI uri = URI.create("http://" + getEndpoint(daemon) + "/app");
      for (String settings : List.of("", "http.listen = \"127.0.0.2:0\"")) {
        Files.writeString(settingsFile, settings);

        assertThat(daemon.sendAdminRequest("POST", "/reload").body())
            .contains("a restart is needed", "http.listen", "security.bearer-tokens");
        assertThat(postWithToken(client, uri, "hunter2")).isEqualTo(401);
        assertThat(postWithToken(client, uri, "hunter1")).isEqualTo(200);
      }

      Files.writeString(settingsFile, "http.listen = \"127.0.0.1:0\"");
      assertThat(daemon.sendAdminRequest("POST", "/reload").statusCode()).isEqualTo(200);
      assertThat(postWithToken(client, uri, "hunter2")).isEqualTo(200);
    }
  }

  @Test
  void reloadsTokensOverTlsAndNeverShowsThem() throws Exception {
    Path pemDirectory = Path.of("src/test/resources/tls").toAbsolutePath();
    Path settingsFile = directory.resolve("sediment.conf");
    String common =
        "security { shared-key = k, tls { cert = \"%1$s/server.pem\", key = \"%1$s/server-key.pem\" } }\n"
            .formatted(pemDirectory);
    Files.writeString(settingsFile, common + "security.bearer-tokens = [hunter1]");
    var tlsContext = ClientTlsContexts.createContext(pemDirectory.resolve("ca.pem"), null, null);
    try (RunningDaemon daemon = sediment.startDaemon("--config=sediment.conf", LISTEN_FLAG);
        var client = HttpClient.newBuilder().sslContext(tlsContext).build()) {
      URI uri = URI.create("https://" + getEndpoint(daemon) + "/app");
      assertThat(postWithToken(client, uri, "hunter1")).isEqualTo(200);

      Files.writeString(settingsFile, common + "security.bearer-tokens = []");
      assertThat(daemon.sendAdminRequest("POST", "/reload").body())
          .contains("requires security.bearer-tokens");
      assertThat(postWithToken(client, uri, "hunter2")).isEqualTo(401);

      Files.writeString(settingsFile, common + "security.bearer-tokens = [hunter2]");
      assertThat(daemon.sendAdminRequest("POST", "/reload").statusCode()).isEqualTo(200);
      assertThat(postWithToken(client, uri, "hunter1")).isEqualTo(401);
      assertThat(postWithToken(client, uri, "hunter2")).isEqualTo(200);

      String status = sediment.run("status", "--admin", daemon.getAdminAddress()).assertSuccess();
      assertThat(status).contains("HTTP on " + getEndpoint(daemon));
      assertThat(daemon.sumMetric("sediment_refusals_total{cause=\"handshake\"")).isEqualTo(2);
      String routes = Files.readString(sediment.getBufferDirectory().resolve("routes.json"));
      assertThat(daemon.stop()).isZero();
      assertThat(status + routes + daemon.readLog()).doesNotContain("hunter");
    }
    assertThat(DuckDb.queryStrings("SELECT a FROM " + toSource("app"))).containsExactly("1", "1");
  }

  /// Together the bodies are twice the size of the heap.
  @Test
  void boundsMemoryOfManyLargeIncompleteRequests() throws Exception {
    int connectionCount = 60;
    byte[] request = encodePost("/v1/logs", encodeOtlp(4000, "x".repeat(1000), "a"), PROTOBUF);
    byte[] allButLastByte = Arrays.copyOf(request, request.length - 1);
    List<RawHttpClient> clients = new ArrayList<>();
    try (RunningDaemon daemon = sediment.startDaemon(LISTEN_FLAG)) {
      while (clients.size() < connectionCount) {
        clients.add(connect(daemon).send(allButLastByte));
      }
      for (RawHttpClient client : clients) {
        client.send(new byte[] {request[request.length - 1]});
      }
      for (RawHttpClient client : clients) {
        assertThat(client.readStatus()).isEqualTo(200);
      }
      daemon.flush();
      assertThat(daemon.readPeakRssMib()).isLessThan(256);
    } finally {
      for (RawHttpClient client : clients) {
        client.close();
      }
    }
    assertThat(DuckDb.queryLong("SELECT count(*) FROM " + toSource("otel_a")))
        .isEqualTo(4000L * connectionCount);
  }

  @Test
  void loadsNoHttpClassesWithoutSetting() throws Exception {
    Path classLog = directory.resolve("classes.log");
    sediment
        .withEnvironmentVariable("SEDIMENT_ADMIN", "off")
        .withEnvironmentVariable("SEDIMENT_JAVA_OPTS", "-Xlog:class+load:file=" + classLog);
    try (RunningDaemon daemon = sediment.startDaemon()) {
      assertThat(daemon.stop()).isZero();
    }

    assertThat(Files.readAllLines(classLog))
        .anyMatch(line -> line.contains("ForwardServer"))
        .noneMatch(line -> line.matches(".* (dev.sediment.receiver.http|com.google.protobuf).*"));
  }

  private String toSource(String table) {
    return DuckDb.toTableSource(sediment.getOutputDirectory().resolve(table));
  }

  private static Endpoint getEndpoint(RunningDaemon daemon) {
    return Endpoint.parse(daemon.awaitLog("Listening for HTTP on (\\S+)").group(1));
  }

  private static RawHttpClient connect(RunningDaemon daemon) throws IOException {
    return new RawHttpClient(getEndpoint(daemon));
  }

  private static boolean hasResponse(RawHttpClient client) {
    try {
      return client.readStatus() == 200;
    } catch (IOException _) {
      return false;
    }
  }

  private static int postWithToken(HttpClient client, URI uri, String token) throws Exception {
    var request =
        HttpRequest.newBuilder(uri)
            .header("Authorization", "Bearer " + token)
            .POST(BodyPublishers.ofString("{\"a\":1}"));
    return client.send(request.build(), BodyHandlers.discarding()).statusCode();
  }
}
