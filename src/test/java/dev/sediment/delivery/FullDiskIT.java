package dev.sediment.delivery;

import static dev.sediment.buffer.TestRequests.createSequence;
import static dev.sediment.delivery.PipelineHarness.querySequenceNumbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Runs the packaged daemon with its buffer on a 16 MiB tmpfs in a private mount namespace.
@Tag("interop")
class FullDiskIT {
  private static final int DISK_BYTES = 16 << 20;

  @TempDir Path tempDirectory;
  private SedimentLauncher sediment;

  @BeforeEach
  void mountSmallFileSystem() throws IOException {
    String mountCommand = "mount -t tmpfs -o size=" + DISK_BYTES + " none \"$0\"";
    String directory =
        Files.createDirectories(SedimentLauncher.create(tempDirectory).getBufferDirectory())
            .toString();
    assumeTrue(
        Subprocesses.run("unshare", "-rm", "sh", "-c", mountCommand, directory).exitCode() == 0);
    String launcher = Path.of("bin/sediment").toAbsolutePath().toString();
    sediment =
        SedimentLauncher.create(tempDirectory)
            .withLauncherCommand(
                "unshare",
                "-rm",
                "sh",
                "-c",
                mountCommand + " && exec \"$@\"",
                directory,
                launcher);
  }

  @Test
  void deliversAckedEventsWhenAnotherProcessFillsDisk() throws IOException {
    try (RunningDaemon daemon = sediment.startDaemon()) {
      Path mountPoint =
          Path.of("/proc/" + daemon.getPid() + "/root" + sediment.getBufferDirectory());
      sendRequest(daemon, 0, 100);
      Polling.waitUntil(
          "the disk reservation",
          () -> mountPoint.toFile().getUsableSpace() < DISK_BYTES - (1 << 20));
      assertThatIOException()
          .isThrownBy(() -> Files.write(mountPoint.resolve("other"), new byte[DISK_BYTES]));

      daemon.awaitLog("Delivered 100 rows");
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }
    assertThat(querySequenceNumbers(sediment.getOutputDirectory()))
        .isEqualTo(createSequence(0, 100));
  }

  @Test
  void rejectsRequestLargerThanDiskAndAcceptsSmallRequests() throws IOException {
    try (RunningDaemon daemon = sediment.startDaemon()) {
      assertThatIOException().isThrownBy(() -> sendRequest(daemon, 0, 20_000));
      daemon.awaitLog("bytes exceeds free space");

      for (int startInclusive = 0; startInclusive < 40_000; startInclusive += 500) {
        sendRequest(daemon, startInclusive, startInclusive + 500);
      }
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }
    assertThat(
            querySequenceNumbers(sediment.getOutputDirectory()).equals(createSequence(0, 40_000)))
        .isTrue();
  }

  /// Sends one request of 1 KB events, and waits for its ack.
  private static void sendRequest(RunningDaemon daemon, int startInclusive, int endExclusive)
      throws IOException {
    var entries = new EntryBatch();
    for (int sequenceNumber = startInclusive; sequenceNumber < endExclusive; sequenceNumber++) {
      entries.addJson(
          Instant.now(), "{\"n\":" + sequenceNumber + ",\"text\":\"" + "x".repeat(1000) + "\"}");
    }
    try (ForwardClient client = ForwardClient.connect(Endpoint.parse(daemon.getAddress()))) {
      client.send("t", entries);
    }
  }
}
