package dev.sediment.event;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.Bytes;
import org.jspecify.annotations.Nullable;

/// An entry that its decoder has already rejected. Chunks store it.
///
/// ```
/// entry      [extension 82 (reason:1  epoch nanoseconds:8), record]
/// record     a map, or undecoded
/// undecoded  ["undecoded", the record's bytes in the sender's encoding]
/// ```
///
/// The extension is not a valid time. A forward sender's entry of this form is stored with another
/// status, so the chunk's reader does not interpret it.
public final class RejectEntry {
  /// `code` is stored in chunks.
  public enum Reason {
    MALFORMED_PROTOBUF(0, "the record is not a valid OTLP LogRecord in protobuf"),
    MALFORMED_JSON(1, "the record is not a valid OTLP LogRecord in JSON"),
    INVALID_ID(2, "the record's traceId or spanId is not hexadecimal"),
    TOO_DEEP(3, "the record is nested more than " + MsgpackFormat.MAX_DEPTH + " levels deep"),
    TOO_LARGE(4, "the record is larger than " + (Event.MAX_RECORD_BYTES >> 20) + " MiB"),
    GROUP_TOO_LARGE(5, "the resource or scope is too large to be added to each of its records");

    private final byte code;
    public final String message;

    Reason(int code, String message) {
      this.code = (byte) code;
      this.message = message;
    }
  }

  /// The offset of the record in the entry.
  public static final int HEADER_BYTES = 13;

  private static final byte[] HEADER_PREFIX = {(byte) 0x92, (byte) 0xc7, 9, 82};
  private static final byte[] BIN32 = {(byte) 0xc6};
  private static final byte[] UNDECODED_PREFIX =
      new MsgpackWriter()
          .writeArrayHeader(2)
          .writeString("undecoded")
          .writeRaw(BIN32, 0, 1)
          .toByteArray();

  private RejectEntry() {}

  /// Writes the part of an entry before its record. An `epochNanos` of 0 means the arrival time.
  public static void writeHeader(Reason reason, long epochNanos, MsgpackWriter out) {
    var header = ByteBuffer.allocate(HEADER_BYTES).put(HEADER_PREFIX).put(reason.code);
    out.writeRaw(header.putLong(epochNanos).array(), 0, HEADER_BYTES);
  }

  /// Writes the part of an undecoded record before its `length` bytes.
  public static void writeUndecodedHeader(int length, MsgpackWriter out) {
    out.writeRaw(UNDECODED_PREFIX, 0, UNDECODED_PREFIX.length);
    out.writeRaw(ByteBuffer.allocate(Integer.BYTES).putInt(length).array(), 0, Integer.BYTES);
  }

  /// Returns the reason of the entry in `[start, end)`, or null if it is another kind of entry.
  public static @Nullable Reason findReason(byte[] bytes, int start, int end) {
    if (end - start > HEADER_BYTES && startsWith(bytes, start, end, HEADER_PREFIX)) {
      for (Reason reason : Reason.values()) {
        if (reason.code == bytes[start + HEADER_PREFIX.length]) {
          return reason;
        }
      }
    }
    return null;
  }

  /// Returns the time of the entry at `start`, which must have a reason.
  public static long getEpochNanos(byte[] bytes, int start) {
    return Bytes.getLong(bytes, start + HEADER_BYTES - Long.BYTES);
  }

  /// Returns true if `[start, end)` starts with an undecoded record, or with the entry of one.
  public static boolean isUndecoded(byte[] bytes, int start, int end) {
    int recordStart = findReason(bytes, start, end) == null ? start : start + HEADER_BYTES;
    return startsWith(bytes, recordStart, end, UNDECODED_PREFIX);
  }

  private static boolean startsWith(byte[] bytes, int start, int end, byte[] prefix) {
    return end - start >= prefix.length
        && Arrays.equals(bytes, start, start + prefix.length, prefix, 0, prefix.length);
  }
}
