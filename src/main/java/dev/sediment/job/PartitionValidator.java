package dev.sediment.job;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.convert.OutputFile;
import dev.sediment.query.TableDataFiles;
import dev.sediment.schema.ColumnNames;
import dev.sediment.store.ObjectStore;
import dev.sediment.util.InvalidInputException;
import dev.sediment.util.PreconditionFailedException;

/// Rejects a job whose partition flags are inconsistent with the table or the input.
record PartitionValidator(TableDataFiles dataFiles) {
  /// Throws unless the job's partition keys equal those of the existing `file`.
  void requireSameKeys(ObjectStore.Entry file) throws IOException {
    List<String> existingKeys = dataFiles.getPartitionPath(file.key()).getHiveKeys();
    List<String> keys = List.copyOf(dataFiles.table().partitionLayout().getKeys());
    if (!existingKeys.equals(keys)) {
      String url = dataFiles.store().getUrl(dataFiles.table().location());
      throw new PreconditionFailedException(
          "%s is partitioned by %s, but the job partitions by %s; query engines reject mixed partition keys"
              .formatted(url, existingKeys, keys));
    }
  }

  /// Throws if a partition key is null in every row, unless it is declared or already in use.
  void requireValues(List<OutputFile> files) throws IOException {
    for (String key : dataFiles.table().partitionLayout().getKeys()) {
      if (!files.isEmpty()
          && files.stream()
              .allMatch(file -> dataFiles.getPartitionPath(file.key()).hasNullValue(key))
          && !isKnownKey(key)) {
        throw new InvalidInputException(
            "no row has a value for the partition key %s; correct the key name or declare its column"
                .formatted(quote(key)));
      }
    }
  }

  private boolean isKnownKey(String key) throws IOException {
    var pathFields = dataFiles.table().partitionLayout().getPathFields();
    return dataFiles.table().declaredSchema().columns().fields().stream()
            .filter(column -> pathFields.contains(column.source()))
            .anyMatch(column -> ColumnNames.sanitize(column.source()).equals(key))
        || dataFiles.findAny().stream()
            .anyMatch(file -> dataFiles.getPartitionPath(file.key()).getHiveKeys().contains(key));
  }
}
