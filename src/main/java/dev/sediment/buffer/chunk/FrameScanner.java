package dev.sediment.buffer.chunk;

import static dev.sediment.buffer.chunk.ChunkFormat.FRAME_HEADER_BYTES;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.util.Bytes;
import org.jspecify.annotations.Nullable;

/// Iterates over the intact frames of a chunk file, skipping corrupt ranges, in time linear in the
/// file size. Not thread-safe.
public final class FrameScanner {
  /// A frame up to this size is read once. A larger one is read twice, first for its CRC.
  private static final int MAX_BUFFERED_FRAME_BYTES = Event.MAX_RECORD_BYTES;

  private final FileReadBuffer readBuffer;
  private final long fileSize;
  private final ChunkFormat format;
  private final CRC32C checksum = new CRC32C();

  private long nextFrameOffset;
  private boolean corrupt;

  public FrameScanner(Chunk chunk, FileReadBuffer readBuffer) throws IOException {
    this.readBuffer = readBuffer;
    this.fileSize = readBuffer.fileSize;
    this.format = new ChunkFormat(chunk);
    int length = (int) Math.min(ChunkFormat.encodeFileHeader(chunk).length, fileSize);
    int start = readBuffer.loadRange(0, length);
    byte[] fileHeader = Arrays.copyOfRange(readBuffer.getBytes(), start, start + length);
    if (IntStream.rangeClosed(ChunkFormat.MIN_VERSION, ChunkFormat.VERSION)
        .mapToObj(version -> ChunkFormat.encodeFileHeader(chunk, version))
        .noneMatch(header -> Arrays.equals(fileHeader, 0, length, header, 0, length))) {
      checkVersion(fileHeader);
      corrupt = !isZeroFilledFrom(0);
    }
    nextFrameOffset = length;
  }

  /// Moves to the next intact frame and returns its header, or returns null if there is none.
  public @Nullable FrameHeader nextFrame() throws IOException {
    while (fileSize - nextFrameOffset >= FRAME_HEADER_BYTES) {
      long offset = nextFrameOffset;
      int bufferOffset = readBuffer.loadRange(offset, FRAME_HEADER_BYTES);
      FrameHeader header = format.decodeFrameHeader(readBuffer.getBytes(), bufferOffset, offset);
      if (header == null) {
        if (isZeroFilledFrom(offset)) {
          return null;
        }
        nextFrameOffset = findNextFrame(offset + 1);
      } else if (header.payloadLength() > fileSize - offset - FRAME_HEADER_BYTES) {
        return null;
      } else {
        nextFrameOffset = offset + FRAME_HEADER_BYTES + header.payloadLength();
        if (computePayloadCrc(header.payloadLength()) == header.payloadCrc()) {
          return header;
        }
      }
      corrupt = true;
    }
    return null;
  }

  /// Continues at `offset`, which is 0 or the end of a frame.
  void skipTo(long offset) {
    nextFrameOffset = Math.max(nextFrameOffset, offset);
  }

  /// Returns the file offset at which the current frame's payload ends.
  public long getFrameEndOffset() {
    return nextFrameOffset;
  }

  /// Returns true if corruption was found so far. A torn write (a partial frame or only zeros at
  /// the end of the file) is not corruption.
  public boolean isCorrupt() {
    return corrupt;
  }

  private long findNextFrame(long startOffset) throws IOException {
    for (long offset = startOffset; fileSize - offset >= FRAME_HEADER_BYTES; offset++) {
      int bufferOffset = readBuffer.loadRange(offset, FRAME_HEADER_BYTES);
      int declaredLength = Bytes.getInt(readBuffer.getBytes(), bufferOffset);
      if (declaredLength > 0
          && declaredLength <= fileSize - offset - FRAME_HEADER_BYTES
          && format.decodeFrameHeader(readBuffer.getBytes(), bufferOffset, offset) != null) {
        return offset;
      }
    }
    return fileSize;
  }

  private int computePayloadCrc(int payloadLength) throws IOException {
    int blockBytes =
        payloadLength <= MAX_BUFFERED_FRAME_BYTES ? payloadLength : FileReadBuffer.MAX_IO_BYTES;
    checksum.reset();
    long startOffset = nextFrameOffset - payloadLength;
    for (long offset = startOffset; offset < nextFrameOffset; offset += blockBytes) {
      int byteCount = (int) Math.min(blockBytes, nextFrameOffset - offset);
      int bufferOffset = readBuffer.loadRange(offset, byteCount);
      checksum.update(readBuffer.getBytes(), bufferOffset, byteCount);
    }
    return (int) checksum.getValue();
  }

  private boolean isZeroFilledFrom(long startOffset) throws IOException {
    for (long offset = startOffset; offset < fileSize; offset++) {
      int bufferOffset = readBuffer.loadRange(offset, 1);
      if (readBuffer.getBytes()[bufferOffset] != 0) {
        return false;
      }
    }
    return true;
  }

  private static void checkVersion(byte[] fileHeader) throws UnknownVersionException {
    byte[] preamble = Arrays.copyOf(fileHeader, ChunkFormat.PREAMBLE_BYTES);
    int version = Bytes.getInt(preamble, ChunkFormat.VERSION_OFFSET);
    if (fileHeader.length >= preamble.length
        && (version < ChunkFormat.MIN_VERSION || version > ChunkFormat.VERSION)
        && Arrays.equals(preamble, ChunkFormat.encodePreamble(version))) {
      throw new UnknownVersionException("chunk", version);
    }
  }
}
