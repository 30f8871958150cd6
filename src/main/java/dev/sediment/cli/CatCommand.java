package dev.sediment.cli;

import module java.base;

import dev.sediment.query.FieldSelector;
import dev.sediment.query.FileOrder;
import dev.sediment.query.GroupCounter;
import dev.sediment.query.LiveFiles.Snapshot;
import dev.sediment.query.RowFilter;
import dev.sediment.query.ScanStatistics;
import dev.sediment.query.TableScan;
import dev.sediment.query.TimeHistogram;
import dev.sediment.query.TimeOrderedScan;
import dev.sediment.schema.ColumnNames;
import dev.sediment.util.Units;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "cat",
    description = "Search tables or Parquet files, and print or count the matching rows.",
    footer = {
      "%nRows are JSON lines without null fields. In an incident:",
      "  sediment cat app --since 2h --where 'level = ERROR' --histogram",
      "  sediment cat app --since 2h --where 'level = ERROR' --count-by service",
      "  sediment cat app --where 'level = ERROR' --last 3 --select msg,request_id",
      "  sediment cat app proxy --since 2h --where 'request_id = 4f1c9a' --sort",
      "  sediment tail app --where 'level = ERROR'"
    },
    sortOptions = false)
final class CatCommand extends Subcommand {
  /// For each flag, the flags that contradict it.
  private static final List<Map.Entry<String, List<String>>> CONFLICTING_FLAGS =
      List.of(
          Map.entry(
              "--count",
              List.of("--count-by", "--histogram", "--select", "--sort", "--last", "--limit")),
          Map.entry(
              "--histogram", List.of("--count-by", "--select", "--sort", "--last", "--limit")),
          Map.entry("--count-by", List.of("--select", "--sort", "--last")),
          Map.entry("--last", List.of("--limit")));

  /// How a search ended.
  ///
  /// @param isEmpty true if no row matched
  /// @param isComplete false if it stopped before the last file in `order`
  private record Outcome(boolean isEmpty, FileOrder order, boolean isComplete) {
    static Outcome ofAllFiles(boolean isEmpty) {
      return new Outcome(isEmpty, FileOrder.KEY, true);
    }
  }

  @Parameters(arity = "1..*", paramLabel = "TABLE", description = SearchSources.DESCRIPTION)
  private List<String> sourceArguments = new ArrayList<>();

  @Mixin private RowFlags rowFlags;

  @Option(
      names = "--until",
      paramLabel = "TIME",
      converter = ArgumentConverters.InstantConverter.class,
      description = "Only rows before this _time, in the formats of --since.")
  private @Nullable Instant until;

  @Option(names = "--sort", description = "Print in _time order, across files and tables.")
  private boolean isSorted;

  @Option(names = "--last", paramLabel = "N", description = "Print the newest N rows, in order.")
  private @Nullable Long lastRowCount;

  @Option(names = "--limit", paramLabel = "N", description = "Maximum number of rows or groups.")
  private long rowLimit = Long.MAX_VALUE;

  @Option(names = "--count", description = "Print the number of rows.")
  private boolean isCount;

  @Option(
      names = "--count-by",
      paramLabel = "FIELD",
      split = ArgumentConverters.FieldPathConverter.SEPARATOR,
      splitSynopsisLabel = ",",
      converter = ArgumentConverters.FieldPathConverter.class,
      description = "Print the number of rows for each value, largest first.")
  private List<String> groupFields = new ArrayList<>();

  @Option(names = "--histogram", description = "Print a bar chart of the rows over time.")
  private boolean isHistogram;

  @Option(names = "--stats", description = "Report what was read and skipped, to stderr.")
  private boolean hasStatistics;

  @Mixin private SettingsFlags settingsFlags;

  @Override
  public Integer call() throws Exception {
    validateFlags();
    var filter = new RowFilter(rowFlags.since, until, rowFlags.conditions, rowFlags.grepPattern);
    try (var storeFactory = settingsFlags.createStoreFactory()) {
      var sources = new SearchSources(sourceArguments, settingsFlags, storeFactory);
      List<Snapshot> snapshots = sources.listFiles(filter);
      var scan = new TableScan(snapshots, filter, getRequiredFields());
      Outcome outcome = printResult(scan);
      getOut().flush();
      warnOfUnknownFields(snapshots, scan, outcome);
      if (outcome.isEmpty) {
        sources.describeBufferedRows().ifPresent(text -> printError("no rows match, but " + text));
      }
      if (hasStatistics) {
        printStatistics(scan.getStatistics());
      }
    }
    return ExitCode.OK;
  }

