package dev.sediment.cli;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.IcebergFileLister;
import dev.sediment.config.KeySuggester;
import dev.sediment.config.Settings;
import dev.sediment.config.SettingsException;
import dev.sediment.delivery.BufferedTables;
import dev.sediment.input.InputFile;
import dev.sediment.job.InvalidRequestException;
import dev.sediment.job.ResolvedTable;
import dev.sediment.query.LiveFiles;
import dev.sediment.query.LiveFiles.Snapshot;
import dev.sediment.query.RowFilter;
import dev.sediment.query.TableDataFiles;
import dev.sediment.route.CopyFinder;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.table.StoreLayout;
import dev.sediment.util.InvalidInputException;

/// The tables and paths that `cat` or `inspect` reads. An argument with a slash is a path, and
/// needs no settings but `s3` and `catalog`.
final class SearchSources {
  static final String DESCRIPTION = "A table's name or tag, or a file, directory or s3:// prefix.";

  /// An argument and the location that it names.
  private record Source(String argument, String url, boolean isTableName) {}

  private final SettingsFlags settingsFlags;
  private final ObjectStoreFactory storeFactory;
  private final Map<String, Source> sourcesByDirectoryUrl = new LinkedHashMap<>();

  SearchSources(
      List<String> arguments, SettingsFlags settingsFlags, ObjectStoreFactory storeFactory)
      throws IOException, InvalidRequestException, SettingsException {
    this.settingsFlags = settingsFlags;
    this.storeFactory = storeFactory;
    for (String argument : arguments) {
      Source source = resolveSource(argument);
      sourcesByDirectoryUrl.putIfAbsent(toDirectoryUrl(source.url), source);
    }
  }

  /// Returns the location of each distinct source.
  List<String> getUrls() {
    return sourcesByDirectoryUrl.values().stream().map(Source::url).toList();
  }

  /// Lists the files of each source. Throws if two sources share a file, whose rows would be
  /// counted twice.
  List<Snapshot> listFiles(RowFilter filter)
      throws IOException, InvalidRequestException, SettingsException {
    var catalogSettings = settingsFlags.getLoader().loadCatalogSettings();
    LiveFiles liveFiles = IcebergFileLister.createLiveFiles(storeFactory, catalogSettings);
    List<Snapshot> snapshots = new ArrayList<>();
    Map<String, Source> sourcesByFileUrl = new HashMap<>();
    for (Source source : sourcesByDirectoryUrl.values()) {
      try {
        snapshots.add(liveFiles.listParquetFiles(source.url, filter));
      } catch (InvalidInputException e) {
        throw new InvalidInputException(describeListingError(source, e), e);
      }
      for (InputFile file : snapshots.getLast().getFiles()) {
        Source other = sourcesByFileUrl.put(file.name(), source);
        if (other != null) {
          throw new InvalidRequestException(
              "%s and %s both contain %s; specify only one of them"
                  .formatted(quote(other.argument), quote(source.argument), quote(file.name())));
        }
      }
    }
    return snapshots;
  }

  /// Returns a message if the local buffer has undelivered rows for a source.
  Optional<String> describeBufferedRows() {
    return describeBufferedRows(sourcesByDirectoryUrl.values());
  }

  private Source resolveSource(String argument)
      throws IOException, InvalidRequestException, SettingsException {
    if (argument.isEmpty()) {
      throw new InvalidRequestException("a table name or path is empty");
    }
    var path = new Source(argument, argument, false);
    if (argument.contains("/") || argument.equals(".") || argument.equals("..")) {
      return path;
    }
    if (!Files.exists(Path.of(argument))) {
      return new Source(argument, getUrl(settingsFlags.resolveTable(argument, storeFactory)), true);
    }
    if (!argument.endsWith(".parquet")) {
      requireNoOtherTable(argument);
    }
    return path;
  }

  private void requireNoOtherTable(String path) throws IOException, InvalidRequestException {
    String hint = "specify " + quote("./" + path) + " for the path";
    try {
      ResolvedTable table = settingsFlags.resolveTable(path, storeFactory);
      String url = getUrl(table);
      if (!url.equals(toDirectoryUrl(path))
          && new TableDataFiles(table.store(), table.table()).findAny().isPresent()) {
        throw new InvalidRequestException(
            "%s is both a local path and a table; %s, or %s for the table"
                .formatted(quote(path), hint, quote(url)));
      }
    } catch (IOException | SettingsException e) {
      throw new InvalidInputException(
          "cannot check whether %s is also a table (%s); %s"
              .formatted(quote(path), describe(e), hint),
          e);
    }
  }

  private String describeListingError(Source source, InvalidInputException error)
      throws IOException, SettingsException {
    Optional<String> bufferedRows = describeBufferedRows(List.of(source));
    if (bufferedRows.isPresent() || !source.isTableName) {
      return error.getMessage() + bufferedRows.map(message -> "; " + message).orElse("");
    }
    List<String> tableNames =
        storeFactory.open(settingsFlags.getSettings().output()).listChildPrefixes("").stream()
            .filter(StoreLayout::isVisible)
            .toList();
    if (tableNames.contains(source.argument)) {
      return describe(error);
    }
    return "cannot read the table %s: %s; %s"
        .formatted(
            quote(source.argument),
            error.getMessage(),
            KeySuggester.findClosest(source.argument, tableNames)
                .map(name -> "did you mean " + quote(name) + "?")
                .orElse("--output or --config sets the location of the tables"));
  }

  private Optional<String> describeBufferedRows(Collection<Source> sources) {
    try {
      Settings settings = settingsFlags.getSettings();
      Path directory = settings.daemon().buffer().directory();
      String tableNames =
          BufferedTables.listTableNames(directory).stream()
              .filter(name ->
                  sources.stream()
                      .anyMatch(source ->
                          overlaps(source, name, settings) || getsCopies(source, name, settings)))
              .collect(Collectors.joining(", "));
      return tableNames.isEmpty()
          ? Optional.empty()
          : Optional.of(
              "%s still buffers rows for %s; 'sediment flush' delivers them, and 'sediment tail' shows them"
                  .formatted(directory, tableNames));
    } catch (IOException | SettingsException _) {
      // A search needs neither the daemon's settings nor permission to read its buffer.
      return Optional.empty();
    }
  }

  /// A daemon's `--output` flag is not in the settings, so a path also matches by its last segment.
  private boolean overlaps(Source source, String tableName, Settings settings) {
    String url = toDirectoryUrl(source.url);
    String tableUrl =
        getUrl(
            ResolvedTable.resolve(tableName, settings.router(), settings.output(), storeFactory));
    return url.startsWith(tableUrl)
        || tableUrl.startsWith(url)
        || url.endsWith("/" + tableName + "/");
  }

  private static boolean getsCopies(Source source, String tableName, Settings settings) {
    return source.isTableName
        && CopyFinder.findCopies(settings.router(), tableName).stream()
            .flatMap(copies -> copies.tableCopies().stream())
            .anyMatch(copy -> copy.mayProduceName(source.argument));
  }

  private String toDirectoryUrl(String url) {
    var location = storeFactory.locate(url);
    String absoluteUrl = location.store().getUrl(location.key());
    return absoluteUrl.endsWith("/") ? absoluteUrl : absoluteUrl + "/";
  }

  /// The trailing slash keeps an S3 prefix from matching the tables whose names extend it.
  private String getUrl(ResolvedTable table) {
    return toDirectoryUrl(table.store().getUrl(table.table().location()));
  }
}
