package dev.sediment.receiver.http.otlp;

import static dev.sediment.receiver.http.otlp.OtlpDecoderTest.encodeFields;
import static dev.sediment.receiver.http.otlp.OtlpDecoderTest.wrapProtobufRecords;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.StoredValueFinder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Sends OTLP to the daemon, and reads its tables with DuckDB. In the JSON of these tests, a single
/// quote stands for a double quote.
@Tag("interop")
class OtlpTableIT {
  private static final String MAP_TYPE = "MAP(VARCHAR, VARCHAR)";

  /// Each value would have another type if it were inferred.
  private static final String AMBIGUOUS_REQUEST =
      """
      {'resourceLogs':[{'schemaUrl':'1',
        'resource':{'droppedAttributesCount':2,'entityRefs':[{'type':'host','idKeys':['pid']}],
          'attributes':[{'key':'service.name','value':{'stringValue':'My Shop/v2'}},
                        {'key':'pid','value':{'intValue':'7'}}]},
        'scopeLogs':[{'schemaUrl':'2',
          'scope':{'name':'true','version':'2027-01-01T00:00:00Z',
            'attributes':[{'key':'sampled','value':{'boolValue':true}}]},
          'logRecords':[{'timeUnixNano':'1800000000123456789',
            'observedTimeUnixNano':'1800000001000000001','severityNumber':9,'severityText':'9',
            'traceId':'12345678901234567890123456789012','spanId':'000000000000001E','flags':1,
            'eventName':'2027-01-01T00:00:00Z','body':{'intValue':'5'},
            'attributes':[{'key':'http.status','value':{'intValue':'503'}},
              {'key':'http.status','value':{'stringValue':'duplicate'}},
              {'key':'ratio','value':{'doubleValue':'NaN'}},
              {'key':'empty','value':{}},
              {'key':'none','value':{'arrayValue':{}}},
              {'key':'binary','value':{'bytesValue':'/wA='}},
              {'key':'list','value':{'arrayValue':{'values':[{'intValue':1},{'stringValue':'b'}]}}},
              {'key':'user','value':{'kvlistValue':{'values':[{'key':'id','value':{'intValue':1}}]}}}
            ]}]}]}]}
      """;

  private static final String MAP_BODY_RECORD =
      """
      {'body':{'kvlistValue':{'values':[{'key':'resource','value':{'stringValue':'/cart'}},
        {'key':'trace_id','value':{'intValue':'42'}},{'key':'count','value':{'intValue':'3'}}]}}}
      """;

  private static final String SECRET_ATTRIBUTES =
      """
      'attributes':[{'key':'http.method','value':{'stringValue':'GET'}},
        {'key':'http.status','value':{'intValue':'503'}},
        {'key':'user.token','value':{'stringValue':'secret-a'}},
        {'key':'cards','value':{'arrayValue':{'values':[{'stringValue':'card-1'}]}}},
        {'key':'user','value':{'kvlistValue':{'values':[
          {'key':'password','value':{'stringValue':'secret-b'}}]}}}]
      """;

  @TempDir private Path directory;

