package dev.sediment.receiver.http.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.codec.time.TimestampParser;
import dev.sediment.util.Bytes;
import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// Pairs each record of one request with its event time: the request's `time` parameter, else the
/// record's `time` field, else nil, which the buffer reads as the arrival time. The field is kept,
/// since the event time does not preserve its unit, zone or type.
final class FluentdEntryWriter {
  private static final byte[] TIME_KEY = "time".getBytes(UTF_8);
  private static final int FLUSH_THRESHOLD_BYTES = 32 << 10;
  private static final byte TIMESTAMP_EXTENSION_TYPE = -1;
  // EventTime has 32 bits, and its two largest values are Fluent Bit's group markers.
  private static final long MAX_EVENT_TIME_SECOND = 0xffff_fffdL;

  private final String tag;
  private final @Nullable Instant requestTime;
  private final EntrySink sink;
  private final MsgpackWriter entries = new MsgpackWriter();
  private final MsgpackCursor cursor = new MsgpackCursor();
  private final TimestampParser timestampParser = new TimestampParser();
  private final byte[] eventTime = {(byte) 0xd7, 0, 0, 0, 0, 0, 0, 0, 0, 0};

  FluentdEntryWriter(String tag, @Nullable Instant requestTime, EntrySink sink) {
    this.tag = tag;
    this.requestTime = requestTime;
    this.sink = sink;
  }

  /// Parses the value of a `time` parameter. Returns null if it is empty or zero, which Fluentd
  /// reads as the arrival time.
  static @Nullable Instant parseTimeParameter(String value) throws InvalidInputException {
    if (value.matches("0*(\\.0*)?")) {
      return null;
    }
    if (value.matches("\\d{1,10}(\\.\\d{1,30})?")) {
      var seconds = new BigDecimal(value);
      return Instant.ofEpochSecond(
          seconds.longValue(), seconds.remainder(BigDecimal.ONE).movePointRight(9).longValue());
    }
    var parser = new TimestampParser();
    // An unescaped plus sign before the UTC offset was decoded as a space.
    byte[] encodedValue = MsgpackWriter.encodeString(value.replaceFirst(" (?=[\\d:]{2,5}$)", "+"));
    if (!readTime(parser, new MsgpackCursor(encodedValue, 0))) {
      throw new InvalidInputException(
          "the time parameter must be Unix seconds, such as 1767225600.5, or an ISO 8601 time with"
              + " a UTC offset");
    }
    return Instant.ofEpochSecond(parser.getEpochSecond(), parser.getNano());
  }

  /// Adds a well-formed msgpack value. The buffer rejects it unless it is a valid record.
  void addRecord(byte[] record, int start, int end) throws IOException {
    entries.writeArrayHeader(2);
    cursor.reset(record, start);
    if (requestTime == null
        && cursor.peekType() == ValueType.MAP
        && cursor.seekToKey(TIME_KEY)
        && readTime(timestampParser, cursor)) {
      writeTime(timestampParser.getEpochSecond(), timestampParser.getNano());
    } else {
      writeRequestTime();
    }
    addEntry(record, start, end);
  }

  /// Adds a msgpack value that already has a time.
  void addEntry(byte[] entry, int start, int end) throws IOException {
    if (entries.writeRaw(entry, start, end).size() >= FLUSH_THRESHOLD_BYTES) {
      flushEntries();
    }
  }

  /// Adds a record over the size limit, whose msgpack is `header` followed by `remainder`.
  void addOversizedRecord(byte[] header, InputStream remainder) throws IOException {
    flushEntries();
    entries.writeArrayHeader(2);
    writeRequestTime();
    var prefix = new ByteArrayInputStream(entries.writeRaw(header, 0, header.length).toByteArray());
    entries.clear();
    addOversizedEntry(new SequenceInputStream(prefix, remainder));
  }

  void addOversizedEntry(InputStream entry) throws IOException {
    flushEntries();
    sink.addOversizedEntry(tag, entry);
  }

  void flushEntries() throws IOException {
    if (entries.size() > 0) {
      sink.addEntries(tag, entries.getBytes(), 0, entries.size());
      entries.clear();
    }
  }

  /// Reads only values with one reading: a time with a UTC offset, or an epoch value after 1970.
  private static boolean readTime(TimestampParser parser, MsgpackCursor value) {
    int start = value.getPosition();
    if (parser.readStrict(value)) {
      return true;
    }
    value.seek(start);
    if (parser.read(value, null, ZoneOffset.UTC)) {
      return parser.isEpochValue() && parser.getEpochSecond() > 0;
    }
    value.seek(start);
    return parser.isAmbiguous() && parser.read(value, ChronoUnit.SECONDS, ZoneOffset.UTC);
  }

  private void writeRequestTime() {
    if (requestTime == null) {
      entries.writeNil();
    } else {
      writeTime(requestTime.getEpochSecond(), requestTime.getNano());
    }
  }

  private void writeTime(long epochSecond, int nano) {
    if (epochSecond < 0 || epochSecond > MAX_EVENT_TIME_SECOND) {
      entries.writeExtension(
          TIMESTAMP_EXTENSION_TYPE,
          ByteBuffer.allocate(12).putInt(nano).putLong(epochSecond).array());
      return;
    }
    Bytes.putInt(eventTime, 2, (int) epochSecond);
    Bytes.putInt(eventTime, 6, nano);
    entries.writeRaw(eventTime, 0, eventTime.length);
  }
}
