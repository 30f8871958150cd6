package dev.sediment.cli;

import module java.base;

import dev.sediment.catalog.IcebergFileLister;
import dev.sediment.input.InputFile;
import dev.sediment.parquet.reader.RecordReader;
import dev.sediment.query.LiveFiles;
import dev.sediment.query.RowFilter;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "inspect",
    description = "Show the schema, row counts and bytes per column of tables or files.")
final class InspectCommand extends Subcommand {
  private static final int MAX_LISTED_FILES = 20;
  private static final String FILE_FORMAT = "%12s %14s  %s%n";

  @Parameters(arity = "1..*", paramLabel = "TABLE", description = SearchSources.DESCRIPTION)
  private List<String> sourceArguments = new ArrayList<>();

  @Mixin private SettingsFlags settingsFlags;

  /// A top-level column aggregated over all files, which may differ in its type.
  private static final class ColumnSummary {
    final Set<String> types = new LinkedHashSet<>();
    long sizeBytes;
  }

  @Override
  public Integer call() throws Exception {
    try (var storeFactory = settingsFlags.createStoreFactory()) {
      var urls = new SearchSources(sourceArguments, settingsFlags, storeFactory).getUrls();
      var catalogSettings = settingsFlags.getLoader().loadCatalogSettings();
      var liveFiles = IcebergFileLister.createLiveFiles(storeFactory, catalogSettings);
      getOut().print(LiveFiles.retryIfDeleted(() -> formatSummary(urls, liveFiles)));
      getOut().flush();
    }
    return 0;
  }

  private static String formatSummary(List<String> urls, LiveFiles liveFiles) throws IOException {
    List<InputFile> files = new ArrayList<>();
    for (String url : urls) {
      files.addAll(liveFiles.listParquetFiles(url, RowFilter.acceptAll()).getFiles());
    }
    var summary = new StringWriter();
    printSummary(files, new PrintWriter(summary));
    return summary.toString();
  }

  /// Prints the first files, the totals and the columns. Reads only the footer of a file that has
  /// no deleted rows.
  static void printSummary(List<InputFile> files, PrintWriter out) throws IOException {
    Map<String, ColumnSummary> columns = new LinkedHashMap<>();
    long rowCount = 0;
    int fileIndex = 0;
    out.printf(FILE_FORMAT, "ROWS", "BYTES", "FILE");
    for (InputFile file : files) {
      var reader = file.openParquet();
      long fileRowCount = countLiveRows(file, reader);
      rowCount += fileRowCount;
      if (fileIndex++ < MAX_LISTED_FILES) {
        out.printf(FILE_FORMAT, fileRowCount, file.getSizeBytes(), sanitize(file.name()));
      }
      for (var field : reader.getColumns().fields()) {
        ColumnSummary column = columns.computeIfAbsent(field.name(), _ -> new ColumnSummary());
        column.types.add(field.type().toString());
        column.sizeBytes += reader.getColumnBytes(field.name());
      }
    }
    long totalFileBytes = files.stream().mapToLong(InputFile::getSizeBytes).sum();
    String totalLabel = "in " + Plurals.formatCount(files.size(), "file");
    String suffix = fileIndex > MAX_LISTED_FILES ? " (first " + MAX_LISTED_FILES + " listed)" : "";
    out.printf(FILE_FORMAT + "%n", rowCount, totalFileBytes, totalLabel + suffix);

    int nameWidth = columns.keySet().stream().mapToInt(String::length).reduce(6, Math::max);
    String rowFormat = "%-" + nameWidth + "s %14s %6s  %s%n";
    long totalBytes =
        Math.max(1, columns.values().stream().mapToLong(column -> column.sizeBytes).sum());
    out.printf(rowFormat, "COLUMN", "BYTES", "SHARE", "TYPE");
    columns.forEach((name, column) -> {
      String percentage =
          String.format(Locale.ROOT, "%.1f%%", 100.0 * column.sizeBytes / totalBytes);
      String types = sanitize(String.join(" or ", column.types));
      out.printf(rowFormat, sanitize(name), column.sizeBytes, percentage, types);
    });
    out.flush();
  }

  private static long countLiveRows(InputFile file, RecordReader reader) throws IOException {
    if (file.deletedRows() == null) {
      return reader.getRowCount();
    }
    var rowCount = new AtomicLong();
    reader.read(file.skipDeletedRows(reader, _ -> rowCount.incrementAndGet() > 0));
    return rowCount.get();
  }

  /// Replaces control characters: names from files must not inject terminal escape sequences.
  private static String sanitize(String name) {
    return name.replaceAll("\\p{Cc}", "?");
  }
}
