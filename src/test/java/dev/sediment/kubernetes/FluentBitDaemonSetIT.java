package dev.sediment.kubernetes;

import static dev.sediment.kubernetes.Manifests.EXAMPLE_VALUES;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/// Runs the Fluent Bit that `FLUENT_BIT` names with the settings of the DaemonSet example, on CRI
/// log files, against the chart's daemon.
@Tag("interop")
@EnabledIfEnvironmentVariable(named = "FLUENT_BIT", matches = ".+")
class FluentBitDaemonSetIT {
  private static final String FRAGMENT = "x".repeat(16_384);

  /// More than Fluent Bit joins by default.
  private static final int FRAGMENT_COUNT = 160;

  private static final List<String> STACK_TRACE =
      List.of(
          "java.lang.IllegalStateException: closed",
          "\tat shop.Cart.add(Cart.java:12)",
          "\tat shop.Main.main(Main.java:5)");

  @TempDir Path directory;

  @Test
  void deliversContainerLogsToTableOfTheirNamespace() throws Exception {
    S3Server s3 = S3Server.getSharedInstance();
    String output = s3.createBucket() + "/logs";
    var manifests = Manifests.render(EXAMPLE_VALUES, "--set=settings.output=" + output);
    List<String> shopLines = new ArrayList<>(List.of("stdout F {\"level\":\"info\",\"order\":7}"));
    STACK_TRACE.forEach(line -> shopLines.add("stderr F " + line));
    writeLog("api.v1-0", "shop", shopLines);
    List<String> dnsLines =
        new ArrayList<>(Collections.nCopies(FRAGMENT_COUNT, "stdout P " + FRAGMENT));
    dnsLines.add("stdout F end");
    writeLog("dns-0", "kube-system", dnsLines);
    // The other pod has no metadata, as during an outage of the API server.
    Files.writeString(
        Files.createDirectory(directory.resolve("metadata")).resolve("shop_api.v1-0.meta"),
        """
        {"metadata": {"name": "api.v1-0", "namespace": "shop", "uid": "1",
          "labels": {"app.kubernetes.io/name": "api"}}}
        """);

    var container = new LocalContainer(directory.resolve("pod"), manifests, "StatefulSet", s3);
    try (RunningDaemon daemon = container.startDaemon();
        var unavailableApiSocket = new Socket()) {
      unavailableApiSocket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      Path settings =
          writeSettings(manifests, daemon.getPort(), unavailableApiSocket.getLocalPort());
      Path log = directory.resolve("fluent-bit.log");
      Process fluentBit =
          new ProcessBuilder(System.getenv("FLUENT_BIT"), "--config", settings.toString())
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      try {
        Polling.waitUntil(
            "all lines",
            () -> !fluentBit.isAlive() || daemon.sumMetric("sediment_events_received_total") >= 5);
        assertThat(fluentBit.isAlive()).as(Files.readString(log)).isTrue();
      } finally {
        fluentBit.destroyForcibly().waitFor();
      }
      assertThat(daemon.stop()).isZero();
    }

    Path tables = s3.download(output, directory.resolve("output"));
    assertThat(
            DuckDb.queryRows(
                "SELECT \"order\", log, kubernetes.labels['app.kubernetes.io/name'], kubernetes.pod_name FROM "
                    + DuckDb.toTableSource(tables.resolve("k8s_shop"))
                    + " ORDER BY 1"))
        .containsExactly(
            Arrays.asList(7L, null, "api", "api.v1-0"),
            Arrays.asList(null, String.join("\n", STACK_TRACE), "api", "api.v1-0"));
    assertThat(
            DuckDb.queryRows(
                "SELECT length(log), ltrim(log, 'x'), epoch_ms(_time) FROM "
                    + DuckDb.toTableSource(tables.resolve("k8s_kube_system"))))
        .containsExactly(List.of(FRAGMENT_COUNT * 16_384L + 3, "end", 1_577_836_800_123L));
  }

  private void writeLog(String pod, String namespace, List<String> lines) throws IOException {
    Files.write(
        Files.createDirectories(directory.resolve("containers"))
            .resolve("%s_%s_main-%s.log".formatted(pod, namespace, "a".repeat(64))),
        lines.stream().map(line -> "2020-01-01T00:00:00.123456789Z " + line).toList());
  }

  /// Maps the example's paths to the test's directory, and its addresses to loopback.
  private Path writeSettings(Manifests chart, int daemonPort, int apiPort) throws IOException {
    var service = chart.getResource("Service");
    String filterProperties =
        String.join(
            "\n    ",
            "http://127.0.0.1:" + apiPort,
            "Kube_Meta_Preload_Cache_Dir " + directory.resolve("metadata"),
            "Kube_Namespace_File " + directory.resolve("absent"),
            "Kube_Token_File " + directory.resolve("absent"));
    Map<String, String> replacements =
        Map.of(
            "/var/log/containers",
            directory.resolve("containers").toString(),
            "/var/lib/fluent-bit",
            Files.createDirectory(directory.resolve("state")).toString(),
            "https://kubernetes.default.svc",
            filterProperties,
            service.at("/metadata/name").asText() + ".logging.svc",
            "127.0.0.1",
            " " + service.at("/spec/ports/0/port").asInt() + "\n",
            " " + daemonPort + "\n");
    JsonNode files = Manifests.readExample("fluent-bit.yaml").getResource("ConfigMap").path("data");
    Files.writeString(directory.resolve("parsers.conf"), files.path("parsers.conf").asText());
    String settings = files.path("fluent-bit.conf").asText();
    for (var replacement : replacements.entrySet()) {
      assertThat(settings).contains(replacement.getKey());
      settings = settings.replace(replacement.getKey(), replacement.getValue());
    }
    return Files.writeString(directory.resolve("fluent-bit.conf"), settings);
  }
}
