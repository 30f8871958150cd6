package dev.sediment.bench;

import static dev.sediment.bench.RecordSample.HAS_FIELDS_SQL;

import module java.base;

import dev.sediment.testing.RunningDaemon;
import org.apache.commons.io.file.PathUtils;

/// Measures the throughput of each command on access records, and its startup time on one record.
final class CommandFeatures implements AutoCloseable {
  private static final String TABLE_PATH = "lake/access";

  /// Without time partitions, the table can be compacted on any date.
  private static final String SMALL_FILE_SETTINGS =
      "buffer.chunk-size = 16MiB, defaults.partition.time = none";

  private final ResultTable resultTable;
  private final InputCache inputCache;

  /// Tables written by a daemon. Each measurement uses a copy.
  private final Map<Long, BenchmarkEnvironment> tablesByRowCount = new HashMap<>();

  CommandFeatures(ResultTable resultTable, InputCache inputCache) {
    this.resultTable = resultTable;
    this.inputCache = inputCache;
  }

  void measureFeatures(long rowCount) throws Exception {
    resultTable.writeHeader("Commands");
    for (InputFileType fileType : InputFileType.values()) {
      reportConvert("`convert`, " + fileType.getLabel(), fileType, rowCount);
    }
    for (Workload workload : List.of(Workload.CONTAINER, Workload.EVENTS)) {
      resultTable.measureRow(
          "`convert`, JSON Lines of `" + workload + "`",
          rowCount,
          environment ->
              runConvert(
                  environment, inputCache.getJsonLinesFile(workload, rowCount), rowCount, "true"));
    }
    resultTable.measureRow(
        "`convert`, Sediment's Parquet",
        rowCount,
        environment -> runParquetConvert(environment, rowCount));
    reportCat("`cat`", rowCount, "true");
    reportCat("`cat --where`", rowCount, "status >= 500", "--where", "status >= 500");
    reportCat("`cat --grep`, text", rowCount, "contains(request_id, 'abcde')", "--grep", "abcde");
    String pattern = "carts/1[0-9]+5";
    reportCat(
        "`cat --grep`, a pattern", rowCount, "path ~ '.*" + pattern + ".*'", "--grep", pattern);
    resultTable.measureRow("`inspect`", rowCount, environment -> runInspect(environment, rowCount));
    resultTable.measureRow("`compact`", rowCount, environment -> runCompact(environment, rowCount));
    resultTable.measureRow("`send`", rowCount, environment -> runSend(environment, rowCount));
    long rejectCount = Math.max(1, rowCount / 5);
    resultTable.measureRow(
        "`run`, with every row a reject",
        rejectCount,
        environment -> storeRejects(environment, rejectCount));
    resultTable.measureRow(
        "`replay`", rejectCount, environment -> runReplay(environment, rejectCount));
  }

  void measureStartup() throws Exception {
    resultTable.writeHeader("Command startup");
    resultTable.measureRow(
        "`--version`", 0, environment -> runAndCheckOutput(environment, "sediment ", "--version"));
    resultTable.measureRow(
        "`demo`", 0, environment -> runAndCheckOutput(environment, ".parquet", "demo"));
    resultTable.measureRow(
        "`check`", 0, environment -> environment.runSediment("check", "--output=lake"));
    reportConvert("`convert` of one row", InputFileType.JSON_LINES, 1);
    reportCat("`cat` of one row", 1, "true");
    resultTable.measureRow("`inspect` of one row", 1, environment -> runInspect(environment, 1));
    resultTable.measureRow("`send` of one row", 1, environment -> runSend(environment, 1));
    resultTable.measureRow("`replay` of one row", 1, environment -> runReplay(environment, 1));
    resultTable.measureRow("`compact` of one row", 1, environment -> runCompact(environment, 1));
    for (String command : List.of("schema show", "ddl")) {
      String[] arguments = (command + " access --output=lake").split(" ", -1);
      resultTable.measureRow(
          "`" + command + "`",
          0,
          environment -> runAndCheckOutput(populateTable(environment, 1), "user_agent", arguments));
    }
    for (String command : List.of("status", "flush")) {
      resultTable.measureRow(
          "`" + command + "`", 0, environment -> runAdminCommand(environment, command));
    }
  }

  @Override
  public void close() throws IOException {
    for (BenchmarkEnvironment table : tablesByRowCount.values()) {
      table.close();
    }
  }

  private void reportConvert(String label, InputFileType fileType, long rowCount) throws Exception {
    resultTable.measureRow(
        label,
        rowCount,
        environment ->
            runConvert(
                environment,
                fileType.getOrCreateFile(inputCache, rowCount),
                rowCount,
                HAS_FIELDS_SQL));
  }

  private static ResourceUsage runConvert(
      BenchmarkEnvironment environment, Path input, long rowCount, String condition)
      throws Exception {
    ResourceUsage usage =
        environment.runSediment("convert", input.toString(), "--output=lake/rows.parquet");
    environment.verifyRowCount(rowCount, condition);
    return usage;
  }

