package dev.sediment.store.s3;

import module java.base;

/// Detects accidental, not adversarial, differences in object content. Both CRCs are
/// hardware-accelerated and many times faster than a cryptographic hash.
record ContentChecksum(long sizeBytes, int crc32, int crc32c) {
  static ContentChecksum compute(Path file) throws IOException {
    try (InputStream content = Files.newInputStream(file)) {
      return compute(content);
    }
  }

  static ContentChecksum compute(InputStream content) throws IOException {
    var crc32 = new CRC32();
    var crc32c = new CRC32C();
    byte[] buffer = new byte[64 * 1024];
    long sizeBytes = 0;
    for (int length; (length = content.read(buffer)) >= 0; sizeBytes += length) {
      crc32.update(buffer, 0, length);
      crc32c.update(buffer, 0, length);
    }
    return new ContentChecksum(sizeBytes, (int) crc32.getValue(), (int) crc32c.getValue());
  }

  /// Returns the value of S3's `x-amz-checksum-crc32` header.
  String toCrc32Header() {
    return Base64.getEncoder().encodeToString(ByteBuffer.allocate(4).putInt(crc32).array());
  }

  /// Returns the form that is stored in the object's metadata.
  String toMetadataValue() {
    return sizeBytes + "-" + Integer.toHexString(crc32) + "-" + Integer.toHexString(crc32c);
  }
}
