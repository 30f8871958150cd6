package dev.sediment.receiver.forward;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Client libraries in other languages. Each program in src/test/resources/senders sends 500
/// events.
@Tag("interop")
class ClientLibrariesIT {
  static final String AUTH_CONFIG =
      "security { shared-key = secret, users = [{ username = ann, password = a }] }\n";
  private static final String SENDER_DIRECTORY = "src/test/resources/senders/";
  private static final String CA_FILE = TlsTest.getPemPath("ca").toString();

  @TempDir Path directory;

  @Test
  void receivesFromPythonClient() throws IOException {
    try (RunningDaemon daemon = startDaemon("")) {
      runProgram(
          Map.of(),
          "/usr/bin/python3",
          SENDER_DIRECTORY + "send.py",
          "tcp",
          "127.0.0.1",
          formatPort(daemon));
      runProgram(
          Map.of(),
          "/usr/bin/python3",
          SENDER_DIRECTORY + "send.py",
          "unix",
          "unix://" + getSocketPath(),
          "0");
      assertDelivered(daemon, "tcp", "unix");
    }
  }

  @Test
  void receivesFromGoClient() throws IOException {
    String senderBinary = directory.resolve("send").toString();
    Map<String, String> goEnvironment = Map.of("GO111MODULE", "off", "GOPATH", "/usr/share/gocode");
    runProgram(goEnvironment, "go", "build", "-o", senderBinary, SENDER_DIRECTORY + "send.go");
    try (RunningDaemon daemon = startDaemon("")) {
      runProgram(Map.of(), senderBinary, "tcp", "tcp", formatPort(daemon), "msgpack");
      runProgram(Map.of(), senderBinary, "json", "tcp", formatPort(daemon), "json");
      runProgram(Map.of(), senderBinary, "unix", "unix", getSocketPath(), "msgpack");
      assertDelivered(daemon, "tcp", "json", "unix");
    }
    try (RunningDaemon daemon = startDaemon(TlsTest.TLS_CONFIG)) {
      runProgram(
          Map.of("SSL_CERT_FILE", CA_FILE),
          senderBinary,
          "tls",
          "tls",
          formatPort(daemon),
          "msgpack");
      assertDelivered(daemon, "tls");
    }
  }

  @Test
  void receivesFromNodeClient() throws IOException {
    Map<String, String> nodeEnvironment =
        Map.of("NODE_PATH", System.getenv("SEDIMENT_INTEROP") + "/node/node_modules");
    try (RunningDaemon daemon = startDaemon("")) {
      runProgram(
          nodeEnvironment,
          "node",
          SENDER_DIRECTORY + "send.js",
          "plain",
          formatPort(daemon),
          "PackedForward");
      assertDelivered(daemon, "plain");
    }
    try (RunningDaemon daemon = startDaemon(TlsTest.TLS_CONFIG + AUTH_CONFIG)) {
      for (String mode :
          List.of("Message", "Forward", "PackedForward", "CompressedPackedForward")) {
        runProgram(
            nodeEnvironment,
            "node",
            SENDER_DIRECTORY + "send.js",
            mode,
            formatPort(daemon),
            mode,
            CA_FILE);
      }
      assertDelivered(daemon, "message", "forward", "packedforward", "compressedpackedforward");
    }
  }

  private RunningDaemon startDaemon(String settings) throws IOException {
    Path configFile = Files.writeString(directory.resolve("sediment.conf"), settings);
    return SedimentLauncher.create(directory)
        .startDaemon(
            "--config", configFile.toString(), "--listen", "127.0.0.1:0,unix://" + getSocketPath());
  }

  private String getSocketPath() {
    return directory.resolve("fluent.sock").toString();
  }

  private static String formatPort(RunningDaemon daemon) {
    return Integer.toString(daemon.getPort());
  }

  private static void runProgram(Map<String, String> environment, String... command) {
    var processBuilder = new ProcessBuilder(command);
    processBuilder.environment().putAll(environment);
    Subprocesses.run(processBuilder, new byte[0]).assertSuccess();
  }

  private void assertDelivered(RunningDaemon daemon, String... tables) {
    assertThat(daemon.stop()).isZero();
    assertThat(daemon.readLog()).doesNotContain("WARN");
    for (String table : tables) {
      String source =
          DuckDb.toTableSource(
              SedimentLauncher.create(directory).getOutputDirectory().resolve(table));
      assertThat(
              DuckDb.queryStrings(
                  "SELECT (count(*), count(DISTINCT n), max(n), min(city)) FROM " + source))
          .as(table)
          .containsExactly("(500, 500, 499, 東京)");
    }
  }
}
