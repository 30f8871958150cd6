package dev.sediment.catalog.glue;

import static dev.sediment.catalog.CatalogCommandsIT.sendAndFlush;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.catalog.ConcurrentRequests;
import dev.sediment.catalog.QueryEngines;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.MinioServer;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses.Result;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.services.glue.model.Column;
import software.amazon.awssdk.services.glue.model.Partition;
import software.amazon.awssdk.services.glue.model.Table;

/// Runs against moto's Glue and MinIO. Trino, on which Athena is based, reads the results.
@Tag("interop")
class GlueIT {
  @TempDir static Path serverDirectory;
  private static MinioServer minio;
  private static MotoServer moto;

  @TempDir Path directory;
  private String bucket;
  private String database;

  @BeforeAll
  static void startServers() throws IOException {
    minio = new MinioServer(serverDirectory.resolve("minio"));
    moto = new MotoServer(serverDirectory);
  }

  @AfterAll
  static void stopServers() {
    try (MinioServer minioResource = minio;
        MotoServer motoResource = moto) {
      // Either may have failed to start.
    }
  }

  @BeforeEach
  void createBucket() {
    bucket = minio.createBucket();
    database = "db" + bucket.replaceAll("\\D", "");
  }

  @Test
  void registersAllColumnsAndPartitionsFromConcurrentDaemons() throws Exception {
    List<RunningDaemon> daemons = new ArrayList<>();
    try {
      for (int i = 0; i < 3; i++) {
        daemons.add(createLauncherWithCatalog("glue").launchDaemon("--buffer-dir", "buffer" + i));
      }
      daemons.forEach(RunningDaemon::awaitReady);
      for (int round = 0; round < 2; round++) {
        int currentRound = round;
        ConcurrentRequests.forEach(
            List.of(0, 1, 2),
            i ->
                sendAndFlush(
                    daemons.get(i),
                    "app",
                    TestEvents.TIME.plusSeconds(3600L * (3 * currentRound + i)),
                    "{\"top%d%d\":1,\"user\":{\"in%d%d\":\"x\"}}"
                        .formatted(currentRound, i, currentRound, i)));
        awaitNoNotifications();
      }
      // moto ignores the version ID, so this update must not overlap a daemon's.
      moto.awaitIdle();
      Table createdTable = getTable("app");
      moto.glueClient.updateTable(request ->
          request
              .databaseName(database)
              .tableInput(tableInput ->
                  tableInput
                      .name("app")
                      .description("User description")
                      .tableType(createdTable.tableType())
                      .parameters(Map.of("team", "web"))
                      .partitionKeys(createdTable.partitionKeys())
                      .storageDescriptor(createdTable.storageDescriptor())));
      sendAndFlush(daemons.get(0), "app", TestEvents.TIME, "{\"user\":{\"last\":1}}");
      awaitNoNotifications();
      moto.awaitIdle();
      Table table = getTable("app");
      List<Column> columns = table.storageDescriptor().columns();
      assertThat(columns)
          .extracting(Column::name)
          .contains("_time", "top00", "top01", "top02", "top10", "top11", "top12");
      String userType = getColumnType("user", columns);
      assertThat(userType).contains("in00:string", "in01", "in02", "in10", "in11", "in12", "last");
      assertThat(table.description()).isEqualTo("User description");
      assertThat(table.parameters()).isEqualTo(Map.of("team", "web"));
      assertThat(getPartitions("app"))
          .hasSize(6)
          .allSatisfy(partition ->
              assertThat(getColumnType("user", partition.storageDescriptor().columns()))
                  .isEqualTo(userType));

      // A file without new columns or partitions causes no Glue request.
      long requestCount = moto.getRequestCount();
      sendAndFlush(daemons.get(0), "app", TestEvents.TIME, "{\"top00\":3}");
      awaitNoNotifications();
      assertThat(moto.getRequestCount()).isEqualTo(requestCount);
    } finally {
      daemons.forEach(RunningDaemon::close);
    }
  }

