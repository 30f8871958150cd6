package dev.sediment.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Pins the names in `/metrics` and `/status`, on which dashboards and alert rules depend.
class MonitoringNamesIT {
  private static final Pattern TYPE_LINE = Pattern.compile("(?m)^# TYPE (\\S+) (\\S+)$");

  private static String metrics;
  private static JsonNode status;

  /// Captures both endpoints with a pending schema, and after a partition overflow, a publication,
  /// a rejected connection, a failed copy and upload, so that every metric has a series and every
  /// status collection has an element.
  @BeforeAll
  static void captureEndpoints(@TempDir Path directory) throws IOException {
    try (var schemaProxy = new FaultProxy(S3Server.getSharedInstance());
        var s3 = new FaultProxy(schemaProxy)) {
      String schemaBucket = s3.createBucket();
      schemaProxy.injectFault(
          Fault.EXPIRED_TOKEN,
          Integer.MAX_VALUE,
          request -> request.path().endsWith("schema.json"));
      SedimentLauncher sediment =
          SedimentLauncher.create(directory)
              .withS3Endpoint(s3)
              .withEnvironmentVariable("SEDIMENT_OUTPUT", s3.createBucket())
              .withEnvironmentVariable("SEDIMENT_CONFIG", "sediment.conf");
      Files.writeString(
          directory.resolve("sediment.conf"),
          """
          catalog { type = iceberg, publish = true, properties.uri = "jdbc:sqlite:catalog.db" }
          routes = [
            { match = app, partition { fields = [tenant], max-values = 1 }
              copies = [{ forward = "unix://absent.sock" }] }
            { match = unused, schema = "%s/schema.json" }
          ]
          """
              .formatted(schemaBucket));
      try (RunningDaemon daemon = sediment.startDaemon()) {
        FormatSamples.sendRecords(daemon, "app", 1, "'tenant':'a'", "'tenant':'b'");
        daemon.flush();
        waitForMetric(daemon, "sediment_published_files_total");

        try (var socket = new Socket(InetAddress.getLoopbackAddress(), daemon.getPort())) {
          // A msgpack array of three elements that ends after its header.
          socket.getOutputStream().write(0x93);
        }
        waitForMetric(daemon, "sediment_refusals_total");

        s3.injectFault(
            Fault.DENIED,
            Integer.MAX_VALUE,
            request -> request.method().equals("PUT") && request.path().endsWith(".parquet"));
        FormatSamples.sendRecords(daemon, "app", 1, "'id':2");
        daemon.sendAdminRequest("POST", "/flush?wait=0");
        waitForMetric(daemon, "sediment_retries_total");
        waitForMetric(daemon, "sediment_alerts{kind=\"upload_failing\"");
        waitForMetric(daemon, "sediment_alerts{kind=\"copies_failing\"");

        metrics = daemon.sendAdminRequest("GET", "/metrics").body();
        status = new JsonMapper().readTree(daemon.sendAdminRequest("GET", "/status").body());
      }
    }
  }

