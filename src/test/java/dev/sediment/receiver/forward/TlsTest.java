package dev.sediment.receiver.forward;

import static dev.sediment.receiver.forward.RawForwardClient.encodeAck;
import static dev.sediment.receiver.forward.RawForwardClient.encodeMessage;
import static dev.sediment.receiver.forward.RawForwardClient.repeat;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.receiver.forward.ForwardClient.Credentials;
import dev.sediment.testing.Polling;
import dev.sediment.util.InvalidInputException;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class TlsTest {
  static final String TLS_CONFIG = createTlsConfig(getPemPath("server"), getPemPath("server-key"));

  @TempDir Path directory;

  static Path getPemPath(String name) {
    return Path.of("src/test/resources/tls", name + ".pem").toAbsolutePath();
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
  void acksAndStoresAllRequestsSentBeforeClose(String version) throws Exception {
    try (var server = new ForwardServerFixture(directory, TLS_CONFIG)) {
      try (SSLSocket socket = openSocket(server)) {
        socket.setEnabledProtocols(new String[] {version});
        socket.getOutputStream().write(encodeMessage("a", 1, "t"));
        assertThat(socket.getInputStream().readNBytes(7)).isEqualTo(encodeAck("t"));
        assertThat(socket.getSession().getProtocol()).isEqualTo(version);
        socket.getOutputStream().write(repeat(encodeMessage("a", 2, null), 50_000));
      }
      server.awaitNoConnections();
      assertThat(server.drainEvents()).hasSize(50_001);
      assertThat(server.logMessages).isEmpty();
    }
  }

  @Test
  void acksAfterHalfClose() throws Exception {
    try (var server = new ForwardServerFixture(directory, TLS_CONFIG);
        SSLSocket socket = openSocket(server)) {
      socket.getOutputStream().write(encodeMessage("a", 1, "t"));
      socket.shutdownOutput();
      assertThat(socket.getInputStream().readAllBytes()).isEqualTo(encodeAck("t"));
    }
  }

  @ParameterizedTest
  @CsvSource({"server,server-key-sec1", "renewed,renewed-key", "renewed,renewed-key-pkcs1"})
  void loadsEachPrivateKeyFormatAndAuthenticatesWithSharedKey(String certificate, String key)
      throws Exception {
    String config =
        createTlsConfig(getPemPath(certificate), getPemPath(key)) + "security.shared-key = secret";
    try (var server = new ForwardServerFixture(directory, config)) {
      sendEvent(server, new Credentials(createClientContext(), "secret", "", ""));
      assertThat(server.drainEvents()).hasSize(1);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "missing,server-key,cert,no such file",
    "server-key,server-key,cert,no PEM certificate",
    "server,server,key,no PEM private key",
    "server,server-key-encrypted,key,is encrypted",
    "server,client-key,key,does not match",
    "server,renewed-key-pkcs1,key,does not match"
  })
  void failsToStartWithInvalidPemFiles(
      String certificate, String key, String setting, String expectedError) {
    assertThatThrownBy(() ->
            new ForwardServerFixture(
                directory, createTlsConfig(getPemPath(certificate), getPemPath(key))))
        .hasMessageStartingWith("Cannot use security.tls." + setting + ": ")
        .hasMessageContaining(expectedError);
  }

  @Test
  void logsPlaintextConnectionButNotHeartbeat() throws Exception {
    try (var server = new ForwardServerFixture(directory, TLS_CONFIG);
        RawForwardClient heartbeatClient = server.connect();
        RawForwardClient plaintextClient = server.connect()) {
      heartbeatClient.halfCloseAndReadAll();
      plaintextClient.write(encodeMessage("a", 1, null)).readUntilClosed();
      server.awaitNoConnections();

      assertThat(server.logMessages)
          .singleElement()
          .asString()
          .endsWith("security.tls requires TLS");
      assertThat(server.drainEvents()).isEmpty();
    }
  }

  @Test
  void acceptsOnlyClientCertificatesSignedByClientCa() throws Exception {
    String config = TLS_CONFIG + "security.tls.client-ca = \"" + getPemPath("ca") + "\"";
    try (var server = new ForwardServerFixture(directory, config)) {
      sendEvent(server, createCertificateCredentials("client"));
      for (Credentials credentials :
          new Credentials[] {
            new Credentials(createClientContext(), null, "", ""),
            createCertificateCredentials("untrusted")
          }) {
        assertThatThrownBy(() -> sendEvent(server, credentials)).isInstanceOf(IOException.class);
      }
      server.awaitNoConnections();

      assertThat(server.drainEvents()).hasSize(1);
      assertThat(server.logMessages).hasSize(2).allMatch(line -> line.contains("TLS failed"));
    }
  }

  @Test
  void reloadsRenewedCertificateOnceKeyMatches() throws Exception {
    Path certificate = Files.copy(getPemPath("server"), directory.resolve("cert.pem"));
    Path key = Files.copy(getPemPath("server-key"), directory.resolve("key.pem"));
    try (var server = new ForwardServerFixture(directory, createTlsConfig(certificate, key));
        SSLSocket existingSocket = openSocket(server)) {
      existingSocket.startHandshake();
      Files.copy(getPemPath("renewed"), certificate, REPLACE_EXISTING);
      Thread.sleep(2500);
      assertThat(readServerSubject(server)).isEqualTo("CN=server");

      Files.copy(getPemPath("renewed-key"), key, REPLACE_EXISTING);
      Polling.waitUntil("the renewal", () -> readServerSubject(server).equals("CN=renewed"));
      existingSocket.getOutputStream().write(encodeMessage("a", 1, "t"));
      assertThat(existingSocket.getInputStream().readNBytes(7)).isEqualTo(encodeAck("t"));
    }
  }

  @Test
  void namesClientPemFileWithInvalidBase64() throws IOException {
    Path caFile = directory.resolve("ca.pem");
    Files.writeString(caFile, "-----BEGIN CERTIFICATE-----\nA\n-----END CERTIFICATE-----\n");

    assertThatThrownBy(() -> ClientTlsContexts.createContext(caFile, null, null))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageStartingWith(caFile + ": ");
  }

  private static String createTlsConfig(Path certificate, Path key) {
    return "security.tls { cert = \"" + certificate + "\", key = \"" + key + "\" }\n";
  }

  private static SSLContext createClientContext() throws IOException {
    return ClientTlsContexts.createContext(getPemPath("ca"), null, null);
  }

  private static Credentials createCertificateCredentials(String name) throws IOException {
    return new Credentials(
        ClientTlsContexts.createContext(
            getPemPath("ca"), getPemPath(name), getPemPath(name + "-key")),
        null,
        "",
        "");
  }

  private static SSLSocket openSocket(ForwardServerFixture server) throws IOException {
    return (SSLSocket)
        createClientContext()
            .getSocketFactory()
            .createSocket("127.0.0.1", server.getEndpoint().port());
  }

  private static String readServerSubject(ForwardServerFixture server) throws IOException {
    try (SSLSocket socket = openSocket(server)) {
      return socket.getSession().getPeerPrincipal().getName();
    }
  }

  private static void sendEvent(ForwardServerFixture server, Credentials credentials)
      throws IOException {
    try (ForwardClient client = ForwardClient.connect(server.getEndpoint(), credentials)) {
      client.send("a", new EntryBatch().addJson(Instant.now(), "{}"));
    }
  }
}
