package dev.sediment.cli;

import module java.base;

import dev.sediment.schema.SchemaException;
import dev.sediment.schema.SchemaStore;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "schema",
    description = "Show a table's columns, or retire one.",
    synopsisSubcommandLabel = "(show | retire)")
// picocli derives the subcommand names from the method names.
final class SchemaCommand {
  @Spec CommandSpec spec;

  @Command(description = "Print the columns of a table's committed schema.")
  void show(
      @Mixin SettingsFlags settingsFlags,
      @Parameters(paramLabel = "TABLE", description = SettingsFlags.TABLE_DESCRIPTION)
          String tableArgument)
      throws Exception {
    try (var storeFactory = settingsFlags.createStoreFactory()) {
      var resolvedTable = settingsFlags.resolveTableWithoutListing(tableArgument, storeFactory);
      var table = resolvedTable.table();
      var schemaStore = new SchemaStore(resolvedTable.store());
      var columns = schemaStore.readColumns(table.name()).orElse(null);
      if (columns == null) {
        throw new SchemaException("no schema at " + schemaStore.getUrl(table.name()));
      }
      List<String> partitionKeys = resolvedTable.readPartitionKeys();
      PrintWriter out = spec.commandLine().getOut();
      if (partitionKeys.equals(List.copyOf(table.partitionLayout().getKeys()))) {
        SchemaPrinter.printDaemonColumns(columns, table, out);
      } else {
        SchemaPrinter.printColumns(columns, partitionKeys, out);
      }
    }
  }

  @Command(
      description = {
        "Stop writing an incorrect or unused column.",
        "Existing files retain it. Its name is never reused, it no longer counts toward the column"
            + " limit, and its field gets a new column if it occurs again."
      })
  void retire(
      @Mixin SettingsFlags settingsFlags,
      @Parameters(paramLabel = "TABLE", description = SettingsFlags.TABLE_DESCRIPTION)
          String tableArgument,
      @Parameters(paramLabel = "COLUMN", description = "The column name, such as user.id.")
          String columnPath)
      throws Exception {
    try (var storeFactory = settingsFlags.createStoreFactory()) {
      var resolvedTable = settingsFlags.resolveTableWithoutListing(tableArgument, storeFactory);
      String tableName = resolvedTable.table().name();
      new SchemaStore(resolvedTable.store()).retireColumn(tableName, columnPath);
      spec.commandLine().getOut().printf("Retired %s from the table %s.%n", columnPath, tableName);
    }
  }
}