  @Test
  void recreatesDroppedTableWithAllPartitions() throws Exception {
    try (RunningDaemon daemon =
        createLauncherWithCatalog("glue").startDaemon("--set", "catalog.interval=1s")) {
      sendAndFlush(daemon, 1);
      awaitNoNotifications();
      moto.glueClient.deleteTable(request -> request.databaseName(database).name("app"));
      sendAndFlush(daemon, "app", TestEvents.TIME.plusSeconds(3600), "{\"id\":2}");
      awaitNoNotifications();
    }

    assertThat(getPartitions("app"))
        .extracting(partition -> partition.values().get(1))
        .containsExactlyInAnyOrder("10", "11");
  }

  @Test
  void publishesFilesOfDaemonStoppedDuringOutage() throws Exception {
    try (var failingProxy = new FaultProxy(minio)) {
      failingProxy.injectFault(FaultProxy.Fault.DENIED);
      Result checkResult =
          createLauncherWithCatalog("glue")
              .withEnvironmentVariable(
                  "AWS_ENDPOINT_URL_GLUE", failingProxy.getEndpoint().toString())
              .run("check");
      assertThat(checkResult.exitCode()).isEqualTo(1);
      assertThat(checkResult.stdout())
          .contains("FAIL  cannot publish to the glue database " + database);
      try (RunningDaemon daemon =
          createLauncherWithCatalog("glue")
              .withEnvironmentVariable(
                  "AWS_ENDPOINT_URL_GLUE", failingProxy.getEndpoint().toString())
              .startDaemon()) {
        sendAndFlush(daemon, 1);
        Polling.waitUntil(
            "the alert", () -> daemon.sumMetric("sediment_alerts{kind=\"catalog\"") == 1);
        assertThat(daemon.stop()).isZero();
      }
    }
    assertThat(createLauncherWithCatalog("glue").run("check").assertSuccess())
        .contains("ok    can look up tables");
    assertThat(createLauncherWithCatalog("glue").run("publish").assertSuccess())
        .contains("Published 1 file of app");
    assertThat(getPartitions("app"))
        .extracting(Partition::values)
        .containsExactly(List.of("2027-01-01", "10"));
  }

  @Test
  void usesGlueTableDefinitionAndReconcilesPartitionsAfterOverwrite() throws Exception {
    List<Column> columns =
        List.of(createColumn("id", "smallint"), createColumn("price", "decimal(10,2)"));
    moto.glueClient.createDatabase(
        request -> request.databaseInput(databaseInput -> databaseInput.name(database)));
    moto.glueClient.createTable(request ->
        request
            .databaseName(database)
            .tableInput(tableInput ->
                tableInput
                    .name("sales")
                    .partitionKeys(createColumn("region", "string"))
                    .storageDescriptor(storage ->
                        storage
                            .columns(columns)
                            .location(bucket + "/warehouse/sales-v2/")
                            .inputFormat(
                                "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"))));
    String schemaUrl = "glue://" + database + "/sales";
    Files.writeString(directory.resolve("a.csv"), "id,price,region\n1,1.50,eu\n2,2,a/b\n");
    Files.writeString(directory.resolve("b.csv"), "id,price,region\n3,3,us\n");

    createLauncher().run("convert", "a.csv", "--schema", schemaUrl).assertSuccess();
    assertThat(getPartitions("sales"))
        .extracting(partition -> partition.values().get(0))
        .containsExactlyInAnyOrder("eu", "a/b");
    try (RunningDaemon daemon = createLauncher().startDaemon("--schema", schemaUrl)) {
      sendAndFlush(
          daemon, "shop", TestEvents.TIME, "{\"id\":4,\"price\":\"4.25\",\"region\":\"eu\"}");
      awaitNoNotifications("/warehouse");
      createLauncher()
          .run("convert", "b.csv", "--schema", schemaUrl, "--mode", "overwrite", "--force")
          .assertSuccess();
      assertThat(getPartitions("sales"))
          .extracting(partition -> partition.values().get(0))
          .containsExactly("us");

      // The daemon has cached this partition, which the overwrite deleted.
      sendAndFlush(
          daemon, "shop", TestEvents.TIME, "{\"id\":5,\"price\":\"5.25\",\"region\":\"eu\"}");
      assertThat(daemon.stop()).isZero();
    }
    assertThat(getPartitions("sales"))
        .extracting(partition -> partition.storageDescriptor().location())
        .containsExactlyInAnyOrder(
            bucket + "/warehouse/sales-v2/region=us/", bucket + "/warehouse/sales-v2/region=eu/");
    assertThat(getTable("sales").storageDescriptor().columns()).isEqualTo(columns);
    Path downloadDirectory =
        minio.download(bucket + "/warehouse/sales-v2", directory.resolve("copy"));
    assertThat(
            DuckDb.queryStrings(
                "SELECT price::VARCHAR FROM "
                    + DuckDb.toTableSource(downloadDirectory)
                    + " ORDER BY id"))
        .containsExactly("3.00", "5.25");

    Result outputMismatchResult =
        createLauncher().run("check", "--schema", schemaUrl, "--output", bucket + "/other");
    assertThat(outputMismatchResult.exitCode()).isEqualTo(2);
    assertThat(outputMismatchResult.stderr()).contains("is not under the output");
  }

