package dev.sediment.filter.regex;

import module java.base;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.sediment.util.StringQuoter;
import org.jspecify.annotations.Nullable;

/// A regular expression in RE2 syntax, which matches in linear time. Thread-safe.
public final class CompiledRegex {
  final Pattern pattern;
  private @Nullable RegexProgram program;

  /// @throws IllegalArgumentException if `regex` is not valid
  public CompiledRegex(String regex) {
    this(regex, 0);
  }

  private CompiledRegex(String regex, int flags) {
    try {
      pattern = Pattern.compile(regex, flags);
    } catch (PatternSyntaxException e) {
      String detail = e.getDescription() + " at " + StringQuoter.quote(e.getPattern());
      throw new IllegalArgumentException("not a regular expression in RE2's syntax: " + detail, e);
    }
  }

  /// Compiles a setting, which may enclose `regex` in slashes as in Ruby.
  public static CompiledRegex parse(String regex) {
    return new CompiledRegex(stripSlashes(regex));
  }

  /// Returns a copy in which `^` and `$` match at each line, as in Ruby. A rule for one line then
  /// still applies after that line is joined to others.
  public CompiledRegex withLineAnchors() {
    return new CompiledRegex(getSource(), Pattern.MULTILINE);
  }

  /// Returns a copy in which `^` and `$` match only at the ends of the text.
  public CompiledRegex withTextAnchors() {
    return new CompiledRegex(getSource());
  }

  public String getSource() {
    return pattern.pattern();
  }

  public static String stripSlashes(String regex) {
    boolean isEnclosed = regex.length() > 2 && regex.startsWith("/") && regex.endsWith("/");
    return isEnclosed ? regex.substring(1, regex.length() - 1) : regex;
  }

  public static String quote(String literal) {
    return Pattern.quote(literal);
  }

  /// Returns true if all of `input` matches.
  public boolean matches(String input) {
    return pattern.matches(input);
  }

  /// Returns the groups from 1 on if all of `input` matches, and otherwise an empty list.
  public List<String> matchGroups(String input) {
    var matcher = pattern.matcher(input);
    int groupCount = matcher.matches() ? matcher.groupCount() : 0;
    return IntStream.rangeClosed(1, groupCount).mapToObj(matcher::group).toList();
  }

  /// Returns the number of each named group.
  public Map<String, Integer> getNamedGroups() {
    return pattern.namedGroups();
  }

  /// Returns strings of at least `minLength` chars, of which every match in valid UTF-8 contains
  /// one if ASCII case is ignored, or an empty set if none were found. `reducer` maps a literal of
  /// the expression to the substring of it that the caller can search for.
  public Set<String> findRequiredSubstrings(UnaryOperator<String> reducer, int minLength) {
    return getProgram().findRequiredSubstrings(reducer, minLength);
  }

  /// Returns true if a match may contain a line feed.
  public boolean canMatchLineFeed() {
    return getStatesAfterLineFeed().length > 0;
  }

  /// Returns the states for [ByteRegexMatcher#resumeSearch] after unknown text and a line feed.
  public int[] getStatesAfterLineFeed() {
    return getProgram().findStatesAfter('\n');
  }

  /// Returns a hash of the compiled program. NFA states are valid only under the same one.
  public long getFingerprint() {
    return getProgram().fingerprint;
  }

  public ByteRegexMatcher createMatcher() {
    return new ByteRegexMatcher(pattern, getProgram());
  }

  private synchronized RegexProgram getProgram() {
    if (program == null) {
      program = new RegexProgram(pattern);
    }
    return program;
  }
}
