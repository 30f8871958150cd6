package dev.sediment.util;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import org.apache.commons.io.FileUtils;

/// A temporary directory under `TMPDIR`, deleted on close or on JVM shutdown.
///
/// SIGKILL and a Lambda timeout run no shutdown hook, and Lambda keeps `/tmp` afterwards. The owner
/// therefore holds a file lock, and each new instance deletes the directories whose lock is free.
public final class TempDirectory implements Closeable {
  private static final String NAME_PREFIX = "sediment-";
  private static final String LOCK_FILE_NAME = "temp-directory.lock";
  private static final String CONTENT_DIRECTORY_NAME = "files";

  /// The names of this process's directories. Closing any channel of a file releases the process's
  /// lock on it, so their lock files must not be probed. Also serializes creation and cleanup.
  private static final Set<Path> OPEN_DIRECTORY_NAMES = new HashSet<>();

  private final Path root;
  private final FileChannel lockChannel;
  private final Thread shutdownHook = new Thread(this::delete);

  public TempDirectory() throws IOException {
    this(getDefaultParent());
  }

  TempDirectory(Path parent) throws IOException {
    synchronized (OPEN_DIRECTORY_NAMES) {
      root = Files.createTempDirectory(parent, NAME_PREFIX);
      OPEN_DIRECTORY_NAMES.add(root.getFileName());
      // Before anything else is written, because the orphans may have filled the disk.
      deleteOrphans(parent, Files.getOwner(root));
    }
    lockChannel = acquireLock(root);
    Files.createDirectory(root.resolve(CONTENT_DIRECTORY_NAME));
    Runtime.getRuntime().addShutdownHook(shutdownHook);
  }

  public Path getPath() {
    return root.resolve(CONTENT_DIRECTORY_NAME);
  }

  @Override
  public void close() {
    delete();
    try {
      Runtime.getRuntime().removeShutdownHook(shutdownHook);
    } catch (IllegalStateException _) {
      // The JVM is already shutting down.
    }
  }

  private void delete() {
    FileUtils.deleteQuietly(getPath().toFile());
    try {
      // NFS keeps a deleted file, and so its directory, while the file is open.
      lockChannel.close();
    } catch (IOException _) {
      // Nothing was written to the channel.
    }
    FileUtils.deleteQuietly(root.toFile());
    synchronized (OPEN_DIRECTORY_NAMES) {
      OPEN_DIRECTORY_NAMES.remove(root.getFileName());
    }
  }

  private static Path getDefaultParent() {
    String tmpdir = System.getenv().getOrDefault("TMPDIR", "");
    return Path.of(tmpdir.isEmpty() ? System.getProperty("java.io.tmpdir") : tmpdir);
  }

  /// The lock file gets its name only once it is locked, so no other process finds it free.
  private static FileChannel acquireLock(Path root) throws IOException {
    Path pendingFile = root.resolve(LOCK_FILE_NAME + ".new");
    FileChannel channel = FileChannel.open(pendingFile, CREATE_NEW, WRITE);
    try {
      channel.lock();
      Files.move(pendingFile, root.resolve(LOCK_FILE_NAME));
    } catch (IOException _) {
      // The file system has no locks. Without a lock file, no other process deletes the directory.
    }
    return channel;
  }

  private static void deleteOrphans(Path parent, UserPrincipal owner) {
    try (DirectoryStream<Path> directories = Files.newDirectoryStream(parent, NAME_PREFIX + "*")) {
      for (Path directory : directories) {
        if (!OPEN_DIRECTORY_NAMES.contains(directory.getFileName())) {
          deleteIfOrphaned(directory, owner);
        }
      }
    } catch (IOException | DirectoryIteratorException _) {
      // A parent directory can be writable but not readable.
    }
  }

  private static void deleteIfOrphaned(Path directory, UserPrincipal owner) {
    try {
      if (!Files.isDirectory(directory, NOFOLLOW_LINKS)
          || !Files.getOwner(directory, NOFOLLOW_LINKS).equals(owner)) {
        return;
      }
      try (FileChannel channel = FileChannel.open(directory.resolve(LOCK_FILE_NAME), WRITE)) {
        if (channel.tryLock() == null) {
          return;
        }
        // The lock file goes last, so that an interrupted cleanup is repeated.
        FileUtils.deleteQuietly(directory.resolve(CONTENT_DIRECTORY_NAME).toFile());
      }
      FileUtils.deleteQuietly(directory.toFile());
    } catch (IOException | OverlappingFileLockException _) {
      // It is not a TempDirectory, or it is being created or deleted.
    }
  }
}
