package dev.sediment.receiver.http;

import static dev.sediment.receiver.http.HttpServerFixture.encodeOtlp;
import static dev.sediment.receiver.http.RawHttpClient.JSON;
import static dev.sediment.receiver.http.RawHttpClient.PROTOBUF;
import static dev.sediment.receiver.http.RawHttpClient.encodePost;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.github.luben.zstd.Zstd;
import com.google.protobuf.UnknownFieldSet;
import dev.sediment.receiver.http.RawHttpClient.Response;
import dev.sediment.testing.Polling;
import dev.sediment.util.MemoryLimits;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class HttpServerTest {
  private static final String RECORD = "{\"a\":1}";
  private static final String GZIP = "Content-Encoding: gzip";

  @TempDir Path directory;
  private HttpServerFixture fixture;

  @AfterEach
  void checkBudgetAndClose() throws IOException {
    try (var closedFixture = fixture) {
      closedFixture.awaitNoConnections();
      closedFixture.server.stop(Duration.ZERO);
      long quotaBytes = MemoryLimits.CURRENT.getPartialRequestQuotaBytes();
      assertThat(closedFixture.acceptor.getBudget().tryReserveForEnvelope(quotaBytes)).isTrue();
    }
  }

  @Test
  void answersInTypeOfRequest() throws Exception {
    startServer("");
    String json = "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"eventName\":\"e\"}]}]}]}";

    Response protobuf = fixture.exchange(encodePost("/v1/logs", encodeOtlp(1, "x", "a"), PROTOBUF));
    Response jsonResponse =
        fixture.exchange(encodePost("/v1/logs", json, JSON + "; charset=utf-8"));

    assertThat(protobuf.status()).isEqualTo(200);
    assertThat(protobuf.headers()).containsEntry("content-type", "application/x-protobuf");
    assertThat(protobuf.body()).isEmpty();
    assertThat(jsonResponse.getBodyString()).isEqualTo("{}");
    assertThat(fixture.exchange(encodePost("/v1/logs", "", PROTOBUF)).status()).isEqualTo(200);
    assertThat(fixture.drainEvents()).hasSize(2).first().asString().startsWith("otel.a {");
    assertThat(fixture.server.getCounters().requestCount()).isEqualTo(3);

    var status =
        UnknownFieldSet.parseFrom(fixture.exchange(encodePost("/v1/logs", "\n~", PROTOBUF)).body());
    assertThat(status.getField(1).getVarintList()).containsExactly(3L);
    assertThat(status.getField(2).getLengthDelimitedList().getFirst().toStringUtf8()).isNotEmpty();
    assertThat(fixture.exchange(encodePost("/v1/traces", "{}", JSON)).getBodyString())
        .startsWith("{\"code\":12,\"message\":\"only logs are accepted");
    assertThat(fixture.server.getCounters().nonLogRequestCount()).isEqualTo(1);
  }

  @Test
  void refusesRequestsAndKeepsConnection() throws Exception {
    startServer("limits { request-size = 64KiB, expanded-size = 128KiB, tag-length = 8 }");
    byte[] twoServices = encodeOtlp(1, "x", "a", "b");
    byte[] truncated = Arrays.copyOf(twoServices, twoServices.length - 1);
    String chunk = "8000\r\n" + " ".repeat(0x8000) + "\r\n";
    try (var client = fixture.connect()) {
      for (String path : List.of("/v1/metrics", "/v1development/profiles", "/x/v1/logs")) {
        assertThat(client.send(encodePost(path, RECORD, JSON)).readStatus()).isEqualTo(404);
      }
      assertThat(client.send("OPTIONS /app HTTP/1.1\r\n\r\n").readResponse().headers())
          .containsEntry("allow", "POST")
          .doesNotContainKey("access-control-allow-origin");
      client.send(encodePost("/v1/logs", RECORD));
      client.send(encodePost("/app", RECORD, "Content-Type: image/png"));
      client.send(encodePost("/app", RECORD, "Content-Encoding: br"));
      client.send(encodePost("/v1/logs", truncated, PROTOBUF));
      client.send(encodePost("/v1/logs", encodeOtlp(1, "x", "a", "long_name"), PROTOBUF));
      client.send(encodePost("/app", RECORD, GZIP));
      client.send(encodePost("/app", compressGzip(new byte[200 << 10]), GZIP));
      assertThat(readStatuses(client, 7)).containsExactly(415, 415, 415, 400, 400, 400, 413);
      assertThat(client.send(encodePost("/app", new byte[8 << 20])).readStatus()).isEqualTo(413);
      client.send("POST /app HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk.repeat(3));
      assertThat(client.readStatus()).as("before the end of the body").isEqualTo(413);
      assertThat(client.send("0\r\n\r\n").send(encodePost("/ok", RECORD)).readStatus())
          .isEqualTo(200);
    }
    assertThat(fixture.drainEvents()).containsExactly("ok " + RECORD);
  }

  @Test
  void answersHealthCheckWithoutTokenOrCounting() throws Exception {
    startServer("security.bearer-tokens = [secret]");
    String healthCheck = "GET / HTTP/1.1\r\n\r\n";
    String authorization = "Authorization: Bearer secret";
    try (var client = fixture.connect()) {
      var initialCounters = fixture.server.getCounters();
      client.send(healthCheck).send("HEAD / HTTP/1.1\r\n\r\n");
      assertThat(readStatuses(client, 2)).containsExactly(200, 200);
      assertThat(fixture.server.getCounters())
          .usingRecursiveComparison()
          .ignoringFields("connectionCount", "receivedBytes")
          .isEqualTo(initialCounters);

      client.send("GET /app HTTP/1.1\r\n\r\n");
      client.send("GET /?json=1 HTTP/1.1\r\n" + authorization + "\r\n\r\n");
      assertThat(readStatuses(client, 2)).containsExactly(401, 405);

      fixture.fileSystem.failsWrites = true;
      client.send(encodePost("/app", RECORD, authorization)).send(healthCheck);
      assertThat(readStatuses(client, 2)).containsExactly(503, 503);
      fixture.fileSystem.failsWrites = false;
      Polling.waitUntil("a 200 response", () -> client.send(healthCheck).readStatus() == 200);
    }
  }

  @Test
  void reportsTruncatedGzipBody() throws Exception {
    startServer("");
    byte[] body = compressGzip(RECORD.getBytes(UTF_8));

    Response response =
        fixture.exchange(encodePost("/app", Arrays.copyOf(body, body.length - 4), GZIP));

    assertThat(response.status()).isEqualTo(400);
    assertThat(response.getBodyString()).contains("the compressed data is truncated");
    assertThat(fixture.drainEvents()).isEmpty();
  }

  @Test
  void supportsFramingOfHttp1() throws Exception {
    startServer("");
    byte[] record = RECORD.getBytes(UTF_8);
    try (var client = fixture.connect()) {
      client.send("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n");
      assertThat(client.readStatus()).isEqualTo(100);
      client.channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
      for (byte value : "3\r\n{\"a\r\n4;x=y\r\n\":1}\r\n0\r\nT: v\r\n\r\n".getBytes(UTF_8)) {
        client.send(new byte[] {value});
      }
      client.send(encodePost("/a", RECORD, "Connection: Upgrade", "Upgrade: h2c"));
      client.send(encodePost("/a", "{"));
      client.send(encodePost("http://localhost/a", compressGzip(record), GZIP));
      client.send(encodePost("/a", Zstd.compress(record), "Content-Encoding: zstd"));
      client.send("POST /a HTTP/1.0\r\nContent-Length: 7\r\n\r\n" + RECORD);
      assertThat(readStatuses(client, 6)).containsExactly(200, 200, 400, 200, 200, 200);
      assertThat(client.isClosedByServer()).isTrue();
    }
    assertThat(fixture.drainEvents()).hasSize(5).containsOnly("a " + RECORD);
  }

  @Test
  void closesConnectionOfOtherProtocolOrBrokenRequest() throws Exception {
    startServer("");
    for (String input : List.of("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "\u0016\u0003", "\u0093")) {
      try (var client = fixture.connect()) {
        assertThat(client.send(input).isClosedByServer()).isTrue();
      }
    }
    for (String input :
        List.of(
            "POST\r\n\r\n",
            "POST /a HTTP/1.1\r\nContent-Length: x\r\n\r\n",
            "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
            "POST /a HTTP/1.1\r\nX: " + "x".repeat(40_000))) {
      try (var client = fixture.connect()) {
        assertThat(client.send(input).readStatus()).isEqualTo(400);
        assertThat(client.isClosedByServer()).isTrue();
      }
    }
    try (var client = fixture.connect()) {
      client.send("POST /a HTTP/1.1\r\nContent-Length: 99999\r\n\r\n" + RECORD.repeat(1000));
      client.channel.shutdownOutput();
      assertThat(client.isClosedByServer()).isTrue();
    }
    assertThat(fixture.server.getCounters().rejectionCounts())
        .containsEntry("malformed", 7L)
        .containsEntry("truncated", 1L);
    assertThat(fixture.drainEvents()).isEmpty();
  }

  @Test
  void closesConnectionThatStallsInRequest() throws Exception {
    startServer("limits.silence = 50ms");
    try (var client = fixture.connect()) {
      assertThat(client.isClosedByServer()).isTrue();
    }
    for (String input : List.of("POST /a HT", "POST /a HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")) {
      var counts = fixture.server.getCounters().rejectionCounts();
      // A connection that times out before its first byte is not counted.
      Polling.waitUntil(
          "a counted timeout",
          () -> {
            try (var client = fixture.connect()) {
              return client.send(input).isClosedByServer()
                  && fixture.server.getCounters().rejectionCounts().get("silence")
                      > counts.get("silence");
            }
          });
    }
  }

  @Test
  void storesRequestsThatExceedMemoryLimitsWholeOrNotAtAll() throws Exception {
    startServer("");
    String line = "x".repeat(50_000);
    byte[] body = encodeOtlp(50, line, "a", "debug", "b", "a");
    assertThat(body.length).isGreaterThan(MemoryLimits.CURRENT.getSpoolThresholdBytes());
    byte[] truncated = Arrays.copyOf(body, body.length - 1);
    try (var client = fixture.connect()) {
      client.send(encodePost("/v1/logs", truncated, PROTOBUF));
      assertThat(client.readStatus()).isEqualTo(400);
      assertThat(client.send(encodePost("/v1/logs", body, PROTOBUF)).readStatus()).isEqualTo(200);
      client.send(encodePost("/v1/logs", compressGzip(body), PROTOBUF, GZIP));
      assertThat(client.readStatus()).isEqualTo(200);
    }

    List<String> events = fixture.drainEvents();
    assertThat(events).hasSize(300).allMatch(event -> event.contains('"' + line + '"'));
    assertThat(events.stream().filter(event -> event.startsWith("otel.b ")).count()).isEqualTo(100);
  }

  @Test
  void refusesWebPagesButNotOtherFetchClients() throws Exception {
    startServer("");
    String[][] pageHeaders = {
      {"Origin: https://example.com"},
      {"Origin: null"},
      {"Sec-Fetch-Site: same-origin"},
      {"User-Agent: Mozilla/5.0", "Accept-Language: en"}
    };
    for (String[] headers : pageHeaders) {
      assertThat(fixture.exchange(encodePost("/page", RECORD, headers)).status()).isEqualTo(403);
    }
    fixture.exchange(
        encodePost(
            "/node", RECORD, "sec-fetch-mode: cors", "accept-language: *", "user-agent: node"));

    assertThat(fixture.drainEvents()).containsExactly("node " + RECORD);
  }

  @Test
  void requiresBearerTokenOnEachRequest() throws Exception {
    startServer("security.bearer-tokens = [first, second]");
    try (var client = fixture.connect()) {
      for (String value : List.of("bearer second", "Bearer firs", "Basic first", "Bearer first")) {
        client.send(encodePost("/a", RECORD, "Authorization: " + value));
      }
      assertThat(readStatuses(client, 4)).containsExactly(200, 401, 401, 200);
      client.send("POST /a HTTP/1.1\r\nContent-Length: 7\r\nExpect: 100-continue\r\n\r\n");
      assertThat(client.readResponse().headers())
          .containsEntry("www-authenticate", "Bearer")
          .containsEntry("connection", "close");
    }
    assertThat(fixture.drainEvents()).hasSize(2);
  }

  @Test
  void closesConnectionFromUnlistedNetwork() throws Exception {
    startServer("security.clients = [{network = \"10.0.0.0/8\"}]");
    try (var client = fixture.connect()) {
      assertThat(client.isClosedByServer()).isTrue();
    }
  }

  @Test
  void answers503WithoutStoringWhileBufferOrTableIsFull() throws Exception {
    startServer("");
    byte[] request = encodePost("/v1/logs", encodeOtlp(1, "x", "a", "b"), PROTOBUF);
    fixture.buffer.getQuota().adjustUsage("otel_b", HttpServerFixture.CAPACITY_BYTES / 2);
    Response response = fixture.exchange(request);
    assertThat(response.status()).isEqualTo(503);
    assertThat(response.headers()).containsEntry("retry-after", "5");
    assertThat(fixture.exchange(encodePost("/other", RECORD)).status()).isEqualTo(200);

    fixture.buffer.getQuota().adjustUsage("otel_b", HttpServerFixture.CAPACITY_BYTES / 2);
    assertThat(fixture.exchange(encodePost("/other", new byte[8 << 20])).status()).isEqualTo(503);
    assertThat(fixture.drainEvents()).containsExactly("other " + RECORD);

    fixture.buffer.getQuota().adjustUsage("otel_b", -HttpServerFixture.CAPACITY_BYTES);
    assertThat(fixture.exchange(request).status()).isEqualTo(200);
    assertThat(fixture.drainEvents()).hasSize(2);
  }

  @Test
  void answers503IfFsyncFails() throws Exception {
    startServer("");
    try (var client = fixture.connect()) {
      fixture.fileSystem.failsSync = _ -> true;
      assertThat(client.send(encodePost("/a", RECORD)).readStatus()).isEqualTo(503);
      fixture.fileSystem.failsSync = _ -> false;
      assertThat(client.send(encodePost("/a", RECORD)).readStatus()).isEqualTo(200);
    }
  }

  @Test
  void finishesCompleteRequestAndRefusesIncompleteOneAtStop() throws Exception {
    startServer("");
    try (var idle = fixture.connect();
        var incomplete = fixture.connect();
        var complete = fixture.sendAndBlockSync(encodePost("/a", RECORD))) {
      incomplete.send("POST /b HTTP/1.1\r\nContent-Length: 7\r\nExpect: 100-continue\r\n\r\n");
      assertThat(incomplete.readStatus()).isEqualTo(100);
      var stop = CompletableFuture.runAsync(() -> fixture.server.stop(Duration.ofMinutes(1)));

      assertThat(incomplete.readStatus()).isEqualTo(503);
      assertThat(idle.isClosedByServer()).isTrue();
      complete.channel.configureBlocking(false);
      assertThat(complete.channel.read(ByteBuffer.allocate(1))).as("before the fsync").isZero();
      complete.channel.configureBlocking(true);
      fixture.unblockSync();
      assertThat(complete.readStatus()).isEqualTo(200);
      incomplete.channel.close();
      complete.channel.close();
      stop.join();
    }
    assertThat(fixture.drainEvents()).containsExactly("a " + RECORD);
  }

  private void startServer(String config) throws Exception {
    fixture = new HttpServerFixture(directory, config);
  }

  private static List<Integer> readStatuses(RawHttpClient client, int count) throws IOException {
    List<Integer> statuses = new ArrayList<>();
    while (statuses.size() < count) {
      statuses.add(client.readStatus());
    }
    return statuses;
  }

  private static byte[] compressGzip(byte[] bytes) throws IOException {
    var compressed = new ByteArrayOutputStream();
    try (var output = new GZIPOutputStream(compressed)) {
      output.write(bytes);
    }
    return compressed.toByteArray();
  }
}