  @Test
  void createsTableOnConvertAndUpdatesColumnTypesOnOverwrite() throws Exception {
    Files.writeString(
        directory.resolve("a.jsonl"), "{\"id\":1,\"shop\":\"x\"}\n{\"id\":2,\"shop\":\"y\"}\n");
    Files.writeString(directory.resolve("b.jsonl"), "{\"id\":\"one\",\"shop\":\"y\"}\n");
    String outputFlag = "--output=" + bucket + "/lake/Daily-Sales";
    createLauncherWithCatalog("glue")
        .run("convert", "a.jsonl", outputFlag, "--partition-by=shop")
        .assertSuccess();
    assertThat(getTable("daily_sales").storageDescriptor().columns())
        .containsExactly(createColumn("id", "bigint"), createColumn("_rest", "string"));
    assertThat(getPartitions("daily_sales")).hasSize(2);

    createLauncherWithCatalog("glue")
        .run("convert", "b.jsonl", outputFlag, "--partition-by=shop", "--mode=overwrite")
        .assertSuccess();
    assertThat(getPartitions("daily_sales"))
        .singleElement()
        .satisfies(partition ->
            assertThat(partition.storageDescriptor().columns())
                .isEqualTo(getTable("daily_sales").storageDescriptor().columns())
                .contains(createColumn("id", "string")));
  }

  @Test
  void commitsIcebergTableThroughGlueAndRejectsUseAsHiveTable() throws Exception {
    try (RunningDaemon daemon =
        createLauncherWithCatalog("iceberg").startDaemon("--set", "catalog.publish=true")) {
      sendAndFlush(daemon, 1);
      awaitNoNotifications();
      sendAndFlush(daemon, 2);
      assertThat(daemon.stop()).isZero();
    }
    assertThat(GlueMetastore.isIcebergTable(getTable("app"))).isTrue();
    String metadataKey =
        getTable("app").parameters().get("metadata_location").substring(bucket.length() + 1);
    assertThat(minio.openStore(bucket).read(metadataKey).orElseThrow().content().replace(" ", ""))
        .contains("\"total-records\":\"2\"");

    Result hiveResult =
        createLauncherWithCatalog("glue").run("run", "--schema", "glue://" + database + "/app");
    assertThat(hiveResult.exitCode()).isEqualTo(2);
    assertThat(hiveResult.stderr()).contains("is an Iceberg table");
  }

