package dev.sediment.kubernetes;

import static dev.sediment.kubernetes.Manifests.ALL_OPTIONS;
import static dev.sediment.kubernetes.Manifests.EXAMPLE_VALUES;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.ClientTlsContexts;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.receiver.forward.ForwardClient.Credentials;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Runs the containers of the chart and of the sidecar example as local processes.
@Tag("interop")
class KubernetesWorkloadsIT {
  private static final Path TLS_DIRECTORY = Path.of("src/test/resources/tls");
  private static final Instant EVENT_TIME = Instant.parse("2020-01-01T00:00:00Z");

  private final S3Server s3 = S3Server.getSharedInstance();
  private final String output = s3.createBucket() + "/logs";
  private final String outputFlag = "--set=settings.output=" + output;

  @TempDir Path directory;

  @Test
  void reloadsConfigMapDrainsOnTerminationAndRunsMaintain() throws IOException {
    String values =
        """
        existingSecret: credentials
        settings:
          security: { shared-key: { $secret: FORWARD_KEY } }
          routes: [{ match: debug, retention: 1d }]
        """;
    String defaults =
        """
          defaults:
            remove: [user]
            add:
              text: |-
                "} #x //y $HOME $(HOME) \\n {{ .Values }} <no value> é: {"$secret": "FORWARD_KEY"}
                ---
                include "a"
        """;
    Manifests installed = renderValues(values + defaults);
    Manifests upgraded = renderValues(values);
    Map<String, String> secret = Map.of("FORWARD_KEY", "a \"key\" ${b}");
    var credentials = new Credentials(null, secret.get("FORWARD_KEY"), "", "");
    var container = new LocalContainer(directory.resolve("pod"), installed, "StatefulSet", s3);
    container.setSecretVariables("credentials", secret);

    try (RunningDaemon daemon = container.startDaemon()) {
      for (String probe : List.of("startupProbe", "livenessProbe", "readinessProbe")) {
        assertThat(container.runProbe(daemon, probe)).as(probe).isTrue();
      }
      container.assertPortMatchesVariable("forward", "SEDIMENT_LISTEN");
      sendRecords(daemon, credentials, "app", List.of("{\"n\":1,\"user\":\"ann\"}"));
      daemon.flush();

      // The upgrade removes keys, which a poll refuses for a file that may be truncated.
      container.updateConfigMap(upgraded);
      assertThat(daemon.awaitLog("Reloaded|Cannot reload").group()).isEqualTo("Reloaded");
      sendRecords(daemon, credentials, "app", List.of("{\"n\":2,\"user\":\"bob\"}"));
      sendRecords(daemon, credentials, "debug", List.of("{\"n\":3}"));
      assertThat(daemon.stop()).isZero();
    }
    container.assertWroteOnlyToVolumes();
    assertThat(countFiles("app")).isEqualTo(2);
    assertThat(countFiles("debug")).isEqualTo(1);

    var job = new LocalContainer(directory.resolve("job"), upgraded, "CronJob", s3);
    job.setSecretVariables("credentials", secret);
    job.runToCompletion().assertSuccess();

    job.assertWroteOnlyToVolumes();
    assertThat(countFiles("app")).isEqualTo(1);
    assertThat(countFiles("debug")).isZero();
    String expectedText = defaults.split("\\|-\n", 2)[1].stripTrailing().stripIndent();
    assertThat(
            DuckDb.queryRows(
                "SELECT n, \"user\", text FROM " + downloadTable("app") + " ORDER BY n"))
        .containsExactly(Arrays.asList(1L, null, expectedText), Arrays.asList(2L, "bob", null));
  }

  @Test
  void staysLiveWithFullBufferAndKeepsVolumeThatCannotBeDrained() throws IOException {
    var manifests =
        Manifests.render(
            EXAMPLE_VALUES,
            outputFlag,
            "--set=persistence.size=4Mi,terminationGracePeriodSeconds=15");
    var random = new Random(1);
    List<String> payloads = new ArrayList<>();
    for (int index = 0; index < 1000; index++) {
      payloads.add("x" + new BigInteger(14_000, random).toString(16));
    }

    try (var proxy = new FaultProxy(s3)) {
      proxy.injectFault(FaultProxy.Fault.SLOW_DOWN);
      var container = new LocalContainer(directory, manifests, "StatefulSet", proxy);
      try (RunningDaemon daemon = container.startDaemon()) {
        assertThat(container.runProbe(daemon, "readinessProbe")).isTrue();
        sendRecords(
            daemon,
            Credentials.NONE,
            "app",
            payloads.stream().map(payload -> "{\"payload\":\"" + payload + "\"}").toList());

        Polling.waitUntil("a full buffer", () -> !container.runProbe(daemon, "readinessProbe"));
        assertThat(container.runProbe(daemon, "startupProbe")).isTrue();
        assertThat(container.runProbe(daemon, "livenessProbe")).isTrue();
        assertThat(daemon.stop()).isEqualTo(1);
      }

      proxy.clearFault();
      try (RunningDaemon daemon = container.startDaemon()) {
        daemon.flush();
        Polling.waitUntil("readiness", () -> container.runProbe(daemon, "readinessProbe"));
      }
    }

    assertThat(DuckDb.queryStrings("SELECT payload FROM " + downloadTable("app") + " ORDER BY 1"))
        .isEqualTo(payloads.stream().sorted().toList());
  }

