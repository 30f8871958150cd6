package dev.sediment.buffer;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.buffer.chunk.ChunkFormat;
import org.jspecify.annotations.Nullable;

/// The chunk that a table's frames are appended to. Its file is open only from a write to the next
/// fsync, so idle tables use no file descriptors. Confined to the writer thread.
final class OpenChunk {
  final TableUsage usage;
  final Path file;
  final long createdNanos = System.nanoTime();

  /// Frames written since the last fsync whose acks are pending.
  final List<Frame> framesAwaitingSync = new ArrayList<>();

  long dirtySinceNanos;
  long sizeBytes;
  boolean hasDeduplicationEntries;
  boolean sealFailed;

  private final BufferFileSystem fileSystem;
  private final Chunk emptyChunk;
  private final ChunkFormat format;
  private final ByteBuffer writeBuffer;

  private @Nullable FileChannel channel;
  private long eventCount;
  private long flushedBytes;

  /// `writeBuffer` is shared by all chunks, and keeps no data between calls.
  OpenChunk(ChunkDirectory directory, Chunk emptyChunk, TableUsage usage, ByteBuffer writeBuffer) {
    this.fileSystem = directory.fileSystem;
    this.emptyChunk = emptyChunk;
    this.file = directory.getChunkPath(emptyChunk, ChunkDirectory.OPEN_SUFFIX);
    this.usage = usage;
    this.writeBuffer = writeBuffer;
    this.format = new ChunkFormat(emptyChunk);
  }

  Chunk toChunk() {
    return emptyChunk.withSize(eventCount, sizeBytes);
  }

  /// Appends `frames` with the fewest writes. On failure, truncates the file to its previous size.
  void append(List<Frame> frames) throws IOException {
    if (channel == null) {
      channel =
          sizeBytes == 0 ? fileSystem.open(file, CREATE, WRITE) : fileSystem.open(file, WRITE);
      dirtySinceNanos = System.nanoTime();
    }
    FileChannel target = channel;
    PagedBuffer.ByteSink<IOException> sink =
        (bytes, offset, length) -> writeBuffered(target, bytes, offset, length);
    flushedBytes = sizeBytes;
    writeBuffer.clear();
    try {
      if (sizeBytes == 0) {
        byte[] header = ChunkFormat.encodeFileHeader(emptyChunk);
        sink.write(header, 0, header.length);
      }
      for (Frame frame : frames) {
        byte[] header =
            format.encodeFrameHeader(frame.header(), flushedBytes + writeBuffer.position());
        sink.write(header, 0, header.length);
        frame.copyPayloadTo(sink);
      }
      flush(target);
    } catch (IOException e) {
      target.truncate(sizeBytes);
      throw e;
    }
    sizeBytes = flushedBytes;
    for (Frame frame : frames) {
      eventCount += frame.header().eventCount();
      if (frame.batch().requiresSync) {
        framesAwaitingSync.add(frame);
      }
    }
  }

  void sync() throws IOException {
    try (FileChannel writtenChannel = channel) {
      channel = null;
      if (writtenChannel != null) {
        fileSystem.sync(file, writtenChannel);
      }
    }
  }

  private void writeBuffered(FileChannel target, byte[] bytes, int offset, int length)
      throws IOException {
    for (int copiedBytes = 0; copiedBytes < length; ) {
      if (!writeBuffer.hasRemaining()) {
        flush(target);
      }
      int byteCount = Math.min(length - copiedBytes, writeBuffer.remaining());
      writeBuffer.put(bytes, offset + copiedBytes, byteCount);
      copiedBytes += byteCount;
    }
  }

  private void flush(FileChannel target) throws IOException {
    int byteCount = writeBuffer.position();
    fileSystem.write(target, writeBuffer.flip(), flushedBytes);
    flushedBytes += byteCount;
    writeBuffer.clear();
  }
}
