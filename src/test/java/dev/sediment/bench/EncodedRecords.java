package dev.sediment.bench;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.util.Bytes;

/// A workload's records, pre-encoded so that the sender uses little CPU.
final class EncodedRecords {
  private final String tag;
  private final byte[] bytes;

  /// Each record is preceded by its four-byte length.
  private final int[] startOffsets;

  EncodedRecords(String tag, byte[] bytes, int recordCount) {
    this.tag = tag;
    this.bytes = bytes;
    startOffsets = new int[recordCount];
    for (int index = 0, offset = 0; index < recordCount; index++) {
      startOffsets[index] = offset + Integer.BYTES;
      offset = getEndOffset(startOffsets[index]);
    }
  }

  String getTag() {
    return tag;
  }

  double getBytesPerRecord() {
    return (double) bytes.length / startOffsets.length - Integer.BYTES;
  }

  /// Clears `batch` and adds the events from `startIndex` to `endIndex`, exclusive.
  EntryBatch fillBatch(EntryBatch batch, long startIndex, long endIndex) {
    batch.clear();
    for (long eventIndex = startIndex; eventIndex < endIndex; eventIndex++) {
      int startOffset = getStartOffset(eventIndex);
      batch.add(Workload.getEventTime(eventIndex), bytes, startOffset, getEndOffset(startOffset));
    }
    return batch;
  }

  /// Appends one event as a Message mode request, as Docker's log driver and Python's logger send
  /// it.
  void appendMessage(MsgpackWriter out, long eventIndex) {
    appendTimeAndRecord(out.writeArrayHeader(3).writeString(tag), eventIndex);
  }

  /// Appends the events from `startIndex` to `endIndex`, exclusive, as entries.
  MsgpackWriter appendEntries(MsgpackWriter out, long startIndex, long endIndex) {
    for (long eventIndex = startIndex; eventIndex < endIndex; eventIndex++) {
      appendTimeAndRecord(out.writeArrayHeader(2), eventIndex);
    }
    return out;
  }

  private void appendTimeAndRecord(MsgpackWriter out, long eventIndex) {
    int startOffset = getStartOffset(eventIndex);
    out.writeLong(Workload.getEventTime(eventIndex).getEpochSecond())
        .writeRaw(bytes, startOffset, getEndOffset(startOffset));
  }

  private int getStartOffset(long eventIndex) {
    return startOffsets[(int) (eventIndex % startOffsets.length)];
  }

  private int getEndOffset(int startOffset) {
    return startOffset + Bytes.getInt(bytes, startOffset - Integer.BYTES);
  }
}
