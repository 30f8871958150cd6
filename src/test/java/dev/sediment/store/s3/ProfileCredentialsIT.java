package dev.sediment.store.s3;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.MockS3Server;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.ProfileCredentialsProvider;

/// Tests that the shipped class path resolves the profiles of `aws sso login` and `aws login`.
class ProfileCredentialsIT {
  private static final String CONFIG =
      """
      [profile sso]
      sso_session = company
      sso_account_id = 123456789012
      sso_role_name = writer

      [sso-session company]
      sso_region = us-east-1
      sso_start_url = https://sso.invalid/start

      [profile login]
      login_session = arn:aws:iam::123456789012:user/ana
      region = us-east-1
      """;
  private static final String SSO_TOKEN =
      """
      {"accessToken": "sso-token", "expiresAt": "2100-01-01T00:00:00Z"}
      """;
  private static final String LOGIN_TOKEN =
      """
      {"accessToken": {"accessKeyId": "login-key", "secretAccessKey": "secret", "sessionToken": "t",
         "accountId": "123456789012", "expiresAt": "2100-01-01T00:00:00Z"},
       "tokenType": "aws_sigv4", "clientId": "c", "refreshToken": "r", "dpopKey": "unused"}
      """;
  private static final String ROLE_CREDENTIALS_RESPONSE =
      """
      {"roleCredentials": {"accessKeyId": "sso-key", "secretAccessKey": "secret",
         "sessionToken": "t", "expiration": 4102444800000}}
      """;

  /// Prints each profile's access key. Uses the profile provider alone, so that a failure cannot
  /// fall through to the rest of the default chain.
  static final class AccessKeyPrinter {
    public static void main(String[] profileNames) {
      for (String profileName : profileNames) {
        try (var provider = ProfileCredentialsProvider.create(profileName)) {
          System.out.println(provider.resolveCredentials().accessKeyId());
        }
      }
    }
  }

  @Test
  void resolvesSsoAndLoginProfiles(@TempDir Path home) throws Exception {
    writeToken(home.resolve(".aws/sso/cache"), "SHA-1", "company", SSO_TOKEN);
    writeToken(
        home.resolve(".aws/login/cache"),
        "SHA-256",
        "arn:aws:iam::123456789012:user/ana",
        LOGIN_TOKEN);
    Path configFile = Files.writeString(home.resolve(".aws/config"), CONFIG);
    List<String> bearerTokens = new CopyOnWriteArrayList<>();
    try (var ssoServer =
        new MockS3Server(exchange -> {
          bearerTokens.add(exchange.getRequestHeaders().getFirst("x-amz-sso_bearer_token"));
          MockS3Server.sendResponse(exchange, 200, ROLE_CREDENTIALS_RESPONSE);
        })) {
      String output =
          SedimentLauncher.create(home)
              .withEnvironmentVariable("AWS_ENDPOINT_URL", ssoServer.getEndpoint().toString())
              .withEnvironmentVariable("AWS_CONFIG_FILE", configFile.toString())
              .withEnvironmentVariable("HOME", home.toString())
              .withMainClass(AccessKeyPrinter.class)
              .run("sso", "login")
              .assertSuccess();

      assertThat(output.lines()).containsExactly("sso-key", "login-key");
      assertThat(bearerTokens).containsExactly("sso-token");
    }
  }

  private static void writeToken(Path cacheDirectory, String algorithm, String session, String json)
      throws IOException, NoSuchAlgorithmException {
    byte[] digest = MessageDigest.getInstance(algorithm).digest(session.getBytes(UTF_8));
    Files.createDirectories(cacheDirectory);
    Files.writeString(cacheDirectory.resolve(HexFormat.of().formatHex(digest) + ".json"), json);
  }
}
