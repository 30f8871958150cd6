package dev.sediment.buffer;

import module java.base;

/// One table's disk usage, and its event counters since process start. Thread-safe.
public final class TableUsage {
  /// Pseudo-table of events that are counted but not stored. Not a valid table name.
  public static final String DISCARDED_TABLE = "_discarded";

  final AtomicLong usedBytes = new AtomicLong();
  final LongAdder receivedEventCount = new LongAdder();
  final LongAdder resentEventCount = new LongAdder();

  volatile long openChunkCreatedMillis = Long.MAX_VALUE;

  private final String table;

  TableUsage(String table) {
    this.table = table;
  }

  public String getTable() {
    return table;
  }

  public boolean isDiscarded() {
    return table.equals(DISCARDED_TABLE);
  }

  /// Returns the disk space used by the table's chunks and outboxes.
  public long getUsedBytes() {
    return usedBytes.get();
  }

  /// Returns the number of events that were written, discarded or deduplicated.
  public long getReceivedEventCount() {
    return receivedEventCount.sum();
  }

  public long getResentEventCount() {
    return resentEventCount.sum();
  }

  /// Returns the open chunk's creation time, or `Long.MAX_VALUE` if there is none.
  public long getOpenChunkCreatedMillis() {
    return openChunkCreatedMillis;
  }
}
