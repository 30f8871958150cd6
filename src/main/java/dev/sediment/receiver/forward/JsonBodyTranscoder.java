package dev.sediment.receiver.forward;

import module java.base;

import dev.sediment.buffer.BufferAppender.EntrySource;
import dev.sediment.codec.json.JsonNestingTracker;
import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;

/// Transcodes the body of a JSON request to msgpack, one entry at a time. A record or entry that is
/// malformed or nested too deeply is written as a string, so it becomes a reject without failing
/// its request. The stream does the same, without buffering, for one over the record size limit.
final class JsonBodyTranscoder extends InputStream {
  private static final byte STRING_32 = (byte) 0xdb;

  private final boolean messageMode;
  private final InputStream jsonStream;
  // Reads one entry ahead, because a msgpack string is length-prefixed.
  private final InputStream lookaheadStream;
  private final byte[] lookahead = new byte[16 << 10];
  private final JsonNestingTracker nestingTracker = new JsonNestingTracker();
  private final JsonToMsgpack parser = new JsonToMsgpack();
  private final MsgpackWriter encodedEntry = new MsgpackWriter();
  private ByteBuffer outputBuffer = ByteBuffer.allocate(0);
  private int lookaheadOffset;
  private int lookaheadEnd;
  private int passThroughBytes;
  private int separatorBytes;
  private boolean endOfInput;

  /// `body` is opened twice.
  JsonBodyTranscoder(EntrySource body, boolean messageMode) throws IOException {
    this.messageMode = messageMode;
    jsonStream = new BufferedInputStream(body.open());
    lookaheadStream = body.open();
    if (!messageMode) {
      nestingTracker.consumeAndCheckElementEnd((byte) lookaheadStream.read());
      separatorBytes = 1;
    }
  }

  /// Transcodes a body in memory: a record if `messageMode`, else an array of entries.
  static void transcode(byte[] json, int start, int end, boolean messageMode, MsgpackWriter out) {
    var parser = new JsonToMsgpack();
    if (messageMode) {
      transcodeValue(parser, json, start, end, out);
      return;
    }
    var nestingTracker = new JsonNestingTracker();
    nestingTracker.consumeAndCheckElementEnd(json[start]);
    for (int entryStart = start + 1; entryStart < end; ) {
      int entryEnd = nestingTracker.findElementEnd(json, entryStart, end);
      if (!JsonRequestScanner.isAllWhitespace(json, entryStart, entryEnd)) {
        transcodeValue(parser, json, entryStart, entryEnd, out);
      }
      entryStart = entryEnd + 1;
    }
  }

  private static void transcodeValue(
      JsonToMsgpack parser, byte[] json, int start, int end, MsgpackWriter out) {
    if (!parser.convert(json, start, end, out)) {
      out.writeString(json, start, end);
    }
  }

  @Override
  public int read() throws IOException {
    byte[] singleByte = new byte[1];
    return readNBytes(singleByte, 0, 1) == 0 ? -1 : singleByte[0] & 0xff;
  }

  @Override
  public int read(byte[] destination, int offset, int length) throws IOException {
    while (!outputBuffer.hasRemaining() && passThroughBytes == 0) {
      if (endOfInput) {
        return -1;
      }
      transcodeNextEntry();
    }
    if (outputBuffer.hasRemaining()) {
      int byteCount = Math.min(length, outputBuffer.remaining());
      outputBuffer.get(destination, offset, byteCount);
      return byteCount;
    }
    int byteCount = Math.min(length, passThroughBytes);
    readFully(destination, offset, byteCount);
    passThroughBytes -= byteCount;
    return byteCount;
  }

  @Override
  public void close() throws IOException {
    try (lookaheadStream) {
      jsonStream.close();
    }
  }

  private void transcodeNextEntry() throws IOException {
    jsonStream.skipNBytes(separatorBytes);
    separatorBytes = 1;
    int length = scanEntryLength();
    if (length > Event.MAX_RECORD_BYTES) {
      outputBuffer = ByteBuffer.allocate(1 + Integer.BYTES).put(STRING_32).putInt(length).flip();
      passThroughBytes = length;
      return;
    }
    byte[] json = new byte[length];
    readFully(json, 0, length);
    if (messageMode || !JsonRequestScanner.isAllWhitespace(json, 0, length)) {
      transcodeValue(parser, json, 0, length, encodedEntry.clear());
      outputBuffer = ByteBuffer.wrap(encodedEntry.getBytes(), 0, encodedEntry.size());
    }
  }

  private int scanEntryLength() throws IOException {
    int length = 0;
    while (!endOfInput) {
      int entryEnd = nestingTracker.findElementEnd(lookahead, lookaheadOffset, lookaheadEnd);
      length += entryEnd - lookaheadOffset;
      if (entryEnd < lookaheadEnd) {
        lookaheadOffset = entryEnd + 1;
        break;
      }
      lookaheadOffset = 0;
      lookaheadEnd = lookaheadStream.readNBytes(lookahead, 0, lookahead.length);
      endOfInput = lookaheadEnd == 0;
    }
    return length;
  }

  private void readFully(byte[] destination, int offset, int length) throws IOException {
    if (jsonStream.readNBytes(destination, offset, length) < length) {
      throw new EOFException("request body is shorter than its scanned length");
    }
  }
}
