package dev.sediment.parquet.writer;

import module java.base;

import org.apache.parquet.bytes.ByteBufferAllocator;

/// Allocates a row group's compressed pages from pooled slabs, which the next row group reuses.
final class SlabAllocator implements ByteBufferAllocator {
  private static final int SLAB_BYTES = ArrayPool.MAX_ARRAY_BYTES;
  private static final int MIN_SLAB_ALLOCATION_BYTES = 16 << 10;

  private final List<byte[]> slabs = new ArrayList<>();
  private byte[] currentSlab = {};
  private int usedBytes;

  @Override
  public ByteBuffer allocate(int size) {
    if (size < MIN_SLAB_ALLOCATION_BYTES || size > SLAB_BYTES / 2) {
      return ByteBuffer.allocate(size);
    }
    if (size > currentSlab.length - usedBytes) {
      currentSlab = ArrayPool.forCurrentThread().grow(new byte[0], 0, SLAB_BYTES);
      slabs.add(currentSlab);
      usedBytes = 0;
    }
    usedBytes += size;
    return ByteBuffer.wrap(currentSlab, usedBytes - size, size).slice();
  }

  @Override
  public void release(ByteBuffer page) {
    // Slabs are released together after the row group is written.
  }

  @Override
  public boolean isDirect() {
    return false;
  }

  void releaseSlabs() {
    slabs.forEach(ArrayPool.forCurrentThread()::release);
  }
}
