package dev.sediment.buffer.chunk;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.codec.time.TimestampParser;
import dev.sediment.util.Bytes;
import java.time.ZoneOffset;

/// Parses the time and metadata of `[time, record]` or `[[time, metadata], record]`. The fields
/// describe the last parsed entry. Not thread-safe.
public final class EntryHeaderParser {
  private static final byte[] EMPTY_BYTES = {};
  private static final byte FIXARRAY_2 = (byte) 0x92;
  private static final short EVENT_TIME_PREFIX = (short) 0xd700;
  private static final long GROUP_START_SECOND = 0xffff_ffffL;
  private static final long GROUP_END_SECOND = 0xffff_fffeL;
  private static final int NANOS_PER_SECOND = 1_000_000_000;

  private final MsgpackCursor cursor = new MsgpackCursor();
  private final TimestampParser timestampParser = new TimestampParser();

  long epochSecond;
  public int nanoOfSecond;
  int metadataStart;
  int metadataEnd;
  int recordStart;

  /// Parses the value at `offset`, which must be well-formed msgpack.
  public EntryStatus parse(byte[] bytes, int offset) {
    metadataStart = 0;
    metadataEnd = 0;
    epochSecond = 0;
    nanoOfSecond = 0;
    if (bytes[offset] == FIXARRAY_2 && Bytes.getShort(bytes, offset + 1) == EVENT_TIME_PREFIX) {
      int nanos = Bytes.getInt(bytes, offset + 7);
      if (nanos >= 0 && nanos < NANOS_PER_SECOND) {
        epochSecond = Bytes.getInt(bytes, offset + 3) & 0xffff_ffffL;
        nanoOfSecond = nanos;
        return checkRecordType(cursor.reset(bytes, offset + 11));
      }
    }
    cursor.reset(bytes, offset);
    if (!readPairHeader()) {
      return EntryStatus.NOT_AN_ENTRY;
    }
    boolean hasMetadata = cursor.peekType() == ValueType.ARRAY;
    if (hasMetadata && !readPairHeader()) {
      return EntryStatus.NOT_AN_ENTRY;
    }
    if (!readTime()) {
      return EntryStatus.INVALID_TIME;
    }
    return hasMetadata && !readMetadata() ? EntryStatus.NOT_AN_ENTRY : checkRecordType(cursor);
  }

  /// Returns true if the entry has a non-zero time. Otherwise its arrival time applies.
  boolean hasTime() {
    return epochSecond != 0 || nanoOfSecond != 0;
  }

  /// Returns true if the entry is a Fluent Bit group start or end marker.
  public boolean isGroupMarker() {
    return nanoOfSecond == 0
        && (epochSecond == GROUP_START_SECOND || epochSecond == GROUP_END_SECOND);
  }

  /// Returns true if the entry is a Fluent Bit group start marker.
  public boolean isGroupStart() {
    return nanoOfSecond == 0 && epochSecond == GROUP_START_SECOND;
  }

  /// Drops the reference to the last input array, which may be large.
  public void releaseInput() {
    cursor.reset(EMPTY_BYTES, 0);
  }

  private boolean readPairHeader() {
    return cursor.peekType() == ValueType.ARRAY && cursor.readArrayHeader() == 2;
  }

  private boolean readTime() {
    int startOffset = cursor.getPosition();
    ValueType valueType = cursor.peekType();
    if (valueType == ValueType.NIL) {
      return cursor.skipNil();
    }
    // The protocol specifies seconds, so unlike a time in a record field these may fall in 1970.
    if (valueType == ValueType.INTEGER) {
      long seconds = cursor.readLong();
      if (seconds >= 0 && seconds <= GROUP_START_SECOND) {
        epochSecond = seconds;
        return true;
      }
    } else if (valueType == ValueType.FLOAT) {
      double seconds = cursor.readDouble();
      if (seconds >= 0 && seconds <= (double) GROUP_START_SECOND) {
        // A double of this magnitude has at most microsecond precision.
        long micros = Math.round(seconds * 1e6);
        epochSecond = micros / 1_000_000;
        nanoOfSecond = (int) (micros % 1_000_000) * 1_000;
        return true;
      }
    }
    cursor.seek(startOffset);
    if (!timestampParser.read(cursor, null, ZoneOffset.UTC)) {
      return false;
    }
    epochSecond = timestampParser.getEpochSecond();
    nanoOfSecond = timestampParser.getNano();
    return true;
  }

  private boolean readMetadata() {
    if (cursor.peekType() != ValueType.MAP) {
      return cursor.skipNil();
    }
    int startOffset = cursor.getPosition();
    if (cursor.readMapHeader() > 0) {
      cursor.seek(startOffset);
      cursor.skip();
      metadataStart = startOffset;
      metadataEnd = cursor.getPosition();
    }
    return true;
  }

  private EntryStatus checkRecordType(MsgpackCursor recordCursor) {
    recordStart = recordCursor.getPosition();
    return recordCursor.peekType() == ValueType.MAP ? EntryStatus.VALID : EntryStatus.NOT_A_MAP;
  }
}