  @Test
  void storesDocumentedTypesAndEveryValueWithoutSettings() throws Exception {
    SedimentLauncher sediment = SedimentLauncher.create(directory).withSidecarHeap();
    String invalidRecords = "{'traceId':'xyz','timeUnixNano':1800000000000000000},{'body':1}";
    byte[] largeRecord = encodeFields(3, "x".repeat(40 << 20).getBytes(UTF_8));
    try (RunningDaemon daemon = startDaemon(sediment, "")) {
      postJson(daemon, AMBIGUOUS_REQUEST);
      postJson(daemon, createRequest("map", "", MAP_BODY_RECORD));
      postJson(daemon, createRequest("bad", "", invalidRecords));
      postBody(daemon, "application/x-protobuf", wrapProtobufRecords(largeRecord, new byte[0]));
      daemon.kill();
    }
    try (RunningDaemon daemon = startDaemon(sediment, "")) {
      daemon.flush();
      assertThat(daemon.sumMetric("sediment_events_lost_total")).isZero();
      assertThat(daemon.stop()).isZero();
    }

    Path output = sediment.getOutputDirectory();
    String table = DuckDb.toTableSource(output.resolve("otel_my_shop_v2"));
    Map<String, String> types = DuckDb.queryColumnTypes(table);
    String stringColumns =
        "body service_name severity_text event_name scope_name scope_version schema_url trace_id"
            + " span_id scope_schema_url";
    assertThat(stringColumns.split(" ", -1)).extracting(types::get).containsOnly("VARCHAR");
    assertThat(types)
        .containsEntry("attributes", MAP_TYPE)
        .containsEntry("resource", MAP_TYPE)
        .containsEntry("scope_attributes", MAP_TYPE)
        .containsEntry("severity_number", "BIGINT")
        .containsEntry("trace_flags", "BIGINT")
        .containsEntry("observed_time", "TIMESTAMP WITH TIME ZONE");
    assertThat(
            queryColumns(
                "epoch_ms(_time), _nanos, _tag, body, trace_id, span_id, trace_flags, epoch_ms(observed_time), observed_time__nanos",
                table))
        .containsExactly(
            "1800000000123|456789|otel.My_Shop/v2|5|12345678901234567890123456789012|000000000000001e|1|1800000001000|1");
    assertThat(
            queryColumns(
                "service_name, resource['pid'], resource_dropped_attributes_count, resource_entity_refs[1].id_keys[1], schema_url, scope_name, scope_schema_url, scope_attributes['sampled']",
                table))
        .containsExactly("My Shop/v2|7|2|pid|1|true|2|true");
    assertThat(queryColumns("map_values(attributes)::JSON, _rest", table))
        .containsExactly(
            """
            ["503","NaN",null,"[]","\uFFFD\\u0000","[1,\\"b\\"]","{\\"id\\":1}"]|\
            {"attributes":{"http.status":null,"binary":{"$bytes":"/wA="},\
            "$entries":[["http.status","duplicate"]]}}\
            """);
    assertThat(
            queryColumns(
                "body_resource, resource['service.name'], trace_id, typeof(trace_id), count",
                DuckDb.toTableSource(output.resolve("otel_map"))))
        .containsExactly("/cart|map|42|VARCHAR|3");
    assertThat(DuckDb.countRows(output.resolve("otel_unknown_service"))).isEqualTo(1);
    assertThat(
            queryColumns(
                "reason, record ->> 'service_name', record ->> 'trace_id', record ->> '$[1]', meta IS NOT NULL",
                toRejectSource(output, "otel_bad")))
        .containsExactly(
            "the record's traceId or spanId is not hexadecimal|bad|xyz|false",
            "the record is not a valid OTLP LogRecord in JSON|{\"body\":1}|true");
    assertThat(queryColumns("reason", toRejectSource(output, "otel_unknown_service")))
        .containsOnly("the record is larger than 4 MiB");
  }

