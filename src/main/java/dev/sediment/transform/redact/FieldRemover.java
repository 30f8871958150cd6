package dev.sediment.transform.redact;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.OtlpField;
import dev.sediment.transform.ParseRule;
import dev.sediment.transform.ParseRule.Format;
import dev.sediment.transform.ParseStep;
import dev.sediment.transform.parse.AccessLogScanner;
import dev.sediment.transform.parse.LogfmtScanner;
import org.jspecify.annotations.Nullable;

/// Copies values without the fields that match a [RemoveRule], descending into arrays and strings.
/// Embedded JSON is rewritten without those fields; other text goes to [TextRemover]. Not
/// thread-safe.
public final class FieldRemover extends ValueRewriter {
  // Embedded JSON can nest hundreds of levels. Beyond this depth it is treated as text.
  private static final int MAX_EMBEDDED_JSON_DEPTH = 3;
  private static final Pattern GROUP_FIELD_PATH =
      Pattern.compile("(?s)service_name|schema_url|resource([._].+)?|scope_.+");

  final List<RemoveRule> rules;
  private final @Nullable ParseRule parseRule;
  private final int remainingDepth;
  private final LowerCasePath path = new LowerCasePath();
  private final List<LowerCasePath> parsedPaths = new ArrayList<>();
  private final List<RemoveRule> descendantRules = new ArrayList<>();
  private final RemoveScope descendantScope = new RemoveScope(descendantRules, false);
  final RemoveScope parsedScope;
  // For text that is, or may be, logfmt.
  private final RemoveScope logfmtScope;
  private final TextRemover textRemover = new TextRemover(Replacement.MARKER);
  private final RawKeyScanner keyScanner = new RawKeyScanner();
  private JsonToMsgpack jsonParser = new JsonToMsgpack();
  private MsgpackToJson jsonWriter = new MsgpackToJson();
  private final MsgpackCursor scratchCursor = new MsgpackCursor();
  // Embedded JSON as msgpack, before and after removal.
  private final MsgpackWriter decodedWriter = new MsgpackWriter();
  private final MsgpackWriter redactedWriter = new MsgpackWriter();
  private @Nullable FieldRemover nestedRemover;
  private long removalCount;

  public FieldRemover(List<RemoveRule> rules, @Nullable ParseRule parseRule) {
    this(new ArrayList<>(rules), parseRule, MAX_EMBEDDED_JSON_DEPTH);
    for (RemoveRule rule : rules) {
      // Adds `otel_resource.token` for `resource.token`, its path in a record with a `resource`.
      if (GROUP_FIELD_PATH.matcher(rule.getPathPattern()).matches()) {
        this.rules.add(RemoveRule.parse(OtlpField.CONFLICT_PREFIX + rule.getPathPattern()));
      }
    }
    for (ParseStep step : getParseSteps()) {
      var parsedPath = new LowerCasePath();
      parsedPath.append(step.field()).appendSeparator();
      parsedPaths.add(parsedPath);
      // Adds `token` for `log.token`, which is its path after `log` is parsed.
      List.copyOf(this.rules)
          .forEach(rule -> rule.relativize(step.field()).ifPresent(this.rules::add));
    }
  }

  private FieldRemover(List<RemoveRule> rules, @Nullable ParseRule parseRule, int remainingDepth) {
    this.rules = rules;
    this.parseRule = parseRule;
    this.remainingDepth = remainingDepth;
    boolean hasLabels = hasFormat(Format.LTSV) || hasFormat(Format.REGEX);
    boolean hasPairs = hasLabels || hasFormat(Format.LOGFMT);
    parsedScope = new RemoveScope(rules, hasLabels, hasPairs, false);
    logfmtScope = new RemoveScope(rules, hasLabels, hasPairs || hasFormat(Format.AUTO), false);
  }

  private boolean hasFormat(Format format) {
    return parseRule != null && parseRule.hasFormat(format);
  }

  private List<ParseStep> getParseSteps() {
    return parseRule == null ? List.of() : parseRule.steps();
  }

  /// Copies a record, which need not be a map. Returns true if anything was removed.
  boolean copyRecord(MsgpackCursor in, MsgpackWriter out) {
    long initialCount = removalCount;
    path.length = 0;
    copy(in, out);
    return removalCount > initialCount;
  }

  public boolean removesField(byte[] key, int from, int to) {
    path.length = 0;
    path.append(key, from, to);
    return isRemoved();
  }

  /// Returns true if a rule matches a field that a listed format finds by position, such as a named
  /// group of the parse pattern. That includes `auto` if an earlier step extracts its text.
  boolean removesCaptureGroup() {
    boolean isExtractedText = false;
    for (ParseStep step : getParseSteps()) {
      for (Format format : step.formats()) {
        Format positionalFormat = format == Format.AUTO && isExtractedText ? Format.NGINX : format;
        if (removesAnyField(step.getPositionalFields(positionalFormat))) {
          return true;
        }
      }
      isExtractedText |= !step.formats().equals(List.of(Format.CRI));
    }
    return false;
  }

  /// Returns true if a rule matches a field that `auto` finds by position in an access log line.
  boolean removesAccessLogField() {
    return hasFormat(Format.AUTO) && removesAnyField(AccessLogScanner.FIELD_NAMES);
  }

