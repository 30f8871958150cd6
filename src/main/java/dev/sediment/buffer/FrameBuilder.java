package dev.sediment.buffer;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.buffer.chunk.FrameHeader;
import dev.sediment.util.Bytes;
import dev.sediment.util.InvalidInputException;
import dev.sediment.util.MemoryLimits;
import dev.sediment.util.UnavailableException;
import org.jspecify.annotations.Nullable;

/// Builds the frames of one batch sequentially. Not thread-safe.
final class FrameBuilder {
  private static final int SPILL_THRESHOLD_BYTES = MemoryLimits.CURRENT.getSpillThresholdBytes();
  private static final int FLUSH_BYTES = 256 << 10;
  private static final long MAX_FRAME_BYTES = Integer.MAX_VALUE - (16 << 20);

  /// The attributes of a request other than its entries.
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Envelope(
      TableUsage usage, String tag, byte[] peer, byte @Nullable [] token, long arrivalMillis) {}

  /// Bounds the encoded bytes that are in memory.
  @FunctionalInterface
  interface Spiller {
    void spillIfLarge() throws IOException;
  }

  private final AppendBatch batch;
  private final PagedBuffer payloads;
  private final EntryEncoder encoder;
  private final CRC32C crc = new CRC32C();
  private final CRC32 digest = new CRC32();

  private @Nullable Envelope currentEnvelope;
  private @Nullable TemporaryFile spillFile;
  private boolean hasUniqueTokens;

  /// Relative to [#payloads], and so negative if the frame begins in the flushed bytes.
  private int frameStart;

  FrameBuilder(AppendBatch batch, LongAdder groupMarkerCount) {
    this.batch = batch;
    payloads = batch.payloads;
    encoder = new EntryEncoder(payloads, groupMarkerCount);
  }

  CompletableFuture<Void> getCompletion() {
    return batch.completion;
  }

  /// Returns true if a request without a token can be appended to the current frame. A group ends
  /// with its frame, so one without an end marker cannot extend to the next request.
  boolean canExtendFrame(TableUsage usage, String tag) {
    return currentEnvelope != null
        && !encoder.isGroupOpen
        && currentEnvelope.token() == null
        && currentEnvelope.usage() == usage
        && currentEnvelope.tag().equals(tag);
  }

  void beginFrame(Envelope envelope) {
    endFrame();
    currentEnvelope = envelope;
    frameStart = payloads.size();
    encoder.reset();
    crc.reset();
    digest.reset();
    byte[] token = envelope.token();
    batch.requiresSync |= token != null;
    writeLengthPrefixed(envelope.tag().getBytes(UTF_8));
    writeLengthPrefixed(envelope.peer());
    writeLengthPrefixed(token == null ? PagedBuffer.EMPTY_BYTES : token);
  }

  /// Like [#beginFrame], for a decoder's entries, and a token that only the attempts of one send
  /// share.
  void beginFrameWithUniqueToken(Envelope envelope) {
    hasUniqueTokens = true;
    encoder.acceptsRejectEntries = true;
    beginFrame(envelope);
  }

  void addEntries(byte[] entries, int startOffset, int endOffset) {
    encoder.encodeEntries(entries, startOffset, endOffset, true);
  }

  /// Streams `entries` of any size into the batch's only frame, in bounded memory.
  void addEntries(InputStream entries, byte[] scratchBuffer, ChunkDirectory directory)
      throws IOException {
    encodeStream(
        entries,
        scratchBuffer,
        () -> {
          if (currentEnvelope != null && currentEnvelope.usage().isDiscarded()) {
            payloads.clear();
          } else if (payloads.size() > (spillFile == null ? SPILL_THRESHOLD_BYTES : 0)) {
            spillPayload(directory);
          }
        });
  }

  /// Encodes `entries` into the current frame, and returns their size in bytes. Runs `spiller`
  /// after each read.
  long encodeStream(InputStream entries, byte[] scratchBuffer, Spiller spiller) throws IOException {
    byte[] readBuffer = scratchBuffer;
    int bufferedBytes = 0;
    long totalBytes = 0;
    for (boolean endOfInput = false; !endOfInput; ) {
      if (bufferedBytes == readBuffer.length) {
        readBuffer = Bytes.ensureCapacity(readBuffer, bufferedBytes + 1);
      }
      bufferedBytes +=
          entries.readNBytes(readBuffer, bufferedBytes, readBuffer.length - bufferedBytes);
      endOfInput = bufferedBytes < readBuffer.length;
      int encodedBytes = encoder.encodeEntries(readBuffer, 0, bufferedBytes, endOfInput);
      bufferedBytes -= encodedBytes;
      System.arraycopy(readBuffer, encodedBytes, readBuffer, 0, bufferedBytes);
      totalBytes += encodedBytes;
      spiller.spillIfLarge();
    }
    return totalBytes;
  }

