package dev.sediment.buffer.chunk;

import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.event.Event;
import org.jspecify.annotations.Nullable;

/// The result of validating an entry on arrival. `code` is stored in chunks.
public enum EntryStatus {
  VALID(0, null),
  NOT_AN_ENTRY(1, "the entry is neither [time, record] nor [[time, metadata], record]"),
  INVALID_TIME(2, "the entry's time is not a valid timestamp"),
  NOT_A_MAP(3, "the record is not a map"),
  TOO_DEEP(4, "the record is nested more than " + MsgpackFormat.MAX_DEPTH + " levels deep"),
  MALFORMED_MSGPACK(5, "the entry is truncated or is not valid msgpack"),
  TOO_LARGE(6, "the record is larger than " + (Event.MAX_RECORD_BYTES >> 20) + " MiB"),
  /// A non-final fragment of an oversized entry.
  CONTINUED(7, TOO_LARGE.rejectReason);

  private static final EntryStatus[] BY_CODE = new EntryStatus[1 << ChunkFormat.STATUS_BITS];

  static {
    for (EntryStatus status : values()) {
      BY_CODE[status.code] = status;
    }
  }

  public final int code;
  public final @Nullable String rejectReason;

  EntryStatus(int code, @Nullable String rejectReason) {
    this.code = code;
    this.rejectReason = rejectReason;
  }

  static EntryStatus fromCode(int code) {
    return BY_CODE[code];
  }
}
