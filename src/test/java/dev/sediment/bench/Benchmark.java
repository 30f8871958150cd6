package dev.sediment.bench;

import module java.base;

import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/// The command line of `bin/benchmark`.
@Command(
    name = "benchmark",
    sortOptions = false,
    description =
        "Benchmarks Sediment through its launcher against the installed baseline programs.",
    footerHeading = "%nBaselines:%n",
    footer = {
      "  FLUENT_BIT, FLUENTD and COLUMNIFY specify each program's absolute path.",
      "  minio and python (with pyarrow) are resolved in $SEDIMENT_INTEROP/bin or PATH."
    })
public final class Benchmark implements Callable<Integer> {
  private static final Path OUTPUT_DIRECTORY = Path.of("target/benchmark").toAbsolutePath();

  enum Scenario {
    THROUGHPUT,
    PROTOCOLS,
    ACKS,
    OTLP,
    FEATURES,
    PARSING,
    SCALE,
    CORES,
    IDLE,
    SIDECAR,
    CONVERT,
    COLUMNIFY,
    PUBLISH,
    SEARCH,
    MAINTAIN
  }

  @Parameters(
      paramLabel = "SCENARIO",
      description =
          "throughput, protocols, acks, otlp, features, parsing, scale, cores, idle, sidecar,"
              + " convert, columnify, publish, search or maintain. Default: all.")
  List<Scenario> scenarios = List.of(Scenario.values());

  @Option(
      names = "--workloads",
      split = ",",
      paramLabel = "NAME",
      description =
          "${COMPLETION-CANDIDATES}. Default: all. Scenarios other than throughput use only the"
              + " first.")
  List<Workload> workloads = List.of(Workload.values());

  @Option(
      names = "--daemons",
      split = ",",
      paramLabel = "NAME",
      description =
          "declared, inferred, other_build, fluent_bit, fluentd. Default: all that are installed.")
  List<DaemonUnderTest> daemons = List.of(DaemonUnderTest.values());

  @Option(
      names = "--events",
      paramLabel = "N",
      description =
          "Default: 10 million; 5 million for otlp, convert, cores and parsing; 1 million for"
              + " features and scale; 500,000 for columnify; 20,000 for acks; 10,000 files for"
              + " publish; 20 million for search; 7.2 million for maintain.")
  long eventCount;

  @Option(
      names = "--seconds",
      paramLabel = "N",
      description = "Default: 300 for sidecar, 60 for idle.")
  int durationSeconds;

  @Option(
      names = "--rates",
      split = ",",
      paramLabel = "N",
      description = "Events a second for sidecar. Default: 10,1000,10000.")
  List<Integer> eventRates = List.of(10, 1_000, 10_000);

  @Option(names = "--connections", paramLabel = "N", description = "For throughput. Default: 1.")
  int connectionCount = 1;

  @Option(names = "--runs", paramLabel = "N", description = "Report the median of N runs.")
  int runCount = 1;

  @Option(
      names = "--only",
      paramLabel = "REGEX",
      description =
          "In otlp, features, parsing, scale and search, run only the measurements whose label"
              + " matches REGEX.")
  Pattern labelFilter = Pattern.compile("");

  @Option(names = "--no-s3", description = "Write to a local directory even if MinIO is installed.")
  boolean noS3;

  @Option(names = "--no-duckdb", description = "Exclude DuckDB from throughput.")
  boolean noDuckDb;

  @Option(
      names = "--chart",
      paramLabel = "FILE",
      description = "Write the throughput chart to FILE as SVG.")
  Path chartFile = OUTPUT_DIRECTORY.resolve("chart.svg");

  @Option(names = "--help", usageHelp = true, description = "Show this help.")
  boolean help;

