package dev.sediment.catalog.iceberg;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.IncompatibleFileException;
import dev.sediment.catalog.iceberg.IcebergBatchLog.Batch;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.util.RetryPolicy;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;

/// Commits each batch of one batch log to a table exactly once. The table property
/// `sediment.batch.LOG_ID` stores the last batch number and is updated in the same transaction as
/// the append. Unlike a snapshot summary or file path, it survives snapshot expiry and compaction.
record IcebergBatchCommitter(Table table, ObjectStore store, String logId) {
  private static final String ATTEMPT_ID_PROPERTY = "sediment.attempt";
  private static final RetryPolicy RETRY_POLICY = RetryPolicy.ofAttempts(20);

  /// Returns the last committed batch number as of the last table refresh.
  long getLastCommittedBatch() {
    return Long.parseLong(table.properties().getOrDefault(getBatchNumberProperty(), "0"));
  }

  /// Adds the columns and partition spec that `file` requires, and returns its [DataFile].
  DataFile prepareDataFile(DataFileMetadata file, Map<Struct, IcebergSchemaMapping> schemaCache)
      throws IncompatibleFileException {
    String url = store.getUrl(file.notification().key());
    for (int attempt = 1; ; attempt++) {
      try {
        Struct columns = getRequiredColumns(file);
        IcebergSchemaMapping schema = schemaCache.get(columns);
        if (schema == null) {
          schema = IcebergSchemaMapping.evolveSchema(table, columns);
          schemaCache.put(columns, schema);
        }
        return IcebergDataFileBuilder.build(table, schema, file, url);
      } catch (IncompatibleFileException | IllegalArgumentException | ValidationException e) {
        // Iceberg rejects a column or a partition field with the two unchecked exceptions.
        throw new IncompatibleFileException(
            quote(url) + " is incompatible with the table: " + e.getMessage());
      } catch (CommitFailedException e) {
        if (!RETRY_POLICY.allowsAttempt(attempt + 1)) {
          throw e;
        }
        table.refresh();
        schemaCache.clear();
      }
    }
  }

  /// Commits `batch` unless it is already committed. Returns true if this call committed it.
  boolean commitBatch(Batch batch, List<DataFile> files) {
    String attemptId = UUID.randomUUID().toString();
    String batchNumber = Long.toString(batch.number());
    for (int attempt = 1; ; attempt++) {
      try {
        Transaction transaction = table.newTransaction();
        if (getLastCommittedBatch() >= batch.number()) {
          return false;
        }
        // After a conflict, Iceberg reapplies the transaction, including this validation.
        AppendFiles append = transaction.newAppend();
        append.validateWith(_ -> getLastCommittedBatch() == batch.number() - 1);
        files.forEach(append::appendFile);
        append.set(getBatchNumberProperty(), batchNumber).set(ATTEMPT_ID_PROPERTY, attemptId);
        if (batch.isStaged()) {
          IcebergAuditBranch.stageAppend(transaction, append);
        } else {
          append.commit();
        }
        transaction.updateProperties().set(getBatchNumberProperty(), batchNumber).commit();
        transaction.commitTransaction();
        return true;
      } catch (RuntimeException e) {
        // Regardless of the exception, this commit or a concurrent one may have succeeded.
        table.refresh();
        if (getLastCommittedBatch() >= batch.number()) {
          return StreamSupport.stream(table.snapshots().spliterator(), false)
              .anyMatch(snapshot -> attemptId.equals(snapshot.summary().get(ATTEMPT_ID_PROPERTY)));
        }
        if (!(e instanceof CommitFailedException) || !RETRY_POLICY.allowsAttempt(attempt + 1)) {
          throw e;
        }
      }
    }
  }

  /// Returns the `urls` that are data files of the table's current snapshot.
  List<String> findLiveFiles(Set<String> urls) throws IOException {
    try (var tasks = table.newScan().planFiles()) {
      return StreamSupport.stream(tasks.spliterator(), false)
          .map(task -> task.file().location())
          .filter(urls::contains)
          .toList();
    }
  }

  private String getBatchNumberProperty() {
    return "sediment.batch." + logId;
  }

  /// Omits path-only columns that the table already has, because a partition value is parsed as the
  /// column's type. An external table gets no `_rest` column until a file has unmapped values.
  private Struct getRequiredColumns(DataFileMetadata file) {
    boolean needsRestColumn =
        table.properties().containsKey(IcebergCatalog.CREATED_PROPERTY)
            || file.columnStatistics().stream()
                .filter(column -> column.path().equals(List.of(ColumnNames.REST)))
                .anyMatch(rest -> rest.statistics() == null || rest.statistics().hasNonNullValue());
    var fields = new ArrayList<>(file.columns().fields());
    fields.removeIf(field -> !needsRestColumn && field.name().equals(ColumnNames.REST));
    fields.removeIf(field ->
        file.partitionValues().containsKey(field.name())
            && table.schema().asStruct().field(field.name()) != null);
    return new Struct(fields);
  }
}
