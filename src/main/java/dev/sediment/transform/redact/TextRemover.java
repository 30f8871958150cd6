package dev.sediment.transform.redact;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.filter.regex.SpanConsumer;
import dev.sediment.transform.redact.RawKeyScanner.Syntax;
import org.jspecify.annotations.Nullable;

/// Removes fields from unparsed text, whole or in parts. A member such as `"name":value` is deleted
/// with one comma. The value of `name=value` is replaced by a marker, as is a member whose value
/// has no end. Not thread-safe.
final class TextRemover {
  // A key may span two parts.
  private static final int MAX_KEY_BYTES = 1024;
  private static final byte[] NO_MARKER = {};

  private final RawKeyScanner keys = new RawKeyScanner();
  private final RawValueScanner values = new RawValueScanner();
  private final Replacement replacement;
  private @Nullable TextContext nextContext;

  TextRemover(Replacement replacement) {
    this.replacement = replacement;
  }

  /// Appends the text to `out` without the fields in `scope`.
  void removeFields(byte[] text, int from, int to, RemoveScope scope, MsgpackWriter out) {
    removeFields(text, from, from, to, scope, true, out);
  }

  /// Appends one part to `out`. Returns the context for the next part, or null if there is none.
  ///
  /// @param window the prefix of `context`, followed by the part
  @Nullable TextContext removeFromPart(
      TextContext context,
      MsgpackWriter window,
      RemoveScope scope,
      boolean isLast,
      MsgpackWriter out) {
    removeFields(window.getBytes(), 0, context.emitStart(), window.size(), scope, isLast, out);
    return nextContext;
  }

  /// Passes `consumer` each field in `scope` of `lines`, which end with a line feed at `to`.
  /// Returns null if no value is open there. Otherwise returns text that is equivalent to its key
  /// and nesting, which is empty if they are too long.
  byte @Nullable [] findFields(byte[] lines, int to, RemoveScope scope, SpanConsumer consumer) {
    for (int offset = 0; keys.findKey(lines, offset, to, scope); ) {
      offset = values.findValueEnd(lines, keys, to, false);
      consumer.accept(keys.keyStart, offset);
      if (values.isOpen) {
        TextContext context = createOpenValueContext(lines, Math.max(0, keys.keyStart - 1), to, to);
        return context == null ? new byte[0] : context.prefix();
      }
    }
    return null;
  }

  private void removeFields(
      byte[] text,
      int from,
      int emitStart,
      int to,
      RemoveScope scope,
      boolean isLast,
      MsgpackWriter out) {
    int copiedEnd = emitStart;
    int scanStart = from;
    nextContext = null;
    while (keys.findKey(text, scanStart, to, scope)) {
      int valueEnd = values.findValueEnd(text, keys, to, isLast);
      boolean isContinued = values.isOpen && !isLast;
      boolean isMember = keys.syntax == Syntax.MEMBER;
      boolean removesKey = isMember || replacement == Replacement.SAME_LENGTH;
      int start = removesKey ? keys.keyStart : values.valueStart;
      int end = isContinued ? to - values.getTailLength() : valueEnd;
      if (isMember && !values.isOpen && replacement == Replacement.MARKER) {
        int commaOffset = findPrecedingComma(text, copiedEnd, start);
        end = commaOffset < start ? end : skipFollowingComma(text, end, to);
        start = commaOffset;
      }
      if (end > Math.max(start, copiedEnd)) {
        boolean hasMarker = isMember ? values.isOpen && isLast : start >= emitStart;
        start = Math.max(start, copiedEnd);
        out.writeRaw(text, /* start= */ copiedEnd, /* end= */ start);
        replacement.writeSpan(hasMarker ? Replacement.REMOVED_MARKER : NO_MARKER, end - start, out);
        copiedEnd = end;
      }
      if (isContinued) {
        out.writeRaw(text, copiedEnd, Math.max(copiedEnd, end));
        nextContext = createOpenValueContext(text, Math.max(from, keys.keyStart - 1), end, to);
        return;
      }
      scanStart = end;
    }
    out.writeRaw(text, copiedEnd, to);
    if (!isLast) {
      byte[] tail = Arrays.copyOfRange(text, Math.max(scanStart, to - MAX_KEY_BYTES), to);
      nextContext = new TextContext(tail, 0, tail.length);
    }
  }

  private @Nullable TextContext createOpenValueContext(
      byte[] text, int start, int tailStart, int to) {
    var prefix = new MsgpackWriter();
    if (values.valueStart - start > MAX_KEY_BYTES
        || !values.writeOpenValue(prefix.writeRaw(text, start, values.valueStart))) {
      return null;
    }
    int emitStart = prefix.size();
    return new TextContext(prefix.writeRaw(text, tailStart, to).toByteArray(), 0, emitStart);
  }

  /// Returns the offset of a comma that only spaces separate from `end`, or else `end`.
  private static int findPrecedingComma(byte[] text, int from, int end) {
    int offset = end - 1;
    while (offset >= from && text[offset] == ' ') {
      offset--;
    }
    return offset >= from && text[offset] == ',' ? offset : end;
  }

  private static int skipFollowingComma(byte[] text, int offset, int to) {
    if (offset < to && text[offset] == ',') {
      offset++;
      while (offset < to && text[offset] == ' ') {
        offset++;
      }
    }
    return offset;
  }

  void releaseBuffers() {
    keys.releaseBuffers();
    values.releaseBuffers();
  }
}