  @Test
  void appliesRouteFeaturesToDottedKeysAndRedactsRejects() throws Exception {
    String settings =
        """
        routes = [{
          match = "otel.**"
          table = "ns_${resource.k8s.namespace.name}"
          parse.field = body
          where = ["attributes.http.method = GET", "attributes.http.status >= 500"]
          remove = ["attributes.user.token", "**.password", "resource.process.command"]
          mask = ["card-[0-9]+"]
          copies = [{ where = ["severity_number >= 17"], table = errors }]
        }]
        """;
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    String records =
        IntStream.range(0, 2_000)
            .mapToObj(i ->
                "{'traceId':'%s','spanId':'%.16s','severityNumber':%d,'body':{'stringValue':'{\\'n\\':%d}'},%s}"
                    .formatted(
                        createId(i), createId(-i - 1), i == 7 ? 17 : 9, i, SECRET_ATTRIBUTES))
            .collect(Collectors.joining(","));
    String invalidRecords =
        "{'spanId':'xyz',%1$s},{'body':1,%1$s},{%1$s,'severityText':'%2$s'}"
            .formatted(SECRET_ATTRIBUTES, "large-value ".repeat(500_000));
    try (RunningDaemon daemon = startDaemon(sediment, settings)) {
      postJson(daemon, createRequest("api", "secret-c", records + ",{}"));
      postJson(daemon, createRequest("api", "secret-d".repeat(9_000), invalidRecords));
      daemon.flush();
      assertThat(daemon.stop()).isZero();
    }

    Path output = sediment.getOutputDirectory();
    assertThat(DuckDb.countRows(output.resolve("ns_shop"))).isEqualTo(2_000);
    assertThat(
            queryColumns(
                "n, map_keys(attributes), attributes['cards'], map_keys(resource)",
                DuckDb.toTableSource(output.resolve("errors"))))
        .containsExactly(
            "7|http.method|http.status|cards|user|[\"***\"]|k8s.namespace.name|service.name");
    assertThat(StoredValueFinder.findPaths(output, "secret-")).isEmpty();
    assertThat(StoredValueFinder.findPaths(output, "card-1")).isEmpty();
    assertThat(queryColumns("reason", toRejectSource(output, "*")))
        .containsOnly(
            "the resource or scope is too large to be added to each of its records",
            "the record's traceId or spanId is not hexadecimal",
            "the record is not a valid OTLP LogRecord in JSON; the record could not be redacted",
            "the record is larger than 4 MiB");
    assertThat(StoredValueFinder.findPaths(output.resolve("_rejects"), "large-value")).isNotEmpty();
    String files = DuckDb.quoteLiteral(output.resolve("ns_shop") + "/**/*.parquet");
    assertThat(
            DuckDb.queryStrings(
                "SELECT path_in_schema FROM parquet_metadata(%s) WHERE bloom_filter_offset > 0"
                    .formatted(files)))
        .contains("trace_id");
    String condition =
        "trace_id = %s and attributes.http.status >= 500 and resource.k8s.namespace.name = shop"
            .formatted(createId(7));
    var result =
        sediment.run(
            "cat", "ns_shop", "--where", condition, "--select", "n,attributes.http.method");
    assertThat(result.stdout())
        .as(result.stderr())
        .isEqualTo("{\"n\":7,\"attributes.http.method\":\"GET\"}\n");
  }

  @Test
  void joinsLinesOnlyWithinResourceAndFile() throws Exception {
    String record =
        "{'body':{'stringValue':'%s'},'attributes':[{'key':'log.file.path','value':{'stringValue':'%s'}}]}";
    String frame = "\\tat a.B.c(B.java:1)";
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    String settings =
        """
        routes = [{
          match = "otel.**"
          multiline { format = stack-trace, timeout = 1m }
          parse.field = body
        }]
        """;
    try (RunningDaemon daemon = startDaemon(sediment, settings)) {
      postJson(daemon, createRequest("api", "a", record.formatted("java.lang.Error: a", "1")));
      postJson(daemon, createRequest("api", "b", record.formatted("other resource", "1")));
      postJson(daemon, createRequest("api", "a", record.formatted("other file", "2")));
      postJson(daemon, createRequest("api", "a", record.formatted(frame, "1")));
      assertThat(daemon.stop()).isZero();
    }

    Path table = sediment.getOutputDirectory().resolve("otel_api");
    assertThat(queryColumns("body", DuckDb.toTableSource(table)))
        .containsExactlyInAnyOrder(
            "java.lang.Error: a\n\tat a.B.c(B.java:1)", "other resource", "other file");
  }

