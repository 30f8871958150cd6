package dev.sediment.transform;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.event.EventSink;
import dev.sediment.event.EventSource;
import dev.sediment.filter.Condition;
import dev.sediment.transform.join.JoinRule;
import dev.sediment.transform.join.MultilineRule;
import dev.sediment.transform.redact.DividedEventMasker;
import dev.sediment.transform.redact.RedactionRules;
import org.jspecify.annotations.Nullable;

/// A route's record transforms, in order of application.
///
/// @param multilineRule applied by a [dev.sediment.transform.join.LineJoiner], before the others
/// @param conditions predicates that a row must all satisfy
public record Transforms(
    @Nullable MultilineRule multilineRule,
    @Nullable ParseRule parseRule,
    List<Condition> conditions,
    @Nullable TimeFieldRule timeFieldRule,
    RedactionRules redaction,
    FieldEdits edits) {
  public static final Transforms NONE =
      new Transforms(null, null, List.of(), null, RedactionRules.NONE, FieldEdits.NONE);

  /// Returns a copy with `additionalConditions` appended.
  public Transforms withConditions(List<Condition> additionalConditions) {
    var allConditions = Stream.concat(conditions.stream(), additionalConditions.stream()).toList();
    return new Transforms(multilineRule, parseRule, allConditions, timeFieldRule, redaction, edits);
  }

  public Transforms withTimeFieldRule(TimeFieldRule timeFieldRule) {
    return new Transforms(multilineRule, parseRule, conditions, timeFieldRule, redaction, edits);
  }

  /// Returns the transforms for a reject, which was already transformed once. Omits conditions,
  /// whose fields may have been removed or renamed, and parsing of a retained original string.
  public Transforms toReplayTransforms() {
    ParseRule replayParseRule = parseRule == null ? null : parseRule.toReplayRule();
    return new Transforms(null, replayParseRule, List.of(), timeFieldRule, redaction, edits);
  }

  /// Returns what is joined before these transforms apply.
  public JoinRule createJoinRule(boolean joinFragments) {
    JoinRule rule = JoinRule.create(joinFragments, multilineRule, parseRule);
    boolean redactsAcrossLines =
        rule.multilineRule() != null
            && (!redaction.removeRules().isEmpty()
                || redaction.maskRules().stream()
                    .anyMatch(mask -> mask.pattern().canMatchLineFeed()));
    return redactsAcrossLines
        ? rule.withMaskerFactory(new DividedEventMasker.Factory(redaction, parseRule))
        : rule;
  }

  /// Returns a view of `source` with its events transformed and filtered.
  public EventSource applyTo(EventSource source) {
    if (equals(NONE)) {
      return source;
    }
    return sink -> {
      var transformer = new Transformer(this);
      EventSink transformingSink =
          event -> {
            Event result = transformer.apply(event);
            return result == null || sink.accept(result);
          };
      return source.read(event ->
          transformingSink.accept(event) && transformer.emitTails(false, transformingSink))
          && transformer.emitTails(true, transformingSink);
    };
  }

  /// Returns the transforms for one tag. The route's constant fields override `globalFields`.
  public Transforms resolve(boolean isContainerTag, Map<String, String> globalFields) {
    Map<String, Object> allFields = new LinkedHashMap<>(edits.addedFields());
    globalFields.forEach(allFields::putIfAbsent);
    ParseRule resolvedRule = parseRule == null ? null : parseRule.resolve(isContainerTag);
    // The router caches the result per tag, so an unchanged map is shared.
    var allEdits = globalFields.isEmpty() ? edits : new FieldEdits(edits.renames(), allFields);
    var resolvedMultilineRule =
        multilineRule == null ? null : multilineRule.resolve(isContainerTag);
    return new Transforms(
        resolvedMultilineRule, resolvedRule, conditions, timeFieldRule, redaction, allEdits);
  }
}
