package dev.sediment.catalog;

import module java.base;

import dev.sediment.parquet.ParquetSchemas;
import dev.sediment.parquet.reader.RecordReader;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaStore;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.ListType;
import dev.sediment.schema.Type.MapType;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.PartitionPath;
import dev.sediment.table.StoreLayout;
import dev.sediment.table.TableSpec;

/// A table as a Hive metastore describes it.
///
/// @param columns the stored columns, including retired ones, which older files still contain
/// @param samplePartition any partition; all have the same keys
public record HiveTable(String name, String url, Struct columns, PartitionPath samplePartition) {
  /// Ranks a daemon's files highest, then those from convert, then the newest.
  public static final Comparator<ObjectStore.Entry> REPRESENTATIVE_FILE_ORDER =
      Comparator.comparing((ObjectStore.Entry file) -> StoreLayout.isDaemonFile(file.key()))
          .thenComparing(file -> file.key().contains(StoreLayout.CONVERT_ID_PREFIX))
          .thenComparing(ObjectStore.Entry::lastModified);

  /// Reads the data columns from the stored schema, and the system columns from `file`.
  public static HiveTable read(
      ObjectStore store, String name, String location, ObjectStore.Entry file) throws IOException {
    Struct fileSchema = RecordReader.open(store, file).getColumns();
    var systemColumns = new HashSet<>(fileSchema.fields().stream().map(Field::name).toList());
    systemColumns.retainAll(ColumnNames.SYSTEM_COLUMNS);
    systemColumns.add(ColumnNames.REST);
    if (systemColumns.contains(ColumnNames.TAG)) {
      systemColumns.add(ColumnNames.META);
    }
    PartitionPath partition = PartitionPath.fromObjectKey(location, file.key());
    Struct storedSchema = new SchemaStore(store).readColumns(name).orElse(fileSchema);
    var fields = new ArrayList<>(((Struct) removeEmptyStructs(storedSchema)).fields());
    fields.removeIf(field ->
        systemColumns.contains(field.name())
            || partition.getKeys().contains(field.name().toLowerCase(Locale.ROOT)));
    var columns = ParquetSchemas.withSystemColumns(new Struct(fields), systemColumns);
    return new HiveTable(TableSpec.sanitizeName(name), store.getUrl(location), columns, partition);
  }

  /// Lists the data files that have the partition keys of the most representative file, which
  /// excludes nested tables.
  public static List<ObjectStore.Entry> listDataFiles(ObjectStore store, String location)
      throws IOException {
    var dataFiles = new ArrayList<>(store.list(location + "/"));
    dataFiles.removeIf(file -> !StoreLayout.isDataFile(location, file.key()));
    if (dataFiles.isEmpty()) {
      return List.of();
    }
    Function<ObjectStore.Entry, List<String>> toKeys =
        file -> PartitionPath.fromObjectKey(location, file.key()).getKeys();
    List<String> keys = toKeys.apply(Collections.max(dataFiles, REPRESENTATIVE_FILE_ORDER));
    return dataFiles.stream().filter(file -> toKeys.apply(file).equals(keys)).toList();
  }

  /// Neither Parquet files nor query engines support structs without fields.
  private static Type removeEmptyStructs(Type type) {
    return switch (type) {
      case Struct(var fields) -> {
        var prunedFields =
            fields.stream().map(field -> field.withType(removeEmptyStructs(field.type())));
        yield new Struct(prunedFields.filter(field -> !isEmptyType(field.type())).toList());
      }
      case ListType(var element) -> new ListType(removeEmptyStructs(element));
      case MapType(var value) -> new MapType(removeEmptyStructs(value));
      default -> type;
    };
  }

  private static boolean isEmptyType(Type type) {
    return switch (type) {
      case ListType(var element) -> isEmptyType(element);
      case MapType(var value) -> isEmptyType(value);
      default -> type.equals(Struct.EMPTY);
    };
  }
}
