package dev.sediment.receiver.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses.Result;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SendCommandIT {
  @TempDir Path directory;

  @Test
  void authenticatesOverTlsSendsValidLinesAndFailsOnInvalidLine() throws Exception {
    try (var server =
        new ForwardServerFixture(directory, TlsTest.TLS_CONFIG + ClientLibrariesIT.AUTH_CONFIG)) {
      String serverAddress = server.getEndpoint().toString();
      Result result =
          SedimentLauncher.create(directory)
              .withEnvironmentVariable("SEDIMENT_SECURITY_SHARED_KEY", "secret")
              .withEnvironmentVariable("SEDIMENT_SEND_PASSWORD", "a")
              .runWithInput(
                  "{\"n\":1}\n7\n{\"n\":2}\n",
                  "send",
                  "app",
                  "--to",
                  serverAddress,
                  "--user",
                  "ann",
                  "--ca",
                  TlsTest.getPemPath("ca").toString());

      assertThat(result.stderr().lines())
          .containsExactly(
              "sediment: line 2: JSON value is not an object",
              "Sent 2 events to " + serverAddress + "; skipped 1 line");
      assertThat(result.exitCode()).isEqualTo(1);
      assertThat(server.drainJsonRecords()).containsExactly("{\"n\":1}", "{\"n\":2}");
    }
  }

  @Test
  void distinguishesInvalidAddressFromUnreachableServer() {
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    String missingSocketAddress = "unix://" + directory.resolve("absent.sock");

    assertThat(sediment.runWithInput("{}", "send", "app", "--to", "nowhere").exitCode())
        .isEqualTo(2);
    Result result = sediment.runWithInput("{}", "send", "app", "--to", missingSocketAddress);
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr()).startsWith("sediment: Cannot connect to " + missingSocketAddress);
  }
}
