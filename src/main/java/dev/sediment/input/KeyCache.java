package dev.sediment.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.msgpack.KeyIndex;

/// A bounded loading cache keyed by byte ranges, cleared when full. Not thread-safe.
public final class KeyCache<V> {
  private static final int MAX_KEY_COUNT = 2_000;

  private final Function<String, V> loader;
  private KeyIndex<V> entries = new KeyIndex<>();
  private long loadCount;

  public KeyCache(Function<String, V> loader) {
    this.loader = loader;
  }

  public V get(byte[] key, int startOffset, int endOffset) {
    V value = entries.find(key, startOffset, endOffset);
    if (value == null) {
      if (++loadCount % MAX_KEY_COUNT == 0) {
        entries = new KeyIndex<>();
      }
      value = loader.apply(new String(key, startOffset, endOffset - startOffset, UTF_8));
      entries.put(Arrays.copyOfRange(key, startOffset, endOffset), value);
    }
    return value;
  }
}
