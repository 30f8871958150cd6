package dev.sediment.store.s3;

import module java.base;

import org.jspecify.annotations.Nullable;

/// The `s3` settings. A null component selects the SDK's or the bucket's default.
public record S3Settings(ClientOptions client, ObjectOptions objects) {
  /// Connection and authentication options. `timeout` is the socket read timeout.
  public record ClientOptions(
      @Nullable String region,
      @Nullable URI endpoint,
      boolean pathStyle,
      @Nullable String roleArn,
      Duration timeout) {}

  /// The attributes of every object written. `checksums` adds a CRC32 for the server to verify.
  public record ObjectOptions(
      @Nullable String storageClass,
      @Nullable String sse,
      @Nullable String kmsKey,
      @Nullable String acl,
      Map<String, String> tags,
      boolean checksums) {}
}
