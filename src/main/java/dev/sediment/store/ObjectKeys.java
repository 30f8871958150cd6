package dev.sediment.store;

import static dev.sediment.store.StoreException.Reason.OTHER;

/// Validates that keys stay inside the store's root. Applies to both local and S3 stores.
public final class ObjectKeys {
  private ObjectKeys() {}

  public static boolean isValid(String key) {
    for (String segment : key.split("/", -1)) {
      if (segment.isEmpty() || segment.equals(".") || segment.equals("..")) {
        return false;
      }
    }
    return true;
  }

  public static String validateKey(String key) throws StoreException {
    if (!isValid(key)) {
      throw StoreException.of(OTHER, "use the key", key, "it has an empty, . or .. segment", null);
    }
    return key;
  }

  /// Validates and returns the part of `prefix` before its last slash, or "" if it has none.
  public static String validatePrefix(String prefix) throws StoreException {
    int slashIndex = prefix.lastIndexOf('/');
    return slashIndex < 0 ? "" : validateKey(prefix.substring(0, slashIndex));
  }
}
