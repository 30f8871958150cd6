package dev.sediment.util;

import module java.base;

import org.apache.commons.io.function.IOConsumer;

/// Replaces files atomically and durably.
public final class AtomicFiles {
  private AtomicFiles() {}

  /// Calls `writer` to create `stagingFile`, which must be on the file system of `target`, then
  /// fsyncs it and renames it to `target`. The rename is durable after [#syncParentDirectories].
  public static void replace(Path target, Path stagingFile, IOConsumer<Path> writer)
      throws IOException {
    try {
      writer.accept(stagingFile);
      try (var channel = FileChannel.open(stagingFile, StandardOpenOption.WRITE)) {
        channel.force(true);
      }
      Files.move(stagingFile, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(stagingFile);
    }
  }

  /// Fsyncs the ancestors of `file`, up to and including `topDirectory`.
  public static void syncParentDirectories(Path file, Path topDirectory) throws IOException {
    for (Path directory = file; !directory.equals(topDirectory); ) {
      directory = Objects.requireNonNull(directory.getParent());
      syncDirectory(directory);
    }
  }

  public static void syncDirectory(Path directory) throws IOException {
    try (var channel = FileChannel.open(directory)) {
      channel.force(true);
    } catch (NoSuchFileException _) {
      // The directory was deleted concurrently, so there is nothing to fsync.
    }
  }
}
