package dev.sediment.receiver.forward;

import static dev.sediment.receiver.forward.RawForwardClient.concat;
import static dev.sediment.receiver.forward.RawForwardClient.encodeMessage;
import static dev.sediment.receiver.forward.RawForwardClient.pack;
import static dev.sediment.receiver.forward.RawForwardClient.parseHex;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.msgpack.value.ValueFactory.newString;

import module java.base;

import dev.sediment.receiver.forward.ForwardClient.Credentials;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.msgpack.value.Value;

@Timeout(60)
class HandshakeTest {
  private static final String SHARED_KEY_CONFIG = "security.shared-key = secret\n";
  private static final String USERS_CONFIG =
      "security.users = [{username = ann, password = a}, {username = bob, password = b}]\n";
  private static final String INVALID_PING_REPLY =
      "[\"PONG\",false,\"invalid ping message\",\"\",\"\"]";

  @TempDir Path directory;

  @Test
  void completesHandshakeAndAcceptsRequestPipelinedAfterPing() throws Exception {
    byte[] salt = parseHex("00ff80c1");
    try (var server = new ForwardServerFixture(directory, SHARED_KEY_CONFIG + USERS_CONFIG);
        RawForwardClient client = server.connect()) {
      List<Value> helo = client.readReply().asArrayValue().list();
      assertThat(helo.getFirst().toString()).isEqualTo("HELO");
      Map<Value, Value> options = helo.get(1).asMapValue().map();
      byte[] nonce = options.get(newString("nonce")).asBinaryValue().asByteArray();
      byte[] passwordSalt = options.get(newString("auth")).asBinaryValue().asByteArray();
      assertThat(nonce).hasSize(16).isNotEqualTo(passwordSalt);

      String clientDigest = computeSha512Hex(salt, toUtf8("me"), nonce, toUtf8("secret"));
      byte[] ping =
          pack(
              List.of(
                  "PING",
                  "me",
                  salt,
                  clientDigest,
                  "bob",
                  computeSha512Hex(passwordSalt, toUtf8("bobb"))));
      client.write(ping, encodeMessage("a", 1, "t"));

      String serverDigest = computeSha512Hex(salt, toUtf8("sediment"), nonce, toUtf8("secret"));
      assertThat(client.readReplyAsJson())
          .isEqualTo("[\"PONG\",true,\"\",\"sediment\",\"" + serverDigest + "\"]");
      assertThat(client.readReplyAsJson()).isEqualTo("{\"ack\":\"t\"}");

      try (RawForwardClient replayClient = server.connect()) {
        replayClient.write(ping, encodeMessage("a", 2, "t")).readReply();
        assertThat(replayClient.readReplyAsJson()).contains("false,\"shared_key mismatch\"");
        assertThat(replayClient.hasReply()).isFalse();
      }
      assertThat(server.drainJsonRecords()).containsExactly("{\"n\":1}");
    }
  }

  @Test
  void rejectsInvalidCredentialsWithoutLoggingSecrets() throws Exception {
    try (var server = new ForwardServerFixture(directory, SHARED_KEY_CONFIG + USERS_CONFIG)) {
      assertThatThrownBy(() -> sendEvent(server, "guess", "ann", "a"))
          .hasMessageEndingWith("authentication failed: \"shared_key mismatch\"");
      assertThatThrownBy(() -> sendEvent(server, "secret", "ann", "b"))
          .hasMessageContaining("username/password mismatch");
      assertThatThrownBy(() -> sendEvent(server, "secret", "eve\nINFO forged", "a"))
          .hasMessageContaining("username/password mismatch");
      assertThatThrownBy(() -> sendEvent(server, null, "", ""))
          .hasMessageEndingWith("server requires a shared key");
      server.awaitNoConnections();

      assertThat(server.drainEvents()).isEmpty();
      assertThat(server.logMessages)
          .hasSize(4)
          .noneMatch(line -> line.matches("(?s).*(\n|secret).*"));
      assertThat(server.settings.toString()).doesNotContain("secret", "password");
    }
  }

