package dev.sediment.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.buffer.Buffer;
import dev.sediment.buffer.BufferAppender;
import dev.sediment.buffer.BufferFileSystem;
import dev.sediment.buffer.BufferSettings;
import dev.sediment.buffer.TestRequests;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Starts the packaged daemon on a buffer filled by a long outage.
@Tag("interop")
class BacklogIT {
  @TempDir Path tempDirectory;

  @Test
  void drainsFiftyThousandChunks() throws Exception {
    assertDrainsBacklog(50_000, 1, 100, 1);
  }

  @Test
  void drainsFiveGibibytes() throws Exception {
    assertDrainsBacklog(5 << 10, 1024, 1024, 256 << 20);
  }

  private void assertDrainsBacklog(
      int requestCount, int eventsPerRequest, int eventBytes, long chunkSizeBytes)
      throws Exception {
    SedimentLauncher sediment = SedimentLauncher.create(tempDirectory);
    fillBuffer(
        sediment.getBufferDirectory(), requestCount, eventsPerRequest, eventBytes, chunkSizeBytes);
    long eventCount = (long) requestCount * eventsPerRequest;

    try (RunningDaemon daemon = sediment.startDaemon()) {
      sediment
          .runWithInput("{\"live\":true}\n", "send", "live", "--to", daemon.getAddress())
          .assertSuccess();
      assertThat(daemon.readLog().lines().filter(line -> line.contains("Delivered")).count())
          .as("files delivered before the first ack")
          .isLessThan(
              requestCount
                  * (long) eventsPerRequest
                  * eventBytes
                  / Math.max(chunkSizeBytes, eventBytes)
                  / 2);
      while (daemon.sendAdminRequest("POST", "/flush?wait=60").statusCode() != 200) {
        assertThat(daemon.readLog()).doesNotContain("WARN", "ERROR");
      }
      System.out.println(
          "Drained "
              + eventCount
              + " events with a peak RSS of "
              + daemon.readPeakRssMib()
              + " MiB");
      assertThat(daemon.readPeakRssMib()).isLessThanOrEqualTo(256);
      assertThat(daemon.stop()).isZero();
    }
    String tableExpression =
        "read_parquet("
            + DuckDb.quoteLiteral(sediment.getOutputDirectory() + "/t*/**/*.parquet")
            + ")";
    assertThat(DuckDb.queryRows("SELECT count(*), count(DISTINCT n) FROM " + tableExpression))
        .containsExactly(List.of(eventCount, eventCount));
  }

  private static void fillBuffer(
      Path directory, int requestCount, int eventsPerRequest, int eventBytes, long chunkSizeBytes)
      throws IOException {
    var settings =
        new BufferSettings(directory, Duration.ofHours(1), chunkSizeBytes, 16L << 30, null);
    try (Buffer buffer = Buffer.open(settings, Clock.systemUTC(), new NoSyncFileSystem());
        BufferAppender appender = buffer.createAppender("10.0.0.7")) {
      for (long requestIndex = 0; requestIndex < requestCount; requestIndex++) {
        byte[][] entries =
            LongStream.range(requestIndex * eventsPerRequest, (requestIndex + 1) * eventsPerRequest)
                .mapToObj(
                    sequenceNumber -> TestRequests.createPaddedEntry(sequenceNumber, eventBytes))
                .toArray(byte[][]::new);
        TestRequests.sendRequest(
                appender, "t" + requestIndex % 4, null, TestRequests.concat(entries))
            .join();
      }
    }
  }

  private static final class NoSyncFileSystem extends BufferFileSystem {
    @Override
    public void sync(Path path, FileChannel channel) {}
  }
}
