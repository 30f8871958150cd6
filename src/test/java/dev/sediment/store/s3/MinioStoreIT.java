package dev.sediment.store.s3;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStoreContract;
import dev.sediment.store.StoreException.Reason;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.MinioServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.ChecksumMode;

@Tag("interop")
class MinioStoreIT extends ObjectStoreContract {
  private static MinioServer minio;

  @BeforeAll
  static void startMinio(@TempDir Path directory) throws IOException {
    minio = new MinioServer(directory);
  }

  @AfterAll
  static void stopMinio() {
    minio.close();
  }

  @Override
  public ObjectStore createEmptyStore() {
    return minio.openStore(minio.createBucket());
  }

  @Test
  void storesChecksumTagsAndStorageClass() throws IOException {
    String url = minio.createBucket();
    String bucket = url.substring("s3://".length());
    minio
        .openStore(url, "s3.tags.team=web shop", "s3.storage-class=REDUCED_REDUNDANCY")
        .upload("a", createFile("123456789"));

    try (S3Client s3 = minio.createClient()) {
      var head = s3.headObject(o -> o.bucket(bucket).key("a").checksumMode(ChecksumMode.ENABLED));
      assertThat(head.checksumCRC32()).isEqualTo("y/Q5Jg==");
      assertThat(head.storageClassAsString()).isEqualTo("REDUCED_REDUNDANCY");
      assertThat(s3.getObjectTagging(o -> o.bucket(bucket).key("a")).tagSet())
          .extracting(tag -> tag.key() + "=" + tag.value())
          .containsExactly("team=web shop");
    }
  }

  @Test
  void uploadsFileReadableByDuckDb() throws IOException {
    String url = minio.createBucket();
    Path parquetFile = tempDirectory.resolve("rows");
    DuckDb.queryRows(
        "COPY (SELECT 7 AS n) TO "
            + DuckDb.quoteLiteral(parquetFile.toString())
            + " (FORMAT parquet)");
    minio.openStore(url).upload("t/dt=2027-01-01/hour=00/a.parquet", parquetFile);

    assertThat(minio.queryJson("FROM " + DuckDb.toTableSource(url + "/t")))
        .containsExactly("{\"n\":7,\"dt\":\"2027-01-01\",\"hour\":\"00\"}");
  }

  @Test
  void reportsMissingBucketOnLargeUpload() {
    assertFails(
        Reason.NO_BUCKET,
        () ->
            minio.openStore("s3://no-such-bucket").upload("a", createFile("x".repeat(5_000_000))));
  }
}
