package dev.sediment.receiver.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/// curl and Fluent Bit post to the shipped daemon.
@Tag("interop")
class HttpSendersIT {
  private static final String JSON_HEADER = "Content-Type: application/json";
  private static final int LINE_COUNT = 500;

  @TempDir Path directory;
  private SedimentLauncher sediment;

  @BeforeEach
  void createLauncher() {
    sediment = SedimentLauncher.create(directory).withSidecarHeap();
  }

  @Test
  void storesEveryValueFromCurl() throws IOException {
    Path msgpackFile = Files.write(directory.resolve("body"), HexFormat.of().parseHex("81a16e06"));
    try (RunningDaemon daemon = startDaemon()) {
      String url = daemon.getHttpUrl() + "/app/web?time=1767225600.5";
      assertThat(
              List.of(
                  runCurl(url, "-d", "{\"n\":1,\"text\":\"a+b&c=%41\"}"),
                  runCurl(url, "-d", "{\"n\":1,\"text\":\"a+b&c=%41\"}"),
                  runCurl(url, "--data-urlencode", "json={\"n\":2,\"text\":\"\\u6771 & +\"}"),
                  runCurl(url, "-H", JSON_HEADER, "-d", "[{\"n\":3},\"not a map\",{\"n\":4}]"),
                  runCurl(
                      daemon.getHttpUrl() + "/app",
                      "-HContent-Type: application/x-ndjson",
                      "-HTransfer-Encoding: chunked",
                      "-d{\"n\":5,\"time\":1767225601}\n"),
                  runCurl(
                      url,
                      "-HContent-Type: application/msgpack",
                      "--data-binary",
                      "@" + msgpackFile)))
          .containsOnly("200");
      assertThat(runCurl(url, "-d", "{\"n\":7} {\"n\":")).contains("invalid JSON").endsWith("400");
      String otlpRequest =
          """
          {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "hello"}}]}],
            "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "cli"}}]}}]}
          """;
      assertThat(runCurl(daemon.getHttpUrl() + "/v1/logs", "--json", otlpRequest))
          .isEqualTo("{}200");
      assertThat(daemon.stop()).isZero();
    }
    assertThat(queryRows("app*", "n, _tag, epoch_ms(_time), text, time", "n"))
        .containsExactly(
            "1|app.web|1767225600500|a+b&c=%41",
            "1|app.web|1767225600500|a+b&c=%41",
            "2|app.web|1767225600500|東 & +",
            "3|app.web|1767225600500",
            "4|app.web|1767225600500",
            "5|app|1767225601000|1767225601",
            "6|app.web|1767225600500");
    assertThat(queryRows("otel_cli", "_tag, body", "body")).containsExactly("otel.cli|hello");
    assertThat(queryRejects("reject::VARCHAR")).singleElement().asString().contains("not a map");
  }

  @Test
  void rejectsOnlyOversizedRecordOfBodyLargerThanHeap() throws IOException {
    Path bodyFile = directory.resolve("body.jsonl");
    try (var out = Files.newBufferedWriter(bodyFile, UTF_8)) {
      out.write("{\"n\":1}\n{\"text\":\"");
      for (int mebibytes = 0; mebibytes < 120; mebibytes++) {
        out.write("x".repeat(1 << 20));
      }
      out.write("\"}\n{\"n\":2}\n");
    }
    try (RunningDaemon daemon = startDaemon()) {
      assertThat(runCurl(daemon.getHttpUrl() + "/app", "-XPOST", "-T", bodyFile.toString()))
          .isEqualTo("200");
      assertThat(daemon.stop()).isZero();
    }
    assertThat(queryRows("app", "n", "n")).containsExactly("1", "2");
    assertThat(queryRejects("DISTINCT reason")).containsExactly("the record is larger than 4 MiB");
  }