  /// Bounds the memory of a batch with any number of frames. Requires [#finishSpilling].
  void spillBatchIfLarge(ChunkDirectory directory) throws IOException {
    if (payloads.size() > (batch.flushedBytes == 0 ? SPILL_THRESHOLD_BYTES : FLUSH_BYTES)) {
      flushPayloads(directory);
    }
  }

  void finishSpilling(ChunkDirectory directory) throws IOException {
    if (batch.flushedBytes > 0) {
      flushPayloads(directory);
    }
  }

  /// Discards all frames and fails the batch with `cause`.
  void abortBatch(Throwable cause, BufferQuota quota) {
    failBatch(cause);
    batch.releaseFrames(quota);
  }

  /// Ends the batch and charges it to `quota`.
  AppendBatch finishBatch(BufferQuota quota) {
    endFrame();
    batch.reserveQuota(quota);
    return batch;
  }

  private void endFrame() {
    Envelope envelope = currentEnvelope;
    if (envelope == null || encoder.eventCount == 0) {
      discardFrame();
      return;
    }
    if (envelope.usage().isDiscarded()) {
      envelope.usage().receivedEventCount.add(encoder.eventCount);
      discardFrame();
      return;
    }
    updateChecksums();
    byte[] token = envelope.token();
    boolean canDeduplicate =
        token != null && (hasUniqueTokens || encoder.hasSubSecondTime || isUniqueToken(token));
    long payloadLength = payloads.size() - frameStart + (spillFile == null ? 0 : spillFile.size());
    var header =
        new FrameHeader(
            Math.toIntExact(payloadLength),
            encoder.eventCount,
            envelope.arrivalMillis(),
            (int) crc.getValue(),
            canDeduplicate ? (int) Math.max(1, digest.getValue()) : 0);
    batch.frames.add(
        new Frame(batch, envelope.usage(), header, spillFile, batch.flushedBytes + frameStart));
    currentEnvelope = null;
    spillFile = null;
  }

  /// Returns true if the msgpack string `token` ends with a UUID, as Fluency's does, or with Base64
  /// padding and a line feed, as Fluentd's chunk id does. Other tokens may be a hash of the
  /// entries, as Fluent Bit's are, so that equal events within one second have equal tokens.
  private static boolean isUniqueToken(byte[] token) {
    int end = token.length;
    return (end >= 36 && token[end - 28] == '-' && token[end - 23] == '-' && token[end - 13] == '-')
        || (end >= 25 && token[end - 2] == '=' && token[end - 1] == '\n');
  }

  /// Discards the current frame and fails the batch with `cause`.
  void failBatch(Throwable cause) {
    discardFrame();
    batch.failure =
        cause instanceof IOException e ? e : new UnavailableException(cause.toString(), cause);
  }

  private void discardFrame() {
    if (spillFile != null) {
      spillFile.close();
    }
    currentEnvelope = null;
    spillFile = null;
  }

  private void spillPayload(ChunkDirectory directory) throws IOException {
    if (spillFile == null) {
      spillFile = new TemporaryFile(directory);
    }
    checkFrameSize(spillFile.size() + payloads.size());
    updateChecksums();
    payloads.copyTo(spillFile::append, 0, payloads.size());
    payloads.clear();
  }

  private void flushPayloads(ChunkDirectory directory) throws IOException {
    checkFrameSize((long) batch.flushedBytes + payloads.size());
    updateChecksums();
    frameStart -= payloads.size();
    batch.flushPayloads(directory);
  }

  private static void checkFrameSize(long sizeBytes) throws InvalidInputException {
    if (sizeBytes > MAX_FRAME_BYTES) {
      throw new InvalidInputException(
          "the request exceeds the buffer's frame size limit of 2 GiB; send smaller requests");
    }
  }

  private void updateChecksums() {
    int startOffset = Math.max(0, frameStart);
    payloads.copyTo(crc::update, startOffset, payloads.size());
    if (currentEnvelope != null && currentEnvelope.token() != null) {
      payloads.copyTo(digest::update, startOffset, payloads.size());
    }
  }

  private void writeLengthPrefixed(byte[] bytes) {
    payloads.putVarint(bytes.length);
    payloads.put(bytes, 0, bytes.length);
  }
}
