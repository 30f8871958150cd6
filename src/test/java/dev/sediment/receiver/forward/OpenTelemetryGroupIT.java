package dev.sediment.receiver.forward;

import static dev.sediment.buffer.TestRequests.encodeEventTime;
import static dev.sediment.receiver.forward.RawForwardClient.concat;
import static dev.sediment.receiver.forward.RawForwardClient.encodeEntry;
import static dev.sediment.receiver.forward.RawForwardClient.pack;
import static dev.sediment.receiver.forward.RawForwardClient.parseHex;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OpenTelemetryGroupIT {
  private static final String SETTINGS =
      """
      defaults { remove = ["**.password", "resource.host.ip"], mask = ["card-[0-9]+"] }
      """;

  @Test
  void storesRedactedGroupFieldsAndRecognizesResendAfterRestart(@TempDir Path directory)
      throws IOException {
    Map<String, Object> group =
        Map.of(
            "resource",
            Map.of(
                "attributes",
                Map.of("service.name", "card-1", "password", "x", "host.ip", "y", "pid", 7)),
            "scope",
            Map.of("name", "lib", "attributes", Map.of("owner", "card-2")));
    byte[] entries =
        concat(
            parseHex("92"),
            encodeEventTime(0xffff_ffffL, 0),
            pack(group),
            encodeEntry(Map.of("n", 1)));
    byte[] request = pack(List.of("otel", entries, Map.of("chunk", UUID.randomUUID().toString())));
    byte[] capture =
        Files.readAllBytes(WireCaptureTest.CAPTURE_DIRECTORY.resolve("fluentbit-otel-group.bin"));
    String configFile = Files.writeString(directory.resolve("sediment.conf"), SETTINGS).toString();
    SedimentLauncher sediment = SedimentLauncher.create(directory);

    try (RunningDaemon daemon = sediment.startDaemon("--config", configFile)) {
      sendBytes(daemon, concat(capture, request));
      daemon.flush();
      assertThat(daemon.sumMetric("sediment_events_received_total")).isEqualTo(11);
      assertThat(daemon.sumMetric("sediment_group_markers_total")).isEqualTo(3);
      assertThat(daemon.sumMetric("sediment_events_lost_total")).isZero();
      assertThat(daemon.sumMetric("sediment_alerts")).isZero();
      assertThat(daemon.stop()).isZero();
    }
    try (RunningDaemon daemon = sediment.startDaemon("--config", configFile)) {
      sendBytes(daemon, request);
      assertThat(daemon.stop()).isZero();
    }

    String captureTable = DuckDb.toTableSource(sediment.getOutputDirectory().resolve("app"));
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws('|', service_name, resource['service.name']) FROM "
                    + captureTable))
        .hasSize(10)
        .containsOnly("shop-api|shop-api");
    String groupTable = DuckDb.toTableSource(sediment.getOutputDirectory().resolve("otel"));
    assertThat(DuckDb.queryColumnTypes(groupTable))
        .containsEntry("resource", "MAP(VARCHAR, VARCHAR)")
        .containsEntry("scope_attributes", "MAP(VARCHAR, VARCHAR)");
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws('|', service_name, list_sort(map_values(resource)), scope_name,"
                    + " scope_attributes['owner']) FROM "
                    + groupTable))
        .containsExactly("***|***|7|lib|***");
  }

  private static void sendBytes(RunningDaemon daemon, byte[] bytes) throws IOException {
    try (var client = new RawForwardClient(Endpoint.parse(daemon.getAddress()))) {
      assertThat(client.write(bytes).halfCloseAndReadAll()).isNotEmpty();
    }
  }
}
