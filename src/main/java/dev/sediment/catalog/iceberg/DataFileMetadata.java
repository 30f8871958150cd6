package dev.sediment.catalog.iceberg;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.FileNotification;
import dev.sediment.catalog.IncompatibleFileException;
import dev.sediment.parquet.reader.RecordReader;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.Field;
import dev.sediment.schema.Type.Primitive;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.StoreException;
import dev.sediment.table.PartitionPath;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.EnumLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.JsonLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.StringLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/// The metadata of an uploaded data file that an Iceberg commit requires.
///
/// @param columns the file's columns, followed by those that exist only in its partition path
/// @param partitionValues the values of the path-only columns; null for Hive's null marker
/// @param columnStatistics statistics of the first primitive columns outside lists and maps
record DataFileMetadata(
    FileNotification notification,
    long rowCount,
    Struct columns,
    Map<String, @Nullable String> partitionValues,
    List<ColumnStatistics> columnStatistics) {
  /// The limit of Iceberg's writers. More would bloat every manifest.
  private static final int MAX_STATISTICS_COLUMNS = 100;

  private static final int MAX_DECIMAL_PRECISION = 38;

  /// The statistics of one column, merged over all row groups.
  ///
  /// @param statistics null if any row group has no reliable statistics
  record ColumnStatistics(List<String> path, long sizeBytes, @Nullable Statistics<?> statistics) {}

  /// Returns null if the file does not exist.
  ///
  /// @param schemaCache interns the schemas of a batch's files, which are mostly identical
  static @Nullable DataFileMetadata read(
      ObjectStore store, FileNotification notification, Map<Struct, Struct> schemaCache)
      throws IOException {
    String key = notification.key();
    var file = new ObjectStore.Entry(key, notification.sizeBytes(), Instant.EPOCH, "");
    RecordReader reader;
    try {
      reader = RecordReader.open(store, file);
    } catch (StoreException e) {
      if (e.getReason() == StoreException.Reason.NO_OBJECT) {
        return null;
      }
      throw e;
    } catch (IOException e) {
      throw new IncompatibleFileException(describe(e));
    }
    List<ColumnStatistics> statistics = new ArrayList<>();
    List<ColumnDescriptor> descriptors = reader.getSchema().getColumns();
    for (int columnIndex = 0; columnIndex < descriptors.size(); columnIndex++) {
      ColumnDescriptor column = descriptors.get(columnIndex);
      if (!isIcebergCompatible(column)) {
        throw new IncompatibleFileException(
            "%s stores column %s in a form that Iceberg cannot read; rewrite the file with sediment convert"
                .formatted(quote(store.getUrl(key)), quote(column.getPath()[0])));
      }
      boolean isSystemColumn = ColumnNames.SYSTEM_COLUMNS.contains(column.getPath()[0]);
      if (column.getMaxRepetitionLevel() == 0
          && (isSystemColumn || statistics.size() < MAX_STATISTICS_COLUMNS)) {
        statistics.add(mergeStatistics(column, columnIndex, reader.getRowGroups()));
      }
    }
    List<Field> fields = new ArrayList<>(reader.getColumns().fields());
    var values = extractPartitionValues(notification, reader.getColumns());
    values.keySet().forEach(name -> fields.add(Field.createDeclared(name, Primitive.STRING)));
    Struct columns = schemaCache.computeIfAbsent(new Struct(fields), Function.identity());
    return new DataFileMetadata(notification, reader.getRowCount(), columns, values, statistics);
  }

  static boolean hasColumn(Struct columns, String name) {
    return columns.fields().stream().anyMatch(field -> field.name().equalsIgnoreCase(name));
  }

  private static Map<String, @Nullable String> extractPartitionValues(
      FileNotification notification, Struct columns) {
    PartitionPath partitionPath = notification.getPartitionPath();
    Map<String, @Nullable String> values = new LinkedHashMap<>();
    for (int depth = 0; depth < partitionPath.segments().size(); depth++) {
      String key = partitionPath.getKeys().get(depth);
      boolean isDerived =
          notification.derivedKeys().contains(key) && hasColumn(columns, ColumnNames.TIME);
      if (!partitionPath.getKeyPrefix(depth).isEmpty() && !isDerived && !hasColumn(columns, key)) {
        String value = partitionPath.getValues().get(depth);
        values.put(key, value.equals(PartitionPath.NULL_VALUE) ? null : value);
      }
    }
    return values;
  }

  /// Always true for Sediment's files, but the table may contain files of other writers.
  private static boolean isIcebergCompatible(ColumnDescriptor column) {
    long repeatedGroupCount =
        Arrays.stream(column.getPath()).filter(Set.of("list", "key_value")::contains).count();
    PrimitiveType type = column.getPrimitiveType();
    return repeatedGroupCount >= column.getMaxRepetitionLevel()
        && type.getId() == null
        && type.getPrimitiveTypeName() != PrimitiveTypeName.INT96
        && isIcebergCompatible(type.getLogicalTypeAnnotation());
  }

  /// Other logical types and their bounds are encoded differently from their Iceberg types.
  private static boolean isIcebergCompatible(@Nullable LogicalTypeAnnotation logicalType) {
    return switch (logicalType) {
      case null -> true;
      case StringLogicalTypeAnnotation _,
          EnumLogicalTypeAnnotation _,
          JsonLogicalTypeAnnotation _,
          DateLogicalTypeAnnotation _ ->
          true;
      case DecimalLogicalTypeAnnotation decimal -> decimal.getPrecision() <= MAX_DECIMAL_PRECISION;
      case IntLogicalTypeAnnotation integer -> integer.isSigned();
      case TimestampLogicalTypeAnnotation timestamp -> timestamp.getUnit() == TimeUnit.MICROS;
      default -> false;
    };
  }

  private static ColumnStatistics mergeStatistics(
      ColumnDescriptor column, int columnIndex, List<BlockMetaData> rowGroups) {
    Statistics<?> mergedStatistics = Statistics.createStats(column.getPrimitiveType());
    boolean isReliable = true;
    long sizeBytes = 0;
    for (BlockMetaData rowGroup : rowGroups) {
      ColumnChunkMetaData chunk = rowGroup.getColumns().get(columnIndex);
      Statistics<?> statistics = chunk.getStatistics();
      sizeBytes += chunk.getTotalSize();
      isReliable &=
          statistics != null
              && statistics.isNumNullsSet()
              && (statistics.hasNonNullValue()
                  || statistics.getNumNulls() == chunk.getValueCount());
      if (isReliable) {
        mergedStatistics.mergeStatistics(statistics);
      }
    }
    return new ColumnStatistics(
        List.of(column.getPath()), sizeBytes, isReliable ? mergedStatistics : null);
  }
}
