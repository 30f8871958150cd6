package dev.sediment.copy;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Runs the source of forward copies as a process.
@Tag("interop")
class ForwardCopyIT {
  @TempDir Path directory;
  private InProcessDaemon destination;
  private SedimentLauncher sediment;

  @BeforeEach
  void createLauncher() throws IOException {
    destination = new InProcessDaemon(directory.resolve("b"));
    sediment =
        SedimentLauncher.create(directory)
            .withEnvironmentVariable("SEDIMENT_CONFIG", "sediment.conf");
  }

  @AfterEach
  void stopDestination() {
    destination.close();
  }

  /// Small chunks are converted and deleted within milliseconds of their acks.
  @Test
  void losesNoCopyOfAckedEventAcrossKills() throws Exception {
    writeSettings("buffer.chunk-size = 4KiB");
    var random = new Random(17);
    int eventCount = 0;
    for (int run = 0; run < 6; run++) {
      if (run == 3) {
        destination.start("");
      }
      try (RunningDaemon daemon = sediment.startDaemon()) {
        for (int remaining = 20 + random.nextInt(100); remaining > 0; remaining--) {
          sendIds(daemon, "t" + random.nextInt(3), eventCount, 50);
          eventCount += 50;
        }
      }
    }
    try (RunningDaemon daemon = sediment.startDaemon()) {
      assertThat(daemon.stop()).isZero();
    }

    assertThat(DuckDb.countRows(sediment.getOutputDirectory())).isEqualTo(eventCount);
    Set<String> ids = new HashSet<>();
    Stream.of("t0", "t1", "t2").forEach(table -> ids.addAll(destination.queryTable(table, "id")));
    assertThat(ids).hasSize(eventCount);
  }

  @Test
  void joinsAcrossKillWhatConversionHasAlreadyDelivered() throws Exception {
    destination.start("");
    writeSettings(
        """
        defaults.multiline { start-pattern = "^[A-Z]", timeout = 1m }
        defaults.mask = ["(?s)BEGIN.*?END"]
        """);
    try (RunningDaemon daemon = sediment.startDaemon()) {
      InProcessDaemon.sendRecords(daemon.getAddress(), "app", List.of("{\"log\":\"Key BEGIN\"}"));
      daemon.flush();
    }
    try (RunningDaemon daemon = sediment.startDaemon()) {
      InProcessDaemon.sendRecords(daemon.getAddress(), "app", List.of("{\"log\":\" SECRET END\"}"));
      assertThat(daemon.stop()).isZero();
    }

    assertThat(destination.queryTable("app", "log")).containsExactly("Key ***");
  }

  @Test
  void masksKeyThatStopsAndKillDivide() throws Exception {
    destination.start("");
    writeSettings(
        """
        defaults.multiline { start-pattern = "^[A-Z]", timeout = 1m }
        defaults.mask = ["(?s)BEGIN.*?END"]
        """);
    for (String line : List.of("Key BEGIN SECRET1", " SECRET2", " SECRET3 END a")) {
      try (RunningDaemon daemon = sediment.startDaemon()) {
        String record = "{\"log\":\"" + line + "\"}";
        InProcessDaemon.sendRecords(daemon.getAddress(), "app", List.of(record));
        if (line.equals(" SECRET2")) {
          daemon.flush();
          daemon.kill();
        } else {
          assertThat(daemon.stop()).isZero();
        }
      }
    }

    String table = DuckDb.toUnionSource(sediment.getOutputDirectory().resolve("app"));
    assertThat(DuckDb.queryStrings("SELECT log FROM " + table))
        .containsExactlyInAnyOrder("Key ***", "***", "*** a");
    assertThat(destination.queryTable("app", "log")).containsExactlyInAnyOrder("Key ***", "*** a");
  }

