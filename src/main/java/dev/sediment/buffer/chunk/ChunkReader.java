package dev.sediment.buffer.chunk;

import static dev.sediment.codec.time.TimestampParser.NANOS_PER_SECOND;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.event.EventSink;
import dev.sediment.event.EventSource;
import dev.sediment.event.RecordEditor;
import dev.sediment.event.RejectEntry;
import dev.sediment.util.Bytes;
import org.jspecify.annotations.Nullable;

/// Reads the events of every intact frame of a sealed chunk, skipping corrupt ranges. Allocates
/// nothing per event, and buffers at most one record or one small frame. Not thread-safe.
public final class ChunkReader implements EventSource {
  private static final int STATUS_MASK = (1 << ChunkFormat.STATUS_BITS) - 1;
  private static final int STRING_CACHE_SIZE = 256;
  private static final String OVERSIZED_MARKER_REASON =
      "the group marker is larger than " + (ChunkFormat.MAX_GROUP_MARKER_BYTES >> 10) + " KiB";

  private final Chunk chunk;
  private final Path file;
  private final @Nullable String addressField;
  private final RecordEditor editor = new RecordEditor();
  private final EntryHeaderParser headerParser = new EntryHeaderParser();
  private final Event event = new Event();
  private final byte[][] cachedStringBytes = new byte[STRING_CACHE_SIZE][];
  private final String[] cachedStrings = new String[STRING_CACHE_SIZE];

  private String lastPeer = "";
  private RecordEditor.@Nullable Entry addressEntry;
  private long firstFrameOffset;
  private long position;
  private long missingEventCount;
  private boolean corrupt;

  public ChunkReader(Chunk chunk, Path file, @Nullable String addressField) {
    this.addressField = addressField;
    this.chunk = chunk;
    this.file = file;
  }

  @Override
  public boolean read(EventSink sink) throws IOException {
    if (Files.notExists(file)) {
      missingEventCount = chunk.eventCount();
      return true;
    }
    try (FileChannel channel = FileChannel.open(file)) {
      var readBuffer = new FileReadBuffer(channel);
      var scanner = new FrameScanner(chunk, readBuffer);
      long eventCount = 0;
      for (FrameHeader header; (header = scanner.nextFrame()) != null; ) {
        long endOffset = scanner.getFrameEndOffset();
        if (endOffset > firstFrameOffset && !readFrame(header, endOffset, readBuffer, sink)) {
          return false;
        }
        eventCount += header.eventCount();
      }
      missingEventCount = chunk.eventCount() - eventCount;
      corrupt = scanner.isCorrupt();
      return true;
    }
  }

  /// Reads a chunk that may still grow, through `channel`: the intact frames from `startOffset`,
  /// which is 0 or an earlier result, that end at or before `maxOffset`. Returns the offset after
  /// the last one that `sink` accepted entirely.
  public long readFrames(FileChannel channel, long startOffset, long maxOffset, EventSink sink)
      throws IOException {
    var readBuffer = new FileReadBuffer(channel);
    var scanner = new FrameScanner(chunk, readBuffer);
    scanner.skipTo(startOffset);
    long offset = startOffset;
    for (FrameHeader header; (header = scanner.nextFrame()) != null; ) {
      long endOffset = scanner.getFrameEndOffset();
      if (endOffset > maxOffset || !readFrame(header, endOffset, readBuffer, sink)) {
        break;
      }
      offset = endOffset;
    }
    return offset;
  }

  /// Makes reads omit the events of the frames that end at or before the file offset `offset`.
  public void skipFramesBefore(long offset) {
    firstFrameOffset = offset;
  }

  /// Returns the file offset of the end of the current event.
  public long getPosition() {
    return position;
  }

  /// Returns the chunk's event count minus the events found by the last complete read.
  public long getMissingEventCount() {
    return missingEventCount;
  }

  /// Returns true if the last complete read found corruption, which includes truncation.
  public boolean isCorrupt() {
    return corrupt || missingEventCount > 0;
  }

