package dev.sediment.daemon;

import static dev.sediment.daemon.DaemonIT.sendRecords;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/// Starts the launcher while the S3 or Glue endpoint that holds its settings or schema is down.
class StartupOutageIT {
  private static final String SCHEMA = "[{\"name\": \"id\", \"type\": \"STRING\"}]";
  private static final String SETTINGS_ALERT = "sediment_alerts{kind=\"settings\"";

  @TempDir Path directory;
  private FaultProxy s3;
  private HttpServer glue;
  private String bucket;
  private ObjectStore store;
  private SedimentLauncher sediment;

  /// The code of the error with which Glue responds, or empty.
  private volatile String glueErrorCode = "";

  @BeforeEach
  void startServers() throws IOException {
    bucket = S3Server.getSharedInstance().createBucket();
    store = S3Server.getSharedInstance().openStore(bucket);
    s3 = new FaultProxy(S3Server.getSharedInstance());
    glue = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    glue.createContext("/", this::handleGlueRequest);
    glue.start();
    String glueEndpoint = "http://127.0.0.1:" + glue.getAddress().getPort();
    sediment =
        SedimentLauncher.create(directory)
            .withS3Endpoint(s3)
            .withEnvironmentVariable("AWS_ENDPOINT_URL_GLUE", glueEndpoint);
  }

  @AfterEach
  void stopServers() {
    s3.close();
    glue.stop(0);
  }

