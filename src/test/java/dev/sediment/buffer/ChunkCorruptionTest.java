package dev.sediment.buffer;

import static dev.sediment.buffer.TestRequests.createEntries;
import static dev.sediment.buffer.TestRequests.createSequence;
import static dev.sediment.buffer.TestRequests.sendRequest;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.buffer.chunk.ChunkFormat;
import dev.sediment.buffer.chunk.ChunkReader;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.Bytes;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/// Corrupts a chunk of five frames with two events each, and then recovers it.
class ChunkCorruptionTest extends BufferFixture {
  private static final int FRAME_COUNT = 5;

  private Chunk chunk;
  private byte[] originalBytes;
  private int headerBytes;
  private int frameBytes;

  private record RecoveryResult(List<Long> sequenceNumbers, boolean corrupt) {}

  @BeforeEach
  void writeChunk() throws IOException {
    BufferAppender appender = openBuffer().createAppender(PEER);
    for (int frameIndex = 0; frameIndex < FRAME_COUNT; frameIndex++) {
      sendRequest(
              appender,
              "t",
              "token" + frameIndex,
              createEntries(2L * frameIndex, 2L * frameIndex + 2))
          .join();
    }
    buffer.sealChunks().join();
    chunk = sealedChunks.getFirst();
    originalBytes = Files.readAllBytes(buffer.getChunkDirectory().getChunkPath(chunk));
    headerBytes = ChunkFormat.encodeFileHeader(chunk).length;
    frameBytes = (originalBytes.length - headerBytes) / FRAME_COUNT;
  }

  @Test
  void truncatesTornWriteAtAnyOffset() throws IOException {
    for (int length = 0; length <= originalBytes.length; length++) {
      int frameCount = Math.max(0, length - headerBytes) / frameBytes;

      assertThat(recoverChunk(Arrays.copyOf(originalBytes, length)))
          .as("truncated at %d", length)
          .isEqualTo(new RecoveryResult(createSequence(0, 2L * frameCount), false));
      assertThat(sealedChunks)
          .extracting(Chunk::sizeBytes)
          .isEqualTo(
              frameCount == 0 ? List.of() : List.of(headerBytes + (long) frameCount * frameBytes));
    }
  }

  @Test
  void truncatesTrailingZeros() throws IOException {
    assertThat(recoverChunk(Arrays.copyOf(originalBytes, originalBytes.length + 5000)))
        .isEqualTo(new RecoveryResult(createSequence(0, 10), false));
    assertThat(recoverChunk(new byte[5000])).isEqualTo(new RecoveryResult(List.of(), false));
  }

  @Test
  void losesOnlyFrameWithFlippedBit() throws IOException {
    for (int offset = 0; offset < originalBytes.length; offset++) {
      byte[] corruptBytes = originalBytes.clone();
      corruptBytes[offset] ^= (byte) (1 << (offset % 8));

      assertThat(recoverChunk(corruptBytes))
          .as("flip at %d", offset)
          .isEqualTo(new RecoveryResult(getSequenceNumbersOutside(offset, offset + 1), true));
    }
  }

  @Test
  void losesOnlyFramesInZeroedRange() throws IOException {
    int halfLength = originalBytes.length / 2;
    for (int startOffset : new int[] {0, halfLength / 2, originalBytes.length - halfLength}) {
      byte[] corruptBytes = originalBytes.clone();
      Arrays.fill(corruptBytes, startOffset, startOffset + halfLength, (byte) 0);

      assertThat(recoverChunk(corruptBytes))
          .isEqualTo(
              new RecoveryResult(
                  getSequenceNumbersOutside(startOffset, startOffset + halfLength), true));
    }
  }

  @Test
  void losesOnlyFrameWithCorruptLength() throws IOException {
    int offset = headerBytes + frameBytes;
    for (int length : new int[] {0, 1, -1, 2 * frameBytes, Integer.MAX_VALUE, Integer.MIN_VALUE}) {
      byte[] corruptBytes = originalBytes.clone();
      Bytes.putInt(corruptBytes, offset, length);

      assertThat(recoverChunk(corruptBytes))
          .isEqualTo(new RecoveryResult(getSequenceNumbersOutside(offset, offset + 1), true));
    }
  }

  @Test
  void recoversNoEventsFromRandomBytes() throws IOException {
    byte[] randomBytes = new byte[3 << 20];
    new Random(1).nextBytes(randomBytes);

    assertThat(recoverChunk(randomBytes)).isEqualTo(new RecoveryResult(List.of(), true));
  }

