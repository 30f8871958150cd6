package dev.sediment.codec.ltsv;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.ByteSearch;
import org.jspecify.annotations.Nullable;

/// Parses a line of tab-separated `label:value` pairs into a msgpack map.
public final class LtsvParser {
  /// Validates and encodes one pair.
  @FunctionalInterface
  public interface EntryWriter {
    /// Writes the pair from `start` to `end` as a key and a value. Returns an error, or null.
    @Nullable String writeEntry(
        byte[] line, int start, int colonOffset, int end, MsgpackWriter out);
  }

  private LtsvParser() {}

  /// Returns null on success. Otherwise returns the error, and leaves an incomplete map in `out`.
  public static @Nullable String parse(
      byte[] line, int from, int to, EntryWriter entryWriter, MsgpackWriter out) {
    int headerOffset = out.openMap();
    int entryCount = 0;
    for (int offset = from, end; offset < to; offset = end + 1) {
      end = ByteSearch.find(line, offset, to, '\t');
      int colonOffset = ByteSearch.find(line, offset, end, ':');
      entryCount++;
      String error =
          colonOffset == end
              ? "expected label:value"
              : entryWriter.writeEntry(line, offset, colonOffset, end, out);
      if (error != null) {
        return "column " + entryCount + ": " + error;
      }
    }
    out.closeContainer(headerOffset, entryCount);
    return null;
  }
}
