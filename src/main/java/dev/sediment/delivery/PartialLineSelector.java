package dev.sediment.delivery;

import module java.base;

import dev.sediment.buffer.ChunkDirectory;
import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.transform.join.LogLine;
import org.jspecify.annotations.Nullable;

/// Selects the partial-line file that a chunk continues. Confined to the converter thread.
final class PartialLineSelector {
  private final PartialLineRegistry registry;
  private final PartDirectory partDirectory;
  private final ChunkDirectory chunkDirectory;

  /// Whether each chunk that was delayed after crashes has lines. Only those depend on order.
  private final Map<Chunk, Boolean> hasLinesByChunk = new HashMap<>();

  PartialLineSelector(DeliveryState state) {
    registry = state.partialLineRegistry();
    partDirectory = state.partDirectory();
    chunkDirectory = state.buffer().getChunkDirectory();
  }

  /// Determines whether `chunk`, which is delayed after crashes, has lines.
  void inspectDelayedChunk(Chunk chunk) {
    if (usesPartialLines(chunk) && !chunk.isEmpty()) {
      hasLinesByChunk.computeIfAbsent(chunk, this::mayContainLines);
    }
  }

  /// Returns false only if [#inspectDelayedChunk] has found no lines in `chunk`.
  boolean mayHaveLines(Chunk chunk) {
    return hasLinesByChunk.getOrDefault(chunk, true);
  }

  /// Returns false if `chunk` is converted without the table's partial lines, in any order.
  boolean usesPartialLines(Chunk chunk) {
    return !partDirectory.isDeferredRowFile(chunk) && mayHaveLines(chunk);
  }

  @Nullable Chunk findPartialLines(Chunk chunk) {
    return usesPartialLines(chunk) ? registry.findFile(chunk.table()) : null;
  }

  void releaseChunk(Chunk chunk) {
    hasLinesByChunk.remove(chunk);
  }

  /// Only parses the chunk, in bounded memory, so it cannot repeat the crash of a conversion.
  private boolean mayContainLines(Chunk chunk) {
    try {
      return !chunkDirectory.createReader(chunk).read(event -> !LogLine.hasJoinableText(event));
    } catch (IOException | RuntimeException _) {
      return true;
    }
  }
}
