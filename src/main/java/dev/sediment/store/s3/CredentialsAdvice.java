package dev.sediment.store.s3;

import static dev.sediment.util.StringQuoter.quote;

import java.util.Map;
import software.amazon.awssdk.profiles.Profile;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.profiles.ProfileFileSystemSetting;

/// Explains a failure of the SDK's default credentials chain, whose own message lists every
/// provider.
final class CredentialsAdvice {
  private static final String NO_CREDENTIALS_MESSAGE =
      "no AWS credentials found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or"
          + " attach an IAM role to the task or instance";

  private CredentialsAdvice() {}

  static String describeDefaultChainFailure() {
    String profileName = ProfileFileSystemSetting.AWS_PROFILE.getStringValueOrThrow();
    try {
      return describeFailure(ProfileFile.defaultProfileFile(), profileName);
    } catch (RuntimeException _) {
      // The parser's message may quote a line that contains a secret key.
      return "no AWS credentials found: the AWS config or credentials file is invalid or"
          + " unreadable";
    }
  }

  static String describeFailure(ProfileFile profileFile, String profileName) {
    Map<String, String> properties =
        profileFile.profile(profileName).map(Profile::properties).orElse(Map.of());
    String loginCommand;
    if (properties.containsKey("sso_session") || properties.containsKey("sso_start_url")) {
      loginCommand = "aws sso login";
    } else if (properties.containsKey("login_session")) {
      loginCommand = "aws login";
    } else {
      return NO_CREDENTIALS_MESSAGE;
    }
    return "cannot get credentials for the AWS profile %s: if its session has expired, run `%s`"
        .formatted(quote(profileName), loginCommand);
  }
}