  @Test
  void startsFromPrivateCopyWhileStoreStalls() throws IOException {
    store.create(
        "sediment.conf",
        """
        buffer.dir = remote-buffer
        catalog.properties { "glue.id" = hunter2 }
        include "routes.conf"
        """);
    store.create("routes.conf", "defaults { schema = a.json, remove = [password] }");
    store.create("a.json", SCHEMA);
    sediment.withEnvironmentVariable("SEDIMENT_CONFIG", bucket + "/sediment.conf");
    try (RunningDaemon daemon = sediment.startDaemon()) {
      assertThat(daemon.stop()).isZero();
    }
    Path copy = directory.resolve("remote-buffer/settings.json");
    assertThat(Files.getPosixFilePermissions(copy))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));

    s3.injectFault(Fault.STALL);
    try (RunningDaemon daemon = sediment.startDaemon("--set", "s3.timeout=1s")) {
      sendRecords(daemon, "app", "{\"id\":7,\"password\":\"x\"}");
      daemon.flush();
      assertThat(daemon.sumMetric(SETTINGS_ALERT)).isOne();

      s3.clearFault();
      Polling.waitUntil("no alert", () -> daemon.sumMetric("sediment_alerts") == 0);
      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog()).contains("remote-buffer").doesNotContain("hunter2");
    }
    assertThat(queryRows(sediment.getOutputDirectory().resolve("app")))
        .containsExactly("VARCHAR|7");
  }

  @Test
  void buffersOnlyTablesWhoseSchemaIsPending() throws IOException {
    store.create("a.json", SCHEMA);
    String routes = "[{ match = declared, schema = \"" + bucket + "/a.json\" }]";
    sediment.withEnvironmentVariable("SEDIMENT_ROUTES", routes);
    Path output = sediment.getOutputDirectory();
    s3.injectFault(Fault.SLOW_DOWN);
    try (RunningDaemon daemon = sediment.startDaemon("--set", "s3.timeout=500ms")) {
      sendRecords(daemon, "declared", "{\"id\":1}");
      daemon.kill();
    }

    try (RunningDaemon daemon = sediment.startDaemon("--set", "s3.timeout=1s")) {
      sendRecords(daemon, "declared", "{\"id\":2}");
      sendRecords(daemon, "inferred", "{\"id\":3}");
      daemon.sendSignal("USR1");
      daemon.awaitLog("inferred/dt=\\S+\\.parquet");
      daemon.awaitLog("table declared has not arrived");
      assertThat(daemon.sumMetric(SETTINGS_ALERT)).isOne();
      assertThat(output.resolve("declared")).doesNotExist();

      s3.clearFault();
      daemon.flush();
      Polling.waitUntil("no alert", () -> daemon.sumMetric("sediment_alerts") == 0);
      assertThat(daemon.stop()).isZero();
    }
    assertThat(queryRows(output.resolve("declared"))).containsExactly("VARCHAR|1", "VARCHAR|2");
    assertThat(queryRows(output.resolve("inferred"))).containsExactly("BIGINT|3");
  }

  @Test
  @Tag("interop")
  void deliversToLocationOfGlueTableOnceGlueRecovers() throws IOException {
    sediment
        .withEnvironmentVariable(
            "SEDIMENT_ROUTES", "[{ match = app, schema = \"glue://logs/access\" }]")
        .withEnvironmentVariable("SEDIMENT_CATALOG_PUBLISH", "false");
    glueErrorCode = "InternalServiceException";
    try (RunningDaemon daemon = sediment.startDaemon()) {
      sendRecords(daemon, "app", "{\"id\":1}");
      sendRecords(daemon, "inferred", "{\"id\":2}");
      daemon.sendSignal("USR1");
      daemon.awaitLog("table access has not arrived");
      daemon.awaitLog("table inferred has not arrived");

      glueErrorCode = "";
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }

    glueErrorCode = "InternalServiceException";
    try (RunningDaemon daemon = sediment.startDaemon()) {
      sendRecords(daemon, "app", "{\"id\":3}");
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    }
    Path output = S3Server.getSharedInstance().download(bucket + "/glue", directory.resolve("out"));
    assertThat(queryRows(output.resolve("access-data"))).containsExactly("VARCHAR|1", "VARCHAR|3");
    assertThat(queryRows(output.resolve("inferred"))).containsExactly("BIGINT|2");
    assertThat(store.list("glue/"))
        .filteredOn(entry -> entry.key().contains("/_notes/"))
        .hasSize(2);
    assertThat(sediment.getOutputDirectory()).doesNotExist();
  }

  @ParameterizedTest
  @EnumSource(names = {"STALL", "SLOW_DOWN"})
  @Tag("interop")
  void retriesWithoutCopyUntilSigtermOrRecovery(Fault fault) throws IOException {
    store.create("sediment.conf", "output = lake");
    String[] flags = {"--config", bucket + "/sediment.conf", "--set", "s3.timeout=1s"};
    s3.injectFault(fault);
    try (RunningDaemon stoppedDaemon = sediment.launchDaemon(flags);
        RunningDaemon daemon = sediment.launchDaemon(flags)) {
      stoppedDaemon.awaitLog("attempt 2\\); will retry");
      assertThat(stoppedDaemon.stop()).isZero();
      assertThat(stoppedDaemon.readLog()).contains("SIGTERM, before the settings were loaded");

      daemon.awaitLog("will retry");
      s3.clearFault();
      assertThat(daemon.awaitReady().stop()).isZero();
    }
  }

  @Test
  @Tag("interop")
  void exitsWith2OncePendingSchemaIsKnownToBeMissing() throws IOException {
    s3.injectFault(Fault.EXPIRED_TOKEN);
    try (RunningDaemon daemon = sediment.startDaemon("--schema", bucket + "/absent.json")) {
      s3.clearFault();

      assertThat(daemon.waitForExit()).isEqualTo(2);
      assertThat(daemon.readLog()).contains("absent.json\": no such file");
    }
  }

  @Test
  @Tag("interop")
  void exitsWith2OnlyForMistakes() throws IOException {
    Files.writeString(directory.resolve("in.jsonl"), "{\"id\":1}\n");
    List<String> commands =
        List.of(
            "check --config " + bucket + "/absent.conf",
            "check --schema " + bucket + "/absent.json",
            "check --schema glue://logs/absent",
            "convert in.jsonl --output out --schema " + bucket + "/absent.json",
            "convert in.jsonl --schema glue://logs/absent");

    s3.injectFault(Fault.EXPIRED_TOKEN);
    glueErrorCode = "OperationTimeoutException";
    assertExitCodes(commands, 1);

    s3.clearFault();
    glueErrorCode = "EntityNotFoundException";
    assertExitCodes(commands, 2);
  }

  private void assertExitCodes(List<String> commands, int expectedExitCode) {
    for (String command : commands) {
      Result result = sediment.run(command.split(" ", -1));
      assertThat(result.exitCode()).as(command + result.stderr()).isEqualTo(expectedExitCode);
      assertThat(result.stderr()).contains("absent");
    }
  }

  /// Returns the type and value of `id`, followed by `_rest` unless it is null.
  private static List<String> queryRows(Path table) {
    return DuckDb.queryStrings(
        "SELECT concat_ws('|', typeof(id), id, _rest) FROM %s ORDER BY 1"
            .formatted(DuckDb.toTableSource(table)));
  }

  private void handleGlueRequest(HttpExchange exchange) throws IOException {
    try (exchange) {
      exchange.getRequestBody().readAllBytes();
      String errorCode = glueErrorCode;
      String json = errorCode.isEmpty() ? formatGlueTable() : "{\"__type\":\"" + errorCode + "\"}";
      byte[] body = json.getBytes(UTF_8);
      int errorStatus = errorCode.startsWith("Internal") ? 500 : 400;
      exchange.sendResponseHeaders(errorCode.isEmpty() ? 200 : errorStatus, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  private String formatGlueTable() {
    return """
    {"Table": {"Name": "access", "Parameters": {}, "PartitionKeys": [{"Name": "dt"}],
      "StorageDescriptor": {"Location": "%s/glue/access-data", "InputFormat": "Parquet",
        "Columns": [{"Name": "id", "Type": "string"}]}}}
    """
        .formatted(bucket);
  }
}
