package dev.sediment.receiver.http.otlp;

import module java.base;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.event.OtlpField;
import dev.sediment.event.RejectEntry;
import dev.sediment.event.RejectEntry.Reason;
import dev.sediment.receiver.http.body.EntrySink;
import dev.sediment.util.InvalidInputException;

/// Writes the entries of one request, in either encoding. The records of each scope follow a group
/// marker with the resource and the scope, whose fields the chunk's reader adds to them. Not
/// thread-safe.
final class OtlpEntryWriter {
  @FunctionalInterface
  interface LargeRecordParser {
    /// Returns the record in protobuf, with a placeholder from `strings` for each long string.
    ProtobufReader parseRecord(DeferredStrings strings) throws IOException;
  }

  /// `[EventTime(0xffffffff, 0), {` for a map of two entries.
  private static final byte[] GROUP_START_PREFIX = {
    (byte) 0x92, (byte) 0xd7, 0, -1, -1, -1, -1, 0, 0, 0, 0, (byte) 0x82
  };

  private static final int FLUSH_THRESHOLD_BYTES = 32 << 10;

  /// At most 800 bytes, which is within the default `limits.tag-length`.
  private static final int MAX_SERVICE_CODE_POINTS = 200;

  /// The name that OpenTelemetry's SDKs use if none is configured.
  private static final String DEFAULT_SERVICE_NAME = "unknown_service";

  private final BodyWindow window;
  private final EntrySink sink;
  private final MsgpackWriter out = new MsgpackWriter();
  private final LogRecordEncoder recordEncoder;

  private String tag = "";
  private byte[] encodedResource = {};
  private byte[] encodedScope = {};
  private boolean isMarkerPending;

  OtlpEntryWriter(BodyWindow window, long receivedMillis, EntrySink sink) {
    this.window = window;
    this.sink = sink;
    this.recordEncoder = new LogRecordEncoder(out, receivedMillis);
  }

  /// Sets the resource of the scopes that follow.
  void startResource(GroupSection resource) throws IOException {
    String resourceTag = createTag(resource.getServiceName());
    if (!resourceTag.equals(tag)) {
      flush();
      tag = resourceTag;
    }
    encodedResource = encodeSection(resource);
  }

  /// Sets the scope of the records that follow.
  void startScope(GroupSection scope) throws IOException {
    encodedScope = encodeSection(scope);
    isMarkerPending = true;
  }

  /// Writes the record in `reader`, or a reject of the `length` bytes at `offset` in the body.
  ///
  /// @param invalidIdMask as for [LogRecordEncoder#encodeRecord]
  void writeRecord(ProtobufReader reader, int invalidIdMask, long offset, long length)
      throws IOException {
    writePendingMarker();
    int entryStart = out.size();
    try {
      recordEncoder.encodeRecord(reader, invalidIdMask);
    } catch (InvalidProtocolBufferException e) {
      out.truncate(entryStart);
      boolean isTooDeep = e instanceof ProtobufReader.TooDeepException;
      writeUndecoded(isTooDeep ? Reason.TOO_DEEP : Reason.MALFORMED_PROTOBUF, offset, length);
    }
    flushIfFull();
  }

  /// Like [#writeRecord], for a record whose `length` exceeds the record size limit. Its entry is
  /// streamed as msgpack, so that `remove` and `mask` can search it if it becomes a reject.
  ///
  /// @param invalidIdMask is called after `parser`
  void writeLargeRecord(
      LargeRecordParser parser, IntSupplier invalidIdMask, long offset, long length)
      throws IOException {
    writePendingMarker();
    flush();
    var strings = new DeferredStrings();
    try {
      recordEncoder.encodeRecord(parser.parseRecord(strings), invalidIdMask.getAsInt());
    } catch (InvalidProtocolBufferException | InvalidInputException _) {
      out.clear();
      writeUndecoded(Reason.TOO_LARGE, offset, length);
      return;
    }
    try (InputStream entry = strings.expandPlaceholders(out.getBytes(), out.size())) {
      sink.addOversizedEntry(tag, entry);
    }
    out.clear();
  }

  /// Writes a reject of the `length` bytes at `offset` in the body.
  void writeUndecoded(Reason reason, long offset, long length) throws IOException {
    writePendingMarker();
    boolean isOversized = length > Event.MAX_RECORD_BYTES;
    if (isOversized) {
      flush();
    }
    RejectEntry.writeHeader(reason, 0, out);
    RejectEntry.writeUndecodedHeader(Math.toIntExact(length), out);
    if (isOversized) {
      var header = new ByteArrayInputStream(out.toByteArray());
      out.clear();
      try (var record = window.openRange(offset, length)) {
        sink.addOversizedEntry(tag, new SequenceInputStream(header, record));
      }
    } else {
      int start = window.loadRange(offset, (int) length);
      out.writeRaw(window.getBytes(), start, start + (int) length);
      flushIfFull();
    }
  }

  void flush() throws IOException {
    if (out.size() > 0) {
      sink.addEntries(tag, out.getBytes(), 0, out.size());
      out.clear();
    }
  }

  private void flushIfFull() throws IOException {
    if (out.size() >= FLUSH_THRESHOLD_BYTES) {
      flush();
    }
  }

  /// Returns `section` for a marker. If that omits values, also writes all of them as a reject.
  private byte[] encodeSection(GroupSection section) throws IOException {
    if (section.isOversized()) {
      RejectEntry.writeHeader(Reason.GROUP_TOO_LARGE, 0, out);
      section.writeRecord(out);
      flush();
    }
    return section.encodeForMarker();
  }

  private void writePendingMarker() {
    if (!isMarkerPending) {
      return;
    }
    isMarkerPending = false;
    out.writeRaw(GROUP_START_PREFIX, 0, GROUP_START_PREFIX.length);
    out.writeRaw(encodedResource, 0, encodedResource.length);
    out.writeRaw(encodedScope, 0, encodedScope.length);
  }

  /// Replaces whitespace and control characters, which a route's `match` cannot contain.
  private static String createTag(String serviceName) {
    var tag = new StringBuilder(OtlpField.TAG_PREFIX);
    (serviceName.isBlank() ? DEFAULT_SERVICE_NAME : serviceName)
        .codePoints()
        .limit(MAX_SERVICE_CODE_POINTS)
        .map(c -> Character.isWhitespace(c) || Character.isISOControl(c) ? '_' : c)
        .forEach(tag::appendCodePoint);
    return tag.toString();
  }
}
