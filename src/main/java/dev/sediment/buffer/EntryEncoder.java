package dev.sediment.buffer;

import static dev.sediment.event.Event.MAX_RECORD_BYTES;

import dev.sediment.buffer.chunk.ChunkFormat;
import dev.sediment.buffer.chunk.EntryHeaderParser;
import dev.sediment.buffer.chunk.EntryStatus;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.event.RejectEntry;
import java.util.concurrent.atomic.LongAdder;

/// Splits a request into entries, validates each and writes it as a chunk item. Never fails on
/// input: an invalid entry becomes a reject, and encoding continues after it. Not thread-safe.
final class EntryEncoder {
  private static final int MAX_FRAGMENT_BYTES = 64 << 10;
  private static final int NEED_MORE_INPUT = -1;

  private final EntryHeaderParser headerParser = new EntryHeaderParser();
  private final PagedBuffer out;
  private final LongAdder groupMarkerCount;

  /// False for entries as a sender wrote them, which must not be read as a [RejectEntry].
  boolean acceptsRejectEntries;

  // These describe the entries since the last reset.
  int eventCount;
  boolean hasSubSecondTime;
  boolean isGroupOpen;

  // Remainder of an invalid entry, which is skipped without recursion and possibly across calls.
  private long remainingValueCount;
  private long remainingPayloadBytes;

  EntryEncoder(PagedBuffer out, LongAdder groupMarkerCount) {
    this.out = out;
    this.groupMarkerCount = groupMarkerCount;
  }

  void reset() {
    eventCount = 0;
    hasSubSecondTime = false;
    isGroupOpen = false;
    remainingValueCount = 0;
    remainingPayloadBytes = 0;
  }

  /// Encodes the entries in `[startOffset, endOffset)`, and returns the first unconsumed offset.
  ///
  /// @param endOfInput true if the request ends at `endOffset`. Otherwise the caller passes the
  ///   unconsumed bytes again with more input, up to one byte more than the record size limit.
  int encodeEntries(byte[] bytes, int startOffset, int endOffset, boolean endOfInput) {
    int offset = startOffset;
    if (isEntryIncomplete()) {
      int skippedOffset = skipInvalidEntry(bytes, startOffset, endOffset);
      offset = writeFragments(bytes, startOffset, skippedOffset, endOffset, endOfInput);
    }
    while (offset < endOffset && !isEntryIncomplete()) {
      int itemEnd =
          isNonEntry(bytes[offset])
              ? findNonEntryRunEnd(bytes, offset, endOffset, endOfInput)
              : offset;
      if (itemEnd > offset) {
        writeItem(EntryStatus.NOT_AN_ENTRY, bytes, offset, itemEnd);
      } else if (itemEnd == offset) {
        itemEnd = encodeEntry(bytes, offset, endOffset, endOfInput);
      }
      if (itemEnd == NEED_MORE_INPUT) {
        break;
      }
      offset = itemEnd;
    }
    headerParser.releaseInput();
    return offset;
  }

  /// Returns true if a value that starts with `formatByte` cannot be a two-element array.
  private static boolean isNonEntry(byte formatByte) {
    return formatByte != (byte) 0x92 && (formatByte & 0xfe) != 0xdc;
  }

  /// A run of non-entry values is one reject, or a payload of zeros would yield one per byte.
  private static int findNonEntryRunEnd(
      byte[] bytes, int startOffset, int endOffset, boolean endOfInput) {
    int limit = startOffset + Math.min(endOffset - startOffset, MAX_FRAGMENT_BYTES);
    int offset = startOffset;
    while (offset < limit && isNonEntry(bytes[offset])) {
      int valueEnd =
          MsgpackFormat.getHeaderSize(bytes[offset]) == 0
              ? offset + 1
              : MsgpackFormat.findValueEnd(bytes, offset, limit, MsgpackFormat.MAX_DEPTH);
      if (valueEnd < 0) {
        break;
      }
      offset = valueEnd;
    }
    return endOfInput || limit < endOffset || (offset < endOffset && !isNonEntry(bytes[offset]))
        ? offset
        : NEED_MORE_INPUT;
  }

