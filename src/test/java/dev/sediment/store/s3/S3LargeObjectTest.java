package dev.sediment.store.s3;

import static dev.sediment.store.ObjectStoreContract.assertFails;
import static dev.sediment.testing.MockS3Server.sendResponse;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.store.StoreException.Reason;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.MockS3Server;
import dev.sediment.testing.S3Server;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Tests multipart uploads and slow copies.
class S3LargeObjectTest {
  private static final int PART_BYTES = 5 << 20;

  @TempDir Path directory;

  @Test
  void waitsForCopyThatKeepsResponseOpen() throws IOException {
    var isCopied = new AtomicBoolean();
    try (var server =
        new MockS3Server(exchange -> {
          sendResponse(exchange, 200, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>");
          OutputStream body = exchange.getResponseBody();
          // Longer than the three timeouts that other requests are allowed.
          long endNanos = System.nanoTime() + Duration.ofMillis(2500).toNanos();
          while (System.nanoTime() - endNanos < 0) {
            body.write(' ');
            body.flush();
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
          }
          isCopied.set(true);
          body.write("<CopyObjectResult><ETag>e</ETag></CopyObjectResult>".getBytes(UTF_8));
        })) {
      server.openStore("s3://bucket", "s3.timeout=700ms").copy("a", "b");
    }

    assertThat(isCopied).isTrue();
  }

  @Test
  void uploadsPartsAndRetriesOneThatFails() throws IOException {
    byte[] content = new byte[2 * PART_BYTES + 7];
    new Random(1).nextBytes(content);
    Path file = Files.write(directory.resolve("file"), content);
    String url = S3Server.getSharedInstance().createBucket();
    try (var proxy = new FaultProxy(S3Server.getSharedInstance());
        var factory =
            ObjectStoreFactory.createWithRetries(
                proxy.createS3Settings("s3.storage-class=STANDARD_IA"))) {
      var putCount = new AtomicInteger();
      proxy.injectFault(
          Fault.DROP_REPLY, 1, r -> r.method().equals("PUT") && putCount.incrementAndGet() == 2);

      createUpload(factory, url).upload(file);

      assertThat(proxy.getRequests())
          .extracting(FaultProxy.Request::method)
          .containsExactly("POST", "PUT", "PUT", "PUT", "PUT", "POST");
      assertThat(proxy.getRequests().getFirst().headers().getFirst("x-amz-storage-class"))
          .isEqualTo("STANDARD_IA");
      try (InputStream stored = factory.open(url).open("a", 0, Long.MAX_VALUE)) {
        assertThat(Arrays.mismatch(stored.readAllBytes(), content)).isEqualTo(-1);
      }
    }
  }

  @Test
  void abortsFailedUploadAndKeepsOldObject() throws IOException {
    Path file = Files.writeString(directory.resolve("file"), "new");
    String url = S3Server.getSharedInstance().createBucket();
    try (var proxy = new FaultProxy(S3Server.getSharedInstance());
        var factory = ObjectStoreFactory.createWithRetries(proxy.createS3Settings());
        var client = proxy.createClient()) {
      factory.open(url).create("a", "old");
      proxy.injectFault(Fault.DENIED, 1, request -> request.method().equals("PUT"));

      assertFails(Reason.DENIED, () -> createUpload(factory, url).upload(file));

      assertThat(factory.readString(url + "/a")).isEqualTo("old");
      assertThat(client.listMultipartUploads(list -> list.bucket(getBucketName(url))).uploads())
          .isEmpty();
    }
  }

  @Test
  @Tag("interop")
  void overwritesWithFileOverFiveGigabytesInParts() throws IOException {
    long sizeBytes = 5_000_000_001L;
    Path file = directory.resolve("file");
    try (var sparseFile = new RandomAccessFile(file.toFile(), "rw")) {
      sparseFile.setLength(sizeBytes);
    }
    List<Long> partSizes = new CopyOnWriteArrayList<>();
    try (var server =
        new MockS3Server(exchange -> {
          long byteCount = exchange.getRequestBody().transferTo(OutputStream.nullOutputStream());
          if (exchange.getRequestMethod().equals("PUT")) {
            partSizes.add(byteCount);
            exchange.getResponseHeaders().set("ETag", "\"part\"");
            sendResponse(exchange, 200, "");
          } else {
            sendResponse(exchange, 200, "<Result><UploadId>id</UploadId></Result>");
          }
        })) {
      server.openStore("s3://bucket").overwrite("a.parquet", file);
    }

    assertThat(partSizes).hasSize(38);
    assertThat(partSizes.stream().mapToLong(Long::longValue).sum()).isEqualTo(sizeBytes);
  }

  private static S3MultipartUpload createUpload(ObjectStoreFactory factory, String url)
      throws IOException {
    S3Settings settings = factory.getSettings();
    var bucket =
        new S3Bucket(
            factory.getConnection(), settings.client(), settings.objects(), getBucketName(url));
    return new S3MultipartUpload(bucket, "a", PART_BYTES);
  }

  private static String getBucketName(String url) {
    return url.substring("s3://".length());
  }
}
