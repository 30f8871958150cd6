package dev.sediment.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.sun.net.httpserver.HttpServer;
import dev.sediment.receiver.Endpoint;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/// Runs the daemon as an ECS log router, with a temporary socket and a mock metadata endpoint.
class FireLensIT {
  private static final String TASK_METADATA =
      """
      {"Cluster": "arn:aws:ecs:eu-west-1:123456789012:cluster/shop",
       "Containers": [{"Name": "web", "Labels": {"Family": "other"}}],
       "TaskARN": "arn:aws:ecs:eu-west-1:123456789012:task/shop/0123abcd",
       "Family": "web", "Revision": "7"}
      """;

  @TempDir Path tempDirectory;

  /// The FireLens configuration has revision 6 and the metadata 7, which identifies the fields'
  /// source.
  @ParameterizedTest
  @CsvSource({"200, web:7", "500, web:6"})
  void routesTaskLogsWithEcsFields(int metadataStatus, String expectedTaskDefinition)
      throws IOException {
    Path socket = tempDirectory.resolve("fluent.sock");
    String fireLensConfig =
        Files.readString(Path.of("src/test/resources/firelens/fluent-bit.conf"))
            .replace("/var/run/fluent.sock", socket.toString())
            .replace("Port 24224", "Port 0");
    HttpServer metadataServer = startMetadataServer(metadataStatus);
    SedimentLauncher sediment =
        SedimentLauncher.create(tempDirectory)
            .withEnvironmentVariable("SEDIMENT_OUTPUT", "lake")
            .withEnvironmentVariable("SEDIMENT_LISTEN", "")
            .withEnvironmentVariable(
                "SEDIMENT_FIRELENS_FILES",
                Files.writeString(tempDirectory.resolve("g.conf"), fireLensConfig).toString())
            .withEnvironmentVariable(
                "ECS_CONTAINER_METADATA_URI_V4",
                "http://127.0.0.1:" + metadataServer.getAddress().getPort() + "/v4/id");

    try (RunningDaemon daemon = sediment.startDaemon()) {
      DaemonIT.sendRecords(
          new Endpoint("", 0, socket), "web-firelens-0123abcd", "{\"log\":\"{\\\"n\\\":1}\"}");
      DaemonIT.sendRecords(daemon, "web-firelens-0123abcd", "{\"n\":2}");

      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog())
          .contains("WARN Not applied from the FireLens configuration: output \"datadog\"")
          .contains("WARN Not applied from the FireLens configuration: filter \"grep\"")
          .doesNotContain("hunter2");
    } finally {
      metadataServer.stop(0);
    }
    String expectedTaskFields =
        "|shop|arn:aws:ecs:eu-west-1:123456789012:task/shop/0123abcd|"
            + expectedTaskDefinition
            + "|i-0abc";
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws('|', n, ecs_cluster, ecs_task_arn, ecs_task_definition,"
                    + " ec2_instance_id) FROM "
                    + DuckDb.toTableSource(tempDirectory.resolve("lake/web"))
                    + " ORDER BY 1"))
        .containsExactly("1" + expectedTaskFields, "2" + expectedTaskFields);
  }

  @Test
  void runsTwoTasksInHostNetworkModeWithoutPorts() throws IOException {
    HttpServer metadataServer = startMetadataServer(200);
    try {
      SedimentLauncher firstTask = createHostModeTask("first", metadataServer);
      SedimentLauncher secondTask = createHostModeTask("second", metadataServer);
      SedimentLauncher healthCheck =
          createHostModeTask("first", metadataServer)
              .withLauncherCommand(Path.of("docker/healthcheck").toAbsolutePath().toString());
      assertThat(healthCheck.run().exitCode()).isEqualTo(1);

      try (RunningDaemon firstDaemon = firstTask.startDaemon();
          RunningDaemon secondDaemon = secondTask.startDaemon()) {
        assertThat(healthCheck.run().exitCode()).isZero();
        var socket = new Endpoint("", 0, tempDirectory.resolve("second/fluent.sock"));
        DaemonIT.sendRecords(socket, "web-firelens-0123abcd", "{\"n\":1}");
        assertThat(secondDaemon.stop()).isZero();
        assertThat(firstDaemon.readLog() + secondDaemon.readLog())
            .doesNotContainPattern("Listening on (?!unix)|Admin endpoints");
      }
      assertThat(DuckDb.countRows(secondTask.getOutputDirectory().resolve("web"))).isEqualTo(1);
    } finally {
      metadataServer.stop(0);
    }
  }

  private SedimentLauncher createHostModeTask(String name, HttpServer metadataServer)
      throws IOException {
    Path directory = Files.createDirectories(tempDirectory.resolve(name));
    String config = "[INPUT]\n Name forward\n unix_path " + directory.resolve("fluent.sock");
    return SedimentLauncher.create(directory)
        .withEnvironmentVariable("SEDIMENT_LISTEN", "")
        .withEnvironmentVariable("SEDIMENT_ADMIN", "")
        .withEnvironmentVariable(
            "SEDIMENT_FIRELENS_FILES",
            Files.writeString(directory.resolve("g.conf"), config).toString())
        .withEnvironmentVariable(
            "ECS_CONTAINER_METADATA_URI_V4",
            "http://127.0.0.1:" + metadataServer.getAddress().getPort() + "/v4/id");
  }

  private static HttpServer startMetadataServer(int statusCode) throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/v4/id/task",
        exchange -> {
          try (exchange) {
            exchange.sendResponseHeaders(statusCode, 0);
            exchange.getResponseBody().write(TASK_METADATA.getBytes(UTF_8));
          }
        });
    server.start();
    return server;
  }
}
