package dev.sediment.receiver.http.otlp;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.util.Bytes;
import dev.sediment.util.InvalidInputException;

/// The long strings of one record that may not fit in memory. They stay in the request body while
/// the record is encoded with a short placeholder for each. Not thread-safe.
final class DeferredStrings {
  /// A range of bytes that is loaded when it is read.
  @FunctionalInterface
  interface Segment {
    InputStream openStream() throws IOException;
  }

  private record DeferredString(int length, List<Segment> segments) {}

  static final int MIN_STRING_BYTES = 1 << 10;

  private static final int PREFIX_BYTES = 16;
  private static final int PLACEHOLDER_BYTES = PREFIX_BYTES + Integer.BYTES;
  private static final byte PLACEHOLDER_HEADER = (byte) (0xa0 | PLACEHOLDER_BYTES);
  private static final byte STR32 = (byte) 0xdb;

  // A placeholder is this prefix and an index. It is random, so that no record contains it.
  private final byte[] prefix = new byte[PREFIX_BYTES];
  private final List<DeferredString> strings = new ArrayList<>();

  DeferredStrings() {
    new SecureRandom().nextBytes(prefix);
  }

  /// Throws if a record has too many bytes besides its deferred strings to be held in memory.
  static void checkRemainingSize(long sizeBytes) throws InvalidInputException {
    if (sizeBytes > Event.MAX_RECORD_BYTES) {
      throw new InvalidInputException(
          "The OTLP record's short values exceed " + (Event.MAX_RECORD_BYTES >> 20) + " MiB");
    }
  }

  /// Returns the placeholder of a string, whose `segments` have `length` bytes in total.
  byte[] addString(int length, List<Segment> segments) {
    strings.add(new DeferredString(length, segments));
    return ByteBuffer.allocate(PLACEHOLDER_BYTES).put(prefix).putInt(strings.size() - 1).array();
  }

  /// Returns the first `length` bytes of `msgpack`, with its string in place of each placeholder.
  InputStream expandPlaceholders(byte[] msgpack, int length) {
    var segments = new ArrayList<Segment>();
    int copiedOffset = 0;
    for (int offset = 1; offset + PLACEHOLDER_BYTES <= length; offset++) {
      if (msgpack[offset - 1] == PLACEHOLDER_HEADER
          && Arrays.equals(msgpack, offset, offset + PREFIX_BYTES, prefix, 0, PREFIX_BYTES)) {
        DeferredString string = strings.get(Bytes.getInt(msgpack, offset + PREFIX_BYTES));
        byte[] header = ByteBuffer.allocate(5).put(STR32).putInt(string.length).array();
        segments.add(wrapBytes(msgpack, copiedOffset, offset - 1));
        segments.add(wrapBytes(header, 0, header.length));
        segments.addAll(string.segments);
        copiedOffset = offset + PLACEHOLDER_BYTES;
      }
    }
    segments.add(wrapBytes(msgpack, copiedOffset, length));
    return new SegmentStream(segments.iterator());
  }

  private static Segment wrapBytes(byte[] bytes, int start, int end) {
    return () -> new ByteArrayInputStream(bytes, start, end - start);
  }

  /// Unlike `SequenceInputStream`, passes on the `IOException` of opening a segment.
  private static final class SegmentStream extends InputStream {
    private final Iterator<Segment> segments;
    private InputStream current = InputStream.nullInputStream();

    SegmentStream(Iterator<Segment> segments) {
      this.segments = segments;
    }

    @Override
    public int read() throws IOException {
      byte[] nextByte = new byte[1];
      return read(nextByte, 0, 1) < 0 ? -1 : nextByte[0] & 0xff;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      int byteCount;
      while ((byteCount = current.read(buffer, offset, length)) < 0 && segments.hasNext()) {
        current.close();
        current = segments.next().openStream();
      }
      return byteCount;
    }

    @Override
    public void close() throws IOException {
      current.close();
    }
  }
}
