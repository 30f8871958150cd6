package dev.sediment.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.InputLimits;
import dev.sediment.receiver.SecuritySettings;
import dev.sediment.receiver.TlsFiles;
import dev.sediment.receiver.forward.ForwardSettings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ForwardConfigParserTest {
  @TempDir Path directory;

  @Test
  void appliesDefaults() throws Exception {
    assertThat(loadForwardSettings(""))
        .isEqualTo(
            new ForwardSettings(
                List.of(new Endpoint("127.0.0.1", 24224)),
                PosixFilePermissions.fromString("rw-rw----"),
                new SecuritySettings(null, "sediment", List.of(), List.of(), List.of(), null),
                new InputLimits(512 << 20, 1 << 30, 1024, 4096, Duration.ofSeconds(60))));
  }

  @Test
  void parsesAddressesSocketModeAndRelativePaths() throws Exception {
    ForwardSettings settings =
        loadForwardSettings(
            """
            listen = ["[::]:1, logs.example.com:2", "unix:///var/run/fluent.sock"]
            socket-mode = "0751"
            security.tls { cert = c.pem, key = k.pem }
            """);

    assertThat(settings.listenEndpoints())
        .map(Endpoint::toString)
        .containsExactly("[::]:1", "logs.example.com:2", "unix:///var/run/fluent.sock");
    assertThat(PosixFilePermissions.toString(settings.socketMode())).isEqualTo("rwxr-x--x");
    assertThat(settings.security().tls())
        .isEqualTo(new TlsFiles(directory.resolve("c.pem"), directory.resolve("k.pem"), null));
  }

  @Test
  void readsHttpSettingsFromVariables() throws Exception {
    var variables =
        Map.of(
            "SEDIMENT_HTTP_LISTEN", "[::1]:4318, unix:///run/http.sock",
            "SEDIMENT_SECURITY_BEARER_TOKENS", "b64+/==,second");

    DaemonSettings settings =
        new SettingsLoader(null, variables, List.of()).loadSettings().daemon();

    assertThat(settings.httpEndpoints())
        .map(Endpoint::toString)
        .containsExactly("[::1]:4318", "unix:///run/http.sock");
    assertThat(settings.forward().security().bearerTokens()).containsExactly("b64+/==", "second");
    assertThat(settings.toString()).doesNotContain("b64");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          listen = []                                       | listen: requires at least one
          listen = 24224                                    | listen: "24224" is not an address
          listen = "localhost:70000"                        | is not an address
          http.listen = 4318                                | http.listen: "4318" is not an address
          security.bearer-tokens = ["a b"]                  | each token must be
          security.bearer-tokens = ""                       | each token must be
          http.listen = "a:1", security.shared-key = k      | requires security.bearer-tokens
          http.listen = "a:1", security.clients = [{network = "::1", shared-key = k}] \
          | requires security.bearer-tokens
          socket-mode = rw                                  | socket-mode: must be three octal
          limits.request-size = 4GiB                        | limits.request-size: must be
          security.shared-key = ""                          | security.shared-key: is empty
          security.users = [{username = a, password = b}]   | requires a shared-key
          security.clients = [{}]                           | clients[0].network: is missing
          security.clients = [{network = "10.0.0.0/33"}]    | is not an IP address
          security.clients = [{network = example.com}]      | is not an IP address
          security.clients = [{network = "::1", users = a}] | "a" is not in security.users
          security.tls.cert = c.pem                         | security.tls.key: is missing
          security { users = [{username = a, password = b}], clients = [{network = "::1"}] } \
          | clients[0].shared-key: is missing
          """)
  void rejectsInvalidSetting(String hocon, String expectedError) {
    assertThat(
            catchThrowableOfType(SettingsException.class, () -> loadForwardSettings(hocon))
                .getErrors())
        .singleElement()
        .asString()
        .contains(expectedError);
  }

  private ForwardSettings loadForwardSettings(String hocon) throws Exception {
    Path file = Files.writeString(directory.resolve("sediment.conf"), hocon);
    return new SettingsLoader(file.toString(), Map.of(), List.of())
        .loadSettings()
        .daemon()
        .forward();
  }
}
