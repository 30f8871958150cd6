package dev.sediment.store.s3;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.profiles.ProfileFile;

class CredentialsAdviceTest {
  @ParameterizedTest
  @CsvSource({
    "sso_session, `aws sso login`",
    "sso_start_url, `aws sso login`",
    "login_session, `aws login`",
    "region, set AWS_ACCESS_KEY_ID"
  })
  void advisesLoginCommandOfProfile(String property, String expectedAdvice) {
    var profileFile =
        ProfileFile.builder()
            .type(ProfileFile.Type.CONFIGURATION)
            .content("[profile dev]\n" + property + " = value\n")
            .build();

    assertThat(CredentialsAdvice.describeFailure(profileFile, "dev")).contains(expectedAdvice);
  }
}
