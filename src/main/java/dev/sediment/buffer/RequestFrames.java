package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.FrameBuilder.Envelope;
import dev.sediment.util.UnavailableException;

/// The frames of one request that may have several tags. They are submitted together, or not at
/// all. Confined to the spool executor.
public final class RequestFrames {
  /// Produces the frames of a request. May block.
  @FunctionalInterface
  public interface Source {
    void writeTo(RequestFrames frames) throws IOException;
  }

  private static final int READ_BUFFER_BYTES = 64 << 10;

  private final FrameBuilder builder;
  private final ChunkDirectory directory;
  private final byte[] peer;
  private final long requestId;
  private int frameCount;

  RequestFrames(FrameBuilder builder, ChunkDirectory directory, byte[] peer, long requestId) {
    this.builder = builder;
    this.directory = directory;
    this.peer = peer;
    this.requestId = requestId;
  }

  /// Ends the current frame, and begins one for `tag`.
  ///
  /// @throws UnavailableException if `table` has reached its quota
  public void beginFrame(String table, String tag) throws UnavailableException {
    TableUsage usage = directory.quota.getTableUsage(table);
    if (directory.quota.isFull(usage)) {
      throw new UnavailableException("table " + table + " has reached its quota in the buffer");
    }
    byte[] token =
        ByteBuffer.allocate(Long.BYTES + Integer.BYTES)
            .putLong(requestId)
            .putInt(frameCount++)
            .array();
    builder.beginFrameWithUniqueToken(
        new Envelope(usage, tag, peer, token, directory.clock.millis()));
  }

  /// Copies whole entries to the current frame.
  public void addEntries(byte[] entries, int start, int end) throws IOException {
    builder.addEntries(entries, start, end);
    builder.spillBatchIfLarge(directory);
  }

  /// Streams whole entries of any size to the current frame, and returns their size in bytes.
  public long addEntries(InputStream entries) throws IOException {
    return builder.encodeStream(
        entries, new byte[READ_BUFFER_BYTES], () -> builder.spillBatchIfLarge(directory));
  }

  public int getFrameCount() {
    return frameCount;
  }

  /// Creates a file on the buffer's disk, which the caller must close.
  public TemporaryFile createTemporaryFile() throws IOException {
    return new TemporaryFile(directory);
  }
}
