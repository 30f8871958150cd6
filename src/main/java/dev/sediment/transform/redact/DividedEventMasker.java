package dev.sediment.transform.redact;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.filter.regex.CompiledRegex;
import dev.sediment.transform.ParseRule;
import dev.sediment.transform.join.EventMasker;
import dev.sediment.transform.parse.AccessLogScanner;
import dev.sediment.transform.parse.LogfmtScanner;
import dev.sediment.transform.redact.FragmentRedactor.FieldRules;
import org.jspecify.annotations.Nullable;

/// Masks the start and the end of each row of a divided multi-line event, as far as a match or a
/// removed value that crosses a division covers them. No text is deferred: what a later line could
/// turn into a match is masked at once. A context is a sequence of msgpack values: for each rule
/// with a match in progress, the fingerprint of its pattern and an array of its NFA states; then,
/// if a removed value is open, the result of [TextRemover#findFields] as bin. Not thread-safe.
public final class DividedEventMasker implements EventMasker {
  private static final byte[] LINE_FEED = {'\n'};

  /// Creates maskers, and is equal for equal settings.
  public record Factory(RedactionRules rules, @Nullable ParseRule parseRule)
      implements Supplier<EventMasker> {
    @Override
    public EventMasker get() {
      return new DividedEventMasker(rules, parseRule);
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Context(Map<Long, int[]> statesByFingerprint, byte @Nullable [] openValue) {}

  /// One row's text. Offsets refer to the joined texts.
  private static final class Row {
    final int start;

    /// Excludes the line terminator, which is never masked.
    final int end;

    final boolean isTerminated;

    /// For each rule, the end of its match that starts in an earlier row.
    final int[] searchStarts;

    /// The end of a removed value that starts in an earlier row, or else `start`.
    int removedEnd;

    int keptStart;
    int keptEnd;
    @Nullable MaskRule firstRule;

    Row(int start, int end, boolean isTerminated, int ruleCount) {
      this.start = keptStart = removedEnd = start;
      this.end = keptEnd = end;
      this.isTerminated = isTerminated;
      searchStarts = new int[ruleCount];
      Arrays.fill(searchStarts, start);
    }

    int getTerminatedEnd() {
      return isTerminated ? end + 1 : end;
    }

    boolean isChanged() {
      return keptStart > start || keptEnd < end;
    }
  }

  private final List<MaskRule> rules;
  private final TextMasker masker;
  private final FragmentRedactor removers;
  private final TextRemover remover = new TextRemover(Replacement.MARKER);

  private DividedEventMasker(RedactionRules redaction, @Nullable ParseRule parseRule) {
    rules = redaction.maskRules();
    masker = new TextMasker(rules, Replacement.MARKER);
    removers =
        new FragmentRedactor(new RedactionRules(redaction.removeRules(), List.of()), parseRule);
  }

  @Override
  public boolean canMatchLineFeed() {
    return rules.stream().anyMatch(rule -> rule.pattern().canMatchLineFeed());
  }

  @Override
  public Result maskTexts(
      String fieldName, byte @Nullable [] context, List<Text> texts, boolean isLast) {
    var window = new MsgpackWriter().writeRaw(LINE_FEED, 0, context == null ? 0 : 1);
    List<Row> rows = new ArrayList<>();
    for (Text text : texts) {
      boolean isTerminated = text.from() < text.to() && text.bytes()[text.to() - 1] == '\n';
      int start = window.size();
      window.writeRaw(text.bytes(), text.from(), isTerminated ? text.to() - 1 : text.to());
      rows.add(new Row(start, window.size(), isTerminated, rules.size()));
      window.writeRaw(LINE_FEED, 0, 1);
    }
    byte[] bytes = window.getBytes();
    int end = isLast ? rows.getLast().getTerminatedEnd() : window.size();
    Context previous = decodeContext(context);
    var nextContext = new MsgpackWriter();
    for (int index = 0; index < rules.size(); index++) {
      CompiledRegex pattern = rules.get(index).pattern();
      if (pattern.canMatchLineFeed()) {
        int ruleIndex = index;
        int[] states =
            pattern
                .createMatcher()
                .reset(bytes, 0, end)
                .resumeSearch(
                    getInitialStates(pattern, previous.statesByFingerprint),
                    rows.getFirst().start,
                    isLast,
                    (from, to) -> addMatch(rows, ruleIndex, from, to, isLast));
        encodeStates(pattern, states, nextContext);
      }
    }
    FieldRules field = removers.getFieldRules(fieldName);
    if (!field.scope().rules().isEmpty()) {
      boolean isProse = context == null && !LogfmtScanner.startsWithPair(bytes, 0, end);
      RemoveScope scope = isProse ? field.proseScope() : field.scope();
      byte[] openValue = findRemovedValues(rows, window, scope, previous.openValue, isLast);
      if (openValue != null && !isLast) {
        nextContext.writeBinary(openValue, 0, openValue.length);
      }
    }
    List<@Nullable Text> maskedTexts = new ArrayList<>();
    for (Row row : rows) {
      maskedTexts.add(row.isChanged() ? maskRow(row, bytes, field) : null);
    }
    Row lastRow = rows.getLast();
    boolean isLastRowOpen = lastRow.keptEnd < lastRow.end || lastRow.start == lastRow.end;
    boolean isUndecided =
        nextContext.size() > 0 && isLastRowOpen && rows.stream().anyMatch(Row::isChanged);
    return new Result(maskedTexts, nextContext.toByteArray(), isUndecided);
  }

  /// Marks what the match from `from` to `to` covers of the rows whose boundary it crosses.
  private void addMatch(List<Row> rows, int ruleIndex, int from, int to, boolean isLast) {
    for (int index = 0; index < rows.size(); index++) {
      Row row = rows.get(index);
      boolean crossesStart = from < row.start && row.start <= to;
      boolean crossesEnd = from <= row.end && row.end < to && !(isLast && index == rows.size() - 1);
      if (crossesStart) {
        row.searchStarts[ruleIndex] = Math.min(to, row.end);
        row.keptStart = Math.max(row.keptStart, Math.min(to, row.end));
      }
      if (crossesEnd) {
        row.keptEnd = Math.min(row.keptEnd, Math.max(from, row.start));
      }
      if ((crossesStart || crossesEnd) && row.firstRule == null) {
        row.firstRule = rules.get(ruleIndex);
      }
    }
  }

  /// Marks the removed values that cross the start of a row, and returns the one that is open.
  private byte @Nullable [] findRemovedValues(
      List<Row> rows,
      MsgpackWriter window,
      RemoveScope scope,
      byte @Nullable [] openValue,
      boolean isLast) {
    if (openValue != null && openValue.length == 0) {
      // The end of the value cannot be recognized.
      addRemovedValue(rows, 0, window.size(), isLast);
      return openValue;
    }
    int shift = openValue == null ? 0 : openValue.length;
    MsgpackWriter lines =
        openValue == null
            ? window
            : new MsgpackWriter()
                .writeRaw(openValue, 0, shift)
                .writeRaw(window.getBytes(), 0, window.size());
    byte[] nextOpenValue =
        remover.findFields(
            lines.getBytes(),
            lines.size(),
            scope,
            (from, to) -> addRemovedValue(rows, from - shift, to - shift, isLast));
    remover.releaseBuffers();
    return nextOpenValue;
  }

  /// The row that contains the key is left to the transforms, which remove a value without an end.
  private static void addRemovedValue(List<Row> rows, int from, int to, boolean isLast) {
    // Tentative lines are no part of an event that has ended, unless they complete the value.
    boolean isUnterminated = isLast && to > rows.getLast().end;
    for (Row row : isUnterminated ? rows.subList(0, 1) : rows) {
      if (from < row.start && row.start < to) {
        row.removedEnd = Math.min(to, row.end);
        row.keptStart = Math.max(row.keptStart, row.removedEnd);
        row.keptEnd = to > row.end ? row.start : row.keptEnd;
      }
    }
  }

  /// Returns null if the transforms mask all that must be masked in `row`.
  private @Nullable Text maskRow(Row row, byte[] bytes, FieldRules field) {
    includeOverlappingMatches(row, bytes);
    if (!row.isChanged()) {
      return null;
    }
    byte[] endMarker =
        row.firstRule == null
            ? Replacement.REMOVED_MARKER
            : row.firstRule.replacement().getBytes(UTF_8);
    byte[] marker = row.removedEnd > row.start ? Replacement.REMOVED_MARKER : endMarker;
    var out = new MsgpackWriter();
    if (row.keptStart >= row.keptEnd || hidesRemovedField(row, bytes, field)) {
      out.writeRaw(marker, 0, marker.length);
    } else {
      out.writeRaw(marker, 0, row.keptStart > row.start ? marker.length : 0);
      out.writeRaw(bytes, row.keptStart, row.keptEnd);
      out.writeRaw(endMarker, 0, row.keptEnd < row.end ? endMarker.length : 0);
    }
    out.writeRaw(bytes, row.end, row.getTerminatedEnd());
    return new Text(out.getBytes(), 0, out.size());
  }

  /// The transforms would not find a match that is partly masked already.
  private void includeOverlappingMatches(Row row, byte[] bytes) {
    masker.forEachSpan(
        bytes,
        row.start,
        row.getTerminatedEnd(),
        row.searchStarts,
        (from, to) -> {
          if (from < row.keptStart) {
            row.keptStart = Math.clamp(to, row.keptStart, row.end);
          } else if (from <= row.keptEnd && to >= row.end) {
            // This match is complete within the row, so the transforms mask it.
            row.keptEnd = row.end;
          } else if (to > row.keptEnd) {
            row.keptEnd = Math.min(row.keptEnd, from);
          }
        });
    masker.releaseBuffers();
  }

  /// Returns true if `remove` may need the masked text to recognize a field in the kept text.
  private static boolean hidesRemovedField(Row row, byte[] bytes, FieldRules field) {
    return field.removesCaptureGroup()
        || (field.scope().removesAccessLogField()
            && AccessLogScanner.mayStartLine(bytes, row.start, row.end, true))
        || (row.keptStart > row.removedEnd
            && !field.scope().rules().isEmpty()
            && !removeFields(field.redactor(), bytes, row.removedEnd, row.keptEnd)
                .endsWith(removeFields(field.redactor(), bytes, row.keptStart, row.keptEnd)));
  }

  private static String removeFields(PartRedactor redactor, byte[] bytes, int from, int to) {
    var out = new MsgpackWriter();
    redactor.startText();
    redactor.redactPart(bytes, from, to, true, false, out);
    redactor.releaseBuffers();
    return new String(out.getBytes(), 0, out.size(), ISO_8859_1);
  }

  /// If a pattern with a match in progress has been edited, any pattern may be its successor.
  private int[] getInitialStates(CompiledRegex pattern, Map<Long, int[]> statesByFingerprint) {
    int[] states = statesByFingerprint.get(pattern.getFingerprint());
    if (states != null) {
      return states;
    }
    Set<Long> removedFingerprints = new HashSet<>(statesByFingerprint.keySet());
    rules.forEach(rule -> removedFingerprints.remove(rule.pattern().getFingerprint()));
    return removedFingerprints.isEmpty() ? new int[0] : pattern.getStatesAfterLineFeed();
  }

  private static void encodeStates(CompiledRegex pattern, int[] states, MsgpackWriter out) {
    if (states.length > 0) {
      out.writeLong(pattern.getFingerprint()).writeArrayHeader(states.length);
      Arrays.stream(states).forEach(out::writeLong);
    }
  }

  private static Context decodeContext(byte @Nullable [] context) {
    Map<Long, int[]> statesByFingerprint = new HashMap<>();
    if (context != null) {
      for (var in = new MsgpackCursor(context, 0); in.getPosition() < context.length; ) {
        if (in.peekType() == ValueType.STRING) {
          int start = in.readStringBytes();
          return new Context(
              statesByFingerprint, Arrays.copyOfRange(context, start, in.getPosition()));
        }
        long fingerprint = in.readLong();
        int[] states = new int[in.readArrayHeader()];
        Arrays.setAll(states, _ -> (int) in.readLong());
        statesByFingerprint.put(fingerprint, states);
      }
    }
    return new Context(statesByFingerprint, null);
  }
}
