package dev.sediment.catalog.glue;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.GlueTableName;
import dev.sediment.catalog.IncompatibleFileException;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.parse.ColumnDdlParser;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.util.InvalidInputException;
import dev.sediment.util.UnavailableException;
import org.apache.commons.io.function.IOStream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.SdkPojo;
import software.amazon.awssdk.services.glue.GlueClient;
import software.amazon.awssdk.services.glue.model.AlreadyExistsException;
import software.amazon.awssdk.services.glue.model.BatchUpdatePartitionRequestEntry;
import software.amazon.awssdk.services.glue.model.Column;
import software.amazon.awssdk.services.glue.model.ConcurrentModificationException;
import software.amazon.awssdk.services.glue.model.EntityNotFoundException;
import software.amazon.awssdk.services.glue.model.ErrorDetail;
import software.amazon.awssdk.services.glue.model.GetPartitionsRequest;
import software.amazon.awssdk.services.glue.model.Partition;
import software.amazon.awssdk.services.glue.model.PartitionError;
import software.amazon.awssdk.services.glue.model.PartitionInput;
import software.amazon.awssdk.services.glue.model.PartitionValueList;
import software.amazon.awssdk.services.glue.model.StorageDescriptor;
import software.amazon.awssdk.services.glue.model.Table;
import software.amazon.awssdk.services.glue.model.TableInput;

/// Wraps the Glue API, handling its batch size limits and its conflict errors.
public final class GlueMetastore implements Closeable {
  private static final int MAX_WRITES_PER_REQUEST = 100;
  private static final int MAX_PARTITIONS_PER_PAGE = 1000;

  /// The heap budget of one request or response. Each partition in it repeats all columns.
  private static final int MAX_MESSAGE_BYTES = 4 << 20;

  private static final int COLUMN_OVERHEAD_BYTES = 300;
  private static final int MAX_DELETES_PER_REQUEST = 25;

  private final GlueClient client;
  private final @Nullable String catalogId;

  /// `properties` uses the same keys as Iceberg's Glue catalog.
  public GlueMetastore(ObjectStoreFactory storeFactory, Map<String, String> properties)
      throws IOException {
    String endpoint = properties.get("glue.endpoint");
    catalogId = properties.get("glue.id");
    var builder = storeFactory.getConnection().configureClient(GlueClient.builder());
    client = builder.endpointOverride(endpoint == null ? null : URI.create(endpoint)).build();
  }

  static boolean isIcebergTable(Table table) {
    return "iceberg".equalsIgnoreCase(table.parameters().get("table_type"));
  }

  static void requireHiveTable(GlueTableName name, Table table) throws IncompatibleFileException {
    if (isIcebergTable(table)) {
      throw new IncompatibleFileException(
          name + " is an Iceberg table; write it with catalog.type = iceberg");
    }
  }

  static String getLocation(Table table) {
    StorageDescriptor storage = table.storageDescriptor();
    String location = storage == null ? null : storage.location();
    return location == null ? "" : normalizeLocation(location);
  }

  static String normalizeLocation(String location) {
    return location.replaceFirst("^s3[an]://", "s3://").replaceFirst("/+$", "");
  }

  static List<String> getPartitionKeys(Table table) {
    return table.partitionKeys().stream().map(key -> key.name().toLowerCase(Locale.ROOT)).toList();
  }

  Optional<Table> findTable(GlueTableName name) {
    try {
      var response =
          client.getTable(request ->
              request.catalogId(catalogId).databaseName(name.database()).name(name.table()));
      return Optional.of(response.table());
    } catch (EntityNotFoundException _) {
      return Optional.empty();
    }
  }

  GlueTableDefinition loadTableDefinition(GlueTableName name) throws IOException {
    Table table = findTable(name).orElse(null);
    if (table == null) {
      throw new InvalidInputException("Table " + name + " does not exist");
    }
    requireHiveTable(name, table);
    StorageDescriptor storage = table.storageDescriptor();
    String url = getLocation(table);
    if (url.isEmpty() || !(storage.inputFormat() + " " + storage.serdeInfo()).contains("arquet")) {
      throw new InvalidInputException(name + " is not a Parquet table with a storage location");
    }
    List<Field> fields = new ArrayList<>();
    for (Column column : storage.columns()) {
      try {
        if (!ColumnNames.SYSTEM_COLUMNS.contains(column.name())) {
          fields.add(Field.createDeclared(column.name(), ColumnDdlParser.parseType(column.type())));
        }
      } catch (SchemaException e) {
        throw new InvalidInputException(
            name + ", column " + quote(column.name()) + ": " + e.getMessage(), e);
      }
    }
    return new GlueTableDefinition(name, url, new Struct(fields), getPartitionKeys(table));
  }

  /// Creates the table or, if it is missing, the database. The caller must reread and retry.
  void createTable(GlueTableName name, TableInput tableInput) {
    try {
      try {
        client.createTable(request ->
            request.catalogId(catalogId).databaseName(name.database()).tableInput(tableInput));
      } catch (EntityNotFoundException _) {
        client.createDatabase(request ->
            request.catalogId(catalogId).databaseInput(database -> database.name(name.database())));
      }
    } catch (AlreadyExistsException | ConcurrentModificationException e) {
      // A concurrent writer created it. The caller rereads it.
    }
  }

