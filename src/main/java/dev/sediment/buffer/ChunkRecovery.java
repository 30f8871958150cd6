package dev.sediment.buffer;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.buffer.chunk.FileReadBuffer;
import dev.sediment.buffer.chunk.FrameHeader;
import dev.sediment.buffer.chunk.FrameScanner;
import dev.sediment.util.ExceptionMessages;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Recovers the previous run's chunks. Reads only those that were still open.
record ChunkRecovery(ChunkDirectory chunkDirectory) {
  private static final Logger LOG = LoggerFactory.getLogger(ChunkRecovery.class);

  /// Loads the deduplication files, seals the open chunks, and returns all chunks, oldest first.
  List<Chunk> recoverChunks() throws IOException {
    chunkDirectory.deduplicationFiles.loadFiles();
    for (Chunk openChunk : chunkDirectory.listChunks(ChunkDirectory.OPEN_SUFFIX)) {
      sealChunk(openChunk);
    }
    chunkDirectory.refreshQuarantinedChunks();
    List<Chunk> sealedChunks = chunkDirectory.listChunks(ChunkDirectory.SEALED_SUFFIX);
    sealedChunks.forEach(chunkDirectory::advanceIdPast);
    return sealedChunks;
  }

  private void sealChunk(Chunk openChunk) throws IOException {
    Path file = chunkDirectory.getChunkPath(openChunk, ChunkDirectory.OPEN_SUFFIX);
    BufferFileSystem fileSystem = chunkDirectory.fileSystem;
    long eventCount = 0;
    try (FileChannel channel = fileSystem.open(file, READ, WRITE)) {
      // A killed process leaves unsynced bytes. Sync them, since their resends will be acked.
      fileSystem.sync(file, channel);
      chunkDirectory.sync();
      var scanner = new FrameScanner(openChunk, new FileReadBuffer(channel));
      long validEndOffset = 0;
      for (FrameHeader header; (header = scanner.nextFrame()) != null; ) {
        eventCount += header.eventCount();
        validEndOffset = scanner.getFrameEndOffset();
        chunkDirectory.deduplicationCache.add(header, openChunk.randomId(), null);
      }
      if (!scanner.isCorrupt() && validEndOffset == 0) {
        fileSystem.delete(file);
        return;
      }
      long tornBytes = openChunk.sizeBytes() - validEndOffset;
      if (!scanner.isCorrupt() && tornBytes > 0) {
        LOG.debug("Truncating {} bytes of a torn write from {}", tornBytes, file);
        channel.truncate(validEndOffset);
      }
    } catch (IOException e) {
      // Conversion reads the chunk again, and quarantines it if it is still unreadable.
      LOG.warn("Cannot verify chunk {}: {}", file, ExceptionMessages.describe(e));
    }
    chunkDirectory.deduplicationFiles.writeFile(openChunk);
    fileSystem.rename(file, chunkDirectory.getChunkPath(openChunk.withSize(eventCount, 0)));
  }
}