  @Test
  void ignoresFramesEmbeddedInEvent() throws IOException {
    var entry =
        new MsgpackWriter()
            .writeArrayHeader(2)
            .writeLong(0)
            .writeMapHeader(2)
            .writeString("n")
            .writeLong(99);
    entry.writeString("chunk").writeBinary(originalBytes, 0, originalBytes.length);
    BufferAppender appender = buffer.createAppender(PEER);
    sendRequest(appender, "t", "outer", entry.toByteArray()).join();
    sendRequest(appender, "t", "next", createEntries(100, 101)).join();
    buffer.sealChunks().join();
    Files.delete(buffer.getChunkDirectory().getChunkPath(chunk));
    chunk = sealedChunks.get(1);
    byte[] corruptBytes = Files.readAllBytes(buffer.getChunkDirectory().getChunkPath(chunk));
    corruptBytes[headerBytes] ^= 1;

    assertThat(recoverChunk(corruptBytes)).isEqualTo(new RecoveryResult(List.of(100L), true));
  }

  @Test
  void verifiesLargeFrameBeforeEmittingEvents() throws IOException {
    BufferAppender appender = buffer.createAppender(PEER);
    sendRequest(appender, "t", "large", createEntries(0, 300_000)).join();
    sendRequest(appender, "t", "next", createEntries(100, 101)).join();
    buffer.sealChunks().join();
    Files.delete(buffer.getChunkDirectory().getChunkPath(chunk));
    chunk = sealedChunks.get(1);
    byte[] corruptBytes = Files.readAllBytes(buffer.getChunkDirectory().getChunkPath(chunk));
    corruptBytes[corruptBytes.length - 1000] ^= 1;

    assertThat(recoverChunk(corruptBytes)).isEqualTo(new RecoveryResult(List.of(100L), true));
  }

  @Test
  void reportsMissingEventsOfTruncatedSealedChunk() throws IOException {
    Files.write(
        buffer.getChunkDirectory().getChunkPath(chunk),
        Arrays.copyOf(originalBytes, originalBytes.length - 1));
    ChunkReader reader = buffer.getChunkDirectory().createReader(chunk);
    reader.read(_ -> true);

    assertThat(reader.isCorrupt()).isTrue();
    assertThat(reader.getMissingEventCount()).isEqualTo(2);
  }

  @Test
  void rejectsNewerVersionWithoutModifyingFile() throws IOException {
    byte[] newerVersionBytes = originalBytes.clone();
    System.arraycopy(
        ChunkFormat.encodePreamble(4), 0, newerVersionBytes, 0, ChunkFormat.PREAMBLE_BYTES);

    assertThatThrownBy(() -> recoverChunk(newerVersionBytes))
        .hasMessage("this release cannot read version 4 of the chunk format");
    assertThat(buffer.getChunkDirectory().getChunkPath(sealedChunks.getFirst()))
        .hasBinaryContent(newerVersionBytes);
  }

  /// Returns the sequence numbers of the frames outside `[startOffset, endOffset)`.
  private List<Long> getSequenceNumbersOutside(int startOffset, int endOffset) {
    List<Long> sequenceNumbers = new ArrayList<>();
    for (int frameIndex = 0; frameIndex < FRAME_COUNT; frameIndex++) {
      int frameStart = headerBytes + frameIndex * frameBytes;
      if (frameStart + frameBytes <= startOffset || frameStart >= endOffset) {
        sequenceNumbers.addAll(createSequence(2L * frameIndex, 2L * frameIndex + 2));
      }
    }
    return sequenceNumbers;
  }

  private RecoveryResult recoverChunk(byte[] content) throws IOException {
    buffer.close();
    for (Chunk previousChunk : sealedChunks) {
      Files.deleteIfExists(buffer.getChunkDirectory().getChunkPath(previousChunk));
    }
    Path file =
        buffer.getChunkDirectory().getChunkPath(chunk.withSize(0, 0), ChunkDirectory.OPEN_SUFFIX);
    Files.write(file, content);
    openBuffer();
    boolean corrupt = false;
    for (Chunk recoveredChunk : sealedChunks) {
      ChunkReader reader = buffer.getChunkDirectory().createReader(recoveredChunk);
      reader.read(_ -> true);
      assertThat(reader.getMissingEventCount()).isZero();
      corrupt |= reader.isCorrupt();
    }
    return new RecoveryResult(readSequenceNumbers(), corrupt);
  }
}