  @Test
  void keepsMetricNamesTypesAndLabels() {
    Map<String, String> types = new HashMap<>();
    TYPE_LINE.matcher(metrics).results().forEach(line -> types.put(line.group(1), line.group(2)));
    Stream<String> series =
        metrics
            .lines()
            .filter(line -> !line.startsWith("#"))
            .map(line ->
                line.substring(0, line.lastIndexOf(' '))
                    .replaceFirst("(version|\\ble)=\"[^\"]+\"", "$1"))
            .distinct()
            .map(name ->
                types.get(name.replaceFirst("(_bucket|_count|_sum)?(\\{.*)?$", "")) + " " + name);

    assertThat(series)
        .containsExactlyInAnyOrderElementsOf(
            """
            gauge jvm_memory_committed_bytes{area="heap"}
            gauge jvm_memory_max_bytes{area="heap"}
            gauge jvm_memory_used_bytes{area="heap"}
            counter process_cpu_seconds_total
            gauge process_max_fds
            gauge process_open_fds
            gauge process_resident_memory_bytes
            gauge process_start_time_seconds
            histogram sediment_ack_latency_seconds_bucket{le}
            histogram sediment_ack_latency_seconds_count
            histogram sediment_ack_latency_seconds_sum
            gauge sediment_alerts{kind="copies_failing",table=""}
            gauge sediment_alerts{kind="partition_overflow",table="app"}
            gauge sediment_alerts{kind="settings",table=""}
            gauge sediment_alerts{kind="upload_failing",table="app"}
            gauge sediment_buffer_capacity_bytes
            gauge sediment_buffer_table_bytes{table="app"}
            gauge sediment_buffer_used_bytes
            gauge sediment_connections
            gauge sediment_copies_backlog_bytes{destination="unix://absent.sock"}
            counter sediment_copies_dropped_total{destination="unix://absent.sock"}
            counter sediment_copies_matched_total{destination="unix://absent.sock"}
            gauge sediment_copies_pending{destination="unix://absent.sock"}
            counter sediment_copies_sent_total{destination="unix://absent.sock"}
            counter sediment_delivered_bytes_total{table="app"}
            counter sediment_delivered_files_total{table="app"}
            histogram sediment_delivery_latency_seconds_bucket{le}
            histogram sediment_delivery_latency_seconds_count
            histogram sediment_delivery_latency_seconds_sum
            counter sediment_events_copied_total{table="app"}
            counter sediment_events_delivered_total{table="app"}
            counter sediment_events_filtered_total{table="app"}
            counter sediment_events_joined_total{table="app"}
            counter sediment_events_lost_total{table="app"}
            gauge sediment_events_pending{table="app"}
            counter sediment_events_received_total{table="app"}
            counter sediment_events_recovered_total{table="app"}
            counter sediment_events_rejected_total{table="app"}
            gauge sediment_events_rerouted{table="app"}
            counter sediment_events_resent_total{table="app"}
            counter sediment_events_set_aside_total{table="app"}
            counter sediment_group_markers_total
            counter sediment_invalid_times_total{table="app"}
            counter sediment_misfits_total{table="app"}
            gauge sediment_notes_waiting{table="app"}
            gauge sediment_oldest_pending_age_seconds{table="app"}
            counter sediment_parse_failures_total{table="app"}
            counter sediment_publish_failures_total{table="app"}
            counter sediment_published_files_total{table="app"}
            gauge sediment_ready
            counter sediment_received_bytes_total
            counter sediment_refusals_total{cause="connections"}
            counter sediment_refusals_total{cause="expanded-size"}
            counter sediment_refusals_total{cause="handshake"}
            counter sediment_refusals_total{cause="malformed"}
            counter sediment_refusals_total{cause="not-stored"}
            counter sediment_refusals_total{cause="request-size"}
            counter sediment_refusals_total{cause="silence"}
            counter sediment_refusals_total{cause="tag-length"}
            counter sediment_refusals_total{cause="tls"}
            counter sediment_refusals_total{cause="truncated"}
            counter sediment_reload_failures_total
            counter sediment_reloads_total
            counter sediment_requests_not_logs_total
            counter sediment_requests_total
            counter sediment_retries_total{cause="denied",table="app"}
            counter sediment_schema_changes_total{table="app"}
            gauge sediment_start_time_seconds
            gauge sediment_version{version}
            """
                .lines()
                .toList());
  }

  @Test
  void keepsStatusKeys() {
    assertThat(status.fieldNames())
        .toIterable()
        .containsExactly(
            "version",
            "state",
            "started",
            "output",
            "listen",
            "http_listen",
            "connections",
            "refusals",
            "buffer_bytes",
            "buffer_capacity_bytes",
            "tables",
            "alerts");
    assertThat(status.at("/tables/0").fieldNames())
        .toIterable()
        .containsExactly(
            "name",
            "received",
            "recovered",
            "rerouted",
            "copied",
            "pending",
            "delivered",
            "rejected",
            "filtered",
            "joined",
            "resent",
            "set_aside",
            "lost",
            "oldest_pending_seconds",
            "misfits",
            "parse_failures",
            "schema_changes",
            "delivered_files",
            "delivered_bytes",
            "buffer_bytes",
            "retries");
    assertThat(status.at("/alerts/0").fieldNames())
        .toIterable()
        .containsExactly("kind", "table", "message");
    assertThat(status.at("/state").asText()).isEqualTo("ready");
    assertThat(status.at("/alerts").findValuesAsText("kind"))
        .containsExactlyInAnyOrder(
            "copies_failing", "upload_failing", "partition_overflow", "settings");
    assertThat(status.at("/refusals/truncated").asInt()).isOne();
    assertThat(status.at("/tables/0/retries/denied").asInt()).isPositive();
  }

  private static void waitForMetric(RunningDaemon daemon, String name) {
    Polling.waitUntil("a positive " + name, () -> daemon.sumMetric(name) > 0);
  }
}
