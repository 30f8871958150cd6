package dev.sediment;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.config.Settings;
import dev.sediment.config.SettingsException;
import dev.sediment.config.SettingsLoader;
import org.junit.jupiter.api.Test;

/// Checks the examples that are meant for systems which no test can run.
class DeploymentExamplesTest {
  @Test
  void optimizeHasNoPredicateThatAFallbackPartitionSpecWouldFail() throws IOException {
    List<String> statements = findGroups("docs/iceberg.md", "(?m)^(OPTIMIZE [^;]*);");

    assertThat(statements).singleElement().asString().doesNotContainIgnoringCase("WHERE");
  }

  @Test
  void permissionsOfBothCatalogsIncludeCreateDatabase() throws IOException {
    List<String> rows = findGroups("docs/permissions.md", "(?m)^\\| To (?:Glue|Iceberg) \\|(.*)");

    assertThat(rows).hasSize(2).allSatisfy(row -> assertThat(row).contains("CreateDatabase"));
  }

  @Test
  void composeFileHasValidSettingsAndNoWithdrawnImage() throws IOException, SettingsException {
    Map<String, String> environment = new HashMap<>();
    for (String entry : findGroups("docker/compose.yaml", "((?:SEDIMENT|AWS)_\\w+: .*)")) {
      environment.put(entry.split(": ", 2)[0], entry.split(": ", 2)[1]);
    }

    Settings settings = new SettingsLoader(null, environment, List.of()).loadSettings();

    assertThat(settings.output()).isEqualTo("s3://logs/lake");
    assertThat(settings.daemon().buffer().flushInterval()).hasSeconds(10);
    assertThat(findGroups("docker/compose.yaml", "image: ([^:]+)"))
        .isNotEmpty()
        .doesNotContain("minio/minio");
  }

  private static List<String> findGroups(String file, String regex) throws IOException {
    Matcher matcher = Pattern.compile(regex).matcher(Files.readString(Path.of(file)));
    return matcher.results().map(result -> result.group(1)).toList();
  }
}