  @Test
  void redactsFieldsOfFluentBitGroups() throws Exception {
    String group =
        "[4294967295,{'resource':{'attributes':{'db.token':'secret-a','process.command_args':['secret-\\'b'],'host.name':'%s'}}}]";
    var entries = new MsgpackWriter().writeArrayHeader(2).writeString("app").writeArrayHeader(4);
    for (String entry :
        List.of(
            group.formatted("h"),
            "[1,{'n':1}]",
            "[1,{'n':2,'resource':'/cart'}]",
            group.formatted("large-value ".repeat(6_000)))) {
      byte[] json = entry.replace('\'', '"').getBytes(UTF_8);
      assertThat(new JsonToMsgpack().convert(json, 0, json.length, entries)).isTrue();
    }
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    String settings = "defaults { remove = [resource.db.token], mask = [\"secret-\\\"b\"] }";
    try (RunningDaemon daemon = startDaemon(sediment, settings)) {
      int port = Integer.parseInt(daemon.awaitLog("Listening on \\S+:(\\d+)").group(1));
      try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
        socket.setSoTimeout(60_000);
        socket.getOutputStream().write(entries.toByteArray());
        socket.shutdownOutput();
        assertThat(socket.getInputStream().read()).isEqualTo(-1);
      }
      assertThat(daemon.stop()).isZero();
    }

    Path output = sediment.getOutputDirectory();
    assertThat(StoredValueFinder.findPaths(output, "secret-")).isEmpty();
    assertThat(StoredValueFinder.findPaths(output.resolve("_rejects"), "large-value")).isNotEmpty();
    assertThat(
            queryColumns(
                "typeof(otel_resource), otel_resource['process.command_args']",
                DuckDb.toTableSource(output.resolve("app")) + " WHERE n = 2"))
        .containsExactly(MAP_TYPE + "|[\"***\"]");
  }

  private RunningDaemon startDaemon(SedimentLauncher sediment, String settings) throws IOException {
    Path file = directory.resolve("sediment.conf");
    Files.writeString(file, "http.listen = \"127.0.0.1:0\"\n" + settings);
    return sediment.startDaemon("--config", file.toString());
  }

  private static String createRequest(String serviceName, String command, String records) {
    return """
    {'resourceLogs':[{'scopeLogs':[{'logRecords':[%s]}],'resource':{'attributes':[
      {'key':'process.command','value':{'stringValue':'%s'}},
      {'key':'k8s.namespace.name','value':{'stringValue':'shop'}},
      {'key':'service.name','value':{'stringValue':'%s'}}]}}]}
    """
        .formatted(records, command, serviceName);
  }

  private static String createId(int seed) {
    var random = new SplittableRandom(seed);
    return "%016x%016x".formatted(random.nextLong(), random.nextLong());
  }

  private static List<String> queryColumns(String columns, String source) {
    return DuckDb.queryStrings("SELECT concat_ws('|', %s) FROM %s".formatted(columns, source));
  }

  private static String toRejectSource(Path output, String table) {
    String files = output.resolve("_rejects") + "/" + table + "/*.jsonl.gz";
    return "read_json(%s, union_by_name = true)".formatted(DuckDb.quoteLiteral(files));
  }

  private static void postJson(RunningDaemon daemon, String json) throws Exception {
    postBody(daemon, "application/json", json.replace('\'', '"').getBytes(UTF_8));
  }

  private static void postBody(RunningDaemon daemon, String contentType, byte[] body)
      throws Exception {
    String address = daemon.awaitLog("Listening for HTTP on (\\S+)").group(1);
    var request =
        HttpRequest.newBuilder(URI.create("http://" + address + "/v1/logs"))
            .header("Content-Type", contentType)
            .timeout(Duration.ofMinutes(1))
            .POST(HttpRequest.BodyPublishers.ofByteArray(body));
    try (var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
      var response = client.send(request.build(), HttpResponse.BodyHandlers.ofString());
      assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    }
  }
}