  @Test
  void treatsNonStringPingFieldsAsEmpty() throws Exception {
    try (var server = new ForwardServerFixture(directory, SHARED_KEY_CONFIG);
        RawForwardClient client = server.connect()) {
      Map<Value, Value> options = client.readReply().asArrayValue().get(1).asMapValue().map();
      byte[] nonce = options.get(newString("nonce")).asBinaryValue().asByteArray();
      byte[] digest = pack(computeSha512Hex(nonce, toUtf8("secret")));

      // The host name is nil, the salt a timestamp of invalid length, the credentials 1 and true.
      client.write(parseHex("96"), pack("PING"), parseHex("c0 d4ff00"), digest, parseHex("01 c3"));

      assertThat(client.readReplyAsJson()).startsWith("[\"PONG\",true,");
    }
  }

  @Test
  void usesKeyAndUsersOfFirstMatchingClientNetwork() throws Exception {
    String clientsConfig =
        """
        security.clients = [
          { network = "10.0.0.0/8", shared-key = ten }
          { network = "::/0", shared-key = six }
          { network = "127.0.0.0/8", shared-key = local, users = [bob] }
          { network = "0.0.0.0/0" }
        ]
        """;
    try (var server =
        new ForwardServerFixture(directory, SHARED_KEY_CONFIG + USERS_CONFIG + clientsConfig)) {
      sendEvent(server, "local", "bob", "b");
      assertThatThrownBy(() -> sendEvent(server, "local", "ann", "a"))
          .hasMessageContaining("password");
      assertThatThrownBy(() -> sendEvent(server, "secret", "bob", "b"))
          .hasMessageContaining("shared_key");
      assertThat(server.drainEvents()).hasSize(1);
    }
  }

  @Test
  void treatsClientsWithoutKeyAsNetworkAllowlist() throws Exception {
    try (var server =
        new ForwardServerFixture(directory, "security.clients = [{network = \"127.0.0.1\"}]")) {
      sendEvent(server, null, "", "");
    }
    try (var server =
            new ForwardServerFixture(
                directory, "security.clients = [{network = \"127.0.0.2/31\"}]");
        RawForwardClient client = server.connect()) {
      assertThat(client.readUntilClosed()).isEmpty();
      assertThat(server.logMessages).singleElement().asString().contains("security.clients");
    }
  }

  @Test
  void requiresSharedKeyOnUnixSocket() throws Exception {
    String listenConfig = "listen = \"unix://" + directory.resolve("s") + "\"\n";
    try (var server = new ForwardServerFixture(directory, listenConfig + SHARED_KEY_CONFIG);
        RawForwardClient client = server.connect()) {
      client.write(encodeMessage("a", 1, null)).readReply();
      assertThat(client.readReplyAsJson()).isEqualTo(INVALID_PING_REPLY);
      sendEvent(server, "secret", "", "");
      assertThat(server.drainJsonRecords()).containsExactly("{}");
    }
  }

  @Test
  void limitsPingSizeAndDurationForUnauthenticatedPeer() throws Exception {
    try (var server = new ForwardServerFixture(directory, SHARED_KEY_CONFIG);
        RawForwardClient slowClient = server.connect();
        RawForwardClient oversizedPingClient = server.connect();
        RawForwardClient heartbeatClient = server.connect();
        ForwardClient authenticatedClient =
            ForwardClient.connect(server.getEndpoint(), new Credentials(null, "secret", "", ""))) {
      heartbeatClient.halfCloseAndReadAll();
      oversizedPingClient
          .write(parseHex("96 a4"), toUtf8("PING"), parseHex("db 7fffffff"), new byte[4096])
          .readReply();
      assertThat(oversizedPingClient.readReplyAsJson()).isEqualTo(INVALID_PING_REPLY);
      assertThat(oversizedPingClient.hasReply()).isFalse();

      slowClient.write(parseHex("96")).readReply();
      assertThat(slowClient.readReplyAsJson()).isEqualTo(INVALID_PING_REPLY);
      assertThat(slowClient.hasReply()).isFalse();
      assertThat(server.logMessages).hasSize(2).last().asString().contains("no PING within 5 s");
      authenticatedClient.send("a", new EntryBatch().addJson(Instant.now(), "{}"));
    }
  }

  private static void sendEvent(
      ForwardServerFixture server, String sharedKey, String username, String password)
      throws IOException {
    try (ForwardClient client =
        ForwardClient.connect(
            server.getEndpoint(), new Credentials(null, sharedKey, username, password))) {
      client.send("a", new EntryBatch().addJson(Instant.now(), "{}"));
    }
  }

  private static byte[] toUtf8(String value) {
    return value.getBytes(UTF_8);
  }

  private static String computeSha512Hex(byte[]... parts) throws Exception {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-512").digest(concat(parts)));
  }
}
