package dev.sediment.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import com.typesafe.config.ConfigObject;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.testing.S3Server;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/// Validates the documentation and the shipped settings files against the parser.
class DocumentedSettingsTest {
  private static final Pattern HOCON_BLOCK = Pattern.compile("(?s)```hocon\\n(.*?)```");
  private static final Pattern SCHEMA_FILE = Pattern.compile("[\\w:/.-]+\\.(avsc|json)\\b");
  private static final String NON_SETTING_VARIABLES =
      "SEDIMENT_(CONFIG|DEFAULTS|JAVA_OPTS|SEND_PASSWORD|TRIGGER_PREFIX|CONVERT_.*)";
  private static final String SCHEMA =
      "{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"name\":\"id\",\"type\":\"long\"}]}";

  @TempDir Path tempDirectory;

  @ParameterizedTest
  @MethodSource("listExamples")
  void loadsExample(String example) throws IOException, SettingsException {
    Files.writeString(tempDirectory.resolve("placeholder.avsc"), SCHEMA);
    // An example may reference files and variables that exist only in a deployment.
    String localizedExample =
        SCHEMA_FILE
            .matcher(example)
            .replaceAll("placeholder.avsc")
            .replaceAll("\\$\\{\\??[A-Z_]+}", "placeholder");
    Path file = Files.writeString(tempDirectory.resolve("example.conf"), localizedExample);
    Map<String, String> variables =
        Map.of(
            "SEDIMENT_S3_ENDPOINT",
            S3Server.getSharedInstance().getEndpoint().toString(),
            "SEDIMENT_OUTPUT",
            "s3://logs");

    Settings settings = new SettingsLoader(file.toString(), variables, List.of()).loadSettings();

    assertThat(ObjectStoreFactory.isS3(settings.output())).isTrue();
  }

  static List<Named<String>> listExamples() throws IOException {
    List<Named<String>> examples = new ArrayList<>();
    for (Path page : listFiles(".md", "README.md", "docs")) {
      for (Matcher block = HOCON_BLOCK.matcher(Files.readString(page)); block.find(); ) {
        examples.add(Named.of(page + " at " + block.start(), block.group(1)));
      }
    }
    for (Path file : listFiles(".conf", "conf", "docker")) {
      String fileContent = Files.readString(file);
      examples.add(Named.of(file.toString(), fileContent));
      examples.add(
          Named.of(
              file + " uncommented",
              fileContent.replaceAll("(?m)^( *)# (?=[a-z][\\w-]* [={]|\\{)", "$1")));
    }
    return examples;
  }

  @Test
  void rejectsExampleWithUnknownKey() {
    assertThatThrownBy(() -> loadsExample("routes = [{ match = a, partition.tiem = day }]"))
        .hasMessageContaining("routes[0].partition.tiem: unknown setting");
  }

  @Test
  void documentsExactlyTheSupportedKeys() throws IOException {
    assertThat(findMatches("(?m)^\\| `([a-z][^`]*)` \\|", List.of(Path.of("docs/settings.md"))))
        .containsExactlyInAnyOrderElementsOf(
            listKeys().stream().map(key -> key.replace("defaults.", "")).toList());
  }

  /// The daemon ignores unknown variables, so a wrong name in the docs would fail silently.
  @Test
  void documentsOnlySupportedVariablesAndFlags() throws IOException {
    List<Path> shippedFiles = listFiles("", "README.md", "docs", "conf", "docker", "systemd");
    // The benchmark defines its own variables.
    shippedFiles.remove(Path.of("docs/benchmark.md"));

    assertThat(findMatches("--set '?([a-z][\\w.-]*)=", shippedFiles))
        .isNotEmpty()
        .isSubsetOf(listKeys());
    assertThat(findMatches("\\b(SEDIMENT_\\w*[A-Z])\\b", shippedFiles))
        .filteredOn(name -> !name.matches(NON_SETTING_VARIABLES))
        .isNotEmpty()
        .isSubsetOf(listKeys().stream().map(SettingsOverrides::toVariableName).toList());
  }

  private static List<String> findMatches(String regex, List<Path> files) throws IOException {
    List<String> matches = new ArrayList<>();
    for (Path file : files) {
      Matcher matcher = Pattern.compile(regex).matcher(Files.readString(file));
      matcher.results().forEach(match -> matches.add(match.group(1)));
    }
    return matches;
  }

  private static List<String> listKeys() {
    List<String> keys = new ArrayList<>();
    addKeys(SettingsLoader.loadReferenceConfig().root(), "", keys);
    return keys;
  }

  private static void addKeys(ConfigObject block, String prefix, List<String> keys) {
    block.forEach((name, value) -> {
      if (value instanceof ConfigObject childBlock && !childBlock.isEmpty()) {
        addKeys(childBlock, prefix + name + ".", keys);
      } else {
        keys.add(prefix + name);
      }
    });
  }

  private static List<Path> listFiles(String suffix, String... roots) throws IOException {
    List<Path> matchingFiles = new ArrayList<>();
    for (Path root : Stream.of(roots).map(Path::of).filter(Files::exists).toList()) {
      try (Stream<Path> files = Files.walk(root)) {
        files
            .filter(Files::isRegularFile)
            .filter(file -> file.toString().endsWith(suffix))
            .sorted()
            .forEach(matchingFiles::add);
      }
    }
    return matchingFiles;
  }
}
