package dev.sediment.cli;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sediment.util.Units;

/// Prints a response of `/status` as text.
final class StatusPrinter {
  /// The suffix of the key of a counter's rate. [StatusWatcher] adds such keys to each table.
  static final String RATE_SUFFIX = "_per_second";

  private static final int MIN_COLUMN_WIDTH = 11;
  private static final List<String> OPTIONAL_COLUMNS =
      List.of(
          "recovered",
          "rerouted",
          "copied",
          "rejected",
          "filtered",
          "joined",
          "resent",
          "set_aside",
          "lost",
          "parse_failures");

  private StatusPrinter() {}

  static void printStatus(JsonNode status, PrintWriter out) {
    out.printf(
        "Sediment %s is %s, running since %s%n",
        status.path("version").asText(),
        status.path("state").asText(),
        status.path("started").asText());
    String httpEndpoints = joinStrings(status.path("http_listen"));
    out.printf(
        "Listening on %s%s, with %s open%n",
        joinStrings(status.path("listen")),
        httpEndpoints.isEmpty() ? "" : " and for HTTP on " + httpEndpoints,
        Plurals.formatCount(status.path("connections").asInt(), "connection"));
    out.printf("Delivering to %s%n", status.path("output").asText());
    out.printf(
        "Buffer usage is %s of %s%n%n",
        Units.formatSize(status.path("buffer_bytes").asLong()),
        Units.formatSize(status.path("buffer_capacity_bytes").asLong()));
    printTables(status.path("tables").valueStream().toList(), out);
    for (JsonNode alert : status.path("alerts")) {
      String tableName = alert.path("table").asText();
      String prefix = tableName.isEmpty() ? "" : tableName + ": ";
      out.printf("%nALERT %s%s%n", prefix, alert.path("message").asText());
    }
  }

  private static String formatHeader(String column) {
    return column.replace(RATE_SUFFIX, "/s").toUpperCase(Locale.ROOT);
  }

  private static void printCell(String column, String text, PrintWriter out) {
    int width = Math.max(MIN_COLUMN_WIDTH, formatHeader(column).length());
    out.print(" ".repeat(1 + Math.max(0, width - text.length())) + text);
  }

  private static String joinStrings(JsonNode array) {
    return String.join(", ", array.valueStream().map(JsonNode::asText).toList());
  }

  private static void printTables(List<JsonNode> tables, PrintWriter out) {
    if (tables.isEmpty()) {
      out.println("No events received.");
      return;
    }
    List<String> columns = new ArrayList<>(List.of("received", "delivered", "pending"));
    OPTIONAL_COLUMNS.stream()
        .filter(column -> tables.stream().anyMatch(table -> table.path(column).asLong() != 0))
        .forEach(columns::add);
    for (int index = columns.size() - 1; index >= 0; index--) {
      String rateColumn = columns.get(index) + RATE_SUFFIX;
      if (tables.getFirst().has(rateColumn)) {
        columns.add(index + 1, rateColumn);
      }
    }
    var nameWidths = tables.stream().mapToInt(table -> table.path("name").asText().length());
    String nameFormat = "%-" + nameWidths.reduce(5, Math::max) + "s";
    out.printf(nameFormat, "TABLE");
    columns.forEach(column -> printCell(column, formatHeader(column), out));
    out.println("  OLDEST");
    for (JsonNode table : tables) {
      out.printf(nameFormat, table.path("name").asText());
      columns.forEach(column -> printCell(column, table.path(column).asText("-"), out));
      var age = Duration.ofSeconds(table.path("oldest_pending_seconds").asLong());
      out.println("  " + (table.path("pending").asLong() == 0 ? "-" : Units.formatDuration(age)));
    }
  }
}
