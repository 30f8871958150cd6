package dev.sediment.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.time.TimestampParser;
import dev.sediment.event.Event;
import dev.sediment.util.ByteSearch;

/// Parses the lines of fluent-plugin-s3's archives: `time<TAB>tag<TAB>json`.
final class FluentdArchiveParser implements ParallelLineReader.InputLineParser {
  private final TimestampParser timestampParser = new TimestampParser();
  private final MsgpackWriter timestampWriter = new MsgpackWriter();
  private final MsgpackCursor cursor = new MsgpackCursor();
  private byte[] tagBytes = {};
  private String tag = "";

  /// Returns true if the first line of `in` is in the archive format.
  static boolean isArchive(StreamBuffer in) {
    int lineEnd = ByteSearch.find(in.bytes, in.position, in.limit, '\n');
    int timeEnd = ByteSearch.find(in.bytes, in.position, lineEnd, '\t');
    int jsonOffset = ByteSearch.find(in.bytes, timeEnd + 1, lineEnd, '\t') + 1;
    return jsonOffset < lineEnd
        && in.bytes[jsonOffset] == '{'
        && new FluentdArchiveParser().parseTime(in.bytes, in.position, timeEnd);
  }

  @Override
  public void parseLine(byte[] bytes, int start, int end, long lineNumber, RowBatch batch) {
    int timeEnd = ByteSearch.find(bytes, start, end, '\t');
    int tagEnd = ByteSearch.find(bytes, timeEnd + 1, end, '\t');
    if (tagEnd >= end) {
      String error = "expected a timestamp, a tag and JSON, separated by tabs";
      batch.addReject(lineNumber, error, bytes, start, end);
    } else if (!parseTime(bytes, start, timeEnd)) {
      batch.addReject(lineNumber, "column 1: not a timestamp", bytes, start, end);
    } else {
      if (!Arrays.equals(bytes, timeEnd + 1, tagEnd, tagBytes, 0, tagBytes.length)) {
        tagBytes = Arrays.copyOfRange(bytes, timeEnd + 1, tagEnd);
        tag = new String(tagBytes, UTF_8);
      }
      Event event = batch.addJsonRow(lineNumber, bytes, start, tagEnd + 1, end);
      event.tag = tag;
      event.epochSecond = timestampParser.getEpochSecond();
      event.nano = timestampParser.getNano();
    }
  }

  private boolean parseTime(byte[] bytes, int start, int end) {
    timestampWriter.clear().writeString(bytes, start, end);
    return timestampParser.read(cursor.reset(timestampWriter.getBytes(), 0), null, ZoneOffset.UTC);
  }
}
