package dev.sediment.kubernetes;

import static dev.sediment.kubernetes.Manifests.ALL_OPTIONS;
import static dev.sediment.kubernetes.Manifests.EXAMPLE_VALUES;
import static dev.sediment.kubernetes.Manifests.getByName;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sediment.testing.Subprocesses;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/// Checks the manifests that the chart renders, and those in docker/kubernetes.
@Tag("interop")
class HelmChartIT {
  private static final String NO_OPTIONS =
      "--set=persistence.enabled=false,maintain.enabled=false,podDisruptionBudget.enabled=false,"
          + "serviceAccount.create=false,serviceAccount.name=existing";

  @TempDir Path directory;

  @Test
  void passesLintAndMatchesKubernetesSchemas() throws IOException {
    List<JsonNode> resources = new ArrayList<>();
    for (String[] flags :
        new String[][] {{EXAMPLE_VALUES}, {ALL_OPTIONS}, {EXAMPLE_VALUES, NO_OPTIONS}}) {
      Manifests.runLint(flags).assertSuccess();
      resources.addAll(Manifests.render(flags).resources());
    }
    resources.addAll(Manifests.readExample("sidecar.yaml").resources());
    resources.addAll(Manifests.readExample("fluent-bit.yaml").resources());

    checkTypes(resources).assertSuccess();
  }

  @Test
  void schemaCheckRejectsUnknownField() throws IOException {
    var manifests = Manifests.parse("{apiVersion: v1, kind: Service, spec: {ports: [{prot: 1}]}}");

    assertThat(checkTypes(manifests.resources()).stdout()).contains("error", "prot");
  }

  @Test
  void rendersOptionalResourcesOnlyIfEnabled() throws IOException {
    assertThat(listKinds(Manifests.render(EXAMPLE_VALUES, NO_OPTIONS)))
        .containsOnly("ConfigMap", "Service", "StatefulSet");
    assertThat(listKinds(Manifests.render(EXAMPLE_VALUES)))
        .contains("CronJob", "PodDisruptionBudget", "ServiceAccount")
        .doesNotContain("PodMonitor");
  }

  @Test
  void retainsVolumesAndFinishesShutdownWithinGracePeriod() throws IOException {
    JsonNode spec = Manifests.render(EXAMPLE_VALUES).getResource("StatefulSet").path("spec");
    JsonNode container = spec.at("/template/spec/containers/0");

    assertThat(spec.path("persistentVolumeClaimRetentionPolicy"))
        .hasToString("{\"whenDeleted\":\"Retain\",\"whenScaled\":\"Retain\"}");
    String claimName = spec.at("/volumeClaimTemplates/0/metadata/name").asText();
    assertThat(getByName(container.path("volumeMounts"), claimName).path("mountPath").asText())
        .isEqualTo("/var/lib/sediment");
    assertThat(spec.at("/template/spec/terminationGracePeriodSeconds").asInt()).isEqualTo(300);
    assertThat(container.at("/lifecycle/preStop/sleep/seconds").asInt()).isEqualTo(5);
    assertThat(getByName(container.path("env"), "SEDIMENT_SHUTDOWN_TIMEOUT").path("value").asText())
        .isEqualTo("290s");
  }

  @ParameterizedTest
  @CsvSource({"StatefulSet", "CronJob"})
  void runsThisVersionWithoutPrivileges(String kind) throws IOException {
    JsonNode pod = Manifests.render(EXAMPLE_VALUES).getPodTemplate(kind).path("spec");

    String version = Files.readString(Path.of("pom.xml")).split("</?version>", 3)[1];
    assertThat(pod.at("/containers/0/image").asText()).endsWith(":" + version);
    assertThat(pod.at("/containers/0/securityContext/readOnlyRootFilesystem").asBoolean()).isTrue();
    assertThat(pod.at("/securityContext/runAsNonRoot").asBoolean()).isTrue();
    assertThat(Files.readString(Path.of("docker/Dockerfile")))
        .contains(
            "USER %s:%s"
                .formatted(
                    pod.at("/securityContext/runAsUser"), pod.at("/securityContext/fsGroup")));
  }