  private ResourceUsage runParquetConvert(BenchmarkEnvironment environment, long rowCount)
      throws Exception {
    return runConvert(
        environment,
        Files.move(
            populateTable(environment, rowCount).resolvePath(TABLE_PATH),
            environment.resolvePath("input")),
        rowCount,
        HAS_FIELDS_SQL);
  }

  /// Measures a `cat` that must print as many rows as match the SQL `condition`.
  private void reportCat(String label, long rowCount, String condition, String... flags)
      throws Exception {
    List<String> arguments = new ArrayList<>(List.of("cat", TABLE_PATH));
    arguments.addAll(List.of(flags));
    resultTable.measureRow(
        label,
        rowCount,
        environment -> {
          ResourceUsage usage =
              populateTable(environment, rowCount).runSediment(arguments.toArray(String[]::new));
          try (Stream<String> outputLines = Files.lines(environment.getLogFile())) {
            environment.verifyRowCount(outputLines.count(), condition);
          }
          return usage;
        });
  }

  private ResourceUsage runInspect(BenchmarkEnvironment environment, long rowCount)
      throws Exception {
    return runAndCheckOutput(
        populateTable(environment, rowCount), " " + rowCount + " ", "inspect", TABLE_PATH);
  }

  private ResourceUsage runCompact(BenchmarkEnvironment environment, long rowCount)
      throws Exception {
    String expectedOutput = rowCount > 1 ? "Compacted 1 partition" : "Compacted 0 partitions";
    ResourceUsage usage =
        runAndCheckOutput(
            populateTable(environment, rowCount),
            expectedOutput,
            "compact",
            TABLE_PATH,
            "--older-than=0s");
    environment.verifyRowCount(rowCount, "true");
    return usage;
  }

  private ResourceUsage runSend(BenchmarkEnvironment environment, long rowCount) throws Exception {
    Path jsonLinesFile = inputCache.getJsonLinesFile(Workload.ACCESS, rowCount);
    try (RunningDaemon daemon = environment.startUnmeasuredDaemon()) {
      String script = "exec \"$0\" send access --to \"$1\" <\"$2\"";
      ResourceUsage usage =
          environment.runProcess(
              List.of(
                  "sh",
                  "-c",
                  script,
                  DaemonUnderTest.SEDIMENT_LAUNCHER,
                  daemon.getAddress(),
                  jsonLinesFile.toString()));
      daemon.flush();
      environment.verifyRowCount(rowCount, "true");
      return usage;
    }
  }

  private static ResourceUsage runAdminCommand(BenchmarkEnvironment environment, String command)
      throws Exception {
    try (RunningDaemon daemon = environment.startUnmeasuredDaemon()) {
      return environment.runSediment(command, "--admin", daemon.getAdminAddress());
    }
  }

  private ResourceUsage storeRejects(BenchmarkEnvironment environment, long rowCount)
      throws Exception {
    ResourceUsage usage =
        storeEvents(
            environment,
            rowCount,
            "defaults { strict = true, columns = [\"missing int not null\"] }");
    environment.verifyRejectCount(rowCount);
    return usage;
  }

  private ResourceUsage runReplay(BenchmarkEnvironment environment, long rowCount)
      throws Exception {
    storeRejects(environment, rowCount);
    ResourceUsage usage = environment.runSediment("replay", "access", "--output=lake");
    environment.verifyRowCount(rowCount, HAS_FIELDS_SQL);
    return usage;
  }

  /// Copies a daemon-written table of small files into `environment`, and returns it.
  private BenchmarkEnvironment populateTable(BenchmarkEnvironment environment, long rowCount)
      throws Exception {
    if (!tablesByRowCount.containsKey(rowCount)) {
      tablesByRowCount.put(rowCount, resultTable.context().createLocalEnvironment());
      storeEvents(tablesByRowCount.get(rowCount), rowCount, SMALL_FILE_SETTINGS);
    }
    PathUtils.copyDirectory(
        tablesByRowCount.get(rowCount).getOutputDirectory(), environment.getOutputDirectory());
    return environment;
  }

  private ResourceUsage storeEvents(
      BenchmarkEnvironment environment, long rowCount, String settings) throws Exception {
    return DaemonLoad.createPacked(inputCache.loadRecords(Workload.ACCESS, rowCount), rowCount)
        .runDaemon(environment, settings);
  }

  private static ResourceUsage runAndCheckOutput(
      BenchmarkEnvironment environment, String expectedOutput, String... arguments)
      throws Exception {
    ResourceUsage usage = environment.runSediment(arguments);
    String output = Files.readString(environment.getLogFile());
    if (!output.contains(expectedOutput)) {
      throw new IOException(
          "Output of " + arguments[0] + " does not contain \"" + expectedOutput + "\":\n" + output);
    }
    return usage;
  }
}
