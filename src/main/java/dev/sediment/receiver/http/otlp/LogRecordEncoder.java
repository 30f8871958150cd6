package dev.sediment.receiver.http.otlp;

import static dev.sediment.codec.msgpack.MsgpackFormat.MAX_DEPTH;
import static dev.sediment.codec.time.TimestampParser.NANOS_PER_SECOND;
import static dev.sediment.receiver.http.otlp.ProtobufReader.EMPTY_RANGE;
import static dev.sediment.receiver.http.otlp.ProtobufReader.FIXED32;
import static dev.sediment.receiver.http.otlp.ProtobufReader.FIXED64;
import static dev.sediment.receiver.http.otlp.ProtobufReader.LENGTH_DELIMITED;
import static dev.sediment.receiver.http.otlp.ProtobufReader.VARINT;
import static java.nio.charset.StandardCharsets.US_ASCII;

import module java.base;

import dev.sediment.codec.msgpack.KeyIndex;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.OtlpField;
import dev.sediment.event.RejectEntry;
import dev.sediment.util.Bytes;

/// Encodes a protobuf `LogRecord` as an entry. A field with its default value is omitted. Not
/// thread-safe.
final class LogRecordEncoder {
  static final int TRACE_ID_NUMBER = 9;
  static final int SPAN_ID_NUMBER = 10;

  private static final int TIME = (1 << 3) | FIXED64;
  private static final int SEVERITY_NUMBER = (2 << 3) | VARINT;
  private static final int SEVERITY_TEXT = (3 << 3) | LENGTH_DELIMITED;
  private static final int BODY = (5 << 3) | LENGTH_DELIMITED;
  private static final int ATTRIBUTE = (6 << 3) | LENGTH_DELIMITED;
  private static final int DROPPED_ATTRIBUTES_COUNT = (7 << 3) | VARINT;
  private static final int FLAGS = (8 << 3) | FIXED32;
  private static final int TRACE_ID = (TRACE_ID_NUMBER << 3) | LENGTH_DELIMITED;
  private static final int SPAN_ID = (SPAN_ID_NUMBER << 3) | LENGTH_DELIMITED;
  private static final int OBSERVED_TIME = (11 << 3) | FIXED64;
  private static final int EVENT_NAME = (12 << 3) | LENGTH_DELIMITED;

  /// In 2106. An EventTime's two highest values of seconds are group markers.
  private static final long MAX_EVENT_NANOS = (0xffff_fffeL * NANOS_PER_SECOND) - 1;

  private static final int EVENT_TIME_BYTES = 10;
  private static final byte[] HEX_DIGITS = "0123456789abcdef".getBytes(US_ASCII);
  private static final String BODY_KEY_PREFIX = "body_";

  /// The fields that a map body may supply if the record does not.
  private static final Set<OtlpField> BODY_SUPPLIED_FIELDS =
      EnumSet.of(
          OtlpField.BODY,
          OtlpField.SEVERITY_TEXT,
          OtlpField.EVENT_NAME,
          OtlpField.TRACE_ID,
          OtlpField.SPAN_ID);

