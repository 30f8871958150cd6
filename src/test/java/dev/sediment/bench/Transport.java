package dev.sediment.bench;

import module java.base;

import dev.sediment.receiver.forward.ClientTlsContexts;
import dev.sediment.receiver.forward.ForwardClient.Credentials;

/// The client and server settings of a connection.
enum Transport {
  PLAIN,
  TLS;

  private static final Path CERTIFICATE_DIRECTORY =
      Path.of("src/test/resources/tls").toAbsolutePath();

  List<String> getServerFlags() {
    return this == PLAIN
        ? List.of()
        : List.of(
            "--set=security.tls.cert=" + CERTIFICATE_DIRECTORY.resolve("server.pem"),
            "--set=security.tls.key=" + CERTIFICATE_DIRECTORY.resolve("server-key.pem"));
  }

  Credentials createClientCredentials() throws IOException {
    return this == PLAIN
        ? Credentials.NONE
        : new Credentials(
            ClientTlsContexts.createContext(CERTIFICATE_DIRECTORY.resolve("ca.pem"), null, null),
            null,
            "",
            "");
  }
}
