package dev.sediment.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.sediment.store.ObjectStoreFactory.ObjectLocation;
import dev.sediment.testing.S3Server;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ObjectStoreFactoryTest {
  private final ObjectStoreFactory storeFactory =
      ObjectStoreFactory.createWithoutRetries(S3Server.getSharedInstance().createS3Settings());

  @ParameterizedTest
  @CsvSource({
    "s3://logs, s3://logs, s3://logs/k",
    "s3://logs/, s3://logs, s3://logs/k",
    "s3://logs/a/b//, s3://logs/a/b, s3://logs/a/b/k",
    "/data/x/../lake/, /data/lake, /data/lake/k"
  })
  void normalizesRootUrl(String url, String expectedRoot, String expectedObjectUrl) {
    assertThat(storeFactory.open(url).getUrl("")).isEqualTo(expectedRoot);
    assertThat(storeFactory.open(url).getUrl("k")).isEqualTo(expectedObjectUrl);
  }

  @ParameterizedTest
  @CsvSource({
    "s3://logs/a/b.conf, s3://logs/a, b.conf",
    "s3://logs/b.conf, s3://logs, b.conf",
    "s3://logs, s3://logs, ''",
    "/data/b.conf, /data, b.conf"
  })
  void splitsUrlIntoParentStoreAndKey(String url, String expectedRoot, String expectedKey) {
    ObjectLocation location = storeFactory.locate(url);

    assertThat(location.store().getUrl("")).isEqualTo(expectedRoot);
    assertThat(location.key()).isEqualTo(expectedKey);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "s3://", "s3:/logs", "S3://logs", "gs://logs", "s3://logs/a/../b"})
  void rejectsMalformedUrl(String url) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> storeFactory.open(url))
        .withMessageContaining("s3://bucket/prefix");
  }
}