  private final MsgpackWriter out;
  private final long receivedNanos;
  private final MsgpackWriter body = new MsgpackWriter();
  private final MsgpackCursor cursor = new MsgpackCursor();
  private final KeyIndex<OtlpField> fieldsByKey = new KeyIndex<>();
  private final Set<OtlpField> writtenFields = EnumSet.noneOf(OtlpField.class);
  private final byte[] eventTime = {(byte) 0xd7, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  private byte[] hexBuffer = new byte[32];

  LogRecordEncoder(MsgpackWriter out, long receivedMillis) {
    this.out = out;
    this.receivedNanos = TimeUnit.MILLISECONDS.toNanos(receivedMillis);
    for (OtlpField field : OtlpField.values()) {
      fieldsByKey.put(field.getKey().getBytes(US_ASCII), field);
    }
  }

  /// Appends the entry of the record in `reader`. After an exception the output has a partial one.
  ///
  /// @param invalidIdMask has the bit `1 << fieldNumber` for each id that contains the sender's
  ///   text, because that is not hexadecimal. Unless it is 0, the entry is a reject
  void encodeRecord(ProtobufReader reader, int invalidIdMask) throws IOException {
    var in = reader.in;
    int entryStart = out.size();
    out.writeArrayHeader(2).writeRaw(eventTime, 0, EVENT_TIME_BYTES);
    int recordStart = out.openMap();
    writtenFields.clear();
    body.clear();
    long timeNanos = 0;
    long observedNanos = 0;
    long severityNumber = 0;
    long droppedCount = 0;
    long flags = 0;
    long severityText = EMPTY_RANGE;
    long eventName = EMPTY_RANGE;
    long traceId = EMPTY_RANGE;
    long spanId = EMPTY_RANGE;
    int attributesStart = 0;
    int attributeCount = 0;
    for (int tag; (tag = in.readTag()) != 0; ) {
      switch (tag) {
        case TIME -> timeNanos = in.readFixed64();
        case OBSERVED_TIME -> observedNanos = in.readFixed64();
        case SEVERITY_NUMBER -> severityNumber = in.readEnum();
        case DROPPED_ATTRIBUTES_COUNT -> droppedCount = Integer.toUnsignedLong(in.readUInt32());
        case FLAGS -> flags = Integer.toUnsignedLong(in.readFixed32());
        case SEVERITY_TEXT -> severityText = reader.readRange();
        case EVENT_NAME -> eventName = reader.readRange();
        case TRACE_ID -> traceId = reader.readRange();
        case SPAN_ID -> spanId = reader.readRange();
        case BODY -> reader.mergeAnyValue(body, 0, MAX_DEPTH);
        case ATTRIBUTE -> {
          if (attributeCount++ == 0) {
            attributesStart = writeKey(OtlpField.ATTRIBUTES).openMap();
          }
          reader.copyKeyValue(out, MAX_DEPTH - 2);
          out.closeContainer(attributesStart, attributeCount);
        }
        default -> reader.skipField(tag);
      }
    }
    writeString(OtlpField.SEVERITY_TEXT, reader, severityText);
    writeNumber(OtlpField.SEVERITY_NUMBER, severityNumber);
    writeString(OtlpField.EVENT_NAME, reader, eventName);
    writeId(OtlpField.TRACE_ID, reader, traceId, (invalidIdMask & (1 << TRACE_ID_NUMBER)) == 0);
    writeId(OtlpField.SPAN_ID, reader, spanId, (invalidIdMask & (1 << SPAN_ID_NUMBER)) == 0);
    writeNumber(OtlpField.TRACE_FLAGS, flags);
    writeNumber(OtlpField.DROPPED_ATTRIBUTES_COUNT, droppedCount);
    long eventNanos = writeTimes(timeNanos, observedNanos);
    int bodyFieldCount = writeBody();
    out.closeContainer(recordStart, writtenFields.size() + bodyFieldCount);
    putTime(out.getBytes(), recordStart - Long.BYTES, eventNanos);
    if (invalidIdMask != 0) {
      byte[] record = Arrays.copyOfRange(out.getBytes(), recordStart, out.size());
      RejectEntry.writeHeader(RejectEntry.Reason.INVALID_ID, eventNanos, out.truncate(entryStart));
      out.writeRaw(record, 0, record.length);
    }
  }

  /// Writes the time fields, and returns the event time.
  private long writeTimes(long timeNanos, long observedNanos) {
    if (isEventTime(observedNanos)) {
      putTime(eventTime, EVENT_TIME_BYTES - Long.BYTES, observedNanos);
      writeKey(OtlpField.OBSERVED_TIME).writeRaw(eventTime, 0, EVENT_TIME_BYTES);
    } else if (observedNanos != 0) {
      var timestamp = ByteBuffer.allocate(12);
      timestamp.putInt((int) Long.remainderUnsigned(observedNanos, NANOS_PER_SECOND));
      timestamp.putLong(Long.divideUnsigned(observedNanos, NANOS_PER_SECOND));
      writeKey(OtlpField.OBSERVED_TIME).writeExtension((byte) -1, timestamp.array());
    }
    if (isEventTime(timeNanos)) {
      return timeNanos;
    }
    if (timeNanos != 0) {
      writeKey(OtlpField.TIME_UNIX_NANO).writeString(Long.toUnsignedString(timeNanos));
    }
    return isEventTime(observedNanos) ? observedNanos : receivedNanos;
  }

  private static boolean isEventTime(long epochNanos) {
    return epochNanos > 0 && epochNanos <= MAX_EVENT_NANOS;
  }

  private static void putTime(byte[] bytes, int offset, long epochNanos) {
    Bytes.putInt(bytes, offset, (int) (epochNanos / NANOS_PER_SECOND));
    Bytes.putInt(bytes, offset + Integer.BYTES, (int) (epochNanos % NANOS_PER_SECOND));
  }

  /// Writes the body. Returns the entry count of a map, whose entries become fields, or else 0.
  private int writeBody() {
    if (body.size() == 0) {
      return 0;
    }
    if (cursor.reset(body.getBytes(), 0).peekType() != ValueType.MAP) {
      writeKey(OtlpField.BODY).writeRaw(body.getBytes(), 0, body.size());
      return 0;
    }
    int entryCount = cursor.readMapHeader();
    fieldsByKey.rewind();
    for (int remaining = entryCount; remaining > 0; remaining--) {
      int keyStart = cursor.getPosition();
      OtlpField field = fieldsByKey.read(cursor);
      if (field == null
          || (BODY_SUPPLIED_FIELDS.contains(field) && !writtenFields.contains(field))) {
        out.writeRaw(body.getBytes(), keyStart, cursor.getPosition());
      } else {
        out.writeString(BODY_KEY_PREFIX + field.getKey());
      }
      out.copyValue(cursor);
    }
    return entryCount;
  }

  private void writeId(OtlpField field, ProtobufReader reader, long range, boolean isBinary) {
    if (!isBinary) {
      writeString(field, reader, range);
      return;
    }
    int start = ProtobufReader.getStart(range);
    int length = ProtobufReader.getEnd(range) - start;
    hexBuffer = Bytes.ensureCapacity(hexBuffer, 2 * length);
    int setBits = 0;
    for (int i = 0; i < length; i++) {
      int value = reader.bytes[start + i] & 0xff;
      hexBuffer[2 * i] = HEX_DIGITS[value >> 4];
      hexBuffer[(2 * i) + 1] = HEX_DIGITS[value & 0xf];
      setBits |= value;
    }
    // OTLP defines an id of zeros as absent.
    if (setBits != 0) {
      writeKey(field).writeString(hexBuffer, 0, 2 * length);
    }
  }

  private void writeString(OtlpField field, ProtobufReader reader, long range) {
    if (range != EMPTY_RANGE) {
      reader.writeString(range, writeKey(field));
    }
  }

  private void writeNumber(OtlpField field, long value) {
    if (value != 0) {
      writeKey(field).writeLong(value);
    }
  }

  private MsgpackWriter writeKey(OtlpField field) {
    writtenFields.add(field);
    return field.writeKey(out);
  }
}
