package dev.sediment.route;

import module java.base;

import dev.sediment.filter.regex.CompiledRegex;
import dev.sediment.schema.ColumnNames;
import dev.sediment.table.TableSpec;

/// The table names that one tag glob can produce, such as `shop_*`. Immutable.
final class TableNamePattern {
  static final String WILDCARD_REGEX = "\\x00(?:\\.\\x00)*+";

  /// The sanitized name, with NUL as the wildcard.
  final String sanitizedGlob;

  private final String tagGlob;
  private final CompiledRegex nameRegex;
  private final int literalLength;

  /// `tagGlob` is from [TagPattern#expandGlobs]; `nameGlob` is the name template expanded with it.
  TableNamePattern(String tagGlob, String nameGlob) {
    this.tagGlob = tagGlob;
    String[] literals = nameGlob.split(WILDCARD_REGEX, -1);
    for (int i = 0; i < literals.length; i++) {
      boolean startsName = i == 0 && (literals.length == 1 || !literals[i].isEmpty());
      literals[i] =
          startsName
              ? TableSpec.sanitizeName(literals[i])
              : ColumnNames.sanitize("x" + literals[i]).substring(1);
    }
    nameRegex = new CompiledRegex(String.join("(.*)", literals));
    sanitizedGlob = String.join("\0", literals);
    literalLength = String.join("", literals).length();
  }

  /// Returns the number of literal characters matched in `name`, or -1 if it does not match.
  int scoreMatch(String name) {
    return nameRegex.matches(name) ? literalLength : -1;
  }

  /// Returns the simplest tag that produces `name`.
  String deriveTag(String name) {
    List<String> groups = nameRegex.matchGroups(name);
    String tag = tagGlob;
    for (int i = 0; i < groups.size() - 1; i++) {
      tag = tag.replaceFirst(WILDCARD_REGEX, groups.get(i));
    }
    return tag.replaceAll(WILDCARD_REGEX, groups.isEmpty() ? "0" : groups.getLast());
  }
}