  @Test
  void supportsTrinoQueriesThroughGeneratedDdlAndGlue() throws Exception {
    Files.writeString(
        directory.resolve("routes.conf"),
        "routes = [{ match = app, types { price = \"decimal(10,2)\", labels ="
            + " \"map<string,string>\" } }]");
    SedimentLauncher sediment =
        createLauncherWithCatalog("glue").withEnvironmentVariable("SEDIMENT_CONFIG", "routes.conf");
    try (RunningDaemon daemon = sediment.startDaemon()) {
      sendAndFlush(
          daemon,
          "app",
          TestEvents.TIME,
          "{\"id\":1,\"took\":1,\"user\":{\"name\":\"a\"},\"items\":[{\"sku\":\"x\"}],\"price\":\"1.50\",\"labels\":{\"k\":\"v\"},\"at\":\"2027-01-01T01:02:03.456Z\"}");
      awaitNoNotifications();
      sendAndFlush(
          daemon,
          "app",
          TestEvents.TIME,
          "{\"id\":2,\"took\":2.5,\"user\":{\"from\":7},\"items\":[{\"count\":3}],\"tags\":[\"t\"]}");
      assertThat(daemon.stop()).isZero();
    }
    minio.openStore(bucket).upload("app/dt=2027-01-01/hour=10/old.parquet", writeColumnifyFile());
    String selectTemplate =
        """
        SELECT id, "user".name, "user"."from", items[1].sku, items[1].count, tags, price, labels['k'], "at", _time, hour
        FROM %s WHERE dt = '2027-01-01' ORDER BY id;
        """;
    List<String> expectedRows =
        List.of(
            "[0, old, null, null, null, [p, q], null, null, null, null, 10]",
            "[1, a, null, x, null, null, 1.50, v, 2027-01-01 01:02:03.456, 2027-01-01 10:30:00.000,"
                + " 10]",
            "[2, null, 7, null, 3, [t], null, null, null, 2027-01-01 10:30:00.000, 10]");

    createProjectedTable(sediment.run("ddl", "app").assertSuccess());
    String sql =
        "CREATE SCHEMA logs;\n"
            + sediment.run("ddl", "app", "--engine", "trino", "--view").assertSuccess()
            + selectTemplate.formatted("app")
            + selectTemplate.formatted("glue." + database + ".app")
            + selectTemplate.formatted("glue." + database + ".projected")
            + "SELECT sum(took) FROM app_merged;\n";
    assertThat(
            QueryEngines.runTrino(
                directory,
                sql,
                minio.getEndpoint().toString(),
                bucket + "/metastore",
                moto.endpoint))
        .containsExactlyElementsOf(
            Stream.of(expectedRows, expectedRows, expectedRows, List.of("[3.5]"))
                .flatMap(List::stream)
                .toList());
  }

  @Test
  void projectsSpecialCharactersAndAddsColumnsWhenDdlRunsAgain() throws Exception {
    SedimentLauncher sediment = createLauncherWithCatalog("glue");
    String value = "/a:b=c#d%e?f";
    var sql = new StringBuilder("CREATE SCHEMA logs;\n");
    for (String fields : List.of("\"s\":{\"a\":1}", "\"s\":{\"b\":2},\"added\":3")) {
      try (RunningDaemon daemon = sediment.startDaemon("--set", "defaults.partition.fields=path")) {
        sendAndFlush(daemon, "app", TestEvents.TIME, "{\"path\":\"" + value + "\"," + fields + "}");
        assertThat(daemon.stop()).isZero();
      }
      sql.append(sediment.run("ddl", "app", "--engine", "trino", "--replace").assertSuccess());
    }
    createProjectedTable(sediment.run("ddl", "app").assertSuccess());
    for (String table : List.of("app", "glue." + database + ".projected")) {
      sql.append(
          "SELECT sum(s.a), sum(s.b), sum(added) FROM %s WHERE path = '%s' AND dt = '2027-01-01';\n"
              .formatted(table, value));
    }

    assertThat(
            QueryEngines.runTrino(
                directory,
                sql.toString(),
                minio.getEndpoint().toString(),
                bucket + "/metastore",
                moto.endpoint))
        .containsExactly("[1, 2, 3]", "[1, 2, 3]");
  }

