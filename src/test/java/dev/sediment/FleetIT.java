package dev.sediment;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.schema.SchemaStore;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.MinioServer;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Eight daemons write one table in MinIO, and each receives a different type for the same field.
@Tag("interop")
class FleetIT {
  private static final List<String> VALUES =
      List.of(
          "1", "1.5", "true", "\"x\"", "\"2027-01-01T00:00:00Z\"", "{\"a\":1}", "[1]", "[true]");

  @TempDir Path directory;
  private final List<RunningDaemon> daemons = new ArrayList<>();
  private final ExecutorService executor = Executors.newCachedThreadPool();

  @AfterEach
  void stopDaemons() {
    daemons.forEach(RunningDaemon::close);
    executor.shutdown();
  }

  @Test
  void writesOneTypePerColumnAcrossDaemons() throws Exception {
    try (var minio = new MinioServer(Files.createDirectory(directory.resolve("minio")))) {
      String output = minio.createBucket();
      ObjectStore store = minio.openStore(output);
      for (int index = 0; index < VALUES.size(); index++) {
        Path workingDirectory = Files.createDirectory(directory.resolve("daemon" + index));
        daemons.add(
            SedimentLauncher.create(workingDirectory)
                .withS3Endpoint(minio)
                .launchDaemon("--output", output));
      }
      daemons.forEach(RunningDaemon::awaitReady);

      sendConcurrently("first", 0);
      // Only one daemon receives this column, and then the stored schema is deleted.
      sendAndFlush(daemons.get(7), "{\"second\":7}");
      store.delete(SchemaStore.getKey("app"));
      sendConcurrently("second", 3);
      store.delete(SchemaStore.getKey("app"));
      sendConcurrently("first", 5);

      Path tableDirectory = minio.download(output, directory.resolve("lake")).resolve("app");
      assertThat(
              DuckDb.queryStrings(
                  "SELECT name FROM parquet_schema("
                      + DuckDb.quoteLiteral(tableDirectory + "/**/*.parquet")
                      + ") WHERE name ^@ 'first' OR name ^@ 'second' GROUP BY name"
                      + " HAVING count(DISTINCT (type, logical_type, converted_type)) > 1"))
          .isEmpty();
      assertThat(DuckDb.queryColumnTypes(DuckDb.toTableSource(tableDirectory)))
          .containsEntry("second", "BIGINT");
      assertThat(
              DuckDb.queryStrings(
                  "SELECT coalesce(UNPACK(COLUMNS('^(first|second)')::VARCHAR)) FROM "
                      + DuckDb.toTableSource(tableDirectory)
                      + " WHERE _rest IS NULL"))
          .hasSize(3 * VALUES.size() + 1)
          .doesNotContainNull();
      assertThat(store.read(SchemaStore.getKey("app"))).isPresent();
    }
  }

  private void sendConcurrently(String field, int valueOffset) throws Exception {
    List<Future<?>> futures = new ArrayList<>();
    for (int index = 0; index < daemons.size(); index++) {
      RunningDaemon daemon = daemons.get(index);
      String record =
          "{\"" + field + "\":" + VALUES.get((index + valueOffset) % VALUES.size()) + "}";
      futures.add(executor.submit(() -> sendAndFlush(daemon, record)));
    }
    for (Future<?> future : futures) {
      future.get();
    }
  }

  private static Void sendAndFlush(RunningDaemon daemon, String record) throws IOException {
    try (ForwardClient client = ForwardClient.connect(Endpoint.parse(daemon.getAddress()))) {
      client.send("app", new EntryBatch().addJson(Instant.now(), record));
    }
    daemon.flush();
    return null;
  }
}
