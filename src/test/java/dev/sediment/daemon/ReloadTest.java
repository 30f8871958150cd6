package dev.sediment.daemon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import module java.base;

import dev.sediment.admin.DaemonStatus.ReloadStatus;
import dev.sediment.admin.DaemonStatus.SchemaStatus;
import dev.sediment.admin.ReloadResult;
import dev.sediment.admin.ReloadResult.Outcome;
import dev.sediment.config.DaemonSettingsLoader;
import dev.sediment.config.RoutesFile;
import dev.sediment.config.SettingsLoader;
import dev.sediment.config.SettingsLoader.Flag;
import dev.sediment.receiver.forward.ClientTlsContexts;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.receiver.forward.ForwardClient.Credentials;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/// Reloads the settings of a daemon in process.
@Timeout(120)
class ReloadTest {
  @TempDir Path directory;
  private final Map<String, String> variables = new HashMap<>();
  private Daemon daemon;

  @AfterEach
  void stopDaemon() {
    daemon.stop();
  }

  @Test
  void routesTagOfOpenConnectionAgain() throws Exception {
    startDaemon("routes = [{ match = app, discard = true }]");
    try (ForwardClient client = connect(Credentials.NONE)) {
      sendRecord(client, "{\"id\": 1}");
      assertThat(reload("routes = [{ match = app, table = stored }]"))
          .isEqualTo(new ReloadResult(Outcome.APPLIED, List.of()));
      sendRecord(client, "{\"id\": 2}");
    }

    assertThat(queryRows("stored", "id")).containsExactly("2");
    var tailRoutes = new RoutesFile(directory.resolve("buffer")).readRoutes();
    assertThat(tailRoutes.router().resolveTableName("app")).isEqualTo("stored");
  }

  @Test
  void appliesNewRedactionToBufferedEventsAndOpenLines() throws Exception {
    startDaemon("");
    try (ForwardClient client = connect(Credentials.NONE)) {
      sendRecord(client, createFragment(1, false, "a hun"));
      daemon.flush().join();
      sendRecord(client, "{\"log\": \"buffered\", \"password\": \"hunter2\"}");
      reload("defaults { remove = [password], mask = [hunter2] }");
      sendRecord(client, createFragment(2, true, "ter2 b"));
    }

    assertThat(queryRows("app", "log")).containsExactly("a *** b", "buffered");
    assertThat(queryRows("app", "t::VARCHAR").toString()).doesNotContain("password", "hunter2");
  }

  @Test
  void keepsBothPartsOfLineWhoseTagMovesToAnotherTable() throws Exception {
    startDaemon("");
    try (ForwardClient client = connect(Credentials.NONE)) {
      sendRecord(client, createFragment(1, false, "head"));
      daemon.flush().join();
      reload("routes = [{ match = app, table = moved }]");
      sendRecord(client, createFragment(2, true, "tail"));
    }

    assertThat(daemon.stop()).as("the stop delivered every event").isTrue();
    String source = DuckDb.toTableSource(directory.resolve("lake/moved"));
    assertThat(DuckDb.queryStrings("SELECT log FROM " + source))
        .containsExactlyInAnyOrder("head", "tail");
  }

  @Test
  void replacesDeclaredSchemaAndItsAlerts() throws Exception {
    startDaemon("defaults.columns = [\"id bigint\"]");
    try (ForwardClient client = connect(Credentials.NONE)) {
      sendRecord(client, "{\"id\": 1}");
      daemon.flush().join();
      reload("defaults.columns = [\"id boolean\"]");
      sendRecord(client, "{\"id\": 2}");
      daemon.flush().join();
      assertThat(daemon.getStatus().schemas()).anyMatch(schema -> !schema.alerts().isEmpty());

      reload("defaults.columns = [\"id bigint\", \"name string\"]");
      sendRecord(client, "{\"id\": 3, \"name\": \"c\"}");
    }

    assertThat(queryRows("app", "id, name")).containsExactly("1", "2", "3 c");
    var schemas = daemon.getStatus().schemas();
    assertThat(schemas).allMatch(schema -> schema.alerts().isEmpty());
    assertThat(schemas.stream().mapToLong(SchemaStatus::changeCount).sum()).isEqualTo(2);
  }