  private int encodeEntry(byte[] bytes, int startOffset, int endOffset, boolean endOfInput) {
    int limit = startOffset + Math.min(endOffset - startOffset, MAX_RECORD_BYTES);
    int itemEnd =
        MsgpackFormat.findValueEnd(bytes, startOffset, limit, MsgpackFormat.MAX_DEPTH + 1);
    if (itemEnd >= 0) {
      EntryStatus status = headerParser.parse(bytes, startOffset);
      if (status == EntryStatus.VALID && headerParser.isGroupMarker()) {
        writeGroupMarker(bytes, startOffset, itemEnd);
      } else if (status == EntryStatus.INVALID_TIME
          && !acceptsRejectEntries
          && RejectEntry.findReason(bytes, startOffset, itemEnd) != null) {
        writeItem(EntryStatus.NOT_AN_ENTRY, bytes, startOffset, itemEnd);
      } else {
        hasSubSecondTime |= headerParser.nanoOfSecond != 0;
        writeItem(status, bytes, startOffset, itemEnd);
      }
      return itemEnd;
    }
    boolean isTooDeep = itemEnd == MsgpackFormat.TOO_DEEP;
    return endOfInput || limit < endOffset
        ? encodeInvalidEntry(bytes, startOffset, endOffset, isTooDeep, endOfInput)
        : NEED_MORE_INPUT;
  }

  /// A marker is not an event, unless it is so large that the reader makes it a reject.
  private void writeGroupMarker(byte[] bytes, int startOffset, int endOffset) {
    isGroupOpen = headerParser.isGroupStart();
    writeItem(EntryStatus.VALID, bytes, startOffset, endOffset);
    if (endOffset - startOffset <= ChunkFormat.MAX_GROUP_MARKER_BYTES) {
      eventCount--;
      groupMarkerCount.increment();
    }
  }

  private int encodeInvalidEntry(
      byte[] bytes, int startOffset, int endOffset, boolean isTooDeep, boolean endOfInput) {
    remainingValueCount = 1;
    int skippedOffset = skipInvalidEntry(bytes, startOffset, endOffset);
    int itemEnd = isEntryIncomplete() ? endOffset : skippedOffset;
    if (itemEnd - startOffset > MAX_RECORD_BYTES) {
      return writeFragments(bytes, startOffset, skippedOffset, endOffset, endOfInput);
    }
    EntryStatus status = isTooDeep ? EntryStatus.TOO_DEEP : EntryStatus.MALFORMED_MSGPACK;
    writeItem(status, bytes, startOffset, itemEnd);
    remainingValueCount = 0;
    remainingPayloadBytes = 0;
    return itemEnd;
  }

  private int writeFragments(
      byte[] bytes, int startOffset, int skippedOffset, int endOffset, boolean endOfInput) {
    int itemEnd = skippedOffset;
    if (isEntryIncomplete() && endOfInput) {
      itemEnd = endOffset;
      remainingValueCount = 0;
      remainingPayloadBytes = 0;
    }
    int offset = startOffset;
    for (; itemEnd - offset > MAX_FRAGMENT_BYTES; offset += MAX_FRAGMENT_BYTES) {
      writeItem(EntryStatus.CONTINUED, bytes, offset, offset + MAX_FRAGMENT_BYTES);
    }
    EntryStatus status = isEntryIncomplete() ? EntryStatus.CONTINUED : EntryStatus.TOO_LARGE;
    writeItem(status, bytes, offset, itemEnd);
    return itemEnd;
  }

  private boolean isEntryIncomplete() {
    return remainingValueCount > 0 || remainingPayloadBytes > 0;
  }

  /// Continues skipping an invalid entry. The unused format byte 0xC1 counts as a one-byte value.
  private int skipInvalidEntry(byte[] bytes, int startOffset, int endOffset) {
    int offset = startOffset;
    while (isEntryIncomplete() && offset < endOffset) {
      if (remainingPayloadBytes > 0) {
        int skippedBytes = (int) Math.min(remainingPayloadBytes, endOffset - offset);
        offset += skippedBytes;
        remainingPayloadBytes -= skippedBytes;
      } else {
        int headerLength = Math.max(1, MsgpackFormat.getHeaderSize(bytes[offset]));
        if (headerLength > endOffset - offset) {
          break;
        }
        remainingValueCount += MsgpackFormat.getChildCount(bytes, offset) - 1;
        remainingPayloadBytes = MsgpackFormat.getPayloadSize(bytes, offset);
        offset += headerLength;
      }
    }
    return offset;
  }

  private void writeItem(EntryStatus status, byte[] bytes, int startOffset, int endOffset) {
    out.putVarint(((endOffset - startOffset) << ChunkFormat.STATUS_BITS) | status.code);
    out.put(bytes, startOffset, endOffset);
    if (status != EntryStatus.CONTINUED) {
      eventCount++;
    }
  }
}
