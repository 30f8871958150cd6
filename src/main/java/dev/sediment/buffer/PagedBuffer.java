package dev.sediment.buffer;

import module java.base;

import dev.sediment.util.MemoryLimits;

/// A growable byte buffer backed by pooled pages, so that a request produces no garbage and needs
/// no large array. Not thread-safe.
public final class PagedBuffer {
  static final byte[] EMPTY_BYTES = {};

  private static final int PAGE_BYTES = 16 << 10;
  private static final int MAX_POOLED_PAGES =
      MemoryLimits.CURRENT.getWriteQueueBytes() / PAGE_BYTES;

  /// LIFO, because the most recently released page is the most likely to be in the CPU cache.
  private static final Deque<byte[]> PAGE_POOL = new ArrayDeque<>();

  /// Consumes bytes that are valid only during the call.
  public interface ByteSink<X extends Exception> {
    void write(byte[] bytes, int offset, int length) throws X;
  }

  private final List<byte[]> pages = new ArrayList<>();
  private byte[] currentPage = EMPTY_BYTES;
  private int pagePosition;

  public int size() {
    return getCapacityBytes() - (currentPage.length - pagePosition);
  }

  public int getCapacityBytes() {
    return pages.isEmpty() ? 0 : (pages.size() - 1) * PAGE_BYTES + currentPage.length;
  }

  void putVarint(int value) {
    int remainingBits = value;
    for (; remainingBits > 0x7f; remainingBits >>>= 7) {
      putByte(remainingBits | 0x80);
    }
    putByte(remainingBits);
  }

  public void put(byte[] bytes, int startOffset, int endOffset) {
    for (int offset = startOffset; offset < endOffset; ) {
      ensureCapacity();
      int length = Math.min(endOffset - offset, PAGE_BYTES - pagePosition);
      System.arraycopy(bytes, offset, currentPage, pagePosition, length);
      pagePosition += length;
      offset += length;
    }
  }

  public <X extends Exception> void copyTo(ByteSink<X> sink, int startOffset, int endOffset)
      throws X {
    for (int offset = startOffset; offset < endOffset; ) {
      int length = Math.min(endOffset - offset, PAGE_BYTES - offset % PAGE_BYTES);
      sink.write(pages.get(offset / PAGE_BYTES), offset % PAGE_BYTES, length);
      offset += length;
    }
  }

  /// The buffer must not be modified while the stream is in use.
  public InputStream openStream(int startOffset) {
    List<InputStream> streams = new ArrayList<>();
    copyTo(
        (page, start, length) -> streams.add(new ByteArrayInputStream(page, start, length)),
        startOffset,
        size());
    return new SequenceInputStream(Collections.enumeration(streams));
  }

  /// Replaces a single, nearly empty page with an exact-size copy, because thousands of connections
  /// may each have a few bytes queued. The buffer must not be written afterwards.
  void trim() {
    if (pages.size() == 1 && pagePosition < PAGE_BYTES / 8) {
      byte[] trimmedPage = Arrays.copyOf(currentPage, pagePosition);
      clear();
      pages.add(trimmedPage);
      currentPage = trimmedPage;
      pagePosition = trimmedPage.length;
    }
  }

  /// Empties the buffer and returns its pages to the pool.
  public void clear() {
    if (currentPage.length == PAGE_BYTES) {
      releasePages(pages);
    }
    pages.clear();
    currentPage = EMPTY_BYTES;
    pagePosition = 0;
  }

  private void putByte(int value) {
    ensureCapacity();
    currentPage[pagePosition++] = (byte) value;
  }

  private void ensureCapacity() {
    if (pagePosition == currentPage.length) {
      currentPage = acquirePage();
      pages.add(currentPage);
      pagePosition = 0;
    }
  }

  private static synchronized byte[] acquirePage() {
    return PAGE_POOL.isEmpty() ? new byte[PAGE_BYTES] : PAGE_POOL.pop();
  }

  private static synchronized void releasePages(List<byte[]> pages) {
    for (int index = 0; index < pages.size() && PAGE_POOL.size() < MAX_POOLED_PAGES; index++) {
      PAGE_POOL.push(pages.get(index));
    }
  }

  /// Makes the pooled pages garbage.
  public static synchronized void clearPool() {
    PAGE_POOL.clear();
  }
}
