package dev.sediment.transform.redact;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.filter.regex.ByteRegexMatcher;
import dev.sediment.filter.regex.SpanConsumer;

/// Replaces the matches of all [MaskRule]s in a text, whole or in parts. Every rule sees the
/// original text, and overlapping matches share one replacement. Not thread-safe.
final class TextMasker {
  /// The longest possible start of a match that is deferred to the next part.
  static final int MAX_DEFERRED_BYTES = 64 << 10;

  /// What is retained of each end of a possible match that is too long to defer.
  private static final int MAX_CONTEXT_BYTES = 4096;

  private static final int NO_MATCH = Integer.MAX_VALUE;

  private final ByteRegexMatcher[] matchers;
  private final byte[][] markers;
  private final int[] matchStarts;
  private final Replacement replacement;
  private int spanStart;
  private int spanEnd;
  private int spanRuleIndex;

  TextMasker(List<MaskRule> rules, Replacement replacement) {
    matchers =
        rules.stream().map(rule -> rule.pattern().createMatcher()).toArray(ByteRegexMatcher[]::new);
    markers = rules.stream().map(rule -> rule.replacement().getBytes(UTF_8)).toArray(byte[][]::new);
    matchStarts = new int[matchers.length];
    this.replacement = replacement;
  }

  /// Appends the masked text to `out` and returns true. If nothing matches, only returns false.
  boolean maskText(byte[] text, int from, int to, MsgpackWriter out) {
    int copiedEnd = from;
    for (startSearch(text, from, from, to); findSpan(); copiedEnd = spanEnd) {
      out.writeRaw(text, copiedEnd, spanStart);
      replacement.writeSpan(markers[spanRuleIndex], spanEnd - spanStart, out);
    }
    if (copiedEnd > from) {
      out.writeRaw(text, copiedEnd, to);
    }
    return copiedEnd > from;
  }

  /// Returns true if `predicate` accepts the bytes of a match, as ISO 8859-1. Stops at that match.
  boolean hasMatch(byte[] text, int from, int to, Predicate<String> predicate) {
    for (startSearch(text, from, from, to); findSpan(); ) {
      if (predicate.test(new String(text, spanStart, spanEnd - spanStart, ISO_8859_1))) {
        return true;
      }
    }
    return false;
  }

  /// Passes `consumer` each union of overlapping matches. Each rule searches from its element of
  /// `searchStarts`.
  void forEachSpan(byte[] text, int from, int to, int[] searchStarts, SpanConsumer consumer) {
    for (int i = 0; i < matchers.length; i++) {
      matchers[i].reset(text, from, to).skipTo(searchStarts[i]);
      advanceMatcher(i);
    }
    while (findSpan()) {
      consumer.accept(spanStart, spanEnd);
    }
  }

  /// Appends one masked part to `out`, and returns the context for the next part.
  ///
  /// @param window the prefix of `context`, followed by the part
  /// @param mayDefer whether a suffix that may be the start of a match moves to the next part
  TextContext maskPart(
      TextContext context,
      MsgpackWriter window,
      boolean isLast,
      boolean mayDefer,
      MsgpackWriter out) {
    byte[] text = window.getBytes();
    int end = window.size();
    int contextStart = end;
    int emitEnd = end;
    for (int i = 0; i < matchers.length && !isLast; i++) {
      int start = matchers[i].reset(text, 0, end).findPartialMatchStart(context.searchStart());
      contextStart = Math.min(contextStart, start);
      if (mayDefer && end - start <= MAX_DEFERRED_BYTES) {
        emitEnd = Math.min(emitEnd, Math.max(start, context.emitStart()));
      }
    }
    int copiedEnd = context.emitStart();
    for (startSearch(text, 0, context.searchStart(), end); findSpan() && spanStart < emitEnd; ) {
      contextStart = spanEnd > contextStart ? Math.min(contextStart, spanStart) : contextStart;
      if (Math.min(spanEnd, emitEnd) > copiedEnd) {
        int start = Math.max(copiedEnd, spanStart);
        out.writeRaw(text, /* start= */ copiedEnd, /* end= */ start);
        copiedEnd = Math.min(spanEnd, emitEnd);
        replacement.writeSpan(markers[spanRuleIndex], copiedEnd - start, out);
      }
    }
    out.writeRaw(text, copiedEnd, emitEnd);
    // One more byte is retained for assertions such as \b.
    int prefixStart = Math.max(0, contextStart - 1);
    // A long match is in a loop of its pattern, so what was emitted of its middle is omitted.
    int headEnd = Math.min(end, prefixStart + MAX_CONTEXT_BYTES);
    var prefix = new MsgpackWriter().writeRaw(text, prefixStart, headEnd);
    prefix.writeRaw(text, Math.max(headEnd, Math.min(emitEnd, end - MAX_CONTEXT_BYTES)), end);
    return new TextContext(
        prefix.toByteArray(), contextStart - prefixStart, prefix.size() - (end - emitEnd));
  }

  /// For a part whose preceding text is unknown: masks the prefix that may be the end of a match,
  /// and returns the context that makes [#maskPart] skip it.
  TextContext maskUnknownPrefix(MsgpackWriter window, MsgpackWriter out) {
    int prefixEnd = 0;
    int ruleIndex = 0;
    for (int i = 0; i < matchers.length; i++) {
      int end = matchers[i].reset(window.getBytes(), 0, window.size()).findPartialMatchEnd();
      ruleIndex = end > prefixEnd ? i : ruleIndex;
      prefixEnd = Math.max(prefixEnd, end);
    }
    if (prefixEnd > 0) {
      replacement.writeSpan(markers[ruleIndex], prefixEnd, out);
    }
    return new TextContext(new byte[0], 0, prefixEnd);
  }

  private void startSearch(byte[] text, int from, int searchStart, int to) {
    for (int i = 0; i < matchers.length; i++) {
      matchers[i].reset(text, from, to).skipTo(searchStart);
      advanceMatcher(i);
    }
  }

  /// Finds the next union of overlapping matches.
  private boolean findSpan() {
    spanRuleIndex = findFirstMatcher();
    if (spanRuleIndex < 0) {
      return false;
    }
    spanStart = matchStarts[spanRuleIndex];
    spanEnd = spanStart + 1;
    for (int i = spanRuleIndex; i >= 0 && matchStarts[i] < spanEnd; i = findFirstMatcher()) {
      spanEnd = Math.max(spanEnd, matchers[i].getGroupEnd(0));
      advanceMatcher(i);
    }
    return true;
  }

  private int findFirstMatcher() {
    int firstIndex = -1;
    for (int i = 0; i < matchers.length; i++) {
      if (matchStarts[i] < (firstIndex < 0 ? NO_MATCH : matchStarts[firstIndex])) {
        firstIndex = i;
      }
    }
    return firstIndex;
  }

  /// Advances to the next non-empty match.
  private void advanceMatcher(int index) {
    ByteRegexMatcher matcher = matchers[index];
    matchStarts[index] = NO_MATCH;
    while (matchStarts[index] == NO_MATCH && matcher.find()) {
      if (matcher.getGroupEnd(0) > matcher.getGroupStart(0)) {
        matchStarts[index] = matcher.getGroupStart(0);
      }
    }
  }

  void releaseBuffers() {
    for (ByteRegexMatcher matcher : matchers) {
      matcher.releaseInput();
    }
  }
}
