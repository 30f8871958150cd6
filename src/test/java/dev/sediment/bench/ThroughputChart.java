package dev.sediment.bench;

import module java.base;

/// Renders the throughput and peak memory of each daemon as an SVG bar chart.

final class ThroughputChart {
  private static final int ROW_HEIGHT = 22;
  private static final int BAR_WIDTH = 220;
  private static final int THROUGHPUT_X = 260;
  private static final int MEMORY_X = 570;

  private record Row(
      Workload workload, String program, double eventsPerCpuSecond, double peakMebibytes) {}

  private final List<Row> rows = new ArrayList<>();

  void addRow(Workload workload, String program, double eventsPerCpuSecond, double peakMebibytes) {
    rows.add(new Row(workload, program, eventsPerCpuSecond, peakMebibytes));
  }

  void write(Path file) throws IOException {
    double maxThroughput = rows.stream().mapToDouble(Row::eventsPerCpuSecond).max().orElse(1);
    double maxMebibytes = rows.stream().mapToDouble(Row::peakMebibytes).max().orElse(1);
    var body = new StringBuilder();
    body.append(renderText(THROUGHPUT_X, 12, "Events per CPU-second (more is better)", "bold"));
    body.append(renderText(MEMORY_X, 12, "Peak RSS in MiB (less is better)", "bold"));
    int y = 26;
    Workload currentWorkload = null;
    for (Row row : rows) {
      if (row.workload() != currentWorkload) {
        currentWorkload = row.workload();
        y += ROW_HEIGHT / 2;
        body.append(renderText(16, y, currentWorkload.toString(), "bold"));
      }
      String color = row.program().startsWith("Sediment") ? "#b45309" : "#9ca3af";
      body.append(renderText(100, y, row.program(), "normal"));
      body.append(renderBar(THROUGHPUT_X, y, row.eventsPerCpuSecond(), maxThroughput, color));
      body.append(renderBar(MEMORY_X, y, row.peakMebibytes(), maxMebibytes, color));
      y += ROW_HEIGHT;
    }
    Files.writeString(
        file,
        String.format(
            Locale.ROOT,
            """
            <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 %d" font-family="sans-serif" font-size="13">
            <rect width="100%%" height="100%%" fill="#fff"/>
            %s</svg>
            """,
            y + 10,
            body));
  }

  private static String renderBar(int x, int y, double value, double maxValue, String color) {
    int width = (int) Math.ceil(BAR_WIDTH * value / maxValue);
    return String.format(
            Locale.ROOT,
            "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"%s\"/>\n",
            x,
            y,
            width,
            color)
        + renderText(x + width + 6, y, MarkdownReport.formatNumber(value), "normal");
  }

  private static String renderText(int x, int y, String text, String fontWeight) {
    return String.format(
        Locale.ROOT,
        "<text x=\"%d\" y=\"%d\" font-weight=\"%s\">%s</text>\n",
        x,
        y + 13,
        fontWeight,
        text);
  }
}
