package dev.sediment.catalog;

import module java.base;

import dev.sediment.store.ObjectStore;

/// A notification and the object that stores it.
public record PendingNotification(ObjectStore.Entry object, FileNotification notification) {
  public static void deleteAll(ObjectStore store, List<PendingNotification> notifications)
      throws IOException {
    ConcurrentRequests.forEach(notifications, entry -> store.delete(entry.object().key()));
  }
}