  @Test
  void sendsCopiesDuringStoreOutageAndRepeatsNoneAfterRestart() throws Exception {
    destination.start("");
    try (var s3 = new FaultProxy(S3Server.getSharedInstance())) {
      sediment.withS3Endpoint(s3);
      writeSettings("output = \"%s\", buffer.chunk-size = 1KiB".formatted(s3.createBucket()));
      s3.injectFault(Fault.EXPIRED_TOKEN);
      try (RunningDaemon daemon = sediment.startDaemon("--set", "shutdown-timeout=1s")) {
        for (int firstId = 0; firstId < 500; firstId += 100) {
          sendIds(daemon, "app", firstId, 100);
        }
        Polling.waitUntil(
            "the copies", () -> daemon.sumMetric("sediment_copies_sent_total") == 500);
        assertThat(daemon.sumMetric("sediment_events_delivered_total")).isZero();
        assertThat(daemon.stop()).isNotZero();
      }
      s3.clearFault();
      try (RunningDaemon daemon = sediment.startDaemon()) {
        daemon.flush();
        assertThat(daemon.sumMetric("sediment_events_delivered_total")).isEqualTo(500);
        assertThat(daemon.sumMetric("sediment_copies_matched_total")).isZero();
      }
    }

    assertThat(destination.queryTable("app", "id")).hasSize(500).doesNotHaveDuplicates();
  }

  /// The acked events are five times the buffer, so a backlog that blocked anything would hang.
  @Test
  void acksAndDeliversAllEventsAndAccountsForEveryCopyWhileDestinationIsDown() throws Exception {
    writeSettings("buffer.max-size = 1MiB");
    try (RunningDaemon daemon = sediment.startDaemon()) {
      for (int firstId = 0; firstId < 250_000; firstId += 2000) {
        sendIds(daemon, "app", firstId, 2000);
      }
      daemon.flush();
      Polling.waitUntil(
          "the alert", () -> daemon.sumMetric("sediment_alerts{kind=\"copies_failing\"") == 1);

      assertThat(DuckDb.countRows(sediment.getOutputDirectory())).isEqualTo(250_000);
      assertThat(daemon.sumMetric("sediment_copies_matched_total")).isEqualTo(250_000);
      assertThat(daemon.sumMetric("sediment_copies_sent_total")).isZero();
      assertThat(daemon.sumMetric("sediment_copies_pending"))
          .isPositive()
          .isEqualTo(250_000 - daemon.sumMetric("sediment_copies_dropped_total"));
      assertThat(daemon.sumMetric("sediment_copies_backlog_bytes")).isBetween(1e5, 131_072.0);
      assertThat(daemon.sumMetric("sediment_alerts{kind=\"copies_dropped\"")).isOne();
      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog()).contains("for the next start");
    }
  }

  @Test
  void loadsNoClassOfForwardCopiesWithoutThem() throws Exception {
    Files.writeString(directory.resolve("sediment.conf"), "");
    sediment.withEnvironmentVariable(
        "SEDIMENT_JAVA_OPTS", "-XX:AOTMode=off -Xlog:class+load:file=classes.log");
    try (RunningDaemon daemon = sediment.startDaemon()) {
      sendIds(daemon, "app", 0, 1);
      daemon.flush();
      assertThat(daemon.sumMetric("sediment_events_delivered_total")).isOne();
      assertThat(daemon.stop()).isZero();
    }

    assertThat(Files.readAllLines(directory.resolve("classes.log")))
        .anyMatch(line -> line.contains("dev.sediment.daemon.Daemon "))
        .noneMatch(line -> line.contains("dev.sediment.copy."));
  }

  private void writeSettings(String settings) throws IOException {
    Files.writeString(
        directory.resolve("sediment.conf"),
        "defaults.copies = [{ forward = \"%s\" }]\n%s"
            .formatted(destination.getAddress(), settings));
  }

  private static void sendIds(RunningDaemon daemon, String tag, int firstId, int count)
      throws IOException {
    List<String> records =
        IntStream.range(firstId, firstId + count).mapToObj(id -> "{\"id\":" + id + "}").toList();
    InProcessDaemon.sendRecords(daemon.getAddress(), tag, records);
  }
}