  private boolean readFrame(
      FrameHeader header, long endOffset, FileReadBuffer readBuffer, EventSink sink)
      throws IOException {
    position = endOffset - header.payloadLength();
    event.tag = readString(readBuffer);
    String peer = readString(readBuffer);
    event.sender = peer;
    event.arrivalMillis = header.arrivalMillis();
    if (addressField != null && (addressEntry == null || !peer.equals(lastPeer))) {
      lastPeer = peer;
      addressEntry = RecordEditor.Entry.of(addressField, peer);
    }
    int tokenLength = readVarint(readBuffer);
    position += tokenLength;

    GroupFields groupFields = null;
    while (position < endOffset) {
      int itemHeader = readVarint(readBuffer);
      int length = itemHeader >>> ChunkFormat.STATUS_BITS;
      int offset = readBuffer.loadRange(position, length);
      position += length;
      EntryStatus status = EntryStatus.fromCode(itemHeader & STATUS_MASK);
      populateEvent(status, readBuffer.getBytes(), offset, offset + length, header.arrivalMillis());
      if (status == EntryStatus.VALID && headerParser.isGroupMarker()) {
        groupFields = null;
        if (length <= ChunkFormat.MAX_GROUP_MARKER_BYTES) {
          if (headerParser.isGroupStart()) {
            groupFields = new GroupFields(event.bytes, event.start);
          }
          continue;
        }
        GroupFields.renameMarkerFields(event);
        event.error = OVERSIZED_MARKER_REASON;
        setArrivalTime(header.arrivalMillis());
      }
      Event row = groupFields == null ? event : groupFields.addFields(event);
      if (status == EntryStatus.INVALID_TIME) {
        row = readRejectEntry(groupFields);
      }
      // An existing field is replaced, so that a sender cannot spoof its address.
      if (!sink.accept(addressEntry == null ? row : editor.put(row, addressEntry))) {
        return false;
      }
    }
    return true;
  }

  private void populateEvent(
      EntryStatus status, byte[] bytes, int startOffset, int endOffset, long arrivalMillis) {
    boolean isValid = status == EntryStatus.VALID;
    boolean hasHeader = isValid || status == EntryStatus.NOT_A_MAP;
    if (hasHeader) {
      headerParser.parse(bytes, startOffset);
    }
    if (hasHeader && headerParser.hasTime()) {
      event.epochSecond = headerParser.epochSecond;
      event.nano = headerParser.nanoOfSecond;
    } else {
      setArrivalTime(arrivalMillis);
    }
    event.error = status.rejectReason;
    event.hasContinuation = status == EntryStatus.CONTINUED;
    if (isValid) {
      event.setRecord(bytes, headerParser.recordStart, endOffset);
      event.setMetadata(bytes, headerParser.metadataStart, headerParser.metadataEnd);
    } else {
      event.setRecord(bytes, startOffset, endOffset).setMetadata(bytes, 0, 0);
    }
  }

  /// Returns the current event, which is a reject, with its own reason if it is a [RejectEntry].
  private Event readRejectEntry(@Nullable GroupFields groupFields) {
    RejectEntry.Reason reason = RejectEntry.findReason(event.bytes, event.start, event.end);
    if (reason == null) {
      return event;
    }
    long epochNanos = RejectEntry.getEpochNanos(event.bytes, event.start);
    if (epochNanos > 0) {
      event.epochSecond = epochNanos / NANOS_PER_SECOND;
      event.nano = (int) (epochNanos % NANOS_PER_SECOND);
    }
    event.start += RejectEntry.HEADER_BYTES;
    event.error = reason.message;
    return groupFields == null || reason == RejectEntry.Reason.GROUP_TOO_LARGE
        ? event
        : groupFields.addFieldsToReject(event);
  }

  private void setArrivalTime(long arrivalMillis) {
    event.epochSecond = Math.floorDiv(arrivalMillis, 1000);
    event.nano = Math.floorMod(arrivalMillis, 1000) * 1_000_000;
  }

  /// Reads a tag or peer through a direct-mapped cache, so recurring values share one instance.
  private String readString(FileReadBuffer readBuffer) throws IOException {
    int length = readVarint(readBuffer);
    int offset = readBuffer.loadRange(position, length);
    position += length;
    byte[] bytes = readBuffer.getBytes();
    int slot = Bytes.hash(bytes, offset, offset + length) & (STRING_CACHE_SIZE - 1);
    byte[] cachedBytes = cachedStringBytes[slot];
    if (cachedBytes == null
        || !Arrays.equals(cachedBytes, 0, cachedBytes.length, bytes, offset, offset + length)) {
      cachedStringBytes[slot] = Arrays.copyOfRange(bytes, offset, offset + length);
      cachedStrings[slot] = new String(bytes, offset, length, UTF_8);
    }
    return cachedStrings[slot];
  }

  private int readVarint(FileReadBuffer readBuffer) throws IOException {
    int value = 0;
    for (int shift = 0; ; shift += 7) {
      int offset = readBuffer.loadRange(position++, 1);
      byte nextByte = readBuffer.getBytes()[offset];
      value |= (nextByte & 0x7f) << shift;
      if (nextByte >= 0) {
        return value;
      }
    }
  }
}
