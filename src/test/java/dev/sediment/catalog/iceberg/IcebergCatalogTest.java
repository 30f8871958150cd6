package dev.sediment.catalog.iceberg;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.store.local.LocalObjectStore;
import dev.sediment.store.s3.S3Connection;
import dev.sediment.store.s3.S3Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IcebergCatalogTest {
  @Test
  void defaultsToStoreRegionForCustomEndpoint(@TempDir Path directory) throws IOException {
    URI endpoint = URI.create("http://127.0.0.1:9000");
    String roleArn = "arn:aws:iam::123456789012:role/logs";
    var s3 =
        new S3Settings(
            new S3Settings.ClientOptions(null, endpoint, true, roleArn, Duration.ZERO),
            new S3Settings.ObjectOptions(null, null, null, null, Map.of(), true));
    String region = S3Connection.resolveRegion(s3.client());

    assertThat(
            IcebergCatalogProperties.resolve(Map.of(), s3, new LocalObjectStore(directory))
                .values())
        .containsEntry("client.region", region)
        .containsEntry("client.assume-role.region", region);
  }
}
