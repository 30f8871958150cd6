package dev.sediment.receiver;

import java.util.concurrent.atomic.AtomicLong;

/// The heap quota shared by the partial requests of all connections. Thread-safe.
public final class HeapBudget {
  private final long capacityBytes;
  private final AtomicLong reservedBytes = new AtomicLong();

  public HeapBudget(long capacityBytes) {
    this.capacityBytes = capacityBytes;
  }

  /// Bodies can be spooled instead, so the last 20% of the capacity is kept for envelopes.
  public boolean tryReserveForBody(long byteCount) {
    return tryReserve(byteCount, capacityBytes - capacityBytes / 5);
  }

  public boolean tryReserveForEnvelope(long byteCount) {
    return tryReserve(byteCount, capacityBytes);
  }

  public void release(long byteCount) {
    reservedBytes.addAndGet(-byteCount);
  }

  private boolean tryReserve(long byteCount, long limitBytes) {
    if (reservedBytes.addAndGet(byteCount) <= limitBytes) {
      return true;
    }
    release(byteCount);
    return false;
  }
}
