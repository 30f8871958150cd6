package dev.sediment.bench;

import static java.util.stream.Collectors.joining;

import module java.base;

/// Writes Markdown to standard output and to `file` as each result becomes available.
record MarkdownReport(Path file) {
  void writeLine(String line) throws IOException {
    System.out.println(line);
    Files.writeString(file, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  void writeTableHeader(String title, String... headings) throws IOException {
    writeLine("\n### " + title + "\n");
    writeRow((Object[]) headings);
    writeLine("|---".repeat(headings.length) + "|");
  }

  void writeRow(Object... cells) throws IOException {
    writeLine(
        Arrays.stream(cells).map(MarkdownReport::formatCell).collect(joining(" | ", "| ", " |")));
  }

  /// Formats `value` to about three significant digits, the precision of the measurements.
  static String formatNumber(double value) {
    if (!Double.isFinite(value)) {
      return "–";
    }
    String format = value >= 100 ? "%,.0f" : value >= 10 ? "%.1f" : "%.2f";
    return String.format(
        Locale.ROOT, format, value >= 10_000 ? Math.rint(value / 1000) * 1000 : value);
  }

  private static String formatCell(Object value) {
    return value instanceof Double number ? formatNumber(number) : value.toString();
  }
}
