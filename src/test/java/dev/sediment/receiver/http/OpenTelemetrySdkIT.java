package dev.sediment.receiver.http;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.common.Value;
import io.opentelemetry.api.logs.Logger;
import io.opentelemetry.api.logs.Severity;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Context;
import io.opentelemetry.exporter.otlp.http.logs.OtlpHttpLogRecordExporter;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.logs.SdkLoggerProvider;
import io.opentelemetry.sdk.logs.export.BatchLogRecordProcessor;
import io.opentelemetry.sdk.resources.Resource;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/// OpenTelemetry's SDKs for Java and Node.js emit the same records: 600 with every field, and one
/// with a map body.
@Tag("interop")
class OpenTelemetrySdkIT {
  private static final int RECORD_COUNT = 600;

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"none", "gzip"})
  void storesEveryValueFromJavaSdk(String compression) throws IOException {
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    try (RunningDaemon daemon = sediment.startDaemon("--set", "http.listen=127.0.0.1:0");
        SdkLoggerProvider provider = createProvider(daemon, compression)) {
      awaitExport(emitRecords(provider));
      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog()).doesNotContain("WARN");
    }
    assertEveryValueStored(sediment.getOutputDirectory());
  }

  @ParameterizedTest
  @CsvSource({"http, none", "http, gzip", "proto, none"})
  void storesEveryValueFromNodeSdk(String exporterName, String compression) throws IOException {
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    try (RunningDaemon daemon = sediment.startDaemon("--set", "http.listen=127.0.0.1:0")) {
      var node =
          new ProcessBuilder(
              "node",
              "src/test/resources/senders/send-otlp.js",
              daemon.getHttpUrl() + "/v1/logs",
              exporterName,
              compression);
      node.environment().put("NODE_PATH", System.getenv("SEDIMENT_INTEROP") + "/node/node_modules");
      Subprocesses.run(node, new byte[0]).assertSuccess();
      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog()).doesNotContain("WARN");
    }
    assertEveryValueStored(sediment.getOutputDirectory());
  }

  @Test
  void storesJavaSdkRetryAfterFullBufferDrains() throws Exception {
    S3Server s3 = S3Server.getSharedInstance();
    String bucket = s3.createBucket();
    try (var proxy = new FaultProxy(s3);
        RunningDaemon daemon =
            SedimentLauncher.create(directory)
                .withS3Endpoint(proxy)
                .startDaemon(
                    "--output=" + bucket,
                    "--set=http.listen=127.0.0.1:0",
                    "--set=buffer.max-size=1MiB");
        SdkLoggerProvider provider = createProvider(daemon, "none")) {
      proxy.injectFault(FaultProxy.Fault.SLOW_DOWN);
      fillBuffer(daemon);

      CompletableResultCode export = emitRecords(provider);
      daemon.awaitLog("with 503");
      proxy.clearFault();
      daemon.flush();

      awaitExport(export);
      assertThat(daemon.stop()).isZero();
    }
    assertEveryValueStored(s3.download(bucket, directory.resolve("download")));
  }

  /// Posts one record that exceeds the buffer's capacity even after compression.
  private static void fillBuffer(RunningDaemon daemon) throws IOException, InterruptedException {
    byte[] padding = new byte[2 << 20];
    new Random(1).nextBytes(padding);
    String json = "{\"padding\":\"" + Base64.getEncoder().encodeToString(padding) + "\"}";
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(daemon.getHttpUrl() + "/padding"))
            .POST(BodyPublishers.ofString(json))
            .build();
    try (HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
      assertThat(client.send(request, BodyHandlers.discarding()).statusCode()).isEqualTo(200);
    }
  }

  private static SdkLoggerProvider createProvider(RunningDaemon daemon, String compression) {
    var exporter =
        OtlpHttpLogRecordExporter.builder()
            .setEndpoint(daemon.getHttpUrl() + "/v1/logs")
            .setCompression(compression)
            .setTimeout(Polling.TIMEOUT)
            .build();
    return SdkLoggerProvider.builder()
        .setResource(
            Resource.builder().put("service.name", "checkout").put("process.pid", 7).build())
        .addLogRecordProcessor(
            BatchLogRecordProcessor.builder(exporter).setExporterTimeout(Polling.TIMEOUT).build())
        .build();
  }

  private static CompletableResultCode emitRecords(SdkLoggerProvider provider) {
    Logger logger =
        provider.loggerBuilder("shop.orders").setInstrumentationVersion("1.2.3").build();
    var spanContext =
        SpanContext.create(
            "0af7651916cd43dd8448eb211c80319c",
            "b7ad6b7169203331",
            TraceFlags.getSampled(),
            TraceState.getDefault());
    for (long index = 0; index < RECORD_COUNT; index++) {
      logger
          .logRecordBuilder()
          .setTimestamp(Instant.ofEpochSecond(1767225600 + index, 123456789))
          .setObservedTimestamp(Instant.ofEpochSecond(1767229200, 5000000))
          .setSeverity(Severity.WARN)
          .setSeverityText("WARN")
          .setEventName("order.placed")
          .setBody("注文 \"" + index + "\"\n")
          .setAttribute("n", index)
          .setAttribute("ratio", 0.25)
          .setAttribute("paid", true)
          .setAttribute(AttributeKey.stringArrayKey("items"), List.of("a", "b"))
          .setAttribute("city", "東京")
          .setContext(Context.root().with(Span.wrap(spanContext)))
          .emit();
    }
    Value<?> order = Value.of(Map.of("id", Value.of(42L)));
    logger
        .logRecordBuilder()
        .setBody(Value.of(Map.of("order", order, "total", Value.of(9.5))))
        .emit();
    return provider.forceFlush();
  }

  private static void awaitExport(CompletableResultCode export) {
    assertThat(export.join(Polling.TIMEOUT.toSeconds(), TimeUnit.SECONDS).isSuccess()).isTrue();
  }

  private static void assertEveryValueStored(Path outputDirectory) {
    String table = DuckDb.toTableSource(outputDirectory.resolve("otel_checkout"));
    IntFunction<String> formatExpectedRow =
        index ->
            """
            otel.checkout|%2$d|123456789|2026-01-01 01:00:00.005+00|注文 "%1$d"
            |WARN|13|order.placed|0af7651916cd43dd8448eb211c80319c|b7ad6b7169203331|1|checkout|\
            shop.orders|1.2.3|process.pid=7 service.name=checkout|\
            city=東京 items=["a","b"] n=%1$d paid=true ratio=0.25\
            """
                .formatted(index, 1767225600 + index);
    String sql =
        """
        SELECT concat_ws('|', _tag, epoch_ms(_time) // 1000,
          epoch_ms(_time) %% 1000 * 1000000 + _nanos, observed_time, body, severity_text,
          severity_number, event_name, trace_id, span_id, trace_flags, service_name, scope_name,
          scope_version,
          array_to_string(list_sort([e.key || '=' || e.value for e in map_entries(resource)]), ' '),
          array_to_string(list_sort([e.key || '=' || e.value for e in map_entries(attributes)]), ' '))
        FROM %s WHERE total IS NULL ORDER BY _time
        """
            .formatted(table);
    assertThat(DuckDb.queryStrings(sql))
        .isEqualTo(IntStream.range(0, RECORD_COUNT).mapToObj(formatExpectedRow).toList());
    assertThat(
            DuckDb.queryJson(
                "SELECT \"order\", total, service_name FROM " + table + " WHERE body IS NULL"))
        .containsExactly("{\"order\":{\"id\":42},\"total\":9.5,\"service_name\":\"checkout\"}");
    assertThat(outputDirectory.resolve("_rejects")).doesNotExist();
  }
}