  @Test
  @EnabledIfEnvironmentVariable(named = "FLUENT_BIT", matches = ".+")
  void storesEveryValueFromFluentBit() throws Exception {
    var outputs = new StringBuilder();
    List<String> formats = List.of("json", "json_lines", "json_stream", "msgpack");
    try (RunningDaemon daemon = startDaemon()) {
      String output =
          "[OUTPUT]\n  match *\n  host 127.0.0.1\n  port %d\n"
              .formatted(URI.create(daemon.getHttpUrl()).getPort());
      for (String format : formats) {
        outputs.append(output).append("  name http\n  json_date_key time\n");
        outputs.append("  format %1$s\n  uri /%1$s\n".formatted(format));
        outputs.append(format.equals("json_lines") ? "  compress gzip\n" : "");
      }
      outputs.append(output).append("  name opentelemetry\n  compress gzip\n");
      Process fluentBit = startFluentBit(outputs.toString());
      try {
        Polling.waitUntil(
            "the events of every output",
            () ->
                !fluentBit.isAlive()
                    || daemon.sumMetric("sediment_events_received_total")
                        >= (formats.size() + 1) * LINE_COUNT);
        assertThat(fluentBit.isAlive())
            .as(Files.readString(directory.resolve("fluent-bit.log")))
            .isTrue();
      } finally {
        fluentBit.destroyForcibly().waitFor();
      }
      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog()).doesNotContain("WARN");
    }
    List<String> expectedRows =
        IntStream.range(0, LINE_COUNT)
            .mapToObj("%d|1767225600250|東京|0.5|[a, b]"::formatted)
            .toList();
    for (String table : Stream.concat(formats.stream(), Stream.of("otel_*")).toList()) {
      assertThat(queryRows(table, "n, epoch_ms(_time), city, geo.lat, items::VARCHAR", "n"))
          .as(table)
          .isEqualTo(expectedRows);
    }
  }

  /// Tails a file of JSON lines, whose `at` field is the event time.
  private Process startFluentBit(String outputs) throws IOException {
    String line =
        """
        {"n":%d,"at":"2026-01-01T00:00:00.250Z","city":"東京","geo":{"lat":0.5},"items":["a","b"]}\
        """;
    Files.write(
        directory.resolve("input.log"),
        IntStream.range(0, LINE_COUNT).mapToObj(line::formatted).toList());
    Files.writeString(
        directory.resolve("parsers.conf"),
        "[PARSER]\n  name json\n  format json\n  time_key at\n  time_format %Y-%m-%dT%H:%M:%S.%L%z\n");
    Files.writeString(
        directory.resolve("fluent-bit.conf"),
        """
        [SERVICE]
          flush 0.2
          parsers_file parsers.conf
        [INPUT]
          name tail
          path input.log
          parser json
          read_from_head on
        """
            + outputs);
    return new ProcessBuilder(System.getenv("FLUENT_BIT"), "-c", "fluent-bit.conf")
        .directory(directory.toFile())
        .redirectErrorStream(true)
        .redirectOutput(directory.resolve("fluent-bit.log").toFile())
        .start();
  }

  private RunningDaemon startDaemon() throws IOException {
    return sediment.startDaemon("--set", "http.listen=127.0.0.1:0");
  }

  /// Returns the response body, followed by the status code.
  private static String runCurl(String url, String... options) {
    List<String> command =
        new ArrayList<>(List.of("curl", "-q", "-sS", "--noproxy", "*", "-w", "%{http_code}", url));
    command.addAll(List.of(options));
    return Subprocesses.run(command.toArray(String[]::new)).assertSuccess();
  }

  private List<String> queryRows(String table, String columns, String sortColumn) {
    String source = DuckDb.toTableSource(sediment.getOutputDirectory().resolve(table));
    return DuckDb.queryStrings(
        "SELECT concat_ws('|', %s) FROM %s ORDER BY %s".formatted(columns, source, sortColumn));
  }

  private List<String> queryRejects(String expression) {
    String files = DuckDb.quoteLiteral(sediment.getOutputDirectory() + "/_rejects/**/*.gz");
    return DuckDb.queryStrings("SELECT " + expression + " FROM read_json(" + files + ") reject");
  }
}
