package dev.sediment.catalog.iceberg;

import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.catalog.IncompatibleFileException;
import dev.sediment.catalog.iceberg.DataFileMetadata.ColumnStatistics;
import dev.sediment.util.Utf8;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.UnicodeUtil;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.io.api.Binary;
import org.jspecify.annotations.Nullable;

/// Builds the Iceberg [DataFile] for one file. Iceberg does not validate it, and a wrong bound or
/// partition value hides rows. Partition values of stored columns therefore come from the file's
/// statistics, never from its path. If a partition field varies within the file, as when a local
/// day spans two UTC days, the file gets a partition spec without that field and is pruned only by
/// its bounds.
final class IcebergDataFileBuilder {
  private static final int MAX_BOUND_LENGTH = 16;

  private record Range(Object lowerBound, Object upperBound) {
    boolean isFloatingPoint() {
      return lowerBound instanceof Float || lowerBound instanceof Double;
    }
  }

  private final Table table;
  private final DataFileMetadata metadata;
  private final Map<Integer, Long> columnSizes = new HashMap<>();
  private final Map<Integer, Long> valueCounts = new HashMap<>();
  private final Map<Integer, Long> nullCounts = new HashMap<>();
  private final Map<Integer, Long> nanCounts = new HashMap<>();
  private final Map<Integer, Range> valueRanges = new HashMap<>();

  /// The fields whose values exist only in the partition path.
  private final Set<Integer> pathOnlyFieldIds = new LinkedHashSet<>();

  private IcebergDataFileBuilder(Table table, DataFileMetadata metadata) {
    this.table = table;
    this.metadata = metadata;
  }

  /// May add a partition spec to `table`.
  static DataFile build(
      Table table, IcebergSchemaMapping schema, DataFileMetadata metadata, String url)
      throws IncompatibleFileException {
    var builder = new IcebergDataFileBuilder(table, metadata);
    for (var statistics : metadata.columnStatistics()) {
      NestedField column = schema.findColumn(statistics.path());
      if (column != null) {
        builder.addColumnStatistics(column, statistics);
      }
    }
    for (var entry : metadata.partitionValues().entrySet()) {
      NestedField column = schema.findColumn(List.of(entry.getKey()));
      if (column != null) {
        builder.addPartitionValue(column, entry.getValue());
      }
    }
    builder.checkRequiredColumns(schema);
    PartitionSpec spec = builder.selectPartitionSpec();
    var partition = new PartitionData(spec.partitionType());
    for (int position = 0; position < spec.fields().size(); position++) {
      partition.set(position, builder.getPartitionValue(spec.fields().get(position)));
    }
    return DataFiles.builder(spec)
        .withPath(url)
        .withFormat(FileFormat.PARQUET)
        .withFileSizeInBytes(metadata.notification().sizeBytes())
        .withPartition(spec.isUnpartitioned() ? null : partition)
        .withMetrics(builder.buildMetrics())
        .build();
  }

  private void addColumnStatistics(NestedField column, ColumnStatistics columnStatistics) {
    int fieldId = column.fieldId();
    columnSizes.put(fieldId, columnStatistics.sizeBytes());
    valueCounts.put(fieldId, metadata.rowCount());
    Statistics<?> statistics = columnStatistics.statistics();
    if (statistics != null) {
      nullCounts.put(fieldId, statistics.getNumNulls());
    }
    Type.TypeID typeId = column.type().typeId();
    if (statistics != null && (typeId == Type.TypeID.FLOAT || typeId == Type.TypeID.DOUBLE)) {
      if (statistics.isNanCountSet()) {
        nanCounts.put(fieldId, statistics.getNanCount());
      }
      // Bounds exclude NaN, and Iceberg's evaluators take a missing count as zero.
      if (!statistics.isNanCountSet() || statistics.getNanCount() > 0) {
        return;
      }
    }
    if (statistics != null && statistics.hasNonNullValue()) {
      Object lowerBound = convertBound(column.type(), statistics.genericGetMin());
      Object upperBound = convertBound(column.type(), statistics.genericGetMax());
      if (lowerBound != null && upperBound != null) {
        valueRanges.put(fieldId, new Range(lowerBound, upperBound));
      }
    }
  }

  private void addPartitionValue(NestedField column, @Nullable String partitionValue)
      throws IncompatibleFileException {
    pathOnlyFieldIds.add(column.fieldId());
    valueCounts.put(column.fieldId(), metadata.rowCount());
    nullCounts.put(column.fieldId(), partitionValue == null ? metadata.rowCount() : 0);
    if (partitionValue != null) {
      Object value = IcebergTypes.parsePartitionValue(column.type(), partitionValue);
      if (value == null) {
        throw new IncompatibleFileException(
            "partition value %s is invalid for column %s".formatted(quote(partitionValue), column));
      }
      valueRanges.put(column.fieldId(), new Range(value, value));
    }
  }

