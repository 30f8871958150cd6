package dev.sediment.bench;

import module java.base;

import dev.sediment.bench.LoadGenerator.Latency;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Subprocesses;

/// Measures programs that turn one file into one zstd Parquet file.
record FileScenarios(BenchmarkContext context) {
  private static final String OUTPUT_PATH = "lake/rows.parquet";
  private static final String PYTHON = Subprocesses.findInteropProgram("python");
  private static final String PYARROW_SCRIPT =
      """
      import sys, pyarrow.csv as csv, pyarrow.json as json, pyarrow.parquet as parquet
      source, target = sys.argv[1:]
      if source.endswith(".jsonl"):
          table = json.read_json(source)
      else:
          table = csv.read_csv(source, parse_options=csv.ParseOptions(delimiter="|"))
      parquet.write_table(table, target, compression="zstd", compression_level=1)
      """;

  /// Compares `convert` with DuckDB and pyarrow, which infer the types.
  void measureConvert(Workload workload, long rowCount) throws Exception {
    reportHeader("Converting %,d rows".formatted(rowCount));
    Path jsonLinesFile = context.getInputCache().getJsonLinesFile(workload, rowCount);
    Path schemaFile =
        Files.writeString(context.directory().resolve("schema.avsc"), workload.getAvroSchema());
    comparePrograms(
        workload + ", JSON Lines",
        jsonLinesFile,
        rowCount,
        List.of("--schema", schemaFile.toString()),
        DuckDbBaseline.buildJsonLinesSql(List.of(jsonLinesFile)));
    Path customerFile = context.getInputCache().getCustomerFile(rowCount);
    comparePrograms(
        "customer, gzipped text",
        customerFile,
        rowCount,
        List.of("--columns", TpchCustomerGenerator.COLUMNS),
        "read_csv("
            + DuckDb.quoteLiteral(customerFile.toString())
            + ", delim = '|', header = true)");
  }

  /// Compares `bin/columnify` with the original columnify.
  void measureColumnify(Workload workload, long rowCount) throws Exception {
    reportHeader("columnify, %,d rows".formatted(rowCount));
    Path schemaFile =
        Files.writeString(
            context.directory().resolve("schema.avsc"), workload.getColumnifySchema());
    List<String> flags =
        List.of(
            "-schemaType",
            "avro",
            "-schemaFile",
            schemaFile.toString(),
            "-parquetCompressionCodec",
            "ZSTD",
            "-parquetPageSize",
            "1048576",
            "-output",
            OUTPUT_PATH,
            context.getInputCache().getJsonLinesFile(workload, rowCount).toString());
    String inputLabel = workload + ", JSON Lines";
    reportRow(
        inputLabel,
        "Sediment",
        measureProgram(
            rowCount, List.of(Path.of("bin/columnify").toAbsolutePath().toString()), flags));
    if (System.getenv("COLUMNIFY") != null) {
      reportRow(
          inputLabel,
          "columnify",
          measureProgram(rowCount, List.of(System.getenv("COLUMNIFY")), flags));
    }
  }

  private void comparePrograms(
      String inputLabel, Path file, long rowCount, List<String> schemaFlags, String duckDbSource)
      throws Exception {
    List<String> convertCommand =
        List.of(
            DaemonUnderTest.SEDIMENT_LAUNCHER, "convert", file.toString(), "--output", OUTPUT_PATH);
    reportRow(
        inputLabel,
        DaemonUnderTest.DECLARED.getLabel(),
        measureProgram(rowCount, convertCommand, schemaFlags));
    reportRow(
        inputLabel,
        DaemonUnderTest.INFERRED.getLabel(),
        measureProgram(rowCount, convertCommand, List.of()));
    reportRow(
        inputLabel,
        DuckDbBaseline.LABEL,
        DuckDbBaseline.measureConversion(context, duckDbSource, rowCount));
    if (Subprocesses.run("env", PYTHON, "-c", "import pyarrow").exitCode() == 0) {
      reportRow(
          inputLabel,
          "pyarrow",
          measureProgram(
              rowCount,
              List.of(PYTHON, "-c", PYARROW_SCRIPT),
              List.of(file.toString(), OUTPUT_PATH)));
    }
  }

  private Measurement measureProgram(long rowCount, List<String> program, List<String> arguments)
      throws Exception {
    List<String> command = Stream.concat(program.stream(), arguments.stream()).toList();
    return context.measureMedian(() -> {
      try (BenchmarkEnvironment environment = context.createLocalEnvironment()) {
        Files.createDirectories(environment.getOutputDirectory());
        ResourceUsage usage = environment.runProcess(command);
        return new Measurement(
            rowCount, usage, environment.measureBytesPerRow(rowCount), Latency.UNKNOWN);
      }
    });
  }

  private void reportHeader(String title) throws IOException {
    context
        .report()
        .writeTableHeader(
            title,
            "Input",
            "Program",
            "Rows per CPU-second",
            "Seconds",
            "Peak RSS, MiB",
            "Bytes per row");
  }

  private void reportRow(String inputLabel, String program, Measurement measurement)
      throws IOException {
    context
        .report()
        .writeRow(
            inputLabel,
            program,
            measurement.getRowsPerCpuSecond(),
            measurement.usage().wallSeconds(),
            measurement.usage().peakMebibytes(),
            measurement.bytesPerRow());
  }
}
