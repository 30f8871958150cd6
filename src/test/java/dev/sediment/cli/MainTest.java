package dev.sediment.cli;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.Subprocesses.Result;
import dev.sediment.util.Units;
import org.junit.jupiter.api.Test;

class MainTest {
  @Test
  void printsHelpForEveryCommand() {
    String help = runCommand("--help").assertSuccess();

    for (String command :
        "run demo send cat tail inspect schema check status flush reload replay convert compact delete ddl publish"
            .split(" ", -1)) {
      assertThat(help).containsPattern("(?m)^  " + command + " ");
      assertThat(runCommand(command, "--help").assertSuccess())
          .startsWith("Usage: sediment " + command);
    }
  }

  @Test
  void printsUsageWhenCommandIsMissing() {
    Result result = runCommand();

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr()).startsWith("Usage: sediment");
  }

  @Test
  void suggestsCommandForTypo() {
    Result result = runCommand("statsu");

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr()).contains("Did you mean: sediment status");
  }

  @Test
  void redactsSecretInUnknownFlagError() {
    Result result = runCommand("status", "--sett", "security.shared-key=hunter2");

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr()).contains("--sett").doesNotContain("hunter2");
  }

  @Test
  void redactsCatalogTokenInUnknownFlagError() {
    Result result = runCommand("status", "--sett", "catalog.properties.token=hunter2");

    assertThat(result.stderr()).contains("--sett").doesNotContain("hunter2");
  }

  @Test
  void rejectsNegativeRowLimit() {
    Result result = runCommand("cat", "--limit=-1", "missing.parquet");

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr()).contains("--limit must not be negative, but is -1");
  }

  @Test
  void exitsWithStatusTwoAndOneLinePerInvalidSetting() {
    Result result = runCommand("status", "--admin", "nowhere");

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr().lines())
        .singleElement()
        .asString()
        .startsWith("sediment: --admin: admin: \"nowhere\" is not an address");
  }

  @Test
  void namesFlagsWhenNoDaemonListens() throws IOException {
    // A bound socket reserves the port, and refuses connections because it does not listen.
    try (var socket = new Socket()) {
      socket.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
      String address = "127.0.0.1:" + socket.getLocalPort();

      Result result = runCommand("status", "--admin", address);

      assertThat(result.exitCode()).isEqualTo(1);
      assertThat(result.stderr())
          .contains("cannot connect to the daemon at " + address, "--admin or --config");
    }
  }

  @Test
  void reportsInvalidZoneOrEncodingWithoutExceptionName() {
    assertThat(runCommand("convert", "a.csv", "--time-zone", "Mars").stderr())
        .contains("must be a zone such as UTC")
        .doesNotContain("java.");
    assertThat(runCommand("convert", "a.csv", "--encoding", "morse").stderr())
        .contains("\"morse\" is not an encoding")
        .doesNotContain("java.");
  }

  @Test
  void exitsWithStatusOneAndSingleLineOnFailure() {
    Result result = runCommand("inspect", "no/such\nfile");

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr().lines()).singleElement().asString().startsWith("sediment: ");
  }

  @Test
  void formatsSizesAndDurationsInSettingsSyntax() {
    assertThat(Units.formatSize(0)).isEqualTo("0B");
    assertThat(Units.formatSize(1536)).isEqualTo("1.5KiB");
    assertThat(Units.formatSize(8L << 30)).isEqualTo("8GiB");
    assertThat(Units.formatDuration(Duration.ofSeconds(90))).isEqualTo("1m30s");
  }

  private static Result runCommand(String... arguments) {
    var out = new StringWriter();
    var err = new StringWriter();
    int exitCode =
        Main.createCommandLine(arguments)
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(arguments);
    return new Result(exitCode, out.toString(), err.toString());
  }
}
