package dev.sediment.convert;

import module java.base;

import dev.sediment.convert.ConversionAttempt.Assumption;
import dev.sediment.event.EventSource;
import dev.sediment.parquet.writer.FileWriteSpec;
import dev.sediment.parquet.writer.FileWriteSpec.RecordMapping;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.SchemaJson;
import dev.sediment.schema.SchemaProvider;
import dev.sediment.schema.SchemaProvider.ProfileSupplier;
import dev.sediment.schema.SchemaProvider.Snapshot;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.infer.RecordProfiler;
import dev.sediment.table.PartitionLayout;
import dev.sediment.table.TableSpec;
import org.jspecify.annotations.Nullable;

/// Converts events to a table's Parquet files, for both the daemon and the batch commands. A
/// typical chunk takes one pass with the current schema. If a row needs a new column, that attempt
/// is discarded, the events are profiled, the extended schema is committed, and another pass writes
/// the files. Thread-safe.
///
/// @param fallbackStoredSchema written to footers if the schema manager has no stored schema
/// @param fallbackLayout written to footers if the table is unpartitioned, as in a compaction
public record Converter(
    ConverterOptions options, Struct fallbackStoredSchema, PartitionLayout fallbackLayout) {
  public Converter(ConverterOptions options) {
    this(options, Struct.EMPTY, PartitionLayout.NONE);
  }

  /// Writes files to `directory`, and deletes them on failure. A `StoreException` means that the
  /// schema could not be committed yet.
  ///
  /// @param fileId makes the object keys unique among all writers of the table
  public ConversionResult convert(
      EventSource rows, TableSpec table, SchemaProvider schemas, Path directory, String fileId)
      throws IOException {
    var failures = new FailedRecordTracker();
    EventSource trackedRows = failures.trackSource(rows);
    while (true) {
      try {
        return runAttempts(trackedRows, table, schemas, directory, fileId, failures);
      } catch (RuntimeException | StackOverflowError | OutOfMemoryError e) {
        if (!failures.recordFailure(e)) {
          throw e;
        }
      }
      if (failures.isProbeDue()) {
        Path scratchFile =
            directory.resolve(TableSpec.sanitizeName(table.name()) + "." + fileId + ".probe");
        try (var probe = new RecordProbe(table, failures.writeSpec, scratchFile)) {
          failures.probeRecords(trackedRows, probe);
        }
      }
    }
  }

  private ConversionResult runAttempts(
      EventSource rows,
      TableSpec table,
      SchemaProvider schemas,
      Path directory,
      String fileId,
      FailedRecordTracker failures)
      throws IOException {
    Set<Assumption> assumptions = EnumSet.allOf(Assumption.class);
    ProfileSupplier profileSupplier = () -> profileRecords(rows, table, Long.MAX_VALUE);
    Snapshot schema = schemas.loadSchema(profileSupplier);
    while (true) {
      FileWriteSpec spec = createWriteSpec(table, schema, assumptions);
      failures.writeSpec = spec;
      var attempt = new ConversionAttempt(table, spec, options, assumptions, directory, fileId);
      try (attempt) {
        ConversionResult result = attempt.run(rows);
        if (result != null) {
          return result;
        }
      } finally {
        failures.setFailedRow(attempt.failedRow);
      }
      assumptions.remove(attempt.violatedAssumption);
      if (attempt.violatedAssumption == Assumption.NO_NEW_COLUMN) {
        schema = schemas.extendSchema(profileSupplier);
      }
    }
  }

  /// Like [#convert], but returns null and leaves no file if `rows` need a second pass.
  public @Nullable ConversionResult tryConvertInOnePass(
      EventSource rows, TableSpec table, SchemaProvider schemas, Path directory, String fileId)
      throws IOException {
    Set<Assumption> assumptions = EnumSet.allOf(Assumption.class);
    Snapshot schema = schemas.loadSchema(() -> profileRecords(rows, table, Long.MAX_VALUE));
    FileWriteSpec spec = createWriteSpec(table, schema, assumptions);
    var attempt = new ConversionAttempt(table, spec, options, assumptions, directory, fileId);
    try (attempt) {
      return attempt.run(rows);
    }
  }

  /// Profiles the valid records among the first `maxEventCount` events.
  public static RecordProfiler profileRecords(EventSource rows, TableSpec table, long maxEventCount)
      throws IOException {
    var profiler = new RecordProfiler(table.partitionLayout().getPathFields());
    long[] eventCount = {0};
    rows.read(event -> {
      if (event.error == null) {
        profiler.addEvent(event);
      }
      return ++eventCount[0] < maxEventCount;
    });
    return profiler;
  }

  private FileWriteSpec createWriteSpec(
      TableSpec table, Snapshot schema, Set<Assumption> assumptions) {
    Set<String> systemColumns = new HashSet<>(options.systemColumns());
    if (assumptions.contains(Assumption.NO_METADATA)) {
      systemColumns.remove(ColumnNames.META);
    }
    Set<String> pathFields = table.partitionLayout().getPathFields();
    var writeOptions = table.writeOptions();
    boolean dropUnknown =
        writeOptions.dropUnknownFields() && !table.declaredSchema().inferenceEnabled();
    Optional<Struct> storedColumns = Optional.ofNullable(schema.storedColumns());
    Map<String, String> footer = new HashMap<>();
    if (storedColumns.isPresent() || !fallbackStoredSchema.fields().isEmpty()) {
      footer.put(
          SchemaJson.FOOTER_KEY, SchemaJson.toJson(storedColumns.orElse(fallbackStoredSchema)));
    }
    var layout =
        table.partitionLayout().levels().isEmpty() ? fallbackLayout : table.partitionLayout();
    if (!layout.levels().isEmpty()) {
      footer.put(PartitionLayout.FOOTER_KEY, layout.toFooterValue());
    }
    var mapping = new RecordMapping(schema.columns(), systemColumns, pathFields, dropUnknown);
    return new FileWriteSpec(
        mapping,
        writeOptions.compression(),
        writeOptions.bloomFilters(),
        footer,
        options.writerOptions());
  }
}
