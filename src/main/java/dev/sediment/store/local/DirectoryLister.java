package dev.sediment.store.local;

import module java.base;

import dev.sediment.store.ObjectStore.Entry;

/// Lists the files whose keys start with a prefix. Tolerates concurrent creation and deletion.
final class DirectoryLister extends SimpleFileVisitor<Path> {
  private final Path root;
  private final String prefix;
  private final int maxDepth;
  private final List<Entry> entries = new ArrayList<>();

  DirectoryLister(Path root, String prefix, int maxDepth) {
    this.root = root;
    this.prefix = prefix;
    this.maxDepth = maxDepth;
  }

  List<Entry> listFiles(Path startDirectory) throws IOException {
    if (!Files.isRegularFile(startDirectory)) {
      Files.walkFileTree(startDirectory, Set.of(FileVisitOption.FOLLOW_LINKS), maxDepth, this);
    }
    entries.sort(Comparator.comparing(Entry::key));
    return entries;
  }

  @Override
  public FileVisitResult preVisitDirectory(Path directory, BasicFileAttributes attributes) {
    return mayContainPrefix(directory) ? FileVisitResult.CONTINUE : FileVisitResult.SKIP_SUBTREE;
  }

  @Override
  public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
    String key = root.relativize(file).toString();
    if (attributes.isRegularFile()
        && key.startsWith(prefix)
        && !file.getFileName().toString().startsWith(LocalObjectStore.INTERNAL_FILE_PREFIX)) {
      Instant lastModified = attributes.lastModifiedTime().toInstant();
      entries.add(
          new Entry(key, attributes.size(), lastModified, attributes.size() + "@" + lastModified));
    }
    return FileVisitResult.CONTINUE;
  }

  @Override
  public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
    boolean isIgnorable = e instanceof NoSuchFileException || e instanceof FileSystemLoopException;
    if (isIgnorable || !mayContainPrefix(file)) {
      return FileVisitResult.CONTINUE;
    }
    throw e;
  }

  private boolean mayContainPrefix(Path directory) {
    String key = root.relativize(directory) + "/";
    return directory.equals(root) || key.startsWith(prefix) || prefix.startsWith(key);
  }
}