  private boolean removesAnyField(Collection<String> names) {
    return names.stream()
        .map(name -> name.getBytes(UTF_8))
        .anyMatch(name -> removesField(name, 0, name.length));
  }

  /// Returns the rules that apply to a part of the top-level `field`, whose format is not known.
  RemoveScope getScope(String field) {
    boolean removesAccessLogField = removesAccessLogField();
    path.length = 0;
    path.append(field).appendSeparator();
    boolean isParsed = isParsedField();
    RemoveScope scope = isParsed ? logfmtScope : findDescendantScope();
    return new RemoveScope(
        List.copyOf(scope.rules()),
        scope.hasLabels(),
        scope.hasPairs(),
        isParsed && removesAccessLogField);
  }

  /// Returns the rules that apply to the entire `text` of a parsed field. For `auto`, a text that
  /// starts with a pair is logfmt, even if it does not parse.
  RemoveScope getParsedScope(byte[] text, int from, int to) {
    return LogfmtScanner.startsWithPair(text, from, to) ? logfmtScope : parsedScope;
  }

  /// Copies the value of the top-level field named `key`.
  public void copyField(byte[] key, int from, int to, MsgpackCursor in, MsgpackWriter out) {
    path.length = 0;
    path.append(key, from, to).appendSeparator();
    copy(in, out);
  }

  @Override
  void copyMap(MsgpackCursor in, MsgpackWriter out) {
    int parentPathLength = path.length;
    int headerOffset = out.openMap();
    int retainedCount = 0;
    for (int remaining = in.readMapHeader(); remaining > 0; remaining--) {
      int entryStart = out.size();
      int keyOffset = in.getPosition();
      if (in.peekType() == ValueType.STRING) {
        path.append(in.getBytes(), in.readStringBytes(), in.getPosition());
        out.writeRaw(in.getBytes(), keyOffset, in.getPosition());
      } else {
        copy(in, out);
        jsonWriter.clear().writeUnquoted(scratchCursor.reset(in.getBytes(), keyOffset));
        path.append(jsonWriter.getBytes(), 0, jsonWriter.size());
      }
      if (isRemoved()) {
        in.skip();
        out.truncate(entryStart);
        removalCount++;
      } else {
        path.appendSeparator();
        copy(in, out);
        retainedCount++;
      }
      path.length = parentPathLength;
    }
    out.closeContainer(headerOffset, retainedCount);
  }

  @Override
  boolean rewriteString(byte[] bytes, int from, int to, MsgpackWriter out) {
    RemoveScope scope = isParsedField() ? getParsedScope(bytes, from, to) : findDescendantScope();
    if (scope.rules().isEmpty() || !keyScanner.findKey(bytes, from, to, scope)) {
      return false;
    }
    if (remainingDepth > 0 && jsonParser.convert(bytes, from, to, decodedWriter.clear())) {
      return rewriteEmbeddedJson(isParsedField() ? 0 : path.length, out);
    }
    textRemover.removeFields(bytes, from, to, scope, redactedWriter.clear());
    out.writeString(redactedWriter.getBytes(), 0, redactedWriter.size());
    removalCount++;
    return true;
  }

  /// Writes `decodedWriter` without its removed fields and returns true, if it has any.
  private boolean rewriteEmbeddedJson(int pathLength, MsgpackWriter out) {
    if (nestedRemover == null) {
      nestedRemover = new FieldRemover(rules, null, remainingDepth - 1);
    }
    nestedRemover.removalCount = 0;
    nestedRemover.path.length = 0;
    nestedRemover.path.append(path.bytes, 0, pathLength);
    nestedRemover.copy(scratchCursor.reset(decodedWriter.getBytes(), 0), redactedWriter.clear());
    if (nestedRemover.removalCount == 0) {
      return false;
    }
    jsonWriter.clear().writeValue(scratchCursor.reset(redactedWriter.getBytes(), 0));
    out.writeString(jsonWriter.getBytes(), 0, jsonWriter.size());
    removalCount++;
    return true;
  }

  /// Returns true if `path` is a parsed field, whose keys are matched as top-level keys.
  private boolean isParsedField() {
    for (int i = 0; i < parsedPaths.size(); i++) {
      LowerCasePath parsedPath = parsedPaths.get(i);
      if (Arrays.equals(path.bytes, 0, path.length, parsedPath.bytes, 0, parsedPath.length)) {
        return true;
      }
    }
    return false;
  }

  private boolean isRemoved() {
    for (int i = 0; i < rules.size(); i++) {
      if (rules.get(i).matches(path.bytes, path.length)) {
        return true;
      }
    }
    return false;
  }

  /// Returns the rules that apply to the text at `path`, valid until the next call.
  private RemoveScope findDescendantScope() {
    descendantRules.clear();
    for (int i = 0; i < rules.size(); i++) {
      if (rules.get(i).mayMatchDescendant(path.bytes, path.length)) {
        descendantRules.add(rules.get(i));
      }
    }
    return descendantScope;
  }

  /// Drops the buffers and the references to earlier input.
  public void releaseBuffers() {
    path.releaseBuffers();
    textRemover.releaseBuffers();
    keyScanner.releaseBuffers();
    jsonParser = new JsonToMsgpack();
    jsonWriter = new MsgpackToJson();
    scratchCursor.releaseInput();
    decodedWriter.releaseBuffer();
    redactedWriter.releaseBuffer();
    nestedRemover = null;
  }
}
