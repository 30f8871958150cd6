package dev.sediment.transform.join;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.transform.join.EventMasker.Text;

/// Recognizes a stack trace that only contains a mask's opening text, as `SQLException: BEGIN
/// failed` does. A secret in an exception's message ends before the frames.
final class FrameMatchDetector {
  private FrameMatchDetector() {}

  /// Returns true if `open` has a frame, and no unfinished match starts after its last one.
  static boolean hasFrameAfterMatchStarts(OpenEvent open, MsgpackWriter record) {
    if (open.state == TraceState.PATTERN) {
      return false;
    }
    Event event = open.record.toEvent(record);
    LogLine line = open.reader;
    line.read(event);
    int framesEnd = findFramesEnd(event.bytes, line.textStart, line.textEnd);
    if (framesEnd < 0) {
      return false;
    }
    List<Text> texts = new ArrayList<>(List.of(new Text(event.bytes, framesEnd, line.textEnd)));
    open.tentativeLines.forEach(
        next -> texts.add(new Text(next.event().bytes, next.textStart(), next.textEnd())));
    return !line.getMasker().maskTexts(line.getFieldName(), null, texts, false).isUndecided();
  }

  /// Returns the offset after the last frame, or -1. A Python frame includes its source line.
  private static int findFramesEnd(byte[] bytes, int from, int to) {
    var text = new TraceLine();
    int framesEnd = -1;
    boolean followsPythonLocation = false;
    for (int start = from, end = from; start < to; start = end) {
      do {
        end++;
      } while (end < to && bytes[end - 1] != '\n');
      text.reset(bytes, start, end);
      if (text.isFrame()
          || text.isRubyFrame()
          || text.isPhpFrame()
          || text.isGoLocation()
          || (followsPythonLocation && text.isIndented())) {
        framesEnd = end;
      }
      followsPythonLocation = text.startsWith("  File \"");
    }
    return framesEnd;
  }
}