  private void validateFlags() {
    var parseResult = spec.commandLine().getParseResult();
    for (var conflict : CONFLICTING_FLAGS) {
      for (String flag : conflict.getValue()) {
        if (parseResult.hasMatchedOption(conflict.getKey()) && parseResult.hasMatchedOption(flag)) {
          throw createUsageError(conflict.getKey() + " cannot be combined with " + flag);
        }
      }
    }
    if (rowLimit < 0) {
      throw createUsageError("--limit must not be negative, but is " + rowLimit);
    }
    if (lastRowCount != null && lastRowCount < 1) {
      throw createUsageError("--last must be positive, but is " + lastRowCount);
    }
    if (rowFlags.since != null && until != null && !rowFlags.since.isBefore(until)) {
      throw createUsageError("--since " + rowFlags.since + " must be before --until " + until);
    }
  }

  /// Returns the fields that the result needs, or null for all fields.
  private @Nullable List<String> getRequiredFields() {
    if (isCount || !groupFields.isEmpty()) {
      return groupFields;
    }
    if (!isHistogram && rowFlags.selectedFields.isEmpty()) {
      return null;
    }
    List<String> fields = new ArrayList<>(rowFlags.selectedFields);
    if (isHistogram || isSorted || lastRowCount != null) {
      fields.add(ColumnNames.TIME);
    }
    return fields;
  }

  private Outcome printResult(TableScan scan) throws IOException {
    if (isCount) {
      long rowCount = scan.countRows();
      getOut().println(rowCount);
      return Outcome.ofAllFiles(rowCount == 0);
    }
    if (isHistogram) {
      return printHistogram(scan);
    }
    if (groupFields.isEmpty()) {
      return printRows(scan);
    }
    var counter = new GroupCounter(groupFields);
    scan.read(counter);
    counter.streamJsonLines().limit(rowLimit).forEachOrdered(line -> getOut().print(line + "\n"));
    return Outcome.ofAllFiles(counter.isEmpty());
  }

  private Outcome printRows(TableScan scan) throws IOException {
    var selector = new FieldSelector(rowFlags.selectedFields);
    try (var printer = new JsonLinePrinter(getOut(), rowLimit)) {
      FileOrder order;
      boolean isComplete;
      if (lastRowCount != null) {
        order = FileOrder.NEWEST_FIRST;
        isComplete = new TimeOrderedScan(scan).readLast(lastRowCount, selector, printer);
      } else if (isSorted) {
        order = FileOrder.OLDEST_FIRST;
        isComplete = new TimeOrderedScan(scan).readSorted(selector, printer);
      } else {
        order = FileOrder.KEY;
        isComplete = scan.read(row -> printer.accept(selector.selectFields(row)));
      }
      return new Outcome(printer.isEmpty(), order, isComplete);
    }
  }

  private Outcome printHistogram(TableScan scan) throws IOException {
    var histogram = new TimeHistogram();
    if (rowFlags.since != null) {
      histogram.extendRange(rowFlags.since.getEpochSecond());
    }
    if (until != null) {
      histogram.extendRange(until.minusNanos(1).getEpochSecond());
    }
    new TimeOrderedScan(scan).readInto(histogram);
    boolean isEmpty = histogram.getTotalRowCount() == 0;
    if (!isEmpty) {
      HistogramPrinter.printHistogram(histogram, getOut());
    }
    return Outcome.ofAllFiles(isEmpty);
  }

  private void warnOfUnknownFields(List<Snapshot> snapshots, TableScan scan, Outcome outcome)
      throws IOException {
    List<String> fields = new ArrayList<>();
    rowFlags.conditions.forEach(condition -> fields.addAll(condition.getFieldPaths()));
    fields.addAll(rowFlags.selectedFields);
    fields.addAll(groupFields);
    var timeFilter = new RowFilter(rowFlags.since, until, List.of(), null);
    long fileCount = outcome.isComplete ? Long.MAX_VALUE : scan.getStatistics().readFileCount();
    new UnknownFieldFinder(snapshots, timeFilter, outcome.order, fileCount)
        .findWarnings(fields, scan.getColumnPaths())
        .forEach(this::printError);
  }

  private void printStatistics(ScanStatistics statistics) {
    getErr()
        .printf(
            "files: %s read, %s skipped; row groups: %s read, %s skipped; requests: %s; bytes: %s"
                + " (%s)%n",
            statistics.readFileCount(),
            statistics.skippedFileCount(),
            statistics.readRowGroupCount(),
            statistics.skippedRowGroupCount(),
            statistics.requestCount(),
            statistics.byteCount(),
            Units.formatSize(statistics.byteCount()))
        .flush();
  }
}