  @Test
  void notifiesCatalogOfNewPartitionLayout() throws Exception {
    String catalog = "catalog.type = iceberg\n";
    startDaemon(catalog + "routes = [{ match = app, table = app }]");
    try (ForwardClient client = connect(Credentials.NONE)) {
      sendRecord(client, "{\"id\": 1, \"tenant\": \"a\"}");
      daemon.flush().join();
      reload(
          catalog
              + "routes = [{ match = app, table = app, location = v2, partition { time = none, fields = [tenant] } }]");
      sendRecord(client, "{\"id\": 2, \"tenant\": \"b\"}");
    }

    assertThat(queryRows("v2", "id, tenant")).containsExactly("2 b");
    String notifications = DuckDb.quoteLiteral(directory + "/lake/_notes/**/*.json");
    assertThat(DuckDb.queryStrings("SELECT content FROM read_text(" + notifications + ")"))
        .map(content -> content.replaceAll("\\s", ""))
        .hasSize(2)
        .anyMatch(
            content -> content.matches(".*\"location\":\"v2\".*tenant=b.*\"derived-keys\":\\[].*"));
  }

  @Test
  void keepsSettingsAfterErrorAndReportsNoSecret() throws Exception {
    startDaemon("defaults.table = kept");
    List<String> invalidSettings =
        List.of(
            "defaults.mask = [\"hunter2(\"]",
            "defaults.where = [\"key = hunter2 hunter2\"]",
            "defaults.compression = hunter2",
            "defaults.parse { format = regex, pattern = \"hunter2[\" }",
            "defaults.columns = [\"id hunter2\"]",
            "security.shared-key = abc,hunter2=def",
            "security.shared-key =\n\n\n\n a$hunter2 hunter2",
            "security.shared-key =\n\n\n\n ${hunter2}",
            "security.clients = [{ network = hunter2 }]",
            "security.tls { cert = absent.pem, key = absent.pem }",
            "limits.connections = hunter2",
            "routes = " + "[".repeat(100_000));

    for (String settings : invalidSettings) {
      ReloadResult result = reload(settings);
      assertThat(result.outcome()).isEqualTo(Outcome.INVALID);
      assertThat(result.messages()).isNotEmpty().isEqualTo(getReloadStatus().errors());
      assertThat(result.messages().toString()).doesNotContain("hunter2");
    }

    assertThat(reload("defaults.tabel = other").messages())
        .containsExactly(
            getSettingsFile() + ":1: defaults.tabel: unknown setting; did you mean table?");
    assertThat(daemon.resolveTableName("app")).isEqualTo("kept");
    reload("");
    assertThat(getReloadStatus())
        .isEqualTo(new ReloadStatus(1, invalidSettings.size() + 1, List.of(), List.of()));
  }

  @Test
  void namesKeysThatNeedRestartOrAreOverridden() throws Exception {
    variables.put("SEDIMENT_DEFAULTS_TABLE", "fixed");
    startDaemon("limits.tag-length = 100");

    String settings = "buffer.flush-interval = 1ms, output = elsewhere, defaults.table = other";
    assertThat(reload(settings).messages())
        .containsExactly(
            "defaults.table in the file has no effect, because SEDIMENT_DEFAULTS_TABLE overrides it",
            "a restart is needed to apply buffer.flush-interval, limits.tag-length");
    assertThat(daemon.resolveTableName("app")).isEqualTo("fixed");
    assertThat(new RoutesFile(directory.resolve("buffer")).readRoutes().flushInterval())
        .hasMinutes(5);

    reload(settings);
    assertThat(getReloadStatus().restartKeys()).hasSize(2);
    assertThat(reload("limits.tag-length = 100").messages()).isEmpty();
  }