  /// Copies the table without partitions and with the projection properties of `athenaDdl`, which
  /// Trino supports.
  private void createProjectedTable(String athenaDdl) {
    Map<String, String> properties = new HashMap<>();
    Pattern.compile("'(.*)' = '(.*)'")
        .matcher(athenaDdl)
        .results()
        .forEach(match -> properties.put(match.group(1), match.group(2)));
    Table sourceTable = getTable("app");
    moto.glueClient.createTable(request ->
        request
            .databaseName(database)
            .tableInput(tableInput ->
                tableInput
                    .name("projected")
                    .tableType(sourceTable.tableType())
                    .parameters(properties)
                    .partitionKeys(sourceTable.partitionKeys())
                    .storageDescriptor(sourceTable.storageDescriptor())));
  }

  /// Writes one row with `$COLUMNIFY`, or with `bin/columnify` if that is unset.
  private Path writeColumnifyFile() throws IOException {
    Files.writeString(
        directory.resolve("old.avsc"),
        """
        {"type": "record", "name": "Old", "fields": [
          {"name": "id", "type": "long"},
          {"name": "tags", "type": {"type": "array", "items": "string"}},
          {"name": "user", "type": {"type": "record", "name": "User", "fields": [
            {"name": "name", "type": "string"}]}}]}
        """);
    Files.writeString(
        directory.resolve("old.jsonl"),
        "{\"id\":0,\"tags\":[\"p\",\"q\"],\"user\":{\"name\":\"old\"}}\n");
    String program =
        System.getenv()
            .getOrDefault("COLUMNIFY", Path.of("bin/columnify").toAbsolutePath().toString());
    SedimentLauncher.create(directory)
        .withLauncherCommand(program)
        .run(
            "-schemaType",
            "avro",
            "-schemaFile",
            "old.avsc",
            "-recordType",
            "jsonl",
            "-output",
            "old.parquet",
            "old.jsonl")
        .assertSuccess();
    return directory.resolve("old.parquet");
  }

  private SedimentLauncher createLauncher() {
    return SedimentLauncher.create(directory)
        .withS3Endpoint(minio)
        .withEnvironmentVariable("AWS_ENDPOINT_URL_GLUE", moto.endpoint);
  }

  private SedimentLauncher createLauncherWithCatalog(String typeName) {
    return createLauncher()
        .withEnvironmentVariable("SEDIMENT_OUTPUT", bucket)
        .withEnvironmentVariable("SEDIMENT_CATALOG_TYPE", typeName)
        .withEnvironmentVariable("SEDIMENT_CATALOG_DATABASE", database);
  }

  private void awaitNoNotifications() {
    awaitNoNotifications("");
  }

  private void awaitNoNotifications(String prefix) {
    ObjectStore store = minio.openStore(bucket + prefix);
    Polling.waitUntil(
        "publishing",
        () -> store.list("_notes/").stream().noneMatch(object -> object.key().endsWith(".json")));
  }

  private Table getTable(String name) {
    return moto.glueClient.getTable(request -> request.databaseName(database).name(name)).table();
  }

  private List<Partition> getPartitions(String tableName) {
    return moto.glueClient
        .getPartitions(request -> request.databaseName(database).tableName(tableName))
        .partitions();
  }

  private static Column createColumn(String name, String typeName) {
    return Column.builder().name(name).type(typeName).build();
  }

  private static String getColumnType(String name, List<Column> columns) {
    return columns.stream()
        .filter(column -> column.name().equals(name))
        .findFirst()
        .orElseThrow()
        .type();
  }
}
