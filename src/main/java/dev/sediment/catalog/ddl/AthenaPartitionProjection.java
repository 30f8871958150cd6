package dev.sediment.catalog.ddl;

import static dev.sediment.util.StringQuoter.quote;
import static java.time.temporal.ChronoField.DAY_OF_MONTH;
import static java.time.temporal.ChronoField.HOUR_OF_DAY;
import static java.time.temporal.ChronoField.MONTH_OF_YEAR;

import module java.base;

import dev.sediment.catalog.HiveTable;
import dev.sediment.table.PartitionLayout;
import dev.sediment.table.PartitionPath;

/// The table properties with which Athena computes partition locations that are not registered.
final class AthenaPartitionProjection {
  private static final Map<String, ValueRange> RANGES_BY_FORMAT =
      Map.of("%H", HOUR_OF_DAY.range(), "%m", MONTH_OF_YEAR.range(), "%d", DAY_OF_MONTH.range());
  private static final Map<String, String> DATE_PATTERNS_BY_FORMAT =
      Map.of("%Y-%m-%d", "yyyy-MM-dd", "%F", "yyyy-MM-dd", "%Y%m%d", "yyyyMMdd", "%Y", "yyyy");

  final Map<String, String> properties = new LinkedHashMap<>();

  /// The caveats to print as SQL comments above the DDL.
  final List<String> comments = new ArrayList<>();

  /// `layout` comes from the settings, which may not describe a table written by convert.
  AthenaPartitionProjection(
      HiveTable table, List<PartitionPath> partitions, PartitionLayout layout, LocalDate today) {
    PartitionPath sample = table.samplePartition();
    List<String> formats = layout.getTimeFormats();
    var template = new StringBuilder(table.url() + "/");
    // An engine escapes values only in the default layout, `key=value` with lower-case keys.
    boolean needsTemplate = !sample.getHiveKeys().equals(sample.getKeys());
    properties.put("projection.enabled", "true");
    for (int depth = 0; depth < sample.segments().size(); depth++) {
      String key = sample.getKeys().get(depth);
      String keyPrefix = sample.getKeyPrefix(depth);
      template.append(keyPrefix).append("${").append(key).append("}/");
      int segmentIndex = depth;
      var values =
          partitions.stream().map(path -> path.getValues().get(segmentIndex)).sorted().toList();
      String format =
          formats.size() == sample.segments().size() && formats.get(depth).startsWith(keyPrefix)
              ? formats.get(depth).substring(keyPrefix.length())
              : Map.of("dt", "%F", "hour", "%H").getOrDefault(key, "");
      addProjection(key, format, values, today);
      if (needsTemplate && "injected".equals(properties.get("projection." + key + ".type"))) {
        comments.add(
            "Compare " + quote(key) + " with its value as escaped in the path: a%2Fb for a/b.");
      }
    }
    if (needsTemplate) {
      properties.put("storage.location.template", template.toString());
    }
  }

  private void addProjection(String key, String format, List<String> values, LocalDate today) {
    String prefix = "projection." + key + ".";
    String datePattern = DATE_PATTERNS_BY_FORMAT.get(format);
    ValueRange range = RANGES_BY_FORMAT.get(format);
    if (range != null
        && matchesAll(values, "\\d\\d")
        && values.stream().map(Long::valueOf).allMatch(range::isValidValue)) {
      properties.put(prefix + "type", "integer");
      properties.put(prefix + "range", range.getMinimum() + "," + range.getMaximum());
      properties.put(prefix + "digits", "2");
    } else if (datePattern != null && matchesAll(values, datePattern.replaceAll("\\w", "\\\\d"))) {
      DateTimeFormatter formatter = DateTimeFormatter.ofPattern(datePattern);
      // A time zone may be a day ahead of Athena's clock, and a sender's clock further ahead.
      int yearsAhead = Math.max(0, parseYear(values.getLast()) - today.getYear());
      boolean hasFutureValues = values.getLast().compareTo(today.plusDays(2).format(formatter)) > 0;
      String rangeStart = LocalDate.of(parseYear(values.getFirst()), 1, 1).format(formatter);
      int daysAhead = hasFutureValues || datePattern.equals("yyyy") ? 366 * (yearsAhead + 1) : 2;
      properties.put(prefix + "type", "date");
      properties.put(prefix + "format", datePattern);
      properties.put(prefix + "range", rangeStart + ",NOW+" + daysAhead + "DAYS");
      properties.put(prefix + "interval", "1");
      properties.put(prefix + "interval.unit", datePattern.equals("yyyy") ? "YEARS" : "DAYS");
      comments.add(
          "Athena ignores partitions before %s. Regenerate this DDL after a backfill."
              .formatted(rangeStart));
    } else {
      // An enum of the current values would silently hide new ones.
      properties.put(prefix + "type", "injected");
      comments.add("Each query must filter on " + quote(key) + " with = or IN.");
    }
  }

  private static boolean matchesAll(List<String> values, String regex) {
    return values.stream().allMatch(value -> value.matches(regex));
  }

  private static int parseYear(String date) {
    return Integer.parseInt(date.substring(0, 4));
  }
}
