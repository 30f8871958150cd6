package dev.sediment.store.s3;

import module java.base;

import dev.sediment.store.StoreException;
import org.apache.commons.io.function.Uncheck;
import org.apache.commons.io.input.BoundedInputStream;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.ChecksumAlgorithm;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.CreateMultipartUploadRequest;
import software.amazon.awssdk.services.s3.model.UploadPartRequest;

/// Replaces the object at `key` atomically with a file that is too large for one PUT.
///
/// @param minPartBytes the size of a part, unless the file would then exceed S3's part count limit
record S3MultipartUpload(S3Bucket bucket, String key, long minPartBytes) {
  static final long DEFAULT_PART_BYTES = 128 << 20;

  private static final int MAX_PART_COUNT = 10_000;
  private static final String CONTENT_TYPE = "application/octet-stream";

  /// Aborts the upload on failure, because S3 bills its parts until then.
  void upload(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file)) {
      String uploadId = createUpload();
      try {
        completeUpload(uploadId, uploadParts(uploadId, channel));
      } catch (IOException | RuntimeException e) {
        try {
          abortUpload(uploadId);
        } catch (StoreException abortFailure) {
          e.addSuppressed(abortFailure);
        }
        throw e;
      }
    }
  }

  private String createUpload() throws StoreException {
    var options = bucket.options();
    var request =
        CreateMultipartUploadRequest.builder()
            .bucket(bucket.name())
            .key(key)
            .contentType(CONTENT_TYPE)
            .checksumAlgorithm(options.checksums() ? ChecksumAlgorithm.CRC32 : null)
            .storageClass(options.storageClass())
            .serverSideEncryption(options.sse())
            .ssekmsKeyId(options.kmsKey())
            .acl(options.acl())
            .tagging(bucket.formatTags())
            .build();
    return executeWrite(s3 -> s3.createMultipartUpload(request)).uploadId();
  }

  private List<CompletedPart> uploadParts(String uploadId, FileChannel channel) throws IOException {
    long sizeBytes = channel.size();
    long partBytes = Math.max(minPartBytes, Math.ceilDiv(sizeBytes, MAX_PART_COUNT));
    List<CompletedPart> parts = new ArrayList<>();
    for (long offset = 0; offset < sizeBytes; offset += partBytes) {
      var part = new FileRange(channel, offset, Math.min(partBytes, sizeBytes - offset));
      parts.add(uploadPart(uploadId, parts.size() + 1, part));
    }
    return parts;
  }

  private CompletedPart uploadPart(String uploadId, int partNumber, FileRange part)
      throws IOException {
    String crc32 =
        bucket.options().checksums() ? ContentChecksum.compute(part.open()).toCrc32Header() : null;
    var request =
        UploadPartRequest.builder()
            .overrideConfiguration(bucket.createTransferOverrides(part.length()).build())
            .bucket(bucket.name())
            .key(key)
            .uploadId(uploadId)
            .partNumber(partNumber)
            .checksumCRC32(crc32)
            .build();
    var body =
        RequestBody.fromContentProvider(() -> Uncheck.get(part::open), part.length(), CONTENT_TYPE);
    String etag = executeWrite(s3 -> s3.uploadPart(request, body)).eTag();
    return CompletedPart.builder().partNumber(partNumber).eTag(etag).checksumCRC32(crc32).build();
  }

  /// The response stays open while S3 assembles the parts, so the timeout grows with their count.
  private void completeUpload(String uploadId, List<CompletedPart> parts) throws StoreException {
    var overrides = bucket.createTransferOverrides(parts.size() * minPartBytes).build();
    executeWrite(s3 ->
        s3.completeMultipartUpload(request ->
            request
                .overrideConfiguration(overrides)
                .bucket(bucket.name())
                .key(key)
                .uploadId(uploadId)
                .multipartUpload(upload -> upload.parts(parts))));
  }

  private void abortUpload(String uploadId) throws StoreException {
    bucket.execute(
        "abort the upload of",
        key,
        "s3:AbortMultipartUpload",
        s3 -> s3.abortMultipartUpload(o -> o.bucket(bucket.name()).key(key).uploadId(uploadId)));
  }

  private <T> T executeWrite(Function<S3Client, T> request) throws StoreException {
    String kmsPermission = bucket.options().kmsKey() == null ? "" : ", kms:Decrypt";
    return bucket.execute("write", key, bucket.getWritePermissions() + kmsPermission, request);
  }

  private record FileRange(FileChannel channel, long offset, long length) {
    /// Invalidates earlier streams, which share the channel's position. Needs no close.
    InputStream open() throws IOException {
      return BoundedInputStream.builder()
          .setInputStream(Channels.newInputStream(channel.position(offset)))
          .setMaxCount(length)
          .setPropagateClose(false)
          .get();
    }
  }
}
