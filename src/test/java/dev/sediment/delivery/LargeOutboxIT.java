package dev.sediment.delivery;

import static dev.sediment.buffer.TestRequests.EPOCH_SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Small requests whose files exceed the disk or the heap of the packaged daemon.
@Tag("interop")
class LargeOutboxIT {
  @TempDir Path tempDirectory;

  @Test
  void deliversWideTableOver720HoursOn64MibDisk() throws IOException {
    SedimentLauncher sediment = SedimentLauncher.create(tempDirectory);
    String directory = Files.createDirectories(sediment.getBufferDirectory()).toString();
    String mountCommand = "mount -t tmpfs -o size=64m none \"$0\"";
    assumeTrue(
        Subprocesses.run("unshare", "-rm", "sh", "-c", mountCommand, directory).exitCode() == 0);
    String launcher = Path.of("bin/sediment").toAbsolutePath().toString();
    String script = mountCommand + " && exec \"$@\"";
    sediment =
        sediment.withLauncherCommand("unshare", "-rm", "sh", "-c", script, directory, launcher);
    String wideRecord =
        IntStream.range(0, 990)
            .mapToObj(index -> "\"column_" + index + "\":1")
            .collect(Collectors.joining(",", "{", "}"));

    try (RunningDaemon daemon = sediment.startDaemon()) {
      sendRequest(daemon, "t", 1, _ -> wideRecord);
      daemon.flush();
      sendRequest(daemon, "t", 720, index -> "{\"n\":" + index + "}");
      requestFlush(daemon);
      awaitFiles(daemon, 721);
      assertThat(daemon.readLog()).doesNotContain("Cannot convert");
      assertThat(daemon.stop()).isZero();
    }
    String files = DuckDb.quoteLiteral(sediment.getOutputDirectory() + "/t/*/hour=05/*.parquet");
    assertThat(DuckDb.queryStrings("SELECT count(DISTINCT n) FROM read_parquet(" + files + ")"))
        .containsExactly("30");
  }

  @Test
  void deliversOtherTableBeforeRequestOver50000Hours() throws IOException {
    SedimentLauncher sediment = SedimentLauncher.create(tempDirectory);
    String table = "t".repeat(100);
    try (RunningDaemon daemon = sediment.startDaemon()) {
      sendRequest(daemon, table, 50_000, index -> "{\"n\":" + index + "}");
      requestFlush(daemon);
      awaitFiles(daemon, 1);
      sendRequest(daemon, "small", 1, _ -> "{\"n\":0}");
      requestFlush(daemon);
      daemon.awaitLog("Delivered 1 row .*/small/");
      assertThat(countDeliveredFiles(daemon)).isLessThan(5_000);

      // The remaining parts are like these, and would take minutes.
      awaitFiles(daemon, 2_100);
      assertThat(daemon.readLog().contains("Cannot convert")).isFalse();
      daemon.kill();
    }
  }

  /// Seals the chunks, and waits at most a second for their delivery.
  private static void requestFlush(RunningDaemon daemon) throws IOException {
    daemon.sendAdminRequest("POST", "/flush?wait=1");
  }

  /// Applies the timeout to each 100 files.
  private static void awaitFiles(RunningDaemon daemon, int fileCount) throws IOException {
    for (long count; (count = countDeliveredFiles(daemon)) < fileCount; ) {
      long expectedCount = Math.min(fileCount, count + 100);
      Polling.waitUntil(
          expectedCount + " files", () -> countDeliveredFiles(daemon) >= expectedCount);
    }
  }

  private static long countDeliveredFiles(RunningDaemon daemon) throws IOException {
    return (long) daemon.sumMetric("sediment_delivered_files_total");
  }

  /// Sends one event for each of `hourCount` consecutive hours, and waits for the ack.
  private static void sendRequest(
      RunningDaemon daemon, String tag, int hourCount, IntFunction<String> recordFactory)
      throws IOException {
    var entries = new EntryBatch();
    for (int index = 0; index < hourCount; index++) {
      entries.addJson(
          Instant.ofEpochSecond(EPOCH_SECOND - 3600L * index), recordFactory.apply(index));
    }
    try (ForwardClient client = ForwardClient.connect(Endpoint.parse(daemon.getAddress()))) {
      client.send(tag, entries);
    }
  }
}
