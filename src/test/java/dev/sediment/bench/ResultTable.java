package dev.sediment.bench;

import module java.base;

import dev.sediment.bench.LoadGenerator.Latency;

/// Reports the resource usage of individual Sediment runs that write to a local directory.
///
/// @param labelFilter selects the rows to measure
record ResultTable(BenchmarkContext context, Pattern labelFilter) {
  /// Runs a program in a new environment, and throws if its output is incorrect.
  interface Trial {
    ResourceUsage run(BenchmarkEnvironment environment) throws Exception;
  }

  void writeHeader(String title) throws IOException {
    context
        .report()
        .writeTableHeader(
            title,
            "Measurement",
            "Rows",
            "CPU-seconds",
            "Seconds",
            "Peak RSS, MiB",
            "CPU µs per row");
  }

  void measureRow(String label, long rowCount, Trial trial) throws Exception {
    if (!labelFilter.matcher(label).find()) {
      return;
    }
    ResourceUsage usage = context.measureMedian(() -> runTrial(rowCount, trial)).usage();
    context
        .report()
        .writeRow(
            label,
            "%,d".formatted(rowCount),
            usage.cpuSeconds(),
            usage.wallSeconds(),
            usage.peakMebibytes(),
            rowCount > 1 ? 1e6 * usage.cpuSeconds() / rowCount : Double.NaN);
  }

  private Measurement runTrial(long rowCount, Trial trial) throws Exception {
    try (BenchmarkEnvironment environment = context.createLocalEnvironment()) {
      return new Measurement(rowCount, trial.run(environment), Double.NaN, Latency.UNKNOWN);
    }
  }
}
