package dev.sediment.delivery;

import static dev.sediment.buffer.TestRequests.createSequence;
import static dev.sediment.delivery.PipelineHarness.querySequenceNumbers;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.buffer.TestRequests;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Sends SIGTERM to the packaged daemon, whose senders request no acks.
class ShutdownIT {
  @TempDir Path tempDirectory;

  private FaultProxy proxy;
  private String bucket;
  private SedimentLauncher sediment;

  @BeforeEach
  void setUp() throws IOException {
    bucket = S3Server.getSharedInstance().createBucket();
    proxy = new FaultProxy(S3Server.getSharedInstance());
    sediment =
        SedimentLauncher.create(tempDirectory)
            .withS3Endpoint(proxy)
            .withEnvironmentVariable("SEDIMENT_OUTPUT", bucket);
  }

  @AfterEach
  void closeProxy() {
    proxy.close();
  }

  @Test
  void deliversOnSigtermAfterFirstEvent() throws Exception {
    try (RunningDaemon daemon = sediment.startDaemon();
        Socket socket = connect(daemon)) {
      socket.getOutputStream().write(encodeMessages(0, 1));
      Thread.sleep(100);

      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
      assertThat(daemon.readLog())
          .containsPattern("Delivered 1 row \\(\\d+ bytes\\) to " + bucket + "/t/dt=");
    }
    assertThat(querySequenceNumbers(downloadBucket())).containsExactly(0L);
  }

  @Test
  void deliversOnSigtermMidStream() throws Exception {
    try (RunningDaemon daemon = sediment.startDaemon();
        Socket socket = connect(daemon)) {
      byte[] stream = encodeMessages(0, 200_000);
      int splitOffset = stream.length / 2 + 3;
      socket.getOutputStream().write(stream, 0, splitOffset);
      daemon.sendSignal("TERM");
      socket.getOutputStream().write(stream, splitOffset, stream.length - splitOffset);

      assertThat(daemon.waitForExit()).as(daemon.readLog()).isZero();
    }
    assertThat(querySequenceNumbers(downloadBucket()).equals(createSequence(0, 200_000))).isTrue();
  }

  @Test
  void deliversOnSigtermDuringLongBackoff() throws Exception {
    proxy.injectFault(Fault.SLOW_DOWN);
    try (RunningDaemon daemon = sediment.startDaemon("--set", "shutdown-timeout=10s");
        Socket socket = connect(daemon)) {
      socket.getOutputStream().write(encodeMessages(0, 10));
      // Each flush triggers an attempt, and after seven the backoff is at least 15 s.
      Polling.waitUntil(
          "seven attempts",
          () -> {
            daemon.sendSignal("USR1");
            return proxy.getInjectedFaultCount() >= 8;
          });
      Thread.sleep(300);
      proxy.clearFault();

      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }
    assertThat(querySequenceNumbers(downloadBucket())).isEqualTo(createSequence(0, 10));
  }

  @Test
  void reportsUndeliveredEventsDuringS3OutageAndDeliversAfterRestart() throws Exception {
    proxy.injectFault(Fault.STALL);
    try (RunningDaemon daemon = sediment.startDaemon("--set", "shutdown-timeout=2s");
        Socket socket = connect(daemon)) {
      socket.getOutputStream().write(encodeMessages(0, 10));
      Result secondDaemonResult =
          sediment.run("run", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0");
      assertThat(secondDaemonResult.exitCode()).isEqualTo(1);
      assertThat(secondDaemonResult.stderr()).contains("locked by another daemon");

      assertThat(daemon.stop()).isEqualTo(1);
      assertThat(daemon.readLog())
          .contains("10 events of table t", sediment.getBufferDirectory().toRealPath().toString());
    }
    proxy.clearFault();
    try (RunningDaemon daemon = sediment.startDaemon()) {
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }
    assertThat(querySequenceNumbers(downloadBucket())).isEqualTo(createSequence(0, 10));
  }

  private static Socket connect(RunningDaemon daemon) throws IOException {
    return new Socket(InetAddress.getLoopbackAddress(), daemon.getPort());
  }

  /// Returns one request for each event, as Docker sends them.
  private static byte[] encodeMessages(int startInclusive, int endExclusive) {
    var out = new MsgpackWriter();
    for (int sequenceNumber = startInclusive; sequenceNumber < endExclusive; sequenceNumber++) {
      out.writeArrayHeader(3)
          .writeString("t")
          .writeLong(TestRequests.EPOCH_SECOND)
          .writeMapHeader(1)
          .writeString("n")
          .writeLong(sequenceNumber);
    }
    return out.toByteArray();
  }

  private Path downloadBucket() throws IOException {
    return S3Server.getSharedInstance().download(bucket, tempDirectory.resolve("download"));
  }
}
