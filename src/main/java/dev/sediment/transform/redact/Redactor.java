package dev.sediment.transform.redact;

import static dev.sediment.codec.msgpack.MsgpackFormat.MAX_DEPTH;
import static dev.sediment.codec.msgpack.MsgpackFormat.findValueEnd;
import static dev.sediment.event.SourceLocation.decode;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.event.RejectEntry;
import dev.sediment.event.SourceLocation;
import dev.sediment.transform.ParseChain;
import dev.sediment.transform.ParseRule;
import org.jspecify.annotations.Nullable;

/// Applies `remove` and `mask` to every part of an event that can be stored: the record, the
/// metadata, the source location, and the raw bytes of a reject. Not thread-safe.
public final class Redactor {
  private final FieldRemover fieldRemover;
  private final KeyPrefilter keyPrefilter;
  private final @Nullable ValueMasker masker;
  private final Supplier<RawRejectRedactor> rawRedactorFactory;
  private final RedactionRules rules;
  private final @Nullable ParseRule parseRule;
  private final ParsedTextRedactor parsedTextRedactor;
  private final boolean removesCaptureGroup;
  private final MsgpackCursor cursor = new MsgpackCursor();
  private final MsgpackWriter[] recordWriters = {new MsgpackWriter(), new MsgpackWriter()};
  private final MsgpackWriter[] metadataWriters = {new MsgpackWriter(), new MsgpackWriter()};
  private RawRejectRedactor rawRedactor;
  private @Nullable Redactor criMessageRedactor;
  private @Nullable ParseChain rejectParser;
  private @Nullable SourceLocation lastLocation;
  private @Nullable SourceLocation redactedLocation;

  // Matching records are usually consecutive, so the prefilter is skipped after a match.
  private boolean previousRecordMatched;
  private boolean inFragmentedReject;
  // True from a part of a reject that could not be redacted to its last part.
  private boolean isRejectWithheld;

  public Redactor(RedactionRules rules, @Nullable ParseRule parseRule) {
    fieldRemover = new FieldRemover(rules.removeRules(), parseRule);
    this.rules = rules;
    this.parseRule = parseRule;
    masker = rules.maskRules().isEmpty() ? null : new ValueMasker(rules.maskRules());
    removesCaptureGroup = fieldRemover.removesCaptureGroup();
    parsedTextRedactor = new ParsedTextRedactor(fieldRemover, masker, this::redactRecord);
    var keyRules = new ArrayList<>(fieldRemover.rules);
    // A removed capture group has no key to scan for, so the entire parsed field is dropped.
    if (parseRule != null && removesCaptureGroup) {
      parseRule.steps().forEach(step -> keyRules.add(RemoveRule.parse(step.field())));
    }
    boolean removesAccessLogField = fieldRemover.removesAccessLogField();
    rawRedactorFactory =
        () -> new RawRejectRedactor(keyRules, removesAccessLogField, rules.maskRules());
    rawRedactor = rawRedactorFactory.get();
    keyPrefilter = new KeyPrefilter(fieldRemover.rules);
  }

  public void redact(Event event) {
    redactPreparedRecord(event);
    redactMetadata(event);
  }

  /// Prepares `event`, which `chain` has just parsed, and returns the redactor whose [#redact] must
  /// follow. The rules then apply to the text that the parsers read.
  public Redactor prepareParsed(Event event, ParseChain chain) {
    Redactor redactor = selectRedactor(chain);
    redactor.parsedTextRedactor.prepareRecord(event, chain.getActiveSteps());
    return redactor;
  }

  private Redactor selectRedactor(ParseChain chain) {
    if (parseRule == null || !chain.isCriMessage()) {
      return this;
    }
    if (criMessageRedactor == null) {
      criMessageRedactor = new Redactor(rules, parseRule.toCriMessageRule());
    }
    return criMessageRedactor;
  }

  /// Redacts the record of a reject. If `auto` finds fields in its text that a search for keys does
  /// not, the record is stored parsed, as the reject of a row is.
  private void redactUnparsedRecord(Event event) {
    if (parseRule == null
        || !parseRule.hasFormat(ParseRule.Format.AUTO)
        || cursor.reset(event.bytes, event.start).peekType() != ValueType.MAP) {
      redactRecord(event);
      return;
    }
    if (rejectParser == null) {
      rejectParser = new ParseChain(parseRule, rules);
    }
    Event parsed = new Event().copyFrom(event);
    rejectParser.apply(parsed);
    if (rejectParser.isCriMessage()
        || Stream.of(rejectParser.getActiveSteps())
            .anyMatch(step -> step.isParsed() && step.getScanner() != null)) {
      prepareParsed(parsed, rejectParser).redactPreparedRecord(parsed);
      event.setRecord(parsed.bytes, parsed.start, parsed.end);
    } else {
      redactRecord(event);
    }
  }