  @Test
  void appliesSecurityOnlyToNewConnections() throws Exception {
    Path tls = Path.of("src/test/resources/tls").toAbsolutePath();
    SSLContext sslContext = ClientTlsContexts.createContext(tls.resolve("ca.pem"), null, null);
    startDaemon("security.shared-key = old");
    try (ForwardClient client = connect(new Credentials(null, "old", "", ""))) {
      ReloadResult result =
          reload(
              "security { shared-key = new, tls { cert = \"%1$s/server.pem\", key = \"%1$s/server-key.pem\" } }"
                  .formatted(tls));
      assertThat(result.messages()).singleElement().asString().contains("stay authorized");
      sendRecord(client, "{\"id\": 1}");
    }

    assertThatIOException()
        .isThrownBy(() -> connect(new Credentials(sslContext, "old", "", "")))
        .withMessageContaining("shared_key mismatch");
    try (ForwardClient client = connect(new Credentials(sslContext, "new", "", ""))) {
      sendRecord(client, "{\"id\": 2}");
    }
    assertThat(queryRows("app", "id")).containsExactly("1", "2");
  }

  @Test
  void pollsSettingsFile() throws Exception {
    String interval = "reload-interval = 10ms\n";
    startDaemon(interval);

    writeSettings(interval + "defaults.tabel = first");
    Polling.waitUntil("a failed poll", () -> getReloadStatus().failureCount() > 0);
    writeSettings(interval);
    Polling.waitUntil("the end of the alert", () -> getReloadStatus().errors().isEmpty());
    writeSettings(interval + "defaults.table = second");
    Polling.waitUntil("a reload", () -> getReloadStatus().successCount() > 0);

    assertThat(daemon.resolveTableName("app")).isEqualTo("second");
    assertThat(getReloadStatus()).isEqualTo(new ReloadStatus(1, 1, List.of(), List.of()));
  }

  @Test
  void pollRefusesEveryTruncationAtLineEnd() throws Exception {
    List<String> lines =
        List.of(
            "reload-interval = 10ms",
            "routes += { match = a, table = first }",
            "routes += { match = b, mask = [hunter2] }",
            "security.shared-key = secret",
            "defaults.remove = [password]");
    startDaemon(String.join("\n", lines));

    for (int lineCount = 0; lineCount < lines.size(); lineCount++) {
      writeSettings(String.join("\n", lines.subList(0, lineCount)));
      Polling.waitUntil("a failed poll", () -> !getReloadStatus().errors().isEmpty());
      assertThat(getReloadStatus().errors())
          .singleElement()
          .asString()
          .contains("may be incomplete", "defaults.remove");
      assertThat(getReloadStatus().errors().getFirst().contains("routes")).isEqualTo(lineCount < 3);
      writeSettings(String.join("\n", lines));
      Polling.waitUntil("the end of the alert", () -> getReloadStatus().errors().isEmpty());
    }
    assertThat(getReloadStatus().successCount()).isZero();

    writeSettings(String.join("\n", lines).replace("[password]", "[]"));
    Polling.waitUntil("a reload", () -> getReloadStatus().successCount() > 0);
    assertThat(reload("").outcome()).isEqualTo(Outcome.APPLIED);
  }

  @Test
  void pollRemovesKeyOnlyIfEveryFileIsInBraces() throws Exception {
    String settings = "{ reload-interval = 10ms, include \"included.conf\" }";
    Path includedFile = Files.writeString(directory.resolve("included.conf"), "defaults.table = a");
    startDaemon(settings);

    Files.writeString(includedFile, "");
    Polling.waitUntil("a failed poll", () -> !getReloadStatus().errors().isEmpty());
    assertThat(daemon.resolveTableName("app")).isEqualTo("a");

    Files.writeString(includedFile, "{}");
    Polling.waitUntil("a reload", () -> getReloadStatus().successCount() > 0);
    assertThat(daemon.resolveTableName("app")).isEqualTo("app");
  }

