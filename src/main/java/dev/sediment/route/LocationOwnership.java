package dev.sediment.route;

import module java.base;

import dev.sediment.table.TableSpec;

/// Decides from the settings alone which table may use a location that several could request. The
/// most specific pattern that overlaps a location names its only owner, so the locations of two
/// owners are never equal or nested. Immutable.
final class LocationOwnership {
  private record Claim(TableNamingRule rule, LocationPattern pattern) {}

  private final List<Claim> claims = new ArrayList<>();

  /// `rules` are those of the routes with several tables. The earlier rule wins a tie.
  LocationOwnership(List<TableNamingRule> rules) {
    if (rules.stream().allMatch(TableNamingRule::hasDefaultLocation)) {
      // Each location is its table's name, which is unique.
      return;
    }
    for (TableNamingRule rule : rules) {
      rule.getLocationPatterns().forEach(pattern -> claims.add(new Claim(rule, pattern)));
    }
    claims.sort(Comparator.comparing(Claim::pattern, LocationPattern.MOST_SPECIFIC_FIRST));
  }

  /// Returns true if `table`, which was derived from `tag`, owns its location.
  boolean isOwner(TableSpec table, String tag) {
    String[] segments = table.location().split("/", -1);
    for (Claim claim : claims) {
      if (claim.pattern.overlaps(segments)) {
        return claim.rule.resolveLocation(table.name(), tag).equals(table.location())
            && claim.rule.isCanonicalName(table.name(), tag, claim.pattern.tagGlob);
      }
    }
    return true;
  }
}
