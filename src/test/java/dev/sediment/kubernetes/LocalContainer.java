package dev.sediment.kubernetes;

import static dev.sediment.kubernetes.Manifests.getByName;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Endpoint;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import dev.sediment.testing.Subprocesses.Result;

/// Runs a container of a manifest as a local process, with its arguments, variables and volumes and
/// the image's defaults. Absolute paths are mapped below a directory, and each listener to a free
/// loopback port.
final class LocalContainer {
  private final Path directory;
  private final JsonNode podSpec;
  private final JsonNode container;
  private final Map<String, String> variables = new HashMap<>();
  private final SedimentLauncher launcher;

  /// Uses the pod template of the resource of `kind`. Volumes in `directory` are reused.
  LocalContainer(Path directory, Manifests manifests, String kind, S3Endpoint s3)
      throws IOException {
    this.directory = Files.createDirectories(directory);
    podSpec = manifests.getPodTemplate(kind).path("spec");
    container =
        podSpec.path(podSpec.has("initContainers") ? "initContainers" : "containers").get(0);
    assertThat(container.has("command")).as("overrides the entry point").isFalse();
    launcher = SedimentLauncher.create(directory).withS3Endpoint(s3);

    for (JsonNode mount : container.path("volumeMounts")) {
      assertThat(mount.has("subPath")).isFalse();
      Files.createDirectories(mapPath(mount.path("mountPath").asText()));
    }
    updateConfigMap(manifests);
    String defaults =
        Files.readString(Path.of("docker/defaults.conf"))
            .replace("\"/", "\"" + mapPath("/") + "/")
            .replace("0.0.0.0:24224", "127.0.0.1:0");
    Path defaultsFile = Files.writeString(directory.resolve("defaults.conf"), defaults);
    launcher.withEnvironmentVariable("SEDIMENT_DEFAULTS", defaultsFile.toString());
    launcher.withEnvironmentVariable(
        "SEDIMENT_JAVA_OPTS", "-Xmx112m -Djava.io.tmpdir=" + mapPath("/tmp"));
    for (JsonNode variable : container.path("env")) {
      setVariable(variable.path("name").asText(), variable.path("value").asText());
    }
  }

  /// Supplies the keys of the Secret that the container's `envFrom` must name.
  void setSecretVariables(String secretName, Map<String, String> data) {
    assertThat(container.at("/envFrom/0/secretRef/name").asText()).isEqualTo(secretName);
    data.forEach(launcher::withEnvironmentVariable);
  }

  /// Supplies the files of the Secret that a volume must name.
  void setSecretFiles(String secretName, Map<String, String> data) throws IOException {
    for (JsonNode volume : podSpec.path("volumes")) {
      if (volume.at("/secret/secretName").asText().equals(secretName)) {
        writeVolume(volume, data);
      }
    }
  }

  void setVariable(String name, String value) {
    variables.put(name, value);
    launcher.withEnvironmentVariable(
        name,
        value.startsWith("/")
            ? mapPath(value).toString()
            : value.replaceFirst("^[\\d.]+:\\d+$", "127.0.0.1:0"));
  }

  void updateConfigMap(Manifests manifests) throws IOException {
    for (JsonNode volume : podSpec.path("volumes")) {
      if (volume.has("configMap")) {
        JsonNode configMap = manifests.getResource("ConfigMap");
        assertThat(volume.at("/configMap/name")).isEqualTo(configMap.at("/metadata/name"));
        writeVolume(
            volume,
            configMap
                .path("data")
                .propertyStream()
                .collect(Collectors.toMap(Map.Entry::getKey, entry -> entry.getValue().asText())));
      }
    }
  }

  RunningDaemon startDaemon() throws IOException {
    assertThat(getArguments()).containsExactly("run");
    return launcher.startDaemon();
  }

  Result runToCompletion() {
    return launcher.run(getArguments().toArray(String[]::new));
  }

  /// Runs the probe `name`, such as `livenessProbe`, and returns true if it succeeds.
  boolean runProbe(RunningDaemon daemon, String name) throws IOException {
    JsonNode probe = container.required(name);
    if (probe.has("exec")) {
      String program = "docker/" + probe.at("/exec/command/0").asText();
      return Subprocesses.run(program, daemon.getAdminAddress()).exitCode() == 0;
    }
    assertPortMatchesVariable(probe.at("/httpGet/port").asText(), "SEDIMENT_ADMIN");
    return daemon.sendAdminRequest("GET", probe.at("/httpGet/path").asText()).statusCode() == 200;
  }

  /// Asserts that `variable` opens the container port `portName` on the pod's address.
  void assertPortMatchesVariable(String portName, String variable) {
    JsonNode port = getByName(container.path("ports"), portName).path("containerPort");
    assertThat(variables).containsEntry(variable, "0.0.0.0:" + port.asInt());
  }

  /// Asserts that the process could have run on a read-only root file system.
  void assertWroteOnlyToVolumes() throws IOException {
    List<Path> mountPaths =
        container.findValuesAsText("mountPath").stream().map(this::mapPath).toList();
    try (Stream<Path> paths = Files.walk(mapPath("/"))) {
      assertThat(paths)
          .allMatch(path ->
              mountPaths.stream()
                  .anyMatch(mount -> path.startsWith(mount) || mount.startsWith(path)));
    }
  }

  private List<String> getArguments() {
    return container.has("args")
        ? container.path("args").valueStream().map(JsonNode::asText).toList()
        : List.of("run");
  }

  private Path mapPath(String containerPath) {
    return directory.resolve("root" + containerPath);
  }

  /// As the kubelet does: each file is a link through `..data`, which is replaced by a rename.
  private void writeVolume(JsonNode volume, Map<String, String> data) throws IOException {
    JsonNode mount = getByName(container.path("volumeMounts"), volume.path("name").asText());
    Path mountPath = mapPath(mount.path("mountPath").asText());
    Path version = Files.createTempDirectory(mountPath, "..version");
    for (var entry : data.entrySet()) {
      Files.writeString(version.resolve(entry.getKey()), entry.getValue());
    }
    Path link = Files.createSymbolicLink(mountPath.resolve("..data_tmp"), version.getFileName());
    Files.move(link, mountPath.resolve("..data"), StandardCopyOption.ATOMIC_MOVE);
    for (String name : data.keySet()) {
      if (!Files.isSymbolicLink(mountPath.resolve(name))) {
        Files.createSymbolicLink(mountPath.resolve(name), Path.of("..data", name));
      }
    }
  }
}
