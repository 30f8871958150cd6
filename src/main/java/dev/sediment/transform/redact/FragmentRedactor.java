package dev.sediment.transform.redact;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.transform.ParseRule;
import dev.sediment.transform.join.JoinRule;
import dev.sediment.transform.join.LineFragment;
import dev.sediment.transform.join.LineStates;
import dev.sediment.transform.join.LineStates.State;
import dev.sediment.transform.join.LogLine;
import java.util.List;
import org.jspecify.annotations.Nullable;

/// Redacts a Docker or CRI line that is stored as several rows, each of which may start or end
/// inside a removed value or a mask's match. Not thread-safe.
public final class FragmentRedactor {
  /// The rules for the text of one field.
  ///
  /// @param proseScope like `scope`, for a text that is known not to start with a logfmt pair
  /// @param removesCaptureGroup whether a parser finds a removed field in it by position
  record FieldRules(
      RemoveScope scope,
      RemoveScope proseScope,
      PartRedactor redactor,
      boolean removesCaptureGroup) {}

  private final RedactionRules rules;
  private final @Nullable ParseRule parseRule;
  private final Map<String, FieldRules> rulesByField = new HashMap<>();
  private final LineFragment fragment = new LineFragment();
  private final LogLine line;

  public FragmentRedactor(RedactionRules rules, @Nullable ParseRule parseRule) {
    this.rules = rules;
    this.parseRule = parseRule;
    line = new LogLine(JoinRule.create(true, null, parseRule));
  }

  /// If `event` is part of a line, redacts its text and updates the line's entry in `states`.
  ///
  /// @param hasWaited true if the wait for the line's next fragment has ended
  public void redact(Event event, LineStates states, boolean hasWaited) {
    if (!event.isFragmentRedacted
        && fragment.read(event, line, states)
        && !fragment.isEntireLine()) {
      FieldRules fieldRules = getFieldRules(fragment.fieldName);
      if (!fieldRules.scope.rules().isEmpty() || !rules.maskRules().isEmpty()) {
        redactPart(fieldRules, event, states, hasWaited);
      }
    }
    line.releaseInput();
  }

  FieldRules getFieldRules(String fieldName) {
    return rulesByField.computeIfAbsent(fieldName, this::createRules);
  }

  private void redactPart(
      FieldRules fieldRules, Event event, LineStates states, boolean hasWaited) {
    var text = new MsgpackWriter();
    State previous = states.removeState(fragment.lineKey, fragment.ordinal);
    State next;
    if (fieldRules.removesCaptureGroup) {
      // A capture group has no key to scan for, and its pattern needs the entire line.
      Replacement.MARKER.writeSpan(Replacement.REMOVED_MARKER, 0, text);
      // Only a state identifies the rest of a CRI line. Its two nils mean an unknown context.
      byte[] context = new MsgpackWriter().writeNil().writeNil().toByteArray();
      next = fragment.isCri && !fragment.isLast ? new State(1, context, null, false) : null;
    } else {
      try {
        next = redactText(fieldRules.redactor, event, previous, hasWaited, text);
      } catch (OutOfMemoryError _) {
        // A long `mask-with` can multiply the size of the text.
        text.releaseBuffer();
        List<MaskRule> maskRules = rules.withShortReplacement().maskRules();
        var fallback = new PartRedactor(fieldRules.scope, maskRules, Replacement.MARKER);
        next = redactText(fallback, event, previous, hasWaited, text);
      }
    }
    if (next != null) {
      states.putState(fragment.lineKey, fragment.getNextOrdinal(event), next);
    }
    fragment.replaceText(event, text);
    event.isFragmentRedacted = true;
    fragment.releaseInput();
    fieldRules.redactor.releaseBuffers();
  }

  private FieldRules createRules(String fieldName) {
    ParseRule messageRule = parseRule == null ? null : parseRule.toCriMessageRule();
    ParseRule fieldRule = parsesField(messageRule, fieldName) ? messageRule : parseRule;
    var remover = new FieldRemover(rules.removeRules(), fieldRule);
    RemoveScope scope = remover.getScope(fieldName);
    boolean hasPairs = scope.hasPairs() && remover.parsedScope.hasPairs();
    return new FieldRules(
        scope,
        new RemoveScope(scope.rules(), scope.hasLabels(), hasPairs, false),
        new PartRedactor(scope, rules.maskRules(), Replacement.MARKER),
        parsesField(fieldRule, fieldName) && remover.removesCaptureGroup());
  }

  private static boolean parsesField(@Nullable ParseRule rule, String fieldName) {
    return rule != null && rule.steps().stream().anyMatch(step -> step.field().equals(fieldName));
  }

  /// Returns the state after the part, or null if the part ends its line.
  private @Nullable State redactText(
      PartRedactor redactor,
      Event event,
      @Nullable State previous,
      boolean hasWaited,
      MsgpackWriter out) {
    if (fragment.ordinal == 1) {
      redactor.startText();
    } else {
      redactor.restoreState(previous == null ? null : previous.context());
    }
    // After a full fragment the line continues. After a shorter one, its stream has probably ended.
    boolean isShort = fragment.isShort();
    redactor.redactPart(
        event.bytes,
        fragment.textStart,
        fragment.textEnd,
        fragment.isLast,
        !(isShort && hasWaited),
        out);
    if (fragment.isLast) {
      return null;
    }
    byte[] context = redactor.saveState();
    boolean isPending = isShort && redactor.hasDeferredMatch();
    var tailText = new MsgpackWriter();
    redactor.finishText(tailText);
    Event tail = tailText.size() == 0 ? null : fragment.createTail(event, tailText);
    int firstOrdinal = previous == null ? fragment.ordinal : previous.firstOrdinal();
    return new State(firstOrdinal, context, tail, isPending);
  }
}
