package dev.sediment.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.S3Endpoint;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Runs Fluentd with fluent-plugin-s3. Skipped unless `FLUENTD` names the executable.
@Tag("interop")
class FluentdColumnifyIT {

  @Test
  void supportsFluentdStoreAsParquet(@TempDir Path directory) throws Exception {
    assumeTrue(System.getenv("FLUENTD") != null);
    S3Server s3 = S3Server.getSharedInstance();
    String bucket = s3.createBucket();
    Files.writeString(
        directory.resolve("schema.json"),
        "[{\"name\": \"id\", \"type\": \"INTEGER\"}, {\"name\": \"text\", \"type\": \"STRING\"}]");
    Files.writeString(
        directory.resolve("fluent.conf"),
        """
        <source>
          @type sample
          tag app
          sample {"id": 7, "text": "é"}
        </source>
        <match app>
          @type s3
          s3_endpoint %s
          force_path_style true
          s3_region %s
          aws_key_id %s
          aws_sec_key %s
          s3_bucket %s
          check_bucket false
          check_apikey_on_start false
          store_as parquet
          <format>
            @type msgpack
          </format>
          <compress>
            schema_type bigquery
            schema_file schema.json
          </compress>
          <buffer>
            flush_mode interval
            flush_interval 1
          </buffer>
        </match>
        """
            .formatted(
                s3.getEndpoint(),
                S3Endpoint.REGION,
                S3Endpoint.ACCESS_KEY,
                S3Endpoint.SECRET_KEY,
                bucket.substring("s3://".length())));
    Path logFile = directory.resolve("fluentd.log");

    Process fluentd =
        SedimentLauncher.create(directory)
            .withS3Endpoint(s3)
            .withEnvironmentVariable(
                "PATH", Path.of("bin").toAbsolutePath() + ":" + System.getenv("PATH"))
            .withEnvironmentVariable("LC_ALL", "C.UTF-8")
            .withLauncherCommand(System.getenv("FLUENTD"))
            .createProcessBuilder("--no-supervisor", "-c", "fluent.conf")
            .redirectErrorStream(true)
            .redirectOutput(logFile.toFile())
            .start();
    try {
      Polling.waitUntil(
          "an object", () -> !fluentd.isAlive() || !s3.openStore(bucket).list("").isEmpty());
      assertThat(fluentd.isAlive()).as(Files.readString(logFile)).isTrue();
    } finally {
      fluentd.destroy();
      fluentd.waitFor();
    }

    String table = DuckDb.toTableSource(s3.download(bucket, directory.resolve("lake")));
    assertThat(DuckDb.queryJson("SELECT DISTINCT * FROM " + table))
        .containsExactly("{\"id\":7,\"text\":\"é\"}");
  }
}