  /// Replaces only the columns and parameters. Does nothing if `table` is stale.
  void updateTable(
      GlueTableName name, Table table, List<Column> columns, Map<String, String> parameters) {
    TableInput.Builder input = copyFields(table, TableInput.builder());
    input.storageDescriptor(table.storageDescriptor().toBuilder().columns(columns).build());
    try {
      client.updateTable(request ->
          request
              .catalogId(catalogId)
              .databaseName(name.database())
              .tableInput(input.parameters(parameters).build())
              .versionId(table.versionId())
              .skipArchive(true));
    } catch (ConcurrentModificationException _) {
      // A concurrent writer updated it. The caller rereads it.
    }
  }

  /// Returns the partitions without their columns.
  Stream<Partition> listPartitionsWithoutColumns(GlueTableName name) {
    return listPartitions(
        name,
        GetPartitionsRequest.builder()
            .excludeColumnSchema(true)
            .maxResults(MAX_PARTITIONS_PER_PAGE));
  }

  /// Requests each page of partitions when the stream reaches it.
  private Stream<Partition> listPartitions(
      GlueTableName name, GetPartitionsRequest.Builder request) {
    request.catalogId(catalogId).databaseName(name.database()).tableName(name.table());
    var pages = client.getPartitionsPaginator(request.build());
    return pages.stream().flatMap(page -> page.partitions().stream());
  }

  /// Returns how many partitions with `columns` fit in one message, from 1 to `maxCount`.
  private static int computeBatchSize(List<Column> columns, int maxCount) {
    long partitionBytes = 1;
    for (Column column : columns) {
      // The text is on the heap as JSON and as strings.
      String text = column.name() + column.type() + column.comment() + column.parameters();
      partitionBytes += COLUMN_OVERHEAD_BYTES + 3L * text.length();
    }
    return Math.clamp(MAX_MESSAGE_BYTES / partitionBytes, 1, maxCount);
  }

  /// Registers `partitions`, each of which has `columns`.
  void addPartitions(GlueTableName name, Stream<PartitionInput> partitions, List<Column> columns)
      throws IOException {
    var batches = toBatches(partitions, computeBatchSize(columns, MAX_WRITES_PER_REQUEST));
    batches.forEach(batch -> {
      var response =
          client.batchCreatePartition(request ->
              request
                  .catalogId(catalogId)
                  .databaseName(name.database())
                  .tableName(name.table())
                  .partitionInputList(batch));
      checkErrors(name, response.errors(), PartitionError::errorDetail, "AlreadyExistsException");
    });
  }

  /// Sets `columns` on the partitions in which one of them has a different type.
  void updatePartitionColumns(GlueTableName name, List<Column> columns) throws IOException {
    int pageSize = computeBatchSize(columns, MAX_PARTITIONS_PER_PAGE);
    var entries =
        listPartitions(name, GetPartitionsRequest.builder().maxResults(pageSize))
            .filter(partition ->
                GlueColumns.hasTypeDifference(partition.storageDescriptor().columns(), columns))
            .map(partition -> toUpdateEntry(partition, columns));
    var batches = toBatches(entries, computeBatchSize(columns, MAX_WRITES_PER_REQUEST));
    batches.forEach(batch -> {
      var response =
          client.batchUpdatePartition(request ->
              request
                  .catalogId(catalogId)
                  .databaseName(name.database())
                  .tableName(name.table())
                  .entries(batch));
      checkErrors(name, response.errors(), error -> error.errorDetail(), "EntityNotFoundException");
    });
  }

  void deletePartitions(GlueTableName name, List<Partition> partitions) throws IOException {
    var values =
        partitions.stream()
            .map(partition -> PartitionValueList.builder().values(partition.values()).build());
    var batches = toBatches(values, MAX_DELETES_PER_REQUEST);
    batches.forEach(batch -> {
      var response =
          client.batchDeletePartition(request ->
              request
                  .catalogId(catalogId)
                  .databaseName(name.database())
                  .tableName(name.table())
                  .partitionsToDelete(batch));
      checkErrors(name, response.errors(), PartitionError::errorDetail, "EntityNotFoundException");
    });
  }

  @Override
  public void close() {
    client.close();
  }

  /// An update replaces the whole definition, so it must include every writable field.
  private static <T extends SdkPojo> T copyFields(SdkPojo source, T target) {
    for (var field : target.sdkFields()) {
      var sourceField = source.sdkFieldNameToField().get(field.memberName());
      if (sourceField != null && !field.memberName().equals("ViewDefinition")) {
        field.set(target, sourceField.getValueOrDefault(source));
      }
    }
    return target;
  }

  private static BatchUpdatePartitionRequestEntry toUpdateEntry(
      Partition partition, List<Column> columns) {
    PartitionInput.Builder input = copyFields(partition, PartitionInput.builder());
    input.storageDescriptor(partition.storageDescriptor().toBuilder().columns(columns).build());
    return BatchUpdatePartitionRequestEntry.builder()
        .partitionValueList(partition.values())
        .partitionInput(input.build())
        .build();
  }

  private static <T> IOStream<List<T>> toBatches(Stream<T> items, int batchSize) {
    return IOStream.adapt(items.gather(Gatherers.windowFixed(batchSize)));
  }

  /// Throws for the first of `errors` whose code is not `ignoredCode`.
  private static <E> void checkErrors(
      GlueTableName name, List<E> errors, Function<E, ErrorDetail> toDetail, String ignoredCode)
      throws UnavailableException {
    for (ErrorDetail error : errors.stream().map(toDetail).toList()) {
      if (!ignoredCode.equals(error.errorCode())) {
        throw new UnavailableException(
            "Cannot modify a partition of %s: %s %s"
                .formatted(name, error.errorCode(), error.errorMessage()));
      }
    }
  }
}
