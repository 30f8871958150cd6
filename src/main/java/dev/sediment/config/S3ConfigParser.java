package dev.sediment.config;

import module java.base;

import dev.sediment.store.s3.S3Settings;
import org.jspecify.annotations.Nullable;

/// Parses the `s3` block, rejecting values that S3 would permanently reject.
final class S3ConfigParser {
  /// The classes whose objects are readable without a restore.
  private static final List<String> STORAGE_CLASSES =
      List.of(
          "STANDARD",
          "STANDARD_IA",
          "ONEZONE_IA",
          "INTELLIGENT_TIERING",
          "GLACIER_IR",
          "REDUCED_REDUNDANCY",
          "EXPRESS_ONEZONE");

  private static final List<String> SSE_ALGORITHMS = List.of("AES256", "aws:kms", "aws:kms:dsse");
  private static final List<String> ACLS =
      List.of(
          "private",
          "bucket-owner-full-control",
          "bucket-owner-read",
          "authenticated-read",
          "aws-exec-read",
          "public-read",
          "public-read-write");
  private static final int MAX_TAGS = 10;

  private S3ConfigParser() {}

  static S3Settings parse(ConfigReader root) {
    ConfigReader s3 = root.getSection("s3");
    URI endpoint = s3.getParsed("endpoint", S3ConfigParser::parseEndpoint);
    String kmsKey = s3.getOptionalString("kms-key");
    String sse = getOptionalChoice(s3, "sse", SSE_ALGORITHMS);
    if (kmsKey != null && "AES256".equals(sse)) {
      s3.addError("kms-key", "requires sse = \"aws:kms\"");
    }
    Map<String, String> tags = s3.getStringMap("tags");
    if (tags.size() > MAX_TAGS) {
      s3.addError(
          "tags",
          "has %s entries; S3 allows at most %s tags per object".formatted(tags.size(), MAX_TAGS));
    }
    return new S3Settings(
        new S3Settings.ClientOptions(
            s3.getParsed(
                "region", rawValue -> requireMatch(rawValue, "[A-Za-z0-9-]+", "eu-west-1")),
            endpoint,
            s3.hasKey("path-style") ? s3.getBoolean("path-style") : endpoint != null,
            s3.getParsed(
                "role-arn",
                rawValue -> requireMatch(rawValue, "arn:.+", "arn:aws:iam::ACCOUNT:role/NAME")),
            s3.getDuration("timeout")),
        new S3Settings.ObjectOptions(
            getOptionalChoice(s3, "storage-class", STORAGE_CLASSES),
            sse == null && kmsKey != null ? "aws:kms" : sse,
            kmsKey,
            getOptionalChoice(s3, "acl", ACLS),
            tags,
            s3.getBoolean("checksums")));
  }

  /// The error message omits the value, since a URL may contain a password.
  private static URI parseEndpoint(String rawValue) {
    return URI.create(
        requireMatch(rawValue, "https?://[\\w.:\\[\\]-]+(/[\\w./-]*)?", "http://localhost:9000"));
  }

  private static String requireMatch(String rawValue, String pattern, String example) {
    if (!rawValue.matches(pattern)) {
      throw new IllegalArgumentException("must be a value such as \"" + example + "\"");
    }
    return rawValue;
  }

  private static @Nullable String getOptionalChoice(
      ConfigReader s3, String key, List<String> choices) {
    return s3.hasKey(key) ? s3.getChoice(key, choices) : null;
  }
}
