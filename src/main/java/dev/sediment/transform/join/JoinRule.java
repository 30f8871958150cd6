package dev.sediment.transform.join;

import dev.sediment.event.TextRecord;
import dev.sediment.transform.ParseRule;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/// What a [LineJoiner] joins for one tag.
///
/// @param joinFragments whether Docker's and CRI's fragments are joined into lines
/// @param multilineRule how lines are joined into events, or null if they are not
/// @param parsedField the field that the route parses, which has the text if `log` is absent
/// @param hasCriPrefix whether `parsedField` still starts with CRI's time, stream and flag
/// @param maskerFactory null unless lines are joined and a mask or a removed value can span them
public record JoinRule(
    boolean joinFragments,
    @Nullable MultilineRule multilineRule,
    String parsedField,
    boolean hasCriPrefix,
    @Nullable Supplier<EventMasker> maskerFactory) {
  public static final JoinRule NONE = new JoinRule(false, null, TextRecord.FIELD, false, null);

  public static JoinRule create(
      boolean joinFragments, @Nullable MultilineRule multilineRule, @Nullable ParseRule parseRule) {
    return new JoinRule(
        joinFragments,
        multilineRule != null && multilineRule.isEnabled() ? multilineRule : null,
        parseRule == null ? TextRecord.FIELD : parseRule.steps().getFirst().field(),
        parseRule != null && parseRule.findCriField() != null,
        null);
  }

  public JoinRule withMaskerFactory(Supplier<EventMasker> factory) {
    return new JoinRule(joinFragments, multilineRule, parsedField, hasCriPrefix, factory);
  }
}
