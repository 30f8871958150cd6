package dev.sediment.receiver.forward;

import static dev.sediment.receiver.forward.RawForwardClient.EPOCH_SECONDS;
import static dev.sediment.receiver.forward.RawForwardClient.concat;
import static dev.sediment.receiver.forward.RawForwardClient.encodeAck;
import static dev.sediment.receiver.forward.RawForwardClient.encodeEntry;
import static dev.sediment.receiver.forward.RawForwardClient.encodeMessage;
import static dev.sediment.receiver.forward.RawForwardClient.gzip;
import static dev.sediment.receiver.forward.RawForwardClient.pack;
import static dev.sediment.receiver.forward.RawForwardClient.parseHex;
import static dev.sediment.receiver.forward.RawForwardClient.repeat;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import module java.base;

import com.github.luben.zstd.Zstd;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/// Malformed input, and input that exceeds a limit.
@Timeout(60)
class ConnectionRejectionTest {
  private static final String LIMITS_CONFIG =
      "limits { request-size = 4MiB, expanded-size = 1MiB, tag-length = 8 }";
  private static final String REJECTION_LOG_PATTERN =
      "Closed the connection from 127\\.0\\.0\\.1:\\d+: .*";

  @TempDir Path directory;

  static List<Arguments> createInvalidRequests() {
    byte[] events = repeat(encodeEntry(Map.of("n", 1)), 1000);
    byte[] gzip = gzip(events);
    byte[] zstd = Zstd.compress(events);
    byte[] oversizedPayload = repeat(events, 200);
    byte[] oversizedGzipHeader =
        concat(parseHex("1f8b 08 08 00000000 00 ff"), repeat(parseHex("61"), 2 << 20));
    return List.of(
        arguments("0xC1 is not valid msgpack", parseHex("93 a161 01 81 a161 c1")),
        arguments("array of 1 elements", pack(List.of("a"))),
        arguments("array of 2 elements", pack(List.of("a", Map.of("n", 1)))),
        arguments("array of 4 elements", pack(List.of("a", "2027-01-01", Map.of(), Map.of()))),
        arguments("array of 4294967295 elements", parseHex("dd ffffffff")),
        arguments("tag is not a string", pack(List.of(1, EPOCH_SECONDS, Map.of()))),
        arguments("options are not a map", pack(List.of("a", EPOCH_SECONDS, Map.of(), 5))),
        arguments("options exceed", pack(List.of("a", List.of(), Map.of("x", new byte[70_000])))),
        arguments("chunk id exceeds", encodeMessage("a", 1, "t".repeat(2000))),
        arguments("does not use the forward protocol", "GET / HTTP/1.1\r\n".getBytes(UTF_8)),
        arguments(
            "\"lz4\\nINFO forged\" is not gzip",
            encodeCompressedRequest("lz4\nINFO forged", events)),
        arguments("cannot decompress", encodeCompressedRequest("gzip", events)),
        arguments(
            "cannot decompress",
            encodeCompressedRequest("gzip", Arrays.copyOf(gzip, gzip.length - 1))),
        arguments(
            "cannot decompress", encodeCompressedRequest("gzip", concat(gzip, parseHex("0102")))),
        arguments("gzip headers exceed", encodeCompressedRequest("gzip", oversizedGzipHeader)),
        arguments(
            "cannot decompress",
            encodeCompressedRequest("zstd", Arrays.copyOf(zstd, zstd.length - 1))),
        arguments(
            "cannot decompress", encodeCompressedRequest("zstd", concat(zstd, parseHex("28b5")))),
        arguments(
            "too much memory", encodeCompressedRequest("zstd", parseHex("28b52ffd 00 88 010000"))),
        arguments(
            "limits.expanded-size (1048576 bytes)",
            encodeCompressedRequest("gzip", gzip(oversizedPayload))),
        arguments(
            "limits.expanded-size (1048576 bytes)",
            encodeCompressedRequest("zstd", Zstd.compress(oversizedPayload))),
        // Only the headers are sent: the declared length alone must cause the rejection.
        arguments("limits.request-size (4194304 bytes)", parseHex("92 a161 c6 00400000")),
        arguments("limits.request-size (4194304 bytes)", parseHex("92 a161 dd 7fffffff")),
        arguments("limits.request-size (4194304 bytes)", parseHex("93 a161 01 df ffffffff")),
        arguments("limits.tag-length (8 bytes)", parseHex("93 a9")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("createInvalidRequests")
  void acksPrecedingRequestsThenClosesOnlyOffendingConnection(
      String expectedMessage, byte[] invalidRequest) throws Exception {
    try (var server = new ForwardServerFixture(directory, LIMITS_CONFIG);
        RawForwardClient otherClient = server.connect();
        RawForwardClient client = server.connect()) {
      client.write(encodeMessage("a", 1, "before"), invalidRequest);

      assertThat(client.readUntilClosed()).isEqualTo(encodeAck("before"));
      assertThat(server.logMessages)
          .singleElement()
          .asString()
          .matches(REJECTION_LOG_PATTERN)
          .contains(expectedMessage);
      assertThat(otherClient.write(encodeMessage("a", 2, "other")).halfCloseAndReadAll())
          .isEqualTo(encodeAck("other"));
      assertThat(server.drainJsonRecords()).containsExactly("{\"n\":1}", "{\"n\":2}");
    }
  }

  static List<Arguments> createInvalidInitialRequests() {
    return List.of(
        arguments("must be an array", "{\"n\":1}"),
        arguments("is not valid JSON", "[tag,1,{}]"),
        arguments("is not valid JSON", "[\"a\",1,{}}"),
        arguments("neither a record nor", "[\"a\",{\"n\":1}]"),
        arguments("tag is not a string", "[1,1,{}]"),
        arguments("array of 5 elements", "[\"a\",1,{},{},{}]"),
        arguments("limits.tag-length", "[\"ninebytes\",1,{}]"),
        arguments("limits.request-size", "[\"a\",1,\"" + "x".repeat((4 << 20) - 7)),
        arguments("peer uses TLS", "\026\003\001\002\000\001"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("createInvalidInitialRequests")
  void rejectsInvalidInitialRequest(String expectedMessage, String request) throws Exception {
    try (var server = new ForwardServerFixture(directory, LIMITS_CONFIG);
        RawForwardClient client = server.connect()) {
      assertThat(client.write(request).readUntilClosed()).isEmpty();
      assertThat(server.logMessages)
          .singleElement()
          .asString()
          .matches(REJECTION_LOG_PATTERN)
          .contains(expectedMessage);
      assertThat(server.drainEvents()).isEmpty();
    }
  }

  @Test
  void skipsNonRequestValuesLikeFluentd() throws Exception {
    try (var server = new ForwardServerFixture(directory, "");
        RawForwardClient client = server.connect()) {
      client.write(pack(Map.of("a", List.of(1))), pack(42), encodeMessage("a", 1, "t"));

      assertThat(client.halfCloseAndReadAll()).isEqualTo(encodeAck("t"));
      assertThat(server.logMessages).singleElement().asString().contains("that are not requests");
    }
  }

  @Test
  void countsAndDiscardsTruncatedRequest() throws Exception {
    try (var server = new ForwardServerFixture(directory, "");
        RawForwardClient client = server.connect()) {
      client
          .write(encodeMessage("a", 1, null), Arrays.copyOf(encodeMessage("a", 2, null), 9))
          .halfCloseAndReadAll();

      assertThat(server.drainJsonRecords()).containsExactly("{\"n\":1}");
      assertThat(server.logMessages)
          .singleElement()
          .asString()
          .contains("9 bytes of an incomplete");
      assertThat(server.server.getCounters().rejectionCounts()).containsEntry("truncated", 1L);
    }
  }

  @Test
  void disconnectsStalledPeerButNotIdlePeer() throws Exception {
    try (var server = new ForwardServerFixture(directory, "limits.silence = 200ms");
        RawForwardClient idleClient = server.connect();
        RawForwardClient stalledClient = server.connect()) {
      assertThat(idleClient.write(encodeMessage("a", 1, "1")).readReplyAsJson())
          .isEqualTo("{\"ack\":\"1\"}");
      stalledClient.write(parseHex("92 a161 c6 01000000"), new byte[500_000]);

      assertThat(stalledClient.readUntilClosed()).isEmpty();
      assertThat(server.logMessages).singleElement().asString().contains("limits.silence");
      assertThat(idleClient.write(encodeMessage("a", 2, "2")).readReplyAsJson())
          .isEqualTo("{\"ack\":\"2\"}");
    }
  }

  @Test
  void rejectsConnectionsWhileAtLimit() throws Exception {
    try (var server = new ForwardServerFixture(directory, "limits.connections = 1")) {
      try (RawForwardClient firstClient = server.connect()) {
        firstClient.write(encodeMessage("a", 1, "1")).readReplyAsJson();
        try (RawForwardClient secondClient = server.connect()) {
          assertThat(secondClient.readUntilClosed()).isEmpty();
        }
      }
      assertThat(server.logMessages).singleElement().asString().contains("limits.connections (1)");
      server.awaitNoConnections();
      try (RawForwardClient thirdClient = server.connect()) {
        assertThat(thirdClient.write(encodeMessage("a", 3, "3")).halfCloseAndReadAll())
            .isEqualTo(encodeAck("3"));
      }
    }
  }

  @Test
  void countsAllRejectionsAndRateLimitsLogging() throws Exception {
    try (var server = new ForwardServerFixture(directory, "")) {
      for (int i = 0; i < 30; i++) {
        try (RawForwardClient client = server.connect()) {
          client.write(parseHex("c1")).readUntilClosed();
        }
      }
      assertThat(server.logMessages).hasSize(10);
      assertThat(server.server.getCounters().rejectionCounts()).containsEntry("malformed", 30L);
    }
  }

  private static byte[] encodeCompressedRequest(String codec, byte[] payload) {
    return pack(List.of("a", payload, Map.of("compressed", codec, "chunk", "bad")));
  }
}
