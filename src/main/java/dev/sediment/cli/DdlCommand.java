package dev.sediment.cli;

import module java.base;

import dev.sediment.catalog.ddl.DdlGenerator;
import dev.sediment.catalog.ddl.SqlDialect;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "ddl",
    description = "Print the DDL statements that define a table in a query engine.")
final class DdlCommand extends Subcommand {
  @Parameters(paramLabel = "TABLE", description = SettingsFlags.TABLE_DESCRIPTION)
  private String tableArgument;

  @Option(
      names = "--engine",
      paramLabel = "ENGINE",
      description = "athena (default), spectrum, trino, spark or duckdb.")
  private SqlDialect dialect = SqlDialect.ATHENA;

  @Option(
      names = "--database",
      paramLabel = "NAME",
      description = "The table's database or schema (default: the engine's current one).")
  private @Nullable String database;

  @Option(
      names = "--view",
      description =
          "Add the view TABLE_merged, which merges each bigint with its __double fallback column.")
  private boolean includeView;

  @Option(
      names = "--replace",
      description = "Drop an earlier definition first, to add the table's new columns.")
  private boolean replace;

  @Mixin private SettingsFlags settingsFlags;

  @Override
  public Integer call() throws Exception {
    try (var storeFactory = settingsFlags.createStoreFactory()) {
      var resolvedTable = settingsFlags.resolveTable(tableArgument, storeFactory);
      resolvedTable.requireNotIceberg(
          settingsFlags.getSettings().catalog(), "query it through its catalog, without DDL");
      var generator =
          new DdlGenerator(dialect, database, resolvedTable.store(), resolvedTable.table());
      String tableDdl = generator.generateTableDdl(LocalDate.now(ZoneOffset.UTC));
      getOut().print(replace ? generator.generateDropDdl() : "");
      getOut().print(includeView ? tableDdl + "\n" + generator.generateViewDdl() : tableDdl);
      getOut().flush();
    }
    return ExitCode.OK;
  }
}
