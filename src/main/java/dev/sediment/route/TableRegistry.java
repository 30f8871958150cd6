package dev.sediment.route;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.table.TableSpec;
import org.jspecify.annotations.Nullable;

/// The tables and location prefixes that the settings declare. Names are unique, and no location is
/// nested in another. Not modified after the [Router] is constructed.
final class TableRegistry {
  private final Map<String, TableSpec> tablesByName = new LinkedHashMap<>();
  private final List<String> reservedPrefixes = new ArrayList<>();

  /// Registers a table with a fixed name in the settings.
  void declareTable(TableSpec table) {
    TableSpec existingTable = tablesByName.get(table.name());
    if (existingTable != null) {
      String setting = findConflictingSetting(existingTable, table);
      if (setting != null) {
        throw new IllegalArgumentException(
            "routes that share the table "
                + quote(table.name())
                + " must specify the same "
                + setting);
      }
      return;
    }
    TableSpec other = findOverlappingTable(table.location());
    if (other != null) {
      throw new IllegalArgumentException(
          "tables %s at %s and %s at %s have overlapping locations; specify a distinct location for each"
              .formatted(
                  quote(other.name()),
                  quote(other.location()),
                  quote(table.name()),
                  quote(table.location())));
    }
    tablesByName.put(table.name(), table);
  }

  /// Reserves the ancestors of `prefix` for tables that are created later.
  void reservePrefix(String prefix) {
    reservedPrefixes.add(prefix);
  }

  /// Returns true if `location` overlaps no declared table and contains no reserved prefix.
  boolean isAvailable(String location) {
    String locationPrefix = location + "/";
    return findOverlappingTable(location) == null
        && reservedPrefixes.stream().noneMatch(prefix -> prefix.startsWith(locationPrefix));
  }

  @Nullable TableSpec findTable(String name) {
    return tablesByName.get(name);
  }

  List<TableSpec> getTables() {
    return List.copyOf(tablesByName.values());
  }

  private @Nullable TableSpec findOverlappingTable(String location) {
    for (TableSpec table : tablesByName.values()) {
      if (overlaps(table.location(), location)) {
        return table;
      }
    }
    return null;
  }

  static @Nullable String findConflictingSetting(TableSpec first, TableSpec second) {
    if (!first.declaredSchema().equals(second.declaredSchema())) {
      return "schema";
    }
    if (!first.partitionLayout().equals(second.partitionLayout())) {
      return "partitions";
    }
    return first.location().equals(second.location()) ? null : "location";
  }

  /// Returns true if the locations are equal, or one contains the other.
  static boolean overlaps(String first, String second) {
    return (first + "/").startsWith(second + "/") || (second + "/").startsWith(first + "/");
  }
}
