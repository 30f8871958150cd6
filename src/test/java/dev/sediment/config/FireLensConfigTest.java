package dev.sediment.config;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/// Only parses settings; opens no socket and sends no request.
class FireLensConfigTest {
  private final Map<String, String> variables =
      new HashMap<>(
          Map.of(
              "ECS_CONTAINER_METADATA_URI_V4", "http://127.0.0.1/unused",
              "SEDIMENT_FIRELENS_FILES", "src/test/resources/firelens/fluent-bit.conf"));

  @ParameterizedTest
  @ValueSource(strings = {"fluent-bit.conf", "fluent.conf"})
  void parsesFluentBitAndFluentdSyntax(String fileName) throws SettingsException {
    variables.put("SEDIMENT_FIRELENS_FILES", "src/test/resources/firelens/" + fileName);
    Settings settings = loadSettings();

    assertThat(settings.daemon().forward().listenEndpoints())
        .hasToString("[unix:///var/run/fluent.sock, 127.0.0.1:24224]");
    assertThat(settings.daemon().fireLens().metadataFields())
        .isEqualTo(
            Map.of(
                "ec2_instance_id", "i-0abc",
                "ecs_cluster", "shop",
                "ecs_task_arn", "arn:aws:ecs:eu-west-1:123456789012:task/shop/0123abcd",
                "ecs_task_definition", "web:6"));
    assertThat(settings.daemon().fireLens().ignoredDirectives())
        .containsExactly(
            "filter \"grep\" for \"web-firelens*\"",
            "included file \"/extra.conf\"",
            "output \"datadog\" for \"web-firelens*\"");
  }

  @Test
  void overridesDefaultButNotExplicitListenAddress(@TempDir Path tempDirectory)
      throws IOException, SettingsException {
    Path imageDefaults =
        Files.writeString(tempDirectory.resolve("image.conf"), "listen = \"0.0.0.0:24224\"");
    variables.put("SEDIMENT_DEFAULTS", imageDefaults.toString());
    assertThat(loadSettings().daemon().forward().listenEndpoints())
        .hasToString("[unix:///var/run/fluent.sock, 127.0.0.1:24224]");

    variables.put("SEDIMENT_LISTEN", "0.0.0.0:5000");
    assertThat(loadSettings().daemon().forward().listenEndpoints())
        .hasToString("[unix:///var/run/fluent.sock, 0.0.0.0:5000]");
  }

  @Test
  void opensOnlyExplicitPortsInHostNetworkMode(@TempDir Path tempDirectory)
      throws IOException, SettingsException {
    Path config =
        Files.writeString(
            tempDirectory.resolve("host.conf"),
            "[INPUT]\n Name forward\n unix_path /var/run/fluent.sock\n");
    variables.put("SEDIMENT_FIRELENS_FILES", config.toString());
    assertThat(loadSettings().daemon().forward().listenEndpoints())
        .hasToString("[unix:///var/run/fluent.sock]");
    assertThat(loadSettings().daemon().admin()).isNull();

    variables.put("SEDIMENT_LISTEN", "127.0.0.1:5000");
    variables.put("SEDIMENT_ADMIN", "127.0.0.1:24231");
    assertThat(loadSettings().daemon().forward().listenEndpoints())
        .hasToString("[unix:///var/run/fluent.sock, 127.0.0.1:5000]");
    assertThat(loadSettings().daemon().admin()).hasToString("127.0.0.1:24231");
  }

  @Test
  void ignoresConfigOutsideEcsTask() throws SettingsException {
    variables.remove("ECS_CONTAINER_METADATA_URI_V4");

    assertThat(loadSettings().daemon().fireLens()).isNull();
  }

  @Test
  void disablesFireLensWhenConfigIsAbsent() throws SettingsException {
    variables.put("SEDIMENT_FIRELENS_FILES", "src/test/resources/firelens/absent.conf");

    assertThat(loadSettings().daemon().fireLens()).isNull();
    assertThat(loadSettings().daemon().forward().listenEndpoints())
        .hasToString("[127.0.0.1:24224]");
  }

  private Settings loadSettings() throws SettingsException {
    return new SettingsLoader(null, variables, List.of()).loadSettings();
  }
}
