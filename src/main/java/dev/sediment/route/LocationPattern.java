package dev.sediment.route;

import module java.base;

import dev.sediment.filter.regex.CompiledRegex;

/// The table locations that one tag glob can produce, such as `logs/shop_*`. Immutable.
final class LocationPattern {
  /// Orders patterns by descending literal length of the first segment, then of the second, etc.
  static final Comparator<LocationPattern> MOST_SPECIFIC_FIRST =
      (left, right) -> Arrays.compare(right.literalLengths, left.literalLengths);

  final String tagGlob;
  private final List<CompiledRegex> segmentRegexes = new ArrayList<>();
  private final int[] literalLengths;

  /// `locationGlob` is the location template expanded with `tagGlob`. NUL is the wildcard of both.
  LocationPattern(String tagGlob, String locationGlob) {
    this.tagGlob = tagGlob;
    String[] segments = locationGlob.split("/", -1);
    literalLengths = new int[segments.length];
    for (int i = 0; i < segments.length; i++) {
      var regex = new StringJoiner(".*", "(?s)", "");
      for (String literal : segments[i].split("\0", -1)) {
        regex.add(CompiledRegex.quote(literal));
        literalLengths[i] += literal.length();
      }
      segmentRegexes.add(new CompiledRegex(regex.toString()));
    }
  }

  /// Returns true if the pattern matches the location `segments`, an ancestor or a descendant.
  boolean overlaps(String[] segments) {
    return IntStream.range(0, Math.min(segments.length, segmentRegexes.size()))
        .allMatch(i -> segmentRegexes.get(i).matches(segments[i]));
  }
}