  private void redactPreparedRecord(Event event) {
    redactRecord(event);
    if (masker != null) {
      masker.clearSources();
    }
  }

  private void redactRecord(Event event) {
    MsgpackWriter record = redact(event.bytes, event.start, event.end, recordWriters);
    if (record != null) {
      event.setRecord(record.getBytes(), 0, record.size());
    }
  }

  /// Redacts a rejected event, whose bytes need not be valid msgpack. What cannot be redacted is
  /// not stored, and the reason says so.
  public void redactReject(Event event) {
    isRejectWithheld = isRejectWithheld || !tryRedactRejectRecord(event);
    if (isRejectWithheld) {
      byte[] marker =
          new MsgpackWriter()
              .writeString(Replacement.REMOVED_MARKER, 0, Replacement.REMOVED_MARKER.length)
              .toByteArray();
      event.setRecord(marker, 0, marker.length).error += "; the record could not be redacted";
    }
    inFragmentedReject = event.hasContinuation;
    isRejectWithheld &= event.hasContinuation;
    try {
      redactMetadata(event);
    } catch (RuntimeException | StackOverflowError _) {
      event.setMetadata(event.metadataBytes, 0, 0).setSourceLocation(null, 0);
      event.error += "; the metadata could not be redacted";
      lastLocation = null;
    }
  }

  private boolean tryRedactRejectRecord(Event event) {
    if (!inFragmentedReject && RejectEntry.isUndecoded(event.bytes, event.start, event.end)) {
      // OTLP's own encodings have no keys to search for, and JSON's may escape any character.
      return false;
    }
    if (!inFragmentedReject
        && !event.hasContinuation
        && !removesCaptureGroup
        && findValueEnd(event.bytes, event.start, event.end, MAX_DEPTH) == event.end) {
      try {
        redactUnparsedRecord(event);
        return true;
      } catch (RuntimeException | StackOverflowError | OutOfMemoryError _) {
        // The raw redactor is not recursive, and its output does not grow with `mask-with`.
        releaseBuffers();
      }
    }
    try {
      rawRedactor.redact(event);
      return true;
    } catch (RuntimeException | StackOverflowError _) {
      rawRedactor = rawRedactorFactory.get();
      return false;
    }
  }

  /// Redacts the stored form of `location`. Cached, because it changes once per input file.
  private @Nullable SourceLocation redactLocation(SourceLocation location) {
    if (!location.equals(lastLocation)) {
      byte[] encodedLocation = location.encode(0);
      MsgpackWriter redactedWriter =
          redact(encodedLocation, 0, encodedLocation.length, metadataWriters);
      lastLocation = location;
      redactedLocation =
          redactedWriter == null
              ? location
              : decode(redactedWriter.toByteArray(), new Event()).sourceLocation;
    }
    return redactedLocation;
  }

  private void redactMetadata(Event event) {
    if (event.sourceLocation != null) {
      event.sourceLocation = redactLocation(event.sourceLocation);
    }
    if (!event.hasMetadata()) {
      return;
    }
    var out = redact(event.metadataBytes, event.metadataStart, event.metadataEnd, metadataWriters);
    if (out != null) {
      boolean isEmpty = cursor.reset(out.getBytes(), 0).readMapHeader() == 0;
      event.setMetadata(out.getBytes(), 0, isEmpty ? 0 : out.size());
    }
  }

  /// Runs each pass over a value into one of the two `writers`. Returns the writer with the result,
  /// or null if no pass ran.
  private @Nullable MsgpackWriter redact(byte[] bytes, int from, int to, MsgpackWriter[] writers) {
    int passCount = 0;
    cursor.reset(bytes, from);
    if (!fieldRemover.rules.isEmpty()
        && (previousRecordMatched || keyPrefilter.mayContainKey(bytes, from, to))) {
      previousRecordMatched = fieldRemover.copyRecord(cursor, writers[passCount++].clear());
      cursor.reset(writers[0].getBytes(), 0);
    }
    if (masker != null) {
      masker.copy(cursor, writers[passCount++].clear());
    }
    return passCount == 0 ? null : writers[passCount - 1];
  }

  /// Drops the buffers and the references to earlier input.
  public void releaseBuffers() {
    fieldRemover.releaseBuffers();
    if (masker != null) {
      masker.releaseBuffers();
    }
    parsedTextRedactor.releaseBuffers();
    criMessageRedactor = null;
    rejectParser = null;
    cursor.releaseInput();
    for (int i = 0; i < recordWriters.length; i++) {
      recordWriters[i].releaseBuffer();
      metadataWriters[i].releaseBuffer();
    }
  }
}