  @Test
  void selectorsMatchOnlyDaemonPods() throws IOException {
    var manifests = Manifests.render(ALL_OPTIONS);
    var daemonLabels = manifests.getPodTemplate("StatefulSet").at("/metadata/labels").properties();
    var maintainLabels = manifests.getPodTemplate("CronJob").at("/metadata/labels").properties();

    for (String kind : List.of("StatefulSet", "Service", "PodDisruptionBudget", "PodMonitor")) {
      JsonNode selector = manifests.getResource(kind).at("/spec/selector");
      var labels = (kind.equals("Service") ? selector : selector.path("matchLabels")).properties();
      assertThat(daemonLabels.containsAll(labels)).as(kind).isTrue();
      assertThat(maintainLabels.containsAll(labels)).as(kind).isFalse();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          settings.routes=[]                              | false
          settings.defaults.remove=["password"]           | false
          settings.security.clients=[{"network":"::1"}]   | false
          files={"a.avsc":"{}"}                           | false
          replicaCount=5                                  | false
          settings.output="s3://other"                    | true
          settings.buffer.flush-interval="1m"             | true
          settings.security.shared-key={"$secret":"KEY"}  | true
          serviceAccount.annotations={"role":"other"}     | true
          """)
  void restartsPodsOnlyForChangeThatCannotBeReloaded(String value, boolean isRestartExpected)
      throws IOException {
    JsonNode before = Manifests.render(EXAMPLE_VALUES).getPodTemplate("StatefulSet");
    JsonNode after =
        Manifests.render(EXAMPLE_VALUES, "--set-json=" + value).getPodTemplate("StatefulSet");

    assertThat(!after.equals(before)).isEqualTo(isRestartExpected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          image.repository=""                            | image.repository is required
          settings.output=""                             | settings.output is required
          settings.output="/data"                        | s3://bucket/prefix
          settings.defaults={"a.b":1}                    | "a.b" in settings contains a dot
          settings.routes=[{"parse.format":"json"}]      | "parse.format" in settings contains a dot
          settings.buffer.dir="/data"                    | settings.buffer.dir is set by the chart
          settings.shutdown-timeout="1h"                 | set terminationGracePeriodSeconds
          settings.defaults.add.id=123456789012345678    | quote the value near 1234567890123456
          settings.security.shared-key={"$secret":"a}b"} | $secret must be
          files={"sediment.conf":""}                     | must not contain sediment.conf
          resources.limits.memory="128Mi"                | at least 256Mi
          tls.verifyClients=true                         | requires tls.existingSecret
          serviceAccount.create=false                    | serviceAccount.name is required
          fullnameOverride="a.b"                         | must be a DNS label
          persistence.size="10GB"                        | /persistence/size
          terminationGracePeriodSeconds=10               | /terminationGracePeriodSeconds
          replicas=3                                     | 'replicas' not allowed
          """,
      quoteCharacter = '`')
  void rejectsInvalidValue(String value, String expectedMessage) {
    Result result = Manifests.runTemplate(EXAMPLE_VALUES, "--set-json=" + value);

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr()).contains(expectedMessage);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          security.shared-key="literal"                          | shared-key
          security.users=[{"username":"ann","password":1234}]    | password
          security.bearer-tokens=[{"$secret":"TOKEN"},"literal"] | bearer-tokens
          routes=[{"copies":[{"shared-key":"literal"}]}]         | shared-key
          """)
  void rejectsLiteralSecret(String setting, String expectedKey) {
    Result result = Manifests.runTemplate(EXAMPLE_VALUES, "--set-json=settings." + setting);

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr())
        .contains(expectedKey + " in settings would be readable in the ConfigMap")
        .doesNotContain("literal");
  }

  @Test
  void acceptsSecretReferencesAndFieldNamedPassword() {
    Manifests.runTemplate(
            EXAMPLE_VALUES,
            "--set-json=settings.security.bearer-tokens=[{\"$secret\":\"A\"},{\"$secret\":\"B\"}]",
            "--set=settings.defaults.types.password=string")
        .assertSuccess();
  }

  private static List<String> listKinds(Manifests manifests) {
    return manifests.resources().stream().map(resource -> resource.path("kind").asText()).toList();
  }

  /// Compiles `resources` as TypeScript literals of the types that are generated from Kubernetes's
  /// OpenAPI schemas. Unlike validation against those schemas, this also rejects unknown fields.
  private Result checkTypes(List<JsonNode> resources) throws IOException {
    Path modules = Path.of(System.getenv("SEDIMENT_INTEROP"), "kubernetes/node_modules");
    Files.createSymbolicLink(directory.resolve("node_modules"), modules);
    List<String> statements = new ArrayList<>();
    for (JsonNode resource : resources) {
      String kind = resource.path("kind").asText();
      String library =
          kind.equals("PodMonitor")
              ? "@kubernetes-models/prometheus-operator"
              : "kubernetes-models";
      statements.add(
          "(%s) satisfies import('%s/%s/%s').I%s;"
              .formatted(resource, library, resource.path("apiVersion").asText(), kind, kind));
    }
    Path source = Files.write(directory.resolve("resources.mts"), statements);
    return Subprocesses.run(
        modules.resolve(".bin/tsc").toString(),
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--module",
        "nodenext",
        source.toString());
  }
}
