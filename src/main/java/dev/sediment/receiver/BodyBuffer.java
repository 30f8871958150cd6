package dev.sediment.receiver;

import module java.base;

import dev.sediment.buffer.BufferAppender.EntrySource;
import dev.sediment.buffer.PagedBuffer;
import dev.sediment.buffer.Spool;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.MemoryLimits;
import org.jspecify.annotations.Nullable;

/// The body of a request that spans reads. It stays in memory while the [HeapBudget] allows and
/// then moves to a spool, so that no sender blocks on memory held by another. Not thread-safe.
public final class BodyBuffer {
  /// Allowed outside the budget, so that a small event needs no page or spool.
  public static final int UNRESERVED_BYTES = 1536;

  private final HeapBudget budget;
  private final Supplier<Spool> spoolFactory;
  // The body is in exactly one of the next three fields.
  private final MsgpackWriter smallBody = new MsgpackWriter();
  private PagedBuffer pagedBody = new PagedBuffer();
  private @Nullable Spool spool;
  private long sizeBytes;
  private long reservedBytes;

  public BodyBuffer(HeapBudget budget, Supplier<Spool> spoolFactory) {
    this.budget = budget;
    this.spoolFactory = spoolFactory;
  }

  /// `minRequestBytes` is the size that the complete request is known to have at least.
  public void append(byte[] bytes, int start, int end, long minRequestBytes) {
    boolean isFirstReservation = sizeBytes <= UNRESERVED_BYTES;
    sizeBytes += end - start;
    if (sizeBytes <= UNRESERVED_BYTES) {
      smallBody.writeRaw(bytes, start, end);
    } else if (spool != null) {
      spool.append(bytes, start, end);
    } else {
      pagedBody.put(smallBody.getBytes(), 0, smallBody.size());
      pagedBody.put(bytes, start, end);
      smallBody.clear();
      // The request may still block on its table's quota, and must not then be the oldest spool.
      if ((isFirstReservation || minRequestBytes <= MemoryLimits.CURRENT.getSpoolThresholdBytes())
          && budget.tryReserveForBody(pagedBody.getCapacityBytes() - reservedBytes)) {
        reservedBytes = pagedBody.getCapacityBytes();
      } else {
        moveToSpool();
      }
    }
  }

  public long size() {
    return sizeBytes;
  }

  public boolean isSpooled() {
    return spool != null;
  }

  /// The body must not be spooled.
  public void copyTo(ByteBuffer target) {
    target.put(smallBody.getBytes(), 0, smallBody.size());
    pagedBody.copyTo(target::put, 0, pagedBody.size());
  }

  /// Returns a stream from `offset` to the end. Must be called on the buffer's worker thread.
  public InputStream openStream(long offset) throws IOException {
    if (spool != null) {
      return spool.openStream(offset, sizeBytes);
    }
    return sizeBytes <= UNRESERVED_BYTES
        ? new ByteArrayInputStream(smallBody.getBytes(), (int) offset, (int) (sizeBytes - offset))
        : pagedBody.openStream((int) offset);
  }

  /// Transfers ownership of a large body to the buffer, which reads it after [#close]. `decoder`
  /// may reopen the body while its own stream is open.
  public EntrySource transferTo(UnaryOperator<EntrySource> decoder) {
    if (spool != null) {
      return decoder.apply(() -> openStream(0));
    }
    PagedBuffer body = pagedBody;
    pagedBody = new PagedBuffer();
    EntrySource decodedSource = decoder.apply(() -> body.openStream(0));
    return () ->
        new FilterInputStream(decodedSource.open()) {
          @Override
          public void close() throws IOException {
            super.close();
            body.clear();
          }
        };
  }

  /// Idempotent.
  public void close() {
    releasePages();
    if (spool != null) {
      spool.close();
    }
  }

  private void moveToSpool() {
    Spool target = spoolFactory.get();
    spool = target;
    pagedBody.copyTo(
        (bytes, start, length) -> target.append(bytes, start, start + length), 0, pagedBody.size());
    releasePages();
  }

  private void releasePages() {
    pagedBody.clear();
    budget.release(reservedBytes);
    reservedBytes = 0;
  }
}