  private void checkRequiredColumns(IcebergSchemaMapping schema) throws IncompatibleFileException {
    Set<@Nullable NestedField> presentColumns = new HashSet<>();
    for (var field : metadata.columns().fields()) {
      presentColumns.add(schema.findColumn(List.of(field.name())));
    }
    for (NestedField column : table.schema().columns()) {
      boolean hasNulls = nullCounts.getOrDefault(column.fieldId(), 0L) > 0;
      if (column.isRequired() && (hasNulls || !presentColumns.contains(column))) {
        throw new IncompatibleFileException(
            "required column %s is missing or contains nulls".formatted(quote(column.name())));
      }
    }
  }

  /// Returns the table's spec without the fields that vary in this file, plus the path-only fields.
  private PartitionSpec selectPartitionSpec() {
    var varyingFields = table.spec().fields().stream().filter(field -> !isConstant(field)).toList();
    Set<Integer> missingFieldIds = new LinkedHashSet<>(pathOnlyFieldIds);
    missingFieldIds.removeAll(table.spec().identitySourceIds());
    if (varyingFields.isEmpty() && missingFieldIds.isEmpty()) {
      return table.spec();
    }
    if (findWidestValidSpec().isEmpty()) {
      UpdatePartitionSpec update = table.updateSpec().addNonDefaultSpec();
      varyingFields.forEach(field -> update.removeField(field.name()));
      for (int fieldId : missingFieldIds) {
        update.addField(Expressions.ref(table.schema().findColumnName(fieldId)));
      }
      update.commit();
    }
    return findWidestValidSpec().orElseThrow();
  }

  private Optional<PartitionSpec> findWidestValidSpec() {
    return table.specs().values().stream()
        .filter(spec -> spec.identitySourceIds().containsAll(pathOnlyFieldIds))
        .filter(spec -> spec.fields().stream().allMatch(this::isConstant))
        .max(Comparator.comparingInt(spec -> spec.fields().size()));
  }

  private boolean isConstant(PartitionField field) {
    Long nullCount = nullCounts.get(field.sourceId());
    Range range = valueRanges.get(field.sourceId());
    if (field.transform().isVoid() || (nullCount != null && nullCount == metadata.rowCount())) {
      return true;
    }
    // Floating-point bounds exclude NaN.
    if (range == null || nullCount == null || nullCount > 0 || range.isFloatingPoint()) {
      return false;
    }
    return range.lowerBound().equals(range.upperBound())
        || (field.transform().preservesOrder()
            && Objects.equals(getPartitionValue(field), applyTransform(field, range.upperBound())));
  }

  private @Nullable Object getPartitionValue(PartitionField field) {
    Range range = valueRanges.get(field.sourceId());
    return range == null ? null : applyTransform(field, range.lowerBound());
  }

  @SuppressWarnings("unchecked")
  private @Nullable Object applyTransform(PartitionField field, Object value) {
    Type type = table.schema().findType(field.sourceId());
    return ((Transform<Object, Object>) field.transform()).bind(type).apply(value);
  }

  private Metrics buildMetrics() {
    Map<Integer, ByteBuffer> lowerBounds = new HashMap<>();
    Map<Integer, ByteBuffer> upperBounds = new HashMap<>();
    valueRanges.forEach((fieldId, range) -> {
      Type type = table.schema().findType(fieldId);
      Object lowerBound = range.lowerBound();
      Object upperBound = range.upperBound();
      if (lowerBound instanceof String lowerString && upperBound instanceof String upperString) {
        lowerBound = UnicodeUtil.truncateStringMin(lowerString, MAX_BOUND_LENGTH);
        upperBound = UnicodeUtil.truncateStringMax(upperString, MAX_BOUND_LENGTH);
      }
      lowerBounds.put(fieldId, Conversions.toByteBuffer(type, lowerBound));
      if (upperBound != null) {
        upperBounds.put(fieldId, Conversions.toByteBuffer(type, upperBound));
      }
    });
    return new Metrics(
        metadata.rowCount(),
        columnSizes,
        valueCounts,
        nullCounts,
        nanCounts,
        lowerBounds,
        upperBounds);
  }

  /// Converts a Parquet bound to Iceberg's representation, or returns null if there is none.
  private static @Nullable Object convertBound(Type type, Object bound) {
    return switch (type.typeId()) {
      case BOOLEAN, INTEGER, DATE, TIMESTAMP -> bound;
      case LONG -> (Object) ((Number) bound).longValue();
      case FLOAT -> ((Float) bound).isNaN() ? null : bound;
      case DOUBLE -> {
        double number = ((Number) bound).doubleValue();
        yield Double.isNaN(number) ? null : (Object) number;
      }
      case DECIMAL ->
          new BigDecimal(
              bound instanceof Binary bytes
                  ? new BigInteger(bytes.getBytes())
                  : BigInteger.valueOf(((Number) bound).longValue()),
              ((Types.DecimalType) type).scale());
      case STRING -> {
        byte[] utf8Bytes = ((Binary) bound).getBytes();
        yield Utf8.isValid(utf8Bytes, 0, utf8Bytes.length) ? new String(utf8Bytes, UTF_8) : null;
      }
      default -> null;
    };
  }
}
