package dev.sediment.transform.redact;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.filter.regex.ByteRegexMatcher;
import dev.sediment.transform.ParseRule;
import dev.sediment.transform.join.OpenText;
import dev.sediment.transform.redact.FragmentRedactor.FieldRules;
import org.jspecify.annotations.Nullable;

/// Decides whether the lines of an unfinished multi-line event can be redacted before its end is
/// known. Not thread-safe.
public final class OpenTextInspector {
  private final FragmentRedactor fragmentRedactor;
  private final List<ByteRegexMatcher> maskMatchers;
  private final List<ByteRegexMatcher> parseMatchers;
  private final boolean hasParser;
  private final JsonToMsgpack jsonParser = new JsonToMsgpack();

  public OpenTextInspector(RedactionRules rules, @Nullable ParseRule parseRule) {
    fragmentRedactor = new FragmentRedactor(rules, parseRule);
    maskMatchers = rules.maskRules().stream().map(rule -> rule.pattern().createMatcher()).toList();
    hasParser = parseRule != null;
    parseMatchers =
        Stream.ofNullable(parseRule)
            .flatMap(rule -> rule.steps().stream())
            .flatMap(step -> Stream.ofNullable(step.pattern()))
            .map(pattern -> pattern.createMatcher())
            .toList();
  }

  /// Returns true if no later line can redact what redacting each part by itself leaves visible.
  public boolean isRedactionFinal(OpenText openText) {
    FieldRules rules = fragmentRedactor.getFieldRules(openText.fieldName());
    String text = String.join("\n", openText.parts());
    byte[] bytes = (text + "\n").getBytes(ISO_8859_1);
    // A removed value that has no end is removed to the end of the text, so it needs no test.
    return !openText.isInMatch()
        && !rules.removesCaptureGroup()
        && !mayParseLater(bytes)
        && maskMatchers.stream().noneMatch(matcher -> mayMaskLater(matcher, bytes))
        && (openText.parts().size() == 1
            || openText.parts().stream()
                .map(part -> redactText(rules.redactor(), part))
                .collect(Collectors.joining("\n"))
                .equals(redactText(rules.redactor(), text)));
  }

  /// A rule may match a parsed field, and not the text that it was parsed from.
  private boolean mayParseLater(byte[] text) {
    int end = text.length - 1;
    return (hasParser && text[0] == '{' && !jsonParser.convert(text, 0, end, new MsgpackWriter()))
        || parseMatchers.stream()
            .anyMatch(matcher ->
                !matcher.reset(text, 0, end).find()
                    && matcher.reset(text, 0, text.length).findPartialMatchStart(0) < end);
  }

  /// Returns true if a match can include the line terminator at the end of `text`, and a byte
  /// before it that is not masked yet.
  private static boolean mayMaskLater(ByteRegexMatcher matcher, byte[] text) {
    int end = text.length - 1;
    int start = matcher.reset(text, 0, text.length).findPartialMatchStart(0);
    while (matcher.find()) {
      start = matcher.getGroupEnd(0) > end ? Math.min(start, matcher.getGroupStart(0)) : start;
    }
    for (matcher.reset(text, 0, end); start < end && matcher.find(); ) {
      if (matcher.getGroupStart(0) <= start && matcher.getGroupEnd(0) == end) {
        return false;
      }
    }
    return start < end;
  }

  private static String redactText(PartRedactor redactor, String text) {
    var out = new MsgpackWriter();
    redactor.startText();
    redactor.redactPart(text.getBytes(ISO_8859_1), 0, text.length(), true, false, out);
    return new String(out.getBytes(), 0, out.size(), ISO_8859_1);
  }
}
