package dev.sediment.parquet.writer;

import module java.base;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import dev.sediment.table.Compression;
import dev.sediment.util.Bytes;
import org.apache.parquet.bytes.ByteBufferReleaser;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.compression.CompressionCodecFactory.BytesInputCompressor;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.jspecify.annotations.Nullable;
import org.xerial.snappy.Snappy;

/// Compresses pages without parquet-java's codec factory, which initializes Hadoop's configuration.
/// Each result is valid until the next call; parquet-java copies it before then.
final class PageCompressor implements BytesInputCompressor {
  private static final int ZSTD_LEVEL = 1;
  private static final int SAMPLE_BYTES = 32 << 10;

  /// The zstd profile for the next page.
  ZstdProfile profile = ZstdProfile.STRINGS;

  private final Compression compression;
  private @Nullable ZstdCompressCtx zstdContext;
  private byte[] buffer = {};

  PageCompressor(Compression compression) {
    this.compression = compression;
  }

  @Override
  public BytesInput compress(BytesInput page) throws IOException {
    try (var releaser = new ByteBufferReleaser(new HeapByteBufferAllocator())) {
      return switch (compression) {
        case ZSTD -> compressZstd(page.toByteBuffer(releaser), profile);
        case SNAPPY -> compressSnappy(page.toByteBuffer(releaser));
        case GZIP -> compressGzip(page);
        case NONE -> page;
      };
    }
  }

  @Override
  public CompressionCodecName getCodecName() {
    return switch (compression) {
      case ZSTD -> CompressionCodecName.ZSTD;
      case SNAPPY -> CompressionCodecName.SNAPPY;
      case GZIP -> CompressionCodecName.GZIP;
      case NONE -> CompressionCodecName.UNCOMPRESSED;
    };
  }

  @Override
  public void release() {
    if (zstdContext != null) {
      zstdContext.close();
    }
  }

  /// Compresses a sample of `values` with both string profiles and returns the better one.
  ZstdProfile selectStringProfile(PlainValues values) {
    if (compression != Compression.ZSTD || values.sizeBytes < 4 * SAMPLE_BYTES) {
      return ZstdProfile.STRINGS;
    }
    ByteBuffer sample = ByteBuffer.wrap(values.bytes, 0, SAMPLE_BYTES);
    long randomSize = compressZstd(sample, ZstdProfile.RANDOM_STRINGS).size();
    long defaultSize = compressZstd(sample, ZstdProfile.STRINGS).size();
    return randomSize < defaultSize ? ZstdProfile.RANDOM_STRINGS : ZstdProfile.STRINGS;
  }

  boolean hasEntropyCoder() {
    return compression == Compression.ZSTD || compression == Compression.GZIP;
  }

  private BytesInput compressZstd(ByteBuffer page, ZstdProfile profile) {
    if (zstdContext == null) {
      zstdContext = new ZstdCompressCtx().setLevel(ZSTD_LEVEL);
    }
    profile.applyTo(zstdContext);
    int length = page.remaining();
    buffer = Bytes.ensureCapacity(buffer, (int) Zstd.compressBound(length));
    int offset = page.arrayOffset() + page.position();
    int compressedSize =
        zstdContext.compressByteArray(buffer, 0, buffer.length, page.array(), offset, length);
    return BytesInput.from(buffer, 0, compressedSize);
  }

  private BytesInput compressSnappy(ByteBuffer page) throws IOException {
    int length = page.remaining();
    buffer = Bytes.ensureCapacity(buffer, Snappy.maxCompressedLength(length));
    int offset = page.arrayOffset() + page.position();
    return BytesInput.from(buffer, 0, Snappy.compress(page.array(), offset, length, buffer, 0));
  }

  private static BytesInput compressGzip(BytesInput page) throws IOException {
    var compressedBytes = new ByteArrayOutputStream();
    try (var gzip = new GZIPOutputStream(compressedBytes, 1 << 16)) {
      page.writeAllTo(gzip);
    }
    return BytesInput.from(compressedBytes);
  }
}
