package dev.sediment.convert;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.event.EventSource;
import dev.sediment.schema.DeclaredSchema;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.SchemaStore;
import dev.sediment.schema.TableSchemaManager;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.parse.ColumnDdlParser;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.local.LocalObjectStore;
import dev.sediment.table.Compression;
import dev.sediment.table.PartitionLayout;
import dev.sediment.table.TableSpec;
import dev.sediment.table.WriteOptions;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;

/// One writer of the table `t`. Event times are one second apart, in write order.
final class TestTable {
  private final Path directory;
  private ObjectStore store;
  private TableSpec table;
  private ConverterOptions options = ConverterOptions.DAEMON;
  private TableSchemaManager schemaManager;
  private long nextEpochSecond = 1_798_761_600;

  TestTable(Path directory) {
    this(directory, DeclaredSchema.INFERRED, false);
  }

  TestTable(Path directory, DeclaredSchema declaredSchema, boolean strict) {
    this.directory = directory;
    store = new LocalObjectStore(directory.resolve("lake"));
    table =
        new TableSpec(
            "t",
            "t",
            declaredSchema,
            PartitionLayout.NONE,
            new WriteOptions(Compression.ZSTD, strict, false));
    restart();
  }

  static TestTable createDeclared(Path directory, String columns) throws SchemaException {
    return new TestTable(directory, DeclaredSchema.of(ColumnDdlParser.parse(columns)), false);
  }

  TestTable withOptions(ConverterOptions options) {
    this.options = options;
    return this;
  }

  TestTable withTableSettings(
      PartitionLayout partitionLayout, String compression, boolean dropUnknown) {
    table =
        new TableSpec(
            "t",
            "t",
            table.declaredSchema(),
            partitionLayout,
            new WriteOptions(
                Compression.valueOf(compression.toUpperCase(Locale.ROOT)),
                table.writeOptions().strict(),
                dropUnknown));
    return restart();
  }

  TestTable withStore(ObjectStore store) {
    this.store = store;
    return restart();
  }

  /// Discards all in-memory state.
  TestTable restart() {
    schemaManager = RoutingConverter.createSchemaManager(store, table);
    return this;
  }

  /// Converts and uploads one chunk of JSON records, written with single instead of double quotes.
  ConversionResult write(String... records) throws IOException {
    return write(Arrays.stream(records).map(TestTable::toMsgpack).toList());
  }

  ConversionResult write(List<byte[]> records) throws IOException {
    long firstEpochSecond = nextEpochSecond;
    nextEpochSecond += records.size();
    return write(sink -> {
      var event = new Event();
      event.tag = "app";
      event.epochSecond = firstEpochSecond;
      for (byte[] record : records) {
        if (!sink.accept(event.setRecord(record, 0, record.length))) {
          return false;
        }
        event.epochSecond++;
      }
      return true;
    });
  }

  ConversionResult write(EventSource events) throws IOException {
    Path outbox = Files.createTempDirectory(Files.createDirectories(directory), "outbox");
    ConversionResult conversion =
        new Converter(options)
            .convert(events, table, schemaManager, outbox, UUID.randomUUID().toString());
    for (OutputFile file : conversion.files()) {
      store.upload(file.key(), file.path());
      Files.delete(file.path());
    }
    Files.delete(outbox);
    return conversion;
  }

  static byte[] toMsgpack(String record) {
    return TestEvents.toMsgpack(record.replace('\'', '"'));
  }

  TableSchemaManager getSchemaManager() {
    return schemaManager;
  }

  SchemaStore getSchemaStore() {
    return new SchemaStore(store);
  }

  Struct readStoredSchema() throws IOException {
    return getSchemaStore().readColumns("t").orElse(Struct.EMPTY);
  }

  Path getOutputDirectory() {
    return directory.resolve("lake");
  }

  String getTableSql() {
    return DuckDb.toTableSource(getOutputDirectory().resolve("t"));
  }

  /// Returns `expressions` for each row as a JSON object with single quotes.
  List<String> selectRows(String expressions) {
    return DuckDb.queryJson("SELECT " + expressions + " FROM " + getTableSql() + " ORDER BY _time")
        .stream()
        .map(row -> row.replace("\\\"", "'").replace('"', '\''))
        .toList();
  }

  /// Returns `expression` for each row as a string, with double quotes replaced by single quotes.
  List<String> readColumn(String expression) {
    return DuckDb.queryStrings(
            "SELECT " + expression + " FROM " + getTableSql() + " ORDER BY _time")
        .stream()
        .map(value -> value == null ? null : value.replace('"', '\''))
        .toList();
  }

  /// Returns the DuckDB types of the non-system columns.
  Map<String, String> readColumnTypes() {
    Map<String, String> types = DuckDb.queryColumnTypes(getTableSql());
    types.keySet().removeAll(List.of("_time", "_nanos", "_tag", "_rest"));
    return types;
  }
}
