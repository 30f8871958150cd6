package dev.sediment.codec.msgpack;

import dev.sediment.util.Bytes;
import java.util.Arrays;

/// Detects duplicate keys in one map without copying them. Reusable; not thread-safe.
public final class DuplicateKeyDetector {
  // Each slot packs a key's start and end offsets. 0 is empty, since a header precedes every key.
  private long[] slots = new long[16];
  private int mask;

  /// Clears the detector and sizes it for `entryCount` keys.
  public void reset(int entryCount) {
    int slotCount = Integer.highestOneBit(entryCount | 1) * 4;
    if (slotCount > slots.length) {
      slots = new long[slotCount];
    }
    Arrays.fill(slots, 0, slotCount, 0);
    mask = slotCount - 1;
  }

  /// Returns false if the key is a duplicate. All keys must be in the same array.
  public boolean add(byte[] bytes, int start, int end) {
    int slot = Bytes.hash(bytes, start, end) & mask;
    for (long packedRange = slots[slot]; packedRange != 0; packedRange = slots[slot]) {
      if (Arrays.equals(bytes, start, end, bytes, (int) (packedRange >>> 32), (int) packedRange)) {
        return false;
      }
      slot = (slot + 1) & mask;
    }
    slots[slot] = (long) start << 32 | end;
    return true;
  }
}
