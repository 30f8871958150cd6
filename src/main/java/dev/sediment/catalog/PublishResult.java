package dev.sediment.catalog;

import static dev.sediment.util.ExceptionMessages.describe;

import module java.base;

/// The result of one publish cycle for one table. Thread-safe.

public final class PublishResult {
  private static final int MAX_ERROR_COUNT = 10;

  private final String tableName;
  private final Set<String> errors = new LinkedHashSet<>();
  private long fileCount;
  private long pendingCount;

  PublishResult(String tableName) {
    this.tableName = tableName;
  }

  /// Returns the table name, or an empty string if the notifications could not be listed.
  public String getTableName() {
    return tableName;
  }

  public synchronized long getFileCount() {
    return fileCount;
  }

  /// Returns the number of notifications whose files do not exist yet.
  public synchronized long getPendingCount() {
    return pendingCount;
  }

  /// Returns the errors that prevented publishing, one line each.
  public synchronized List<String> getErrors() {
    return List.copyOf(errors);
  }

  public synchronized void addPublishedFiles(long publishedFileCount) {
    fileCount += publishedFileCount;
  }

  synchronized void incrementPendingCount() {
    pendingCount++;
  }

  public synchronized void addError(IOException error) {
    if (errors.size() < MAX_ERROR_COUNT) {
      errors.add(describe(error));
    }
  }
}
