package dev.sediment.filter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import java.util.Arrays;

/// Finds a field by its dotted path. Keys may contain dots, so `labels.app.kubernetes.io/name`
/// needs no quoting. Not thread-safe.
public final class FieldFinder {
  private final byte[] path;
  private final MsgpackCursor cursor = new MsgpackCursor();
  private boolean skipNulls;
  private int parentOffset;
  private int entryOffset;

  /// Returns a finder that treats null values as absent.
  public static FieldFinder createSkippingNulls(String path) {
    var finder = new FieldFinder(path);
    finder.skipNulls = true;
    return finder;
  }

  public FieldFinder(String path) {
    this.path = stripRootPrefix(path).getBytes(UTF_8);
  }

  /// Strips the `$.` prefix of Fluentd's record accessor syntax.
  public static String stripRootPrefix(String path) {
    return path.startsWith("$.") ? path.substring(2) : path;
  }

  /// Returns true if the field exists, and then positions [#getCursor] at its value.
  public boolean find(Event event) {
    cursor.reset(event.bytes, event.start);
    return find(0);
  }

  public MsgpackCursor getCursor() {
    return cursor;
  }

  /// Returns the offset of the map that contains the field.
  public int getParentOffset() {
    return parentOffset;
  }

  /// Returns the offset of the field's key.
  public int getEntryOffset() {
    return entryOffset;
  }

  private boolean find(int pathOffset) {
    int mapOffset = cursor.getPosition();
    for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
      int keyOffset = cursor.getPosition();
      int pathEnd = readKey(pathOffset);
      // As in column shredding, a later duplicate key overrides a null value.
      if (pathEnd == path.length && !(skipNulls && cursor.peekType() == ValueType.NIL)) {
        parentOffset = mapOffset;
        entryOffset = keyOffset;
        return true;
      }
      if (pathEnd < 0 || cursor.peekType() != ValueType.MAP) {
        cursor.skip();
      } else if (find(pathEnd + 1)) {
        return true;
      }
    }
    return false;
  }

  /// Consumes a key. Returns its end index in `path` if it matches at `pathOffset`, else -1.
  private int readKey(int pathOffset) {
    if (cursor.peekType() != ValueType.STRING) {
      cursor.skip();
      return -1;
    }
    byte[] bytes = cursor.getBytes();
    int keyStart = cursor.readStringBytes();
    int keyEnd = cursor.getPosition();
    int end = pathOffset + keyEnd - keyStart;
    boolean isSegmentEnd = end == path.length || (end < path.length && path[end] == '.');
    return isSegmentEnd && Arrays.equals(bytes, keyStart, keyEnd, path, pathOffset, end) ? end : -1;
  }
}
