package dev.sediment.catalog;

import module java.base;

/// Publishes to one catalog type. Concurrent processes may publish the same notifications. Not
/// thread-safe.
public interface Publisher {
  /// Returns true if the table of `notification` does not yet exist in the catalog.
  boolean isTableMissing(String tableName, FileNotification notification) throws IOException;

  /// Publishes the `notifications` whose files exist to the table of `result`, and deletes the
  /// completed ones.
  ///
  /// @param earliestPublishTime none of the files can have been published before this time
  /// @return the notifications whose files do not exist yet
  List<PendingNotification> publish(
      List<PendingNotification> notifications, Instant earliestPublishTime, PublishResult result)
      throws IOException;
}
