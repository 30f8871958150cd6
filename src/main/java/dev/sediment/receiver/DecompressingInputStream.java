package dev.sediment.receiver;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.DECOMPRESSED_SIZE;
import static dev.sediment.receiver.ConnectionRejectedException.forExceededLimit;
import static dev.sediment.receiver.ConnectionRejectedException.forMalformedInput;
import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import dev.sediment.buffer.BufferAppender.EntrySource;
import dev.sediment.util.InvalidInputException;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.jspecify.annotations.Nullable;

/// Decompresses concatenated gzip members or zstd frames, in bounded memory and up to a size limit.
public final class DecompressingInputStream extends InputStream {
  public enum Codec {
    GZIP,
    ZSTD
  }

  // 8 MiB, the window of zstd levels up to 19. A frame could otherwise require 128 MiB.
  private static final int MAX_WINDOW_LOG = 23;
  // The gzip reader buffers a member's file name and comment without a length limit.
  private static final int MAX_BYTES_PER_READ = 1 << 20;
  // Logs rarely reach this compression ratio. See checkForDecompressionBomb.
  private static final int BOMB_CHECK_RATIO = 32;
  private static final int BOMB_CHECK_BYTES = 4 << 20;

  private final Codec codec;
  private final EntrySource source;
  private final long maxDecompressedBytes;
  private final CountingStream compressedStream;
  private @Nullable InputStream decompressor;
  private boolean sizeValidated;
  private long decompressedBytes;

  /// `source` may be opened twice.
  public DecompressingInputStream(Codec codec, EntrySource source, long maxDecompressedBytes)
      throws IOException {
    this.codec = codec;
    this.source = source;
    this.maxDecompressedBytes = maxDecompressedBytes;
    compressedStream = new CountingStream(source.open());
  }

  @Override
  public int read() throws IOException {
    byte[] singleByte = new byte[1];
    return readNBytes(singleByte, 0, 1) == 0 ? -1 : singleByte[0] & 0xff;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int bytesRead;
    try {
      if (codec == Codec.GZIP) {
        compressedStream.maxByteCount = compressedStream.byteCount + MAX_BYTES_PER_READ;
      }
      if (decompressor == null) {
        decompressor = openDecompressor();
      }
      bytesRead = decompressor.read(bytes, offset, Math.min(length, MAX_BYTES_PER_READ / 4));
    } catch (EOFException _) {
      throw forMalformedInput("cannot decompress request: the compressed data is truncated");
    } catch (IOException | RuntimeException e) {
      throw forMalformedInput("cannot decompress request: " + quote(describe(e)));
    }
    decompressedBytes += Math.max(bytesRead, 0);
    if (decompressedBytes > maxDecompressedBytes) {
      throw forExceededLimit(DECOMPRESSED_SIZE, "decompressed request", maxDecompressedBytes);
    }
    checkForDecompressionBomb();
    return bytesRead;
  }

  @Override
  public void close() throws IOException {
    (decompressor != null ? decompressor : compressedStream).close();
  }

  /// Validates the total size of a suspected decompression bomb before more of it is stored.
  /// Decompressing to a null stream is many times faster than storing and uses no disk.
  private void checkForDecompressionBomb() throws IOException {
    if (!sizeValidated
        && decompressedBytes > BOMB_CHECK_BYTES
        && decompressedBytes > BOMB_CHECK_RATIO * compressedStream.byteCount) {
      sizeValidated = true;
      try (var dryRun = new DecompressingInputStream(codec, source, maxDecompressedBytes)) {
        dryRun.sizeValidated = true;
        dryRun.transferTo(OutputStream.nullOutputStream());
      }
    }
  }

  private InputStream openDecompressor() throws IOException {
    if (codec == Codec.ZSTD) {
      return new ZstdInputStreamNoFinalizer(compressedStream).setLongMax(MAX_WINDOW_LOG);
    }
    return GzipCompressorInputStream.builder()
        .setInputStream(compressedStream)
        .setDecompressConcatenated(true)
        .get();
  }

  /// Counts input bytes. Without mark support, the gzip reader buffers it and reads only blocks.
  private static final class CountingStream extends FilterInputStream {
    long byteCount;
    long maxByteCount = Long.MAX_VALUE;

    CountingStream(InputStream in) {
      super(in);
    }

    @Override
    public boolean markSupported() {
      return false;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      int bytesRead = in.read(bytes, offset, length);
      byteCount += Math.max(bytesRead, 0);
      if (byteCount > maxByteCount) {
        throw new InvalidInputException("gzip headers exceed " + MAX_BYTES_PER_READ + " bytes");
      }
      return bytesRead;
    }
  }
}
