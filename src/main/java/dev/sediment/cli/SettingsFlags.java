package dev.sediment.cli;

import module java.base;

import dev.sediment.config.SettingsException;
import dev.sediment.job.ResolvedTable;
import dev.sediment.job.TableFinder;
import dev.sediment.store.ObjectStoreFactory;
import picocli.CommandLine.Option;

/// The flags of the commands that operate on the daemon's tables.
final class SettingsFlags extends ConfigFlags {
  static final String TABLE_DESCRIPTION =
      "The table's name, one of its tags, or its location (containing a /).";

  @Option(
      names = "--output",
      paramLabel = "DIRECTORY",
      description = "The tables' directory, or s3://bucket/prefix.")
  void setOutput(String output) {
    addOverride("--output", "output", output);
  }

  @Option(
      names = "--schema",
      paramLabel = "FILE",
      description = "Avro or BigQuery schema for every tag whose route declares none.")
  void setSchema(String schema) {
    addOverride("--schema", "defaults.schema", schema);
  }

  /// Returns an existing table, with the store that has its commit log and its rejects.
  ResolvedTable findTable(String argument, ObjectStoreFactory storeFactory)
      throws IOException, SettingsException {
    var output = storeFactory.open(getSettings().output());
    return new TableFinder(getSettings().router(), storeFactory, output).findTable(argument);
  }

  ResolvedTable resolveTable(String name, ObjectStoreFactory storeFactory)
      throws IOException, SettingsException {
    return resolveTableWithoutListing(name, storeFactory).withExistingPrefix(name);
  }

  ResolvedTable resolveTableWithoutListing(String name, ObjectStoreFactory storeFactory)
      throws SettingsException {
    return ResolvedTable.resolve(
        name, getSettings().router(), getSettings().output(), storeFactory);
  }
}