  @Test
  void pollFollowsSymlinkSwapThatDeletesRoute() throws Exception {
    String interval = "reload-interval = 10ms\n";
    startDaemon(interval + "routes = [{ match = app, table = first }, { match = b }]");
    Path target = directory.resolve("next.conf");
    Files.writeString(target, interval + "routes = [{ match = app, table = second }]");

    Path link = Files.createSymbolicLink(directory.resolve("link"), target);
    Files.move(link, getSettingsFile(), StandardCopyOption.ATOMIC_MOVE);

    Polling.waitUntil("a reload", () -> getReloadStatus().successCount() > 0);
    assertThat(daemon.resolveTableName("app")).isEqualTo("second");
  }

  @Test
  void endsConcurrentReloadsWithLastFileAndRefusesThemAfterStop() throws Exception {
    startDaemon("");
    List<CompletableFuture<ReloadResult>> results = new ArrayList<>();
    for (int version = 1; version <= 20; version++) {
      writeSettings("defaults.table = v" + version);
      results.add(daemon.reload());
    }

    assertThat(results).allMatch(result -> result.join().outcome() == Outcome.APPLIED);
    assertThat(daemon.resolveTableName("app")).isEqualTo("v20");
    daemon.stop();
    assertThat(reload("").outcome()).isEqualTo(Outcome.UNAVAILABLE);
    assertThat(directory.resolve("buffer/routes.json")).doesNotExist();
  }

  private void startDaemon(String settings) throws Exception {
    writeSettings(settings);
    List<Flag> flags =
        List.of(
            new Flag("--listen", "listen", "127.0.0.1:0"),
            new Flag("--admin", "admin", "off"),
            new Flag("--output", "output", directory.resolve("lake").toString()),
            new Flag("--buffer-dir", "buffer.dir", directory.resolve("buffer").toString()));
    var loader =
        new DaemonSettingsLoader(
            new SettingsLoader(getSettingsFile().toString(), variables, flags),
            (url, _, _) -> {
              throw new AssertionError("unexpected Glue table " + url);
            });
    loader.awaitSettings();
    daemon = Daemon.start(loader);
  }

  private Path getSettingsFile() {
    return directory.resolve("sediment.conf");
  }

  private void writeSettings(String settings) throws IOException {
    Path stagingFile = Files.writeString(directory.resolve("staging.conf"), settings);
    Files.move(stagingFile, getSettingsFile(), StandardCopyOption.ATOMIC_MOVE);
  }

  private ReloadResult reload(String settings) throws IOException {
    writeSettings(settings);
    return daemon.reload().join();
  }

  private ReloadStatus getReloadStatus() {
    return daemon.getStatus().process().reloads();
  }

  private ForwardClient connect(Credentials credentials) throws IOException {
    return ForwardClient.connect(daemon.getEndpoints().getFirst(), credentials);
  }

  private static void sendRecord(ForwardClient client, String json) throws IOException {
    client.send("app", new EntryBatch().addJson(TestEvents.TIME, json));
  }

  private static String createFragment(int ordinal, boolean isLast, String text) {
    return """
    {"container_id": "c", "source": "stdout", "log": "%s", "partial_message": "true",
     "partial_id": "line", "partial_ordinal": "%d", "partial_last": "%b"}\
    """
        .formatted(text, ordinal, isLast);
  }

  /// Flushes first.
  private List<String> queryRows(String location, String columns) {
    daemon.flush().join();
    String source = DuckDb.toTableSource(directory.resolve("lake").resolve(location));
    return DuckDb.queryStrings(
        "SELECT concat_ws(' ', %s) FROM %s t ORDER BY 1".formatted(columns, source));
  }
}
