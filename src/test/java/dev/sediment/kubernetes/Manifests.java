package dev.sediment.kubernetes;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.sediment.testing.Subprocesses;
import dev.sediment.testing.Subprocesses.Result;

/// Kubernetes resources, from a file or from the chart. Helm runs only its offline commands.
record Manifests(List<JsonNode> resources) {
  static final String CHART = "docker/helm/sediment";
  static final String EXAMPLE_VALUES = "--values=docker/kubernetes/values.yaml";
  static final String ALL_OPTIONS =
      "--values=src/test/resources/dev/sediment/kubernetes/all-options.yaml";

  static Manifests parse(String yaml) throws IOException {
    try (MappingIterator<JsonNode> documents =
        new YAMLMapper().readerFor(JsonNode.class).readValues(yaml)) {
      return new Manifests(documents.readAll());
    }
  }

  static Manifests readExample(String fileName) throws IOException {
    return parse(Files.readString(Path.of("docker/kubernetes", fileName)));
  }

  static Manifests render(String... flags) throws IOException {
    return parse(runTemplate(flags).assertSuccess());
  }

  /// Renders the release that docker/kubernetes/fluent-bit.yaml expects.
  static Result runTemplate(String... flags) {
    return runHelm(List.of("template", "sediment", CHART, "--namespace=logging"), flags);
  }

  static Result runLint(String... flags) {
    return runHelm(List.of("lint", "--strict", CHART), flags);
  }

  /// Returns the first resource of `kind`.
  JsonNode getResource(String kind) {
    return resources.stream()
        .filter(resource -> resource.path("kind").asText().equals(kind))
        .findFirst()
        .orElseThrow();
  }

  JsonNode getPodTemplate(String kind) {
    return getResource(kind).findValue("template");
  }

  /// Returns the element of `array` whose `name` is `name`.
  static JsonNode getByName(JsonNode array, String name) {
    return array
        .valueStream()
        .filter(element -> element.path("name").asText().equals(name))
        .findFirst()
        .orElseThrow(() -> new AssertionError("no element named " + name + " in " + array));
  }

  private static Result runHelm(List<String> arguments, String... flags) {
    List<String> command = new ArrayList<>(List.of(Subprocesses.findInteropProgram("helm")));
    command.addAll(arguments);
    command.addAll(List.of(flags));
    var processBuilder = new ProcessBuilder(command);
    processBuilder.environment().put("KUBECONFIG", "/dev/null");
    return Subprocesses.run(processBuilder, new byte[0]);
  }
}