  public static void main(String[] arguments) {
    var commandLine = new CommandLine(new Benchmark()).setCaseInsensitiveEnumValuesAllowed(true);
    System.exit(commandLine.execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    BenchmarkContext context = createContext();
    var daemonScenarios = new DaemonScenarios(context);
    var fileScenarios = new FileScenarios(context);
    var resultTable = new ResultTable(context, labelFilter);
    var daemonFeatures = new DaemonFeatures(resultTable, context.getInputCache());
    Workload firstWorkload = workloads.get(0);
    for (Scenario scenario : scenarios) {
      switch (scenario) {
        case THROUGHPUT -> {
          var chart = new ThroughputChart();
          daemonScenarios.measureThroughput(
              workloads, getEventCountOrDefault(10_000_000), connectionCount, !noDuckDb, chart);
          chart.write(chartFile);
        }
        case PROTOCOLS ->
            daemonScenarios.measureProtocols(firstWorkload, getEventCountOrDefault(10_000_000));
        case ACKS ->
            daemonScenarios.measureSingleAcks(firstWorkload, getEventCountOrDefault(20_000));
        case OTLP -> new OtlpScenario(context, labelFilter).run(getEventCountOrDefault(5_000_000));
        case FEATURES -> {
          daemonFeatures.measureFeatures(getEventCountOrDefault(1_000_000));
          try (var commandFeatures = new CommandFeatures(resultTable, context.getInputCache())) {
            commandFeatures.measureFeatures(getEventCountOrDefault(1_000_000));
            commandFeatures.measureStartup();
          }
        }
        case PARSING ->
            new ParsingScenario(context, labelFilter).run(getEventCountOrDefault(5_000_000));
        case SCALE -> daemonFeatures.measureScaling(getEventCountOrDefault(1_000_000));
        case CORES ->
            new CoresScenario(context).run(firstWorkload, getEventCountOrDefault(5_000_000));
        case IDLE -> daemonScenarios.measureIdle(firstWorkload, getDurationSecondsOrDefault(60));
        case SIDECAR ->
            new SidecarScenario(context).run(eventRates, getDurationSecondsOrDefault(300));
        case CONVERT ->
            fileScenarios.measureConvert(firstWorkload, getEventCountOrDefault(5_000_000));
        case PUBLISH ->
            new PublishScenario(context).run(firstWorkload, (int) getEventCountOrDefault(10_000));
        case SEARCH -> measureSearch(context);
        case MAINTAIN -> new MaintainScenario(context).run(getEventCountOrDefault(7_200_000));
        case COLUMNIFY ->
            fileScenarios.measureColumnify(firstWorkload, getEventCountOrDefault(500_000));
      }
    }
    return 0;
  }

  private void measureSearch(BenchmarkContext context) throws Exception {
    if (!context.useMinio()) {
      context.report().writeLine("Skipped search: MinIO is not available.");
      return;
    }
    try (BenchmarkEnvironment environment = context.createEnvironment()) {
      new SearchScenario(context, labelFilter, environment).run(getEventCountOrDefault(20_000_000));
    }
  }

  private BenchmarkContext createContext() throws Exception {
    var report = new MarkdownReport(Files.createDirectories(OUTPUT_DIRECTORY).resolve("report.md"));
    Files.deleteIfExists(report.file());
    boolean useMinio = !noS3 && BenchmarkEnvironment.hasMinio();
    List<DaemonUnderTest> availableDaemons =
        daemons.stream()
            .filter(daemon -> daemon.isInstalled() && (useMinio || !daemon.isBaseline()))
            .toList();
    report.writeLine(
        "%d cores, Java %s, output to %s."
            .formatted(
                Runtime.getRuntime().availableProcessors(),
                System.getProperty("java.version"),
                useMinio ? "MinIO" : "a local directory"));
    for (DaemonUnderTest daemon : daemons) {
      if (!availableDaemons.contains(daemon)) {
        report.writeLine(
            "Skipped " + daemon.getLabel() + ": the program or MinIO is not available.");
      }
    }
    return new BenchmarkContext(
        OUTPUT_DIRECTORY, useMinio, availableDaemons, Math.max(1, runCount), report);
  }

  private long getEventCountOrDefault(long defaultValue) {
    return eventCount > 0 ? eventCount : defaultValue;
  }

  private int getDurationSecondsOrDefault(int defaultValue) {
    return durationSeconds > 0 ? durationSeconds : defaultValue;
  }
}
