package dev.sediment.cli;

import static dev.sediment.cli.Plurals.formatCount;

import module java.base;

import dev.sediment.catalog.CatalogSettings.CatalogType;
import dev.sediment.catalog.PublishResult;
import dev.sediment.catalog.StagedSnapshot;
import dev.sediment.config.SettingsException;
import dev.sediment.job.PublishJob;
import dev.sediment.job.ResolvedTable;
import dev.sediment.schema.SchemaStore;
import dev.sediment.store.ObjectStore;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "publish",
    description = {
      "Register delivered files in Glue or Iceberg.",
      "Safe to interrupt, and to run concurrently with daemons and other publishers."
    })
final class PublishCommand extends Subcommand {
  /// The steps of write-audit-publish.
  static final class AuditFlags {
    @Option(names = "--stage", description = "Commit to Iceberg without making the rows visible.")
    boolean stage;

    @Option(names = "--approve", description = "Make the staged rows visible.")
    boolean approve;

    @Option(names = "--discard", description = "Drop the staged rows.")
    boolean discard;
  }

  @Parameters(
      paramLabel = "TABLE",
      description = SettingsFlags.TABLE_DESCRIPTION + " Default: all.")
  private List<String> tableArguments = new ArrayList<>();

  @Option(
      names = "--every",
      paramLabel = "TIME",
      converter = ArgumentConverters.DurationConverter.class,
      description = "Publish repeatedly at this interval, such as 1m.")
  private @Nullable Duration interval;

  @ArgGroup private AuditFlags auditFlags = new AuditFlags();
  @Mixin private SettingsFlags settingsFlags;

  private final List<ResolvedTable> tables = new ArrayList<>();

  @Override
  public Integer call() throws Exception {
    var settings = settingsFlags.getSettings();
    validateFlags(settings.catalog().getCatalogTypes());
    try (var storeFactory = settingsFlags.createStoreFactory()) {
      ObjectStore outputStore = storeFactory.open(settings.output());
      boolean publishesAll = tableArguments.isEmpty();
      for (String name :
          publishesAll ? new SchemaStore(outputStore).listTables() : tableArguments) {
        ResolvedTable table = settingsFlags.resolveTable(name, storeFactory);
        // With --every, the publisher may start before the table's first writer.
        tables.add(publishesAll || interval != null ? table : table.requireExists());
      }
      try (var job = new PublishJob(settings.catalog(), storeFactory, tables, auditFlags.stage)) {
        return auditFlags.approve || auditFlags.discard
            ? finalizeStagedSnapshots(job)
            : publishTables(job, outputStore);
      }
    }
  }

  /// Prints `results`, and returns true if none has errors.
  static boolean printResults(
      List<PublishResult> results, String verb, PrintWriter out, PrintWriter err) {
    for (PublishResult result : results) {
      String tableName = result.getTableName();
      if (result.getFileCount() > 0) {
        out.printf("%s %s of %s%n", verb, formatCount(result.getFileCount(), "file"), tableName);
      }
      for (String error : result.getErrors()) {
        Main.printError(err, ("cannot publish " + tableName).strip() + ": " + error);
      }
    }
    return results.stream().allMatch(result -> result.getErrors().isEmpty());
  }

  private void validateFlags(Set<CatalogType> types) throws SettingsException {
    if (types.isEmpty()) {
      throw new SettingsException("no catalog is configured; set catalog.type to glue or iceberg");
    }
    boolean finalizesStage = auditFlags.approve || auditFlags.discard;
    if ((finalizesStage || auditFlags.stage) && !types.equals(Set.of(CatalogType.ICEBERG))) {
      throw new SettingsException(
          "only Iceberg tables can be staged; Glue makes files visible immediately");
    }
    if (interval != null && (finalizesStage || interval.isZero())) {
      throw new SettingsException(
          "--every must be positive, and cannot be combined with --approve or --discard");
    }
  }

  private int publishTables(PublishJob job, ObjectStore outputStore)
      throws IOException, InterruptedException {
    if (interval != null) {
      // Stopping at any point is safe.
      SignalHandlers.register("TERM", () -> System.exit(ExitCode.OK));
    }
    while (true) {
      var results = tableArguments.isEmpty() ? job.publishAll(outputStore) : job.publishTables();
      boolean succeeded =
          printResults(results, auditFlags.stage ? "Staged" : "Published", getOut(), getErr());
      boolean isIdle = results.stream().allMatch(result -> result.getFileCount() == 0);
      if (auditFlags.stage && (interval == null || !isIdle)) {
        for (ResolvedTable table : tables) {
          job.findStagedSnapshot(table).ifPresent(this::printAuditInstructions);
        }
      }
      if (interval == null) {
        if (succeeded && isIdle) {
          getOut().println("There is nothing new to publish.");
        }
        return succeeded ? ExitCode.OK : ExitCode.SOFTWARE;
      }
      Thread.sleep(interval);
    }
  }

  private void printAuditInstructions(StagedSnapshot snapshot) {
    getOut()
        .printf(
            """
            %s await approval. To query the table with them:
              Spark:          SELECT * FROM %s VERSION AS OF '%s'
              Trino, Athena:  SELECT * FROM %2$s FOR VERSION AS OF %s
            Then run this command with --approve or --discard instead of --stage.
            """,
            describeSnapshot(snapshot),
            snapshot.tableName(),
            StagedSnapshot.AUDIT_BRANCH,
            snapshot.snapshotId());
  }

  private int finalizeStagedSnapshots(PublishJob job) throws IOException {
    String verb = auditFlags.approve ? "Approved " : "Discarded ";
    boolean hasStagedSnapshot = false;
    for (ResolvedTable table : tables) {
      Optional<StagedSnapshot> snapshot = job.finalizeStagedSnapshot(table, auditFlags.approve);
      snapshot.ifPresent(staged -> getOut().println(verb + describeSnapshot(staged)));
      hasStagedSnapshot |= snapshot.isPresent();
    }
    if (!hasStagedSnapshot) {
      getOut().println("Nothing is staged.");
    }
    return ExitCode.OK;
  }

  private static String describeSnapshot(StagedSnapshot snapshot) {
    String rows = formatCount(snapshot.rowCount(), "row");
    String files = formatCount(snapshot.fileCount(), "file");
    return rows + " in " + files + " of " + snapshot.tableName();
  }
}