  @Test
  void servesBothPortsWithSecretsAndSchemaFile() throws Exception {
    var manifests = Manifests.render(ALL_OPTIONS, outputFlag);
    var container = new LocalContainer(directory, manifests, "StatefulSet", s3);
    container.setSecretVariables(
        "credentials",
        Map.of("SEDIMENT_SECURITY_SHARED_KEY", "key", "SEDIMENT_SECURITY_BEARER_TOKENS", "token"));
    container.setSecretFiles(
        "certificates",
        Map.of(
            "tls.crt", Files.readString(TLS_DIRECTORY.resolve("server.pem")),
            "tls.key", Files.readString(TLS_DIRECTORY.resolve("server-key.pem")),
            "ca.crt", Files.readString(TLS_DIRECTORY.resolve("ca.pem"))));
    SSLContext tls =
        ClientTlsContexts.createContext(
            TLS_DIRECTORY.resolve("ca.pem"),
            TLS_DIRECTORY.resolve("client.pem"),
            TLS_DIRECTORY.resolve("client-key.pem"));

    try (RunningDaemon daemon = container.startDaemon();
        HttpClient client = HttpClient.newBuilder().sslContext(tls).build()) {
      sendRecords(daemon, new Credentials(tls, "key", "", ""), "orders", List.of("{\"id\":\"1\"}"));
      container.assertPortMatchesVariable("http", "SEDIMENT_HTTP_LISTEN");
      String url = "https://" + daemon.awaitLog("Listening for HTTP on ([\\d.]+:\\d+)").group(1);
      var request =
          HttpRequest.newBuilder(URI.create(url + "/orders"))
              .headers("Authorization", "Bearer token", "Content-Type", "application/json")
              .timeout(Polling.TIMEOUT)
              .POST(BodyPublishers.ofString("{\"id\":\"2\"}"));
      assertThat(client.send(request.build(), BodyHandlers.ofString()).statusCode()).isEqualTo(200);
      assertThat(daemon.stop()).isZero();
    }

    assertThat(DuckDb.queryJson("SELECT id FROM " + downloadTable("orders") + " ORDER BY id"))
        .containsExactly("{\"id\":1}", "{\"id\":2}");
  }

  @Test
  void sidecarIgnoresServiceLinksAndDrainsOnTermination() throws IOException {
    var manifests = Manifests.readExample("sidecar.yaml");
    assertThat(
            manifests
                .getPodTemplate("Deployment")
                .at("/spec/initContainers/0/restartPolicy")
                .asText())
        .isEqualTo("Always");
    var container = new LocalContainer(directory, manifests, "Deployment", s3);
    container.setVariable("SEDIMENT_OUTPUT", output);
    for (String service : List.of("SEDIMENT", "SEDIMENT_ADMIN", "SEDIMENT_HTTP", "SEDIMENT_S3")) {
      for (String suffix : List.of("_PORT", "_PORT_24224_TCP", "_SERVICE_HOST", "_SERVICE_PORT")) {
        container.setVariable(service + suffix, "tcp://127.0.0.1:24224");
      }
    }

    try (RunningDaemon daemon = container.startDaemon()) {
      assertThat(container.runProbe(daemon, "startupProbe")).isTrue();
      assertThat(container.runProbe(daemon, "livenessProbe")).isTrue();
      sendRecords(daemon, Credentials.NONE, "app", List.of("{\"n\":1}"));
      assertThat(daemon.stop()).isZero();
    }

    container.assertWroteOnlyToVolumes();
    assertThat(DuckDb.queryStrings("SELECT n FROM " + downloadTable("app"))).containsExactly("1");
  }

  private Manifests renderValues(String values) throws IOException {
    Path file = Files.writeString(directory.resolve("values.yaml"), values);
    return Manifests.render(EXAMPLE_VALUES, outputFlag, "--values=" + file);
  }

  private Path downloadOutput() throws IOException {
    return s3.download(output, Files.createTempDirectory(directory, "output"));
  }

  private String downloadTable(String table) throws IOException {
    return DuckDb.toTableSource(downloadOutput().resolve(table));
  }

  private long countFiles(String table) throws IOException {
    String pattern = downloadOutput().resolve(table) + "/**/*.parquet";
    return DuckDb.queryLong("SELECT count(*) FROM glob(" + DuckDb.quoteLiteral(pattern) + ")");
  }

  private static void sendRecords(
      RunningDaemon daemon, Credentials credentials, String tag, List<String> records)
      throws IOException {
    var batch = new EntryBatch();
    records.forEach(record -> batch.addJson(EVENT_TIME, record));
    try (var client =
        ForwardClient.connect(new Endpoint("127.0.0.1", daemon.getPort()), credentials)) {
      client.send(tag, batch);
    }
  }
}
