package dev.sediment.catalog.iceberg;

import static org.apache.iceberg.expressions.Expressions.equal;
import static org.apache.iceberg.expressions.Expressions.greaterThan;
import static org.apache.iceberg.expressions.Expressions.isNull;
import static org.apache.iceberg.expressions.Expressions.lessThan;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.catalog.CatalogFixture;
import dev.sediment.catalog.CatalogService;
import dev.sediment.catalog.FileNotification;
import dev.sediment.codec.json.JsonDocument;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.commit.BatchCommit;
import dev.sediment.convert.OutputFile;
import dev.sediment.event.Event;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;
import java.lang.reflect.Proxy;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.StrictMetricsEvaluator;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IcebergPublisherTest {
  @TempDir Path directory;
  private CatalogFixture fixture;

  @AfterEach
  void closeFixture() throws IOException {
    fixture.close();
  }

  @Test
  void neitherDeletesNorSkipsNanByMetrics() throws Exception {
    openFixture("");
    for (double middleValue : new double[] {Double.NaN, 2.25}) {
      fixture.deliver(
          DoubleStream.of(1.5, middleValue, 2.5)
              .mapToObj(x -> new MsgpackWriter().writeMapHeader(1).writeString("x").writeDouble(x))
              .map(record -> TestEvents.of("app", TestEvents.TIME, record.toByteArray()))
              .toArray(Event[]::new));
    }
    fixture.publishAll();

    List<DataFile> nanFiles = fixture.planFiles("app", Expressions.isNaN("x"));
    assertThat(nanFiles).hasSize(1);
    String source = DuckDb.toFileSource(Path.of(nanFiles.getFirst().location()));
    assertThat(DuckDb.queryLong("SELECT count(*) FROM " + source + " WHERE x = 'nan'")).isOne();
    var evaluator =
        new StrictMetricsEvaluator(
            fixture.loadTable("app").schema(), Expressions.lessThan("x", 100.0));
    assertThat(evaluator.eval(nanFiles.getFirst())).isFalse();
    assertThat(fixture.planFiles("app", Expressions.alwaysTrue()))
        .filteredOn(evaluator::eval)
        .hasSize(1);
  }

  @Test
  void publishesTableWhoseTagsHaveDifferentLocations() throws Exception {
    openFixture("defaults.location = \"logs/${tag}\"");
    fixture.deliver(TestEvents.of("app", "{\"id\":1}"), TestEvents.of("App", "{\"id\":2}"));
    fixture.publishAll();

    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void addsNestedColumnsAndUpdatesNameMapping() throws Exception {
    openFixture("");
    fixture.deliver(
        TestEvents.of("app", "{\"id\":1,\"user\":{\"name\":\"a\"},\"items\":[{\"sku\":\"x\"}]}"));
    fixture.publishAll();
    fixture.deliver(
        TestEvents.of("app", "{\"id\":1.5,\"user\":{\"age\":3},\"items\":[{\"count\":2}]}"));
    fixture.publishAll();

    Table table = fixture.loadTable("app");
    assertThat(TableUtil.formatVersion(table)).isEqualTo(2);
    assertThat(table.location()).isEqualTo(fixture.getOutputDirectory().resolve("app").toString());
    NameMapping mapping =
        NameMappingParser.fromJson(table.properties().get(TableProperties.DEFAULT_NAME_MAPPING));
    Map.of(
            "_time",
            "timestamptz",
            "id",
            "long",
            "id__double",
            "double",
            "user.age",
            "long",
            "items.element.count",
            "long",
            "items.element.sku",
            "string")
        .forEach((name, type) -> {
          assertThat(table.schema().findType(name)).hasToString(type);
          assertThat(mapping.find(name).id()).isEqualTo(table.schema().findField(name).fieldId());
        });
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "time = hour, zone = UTC",
        "time = day, zone = Asia/Tokyo",
        "time = hour, zone = Asia/Kolkata",
        "time = none"
      })
  void prunesToMatchingFileWithTimeFilter(String partitionSettings) throws Exception {
    openFixture("defaults.partition { " + partitionSettings + " }");
    List<Instant> times =
        IntStream.range(-8, 8)
            .mapToObj(step -> Instant.parse("2027-01-02T00:10:00Z").plusSeconds(step * 1200L))
            .toList();
    fixture.deliver(
        times.stream().map(time -> TestEvents.of("app", time, "{\"id\":1}")).toArray(Event[]::new));
    fixture.deliver(TestEvents.of("app", Instant.parse("2027-02-01T00:00:00Z"), "{\"id\":2}"));
    fixture.publishAll();

    for (Instant time : times) {
      List<DataFile> files = fixture.planFiles("app", equal("_time", time.toString()));
      assertThat(files).hasSize(1);
      String file = DuckDb.toFileSource(Path.of(files.get(0).location()));
      assertThat(
              DuckDb.queryLong(
                  "SELECT count(*) FROM "
                      + file
                      + " WHERE epoch(_time) = "
                      + time.getEpochSecond()))
          .isEqualTo(1);
    }
    assertThat(fixture.loadTable("app").spec().fields())
        .extracting(PartitionField::name)
        .containsExactly("_time_day");
  }

  @Test
  void writesCorrectBoundsForEachType() throws Exception {
    openFixture(
        "defaults.columns = [\"small smallint\", \"price decimal(10,2)\", \"huge decimal(30,2)\","
            + " \"ratio float\", \"day date\", \"ok boolean\", \"text string\", \"user"
            + " struct<age:int>\"]");
    String longString = "é😀".repeat(3000);
    fixture.deliver(
        TestEvents.of(
            "app",
            "{\"small\":-3,\"price\":\"-1.50\",\"huge\":\"-99999999999999999999.25\",\"ratio\":0.5,\"day\":\"2027-01-01\",\"ok\":true,\"text\":\"a\",\"user\":{\"age\":7}}"),
        TestEvents.of("app", "{\"small\":9,\"price\":\"2.25\",\"huge\":\"1\",\"ratio\":1.5}"));
    fixture.deliver(TestEvents.of("app", "{\"text\":\"" + longString + "\"}"));
    fixture.publishAll();

    Map.<String, Object>of(
            "small",
            -3,
            "price",
            new BigDecimal("-1.50"),
            "huge",
            new BigDecimal("-99999999999999999999.25"),
            "ratio",
            0.5f,
            "day",
            "2027-01-01",
            "user.age",
            7)
        .forEach((column, minimum) -> {
          assertThat(countMatchingFiles(equal(column, minimum))).as(column).isEqualTo(1);
          assertThat(countMatchingFiles(lessThan(column, minimum))).as(column).isZero();
        });
    assertThat(countMatchingFiles(greaterThan("price", new BigDecimal("2.24")))).isEqualTo(1);
    assertThat(countMatchingFiles(greaterThan("price", new BigDecimal("2.25")))).isZero();
    assertThat(countMatchingFiles(equal("ok", false))).isZero();
    assertThat(countMatchingFiles(equal("text", longString))).isEqualTo(1);
    assertThat(countMatchingFiles(isNull("text"))).isEqualTo(1);
    assertThat(countMatchingFiles(isNull("user.age"))).isEqualTo(2);
  }

  @Test
  void mapsPathOnlyFieldToIdentityPartition() throws Exception {
    openFixture("defaults.partition { fields = [region], time = day, zone = Asia/Tokyo }");
    fixture.deliver(
        TestEvents.of(
            "app", Instant.parse("2027-01-01T23:00:00Z"), "{\"id\":1,\"region\":\"a/b\"}"),
        TestEvents.of(
            "app", Instant.parse("2027-01-02T01:00:00Z"), "{\"id\":2,\"region\":\"a/b\"}"),
        TestEvents.of("app", "{\"id\":3}"));
    fixture.publishAll();

    assertThat(fixture.planFiles("app", equal("region", "a/b")))
        .singleElement()
        .satisfies(file -> assertThat(file.partition().get(0, String.class)).isEqualTo("a/b"));
    assertThat(countMatchingFiles(isNull("region"))).isEqualTo(1);
    assertThat(fixture.loadTable("app").schema().findField("dt")).isNull();
  }

  @Test
  void importsFilesWrittenBeforeCatalogWasConfigured() throws Exception {
    try (var fixtureWithoutCatalog = new CatalogFixture(directory, "")) {
      fixtureWithoutCatalog.deliverIds(1);
      fixtureWithoutCatalog.deliver(TestEvents.of("app", Instant.EPOCH, "{\"id\":2}"));
      CatalogFixture.ConvertedFile unrelatedFile =
          fixtureWithoutCatalog.convertEvents(List.of(TestEvents.of("app", "{\"id\":9}"))).get(0);
      for (String unrelatedPrefix : List.of("data/_time_day=1/", "inner/", "dt=1/_hour=1/", "")) {
        fixtureWithoutCatalog.store.upload(
            "app/" + unrelatedPrefix + "a.parquet", unrelatedFile.file().path());
      }
      assertThat(fixtureWithoutCatalog.listNotifications()).isEmpty();
    }
    openFixture("");
    fixture.deliverIds(3);
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2, 3);
  }

  @Test
  void publishesNamedTableWithoutNotifications() throws Exception {
    try (var fixtureWithoutCatalog = new CatalogFixture(directory, "")) {
      fixtureWithoutCatalog.deliverIds(1, 2);
    }
    openFixture("");
    try (CatalogService catalog = fixture.createCatalogService(fixture.store)) {
      assertThat(catalog.publishTable(fixture.settings.router().getTable("app")).getFileCount())
          .isEqualTo(2);
      assertThat(catalog.publishTable(fixture.settings.router().getTable("app")).getFileCount())
          .isZero();
    }
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void mapsRenamedColumnAndDoesNotRestoreDroppedColumn() throws Exception {
    openFixture("");
    fixture.deliver(TestEvents.of("app", "{\"id\":1,\"obsolete\":1}"));
    fixture.publishAll();
    fixture
        .loadTable("app")
        .updateSchema()
        .renameColumn("id", "number")
        .deleteColumn("obsolete")
        .commit();
    fixture.deliver(TestEvents.of("app", "{\"id\":2,\"obsolete\":1}"));
    fixture.publishAll();

    assertThat(fixture.loadTable("app").schema().columns())
        .extracting(NestedField::name)
        .contains("number")
        .doesNotContain("id", "obsolete");
    assertThat(countMatchingFiles(equal("number", 2))).isEqualTo(1);
  }

  @Test
  void publishesOtherFilesDespiteIncompatibleFileAndCorruptNotification() throws Exception {
    openFixture("");
    fixture.deliverIds(1);
    fixture.publishAll();
    fixture.loadTable("app").updateSchema().addColumn("code", Types.BooleanType.get()).commit();
    String key = fixture.deliverIds(2).get(0).notification().key();
    fixture.deliver(TestEvents.of("app", "{\"id\":3,\"code\":\"x\"}"));
    fixture.store.create(key.replaceFirst("[^/]*$", "0.json"), "{\"vers");

    assertThat(fixture.publishAndGetErrors(fixture.store))
        .hasSize(2)
        .anyMatch(
            error -> error.contains("\"code\" is boolean in the table but string in the file"))
        .anyMatch(error -> error.contains("is corrupt"));
    assertThat(fixture.readIds()).containsExactly(1, 2);
    assertThat(fixture.listNotifications()).hasSize(2);
  }

  @Test
  void publishesKeyThatCollidesWithPartitionFieldName() throws Exception {
    openFixture("");
    fixture.deliverIds(1);
    fixture.publishAll();
    fixture.deliver(TestEvents.of("app", "{\"id\":2,\"@time.day\":\"Monday\"}"));
    fixture.publishAll();

    assertThat(fixture.readIds()).containsExactly(1, 2);
    assertThat(countMatchingFiles(equal("_time_day_2", "Tuesday"))).isEqualTo(1);
    assertThat(countMatchingFiles(equal("_time_day_2", "Monday"))).isEqualTo(2);
  }

  @Test
  void publishesOtherFilesWhenIcebergRejectsColumn() throws Exception {
    openFixture(
        "routes = [{ match = conflicting, table = app, columns = \"id bigint, _time_day int\" }]");
    try (var defaultFixture = new CatalogFixture(directory, CatalogFixture.ICEBERG_SETTINGS)) {
      defaultFixture.deliverIds(1);
      defaultFixture.publishAll();
      defaultFixture.deliverIds(2);
    }
    fixture.deliver(TestEvents.of("conflicting", "{\"id\":3}"));

    assertThat(fixture.publishAndGetErrors(fixture.store))
        .singleElement()
        .asString()
        .contains("is incompatible with the table", "_time_day");
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void rejectsFileWithTwoColumnsMappedToSameField() throws Exception {
    openFixture("");
    fixture.deliver(TestEvents.of("app", "{\"id\":1,\"n\":1}"));
    fixture.publishAll();
    fixture.loadTable("app").updateSchema().renameColumn("n", "number").commit();
    fixture.deliver(TestEvents.of("app", "{\"id\":2,\"n\":2,\"number\":7}"));

    assertThat(fixture.publishAndGetErrors(fixture.store))
        .singleElement()
        .asString()
        .contains("column \"number\" would read both \"n\" and \"number\"");

    fixture.loadTable("app").updateSchema().renameColumn("number", "n").commit();
    fixture.loadTable("app").updateSchema().addColumn("number", Types.LongType.get()).commit();
    fixture.publishAll();
    assertThat(countMatchingFiles(equal("n", 2))).isEqualTo(1);
    assertThat(countMatchingFiles(equal("n", 7))).isZero();
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void coercesPartitionValueToColumnType() throws Exception {
    openFixture("defaults.partition { fields = [paid, price, day], time = none }");
    var schema =
        new Schema(
            NestedField.optional(1, "paid", Types.BooleanType.get()),
            NestedField.optional(2, "price", Types.DecimalType.of(10, 2)),
            NestedField.optional(3, "day", Types.DateType.get()));
    PartitionSpec spec =
        PartitionSpec.builderFor(schema).identity("paid").identity("price").identity("day").build();
    fixture.getIcebergCatalog().createTable("app", fixture.store.getUrl("app"), schema, spec);
    fixture.deliver(
        TestEvents.of("app", "{\"id\":1,\"paid\":1,\"price\":1.5,\"day\":\"2027/1/2\"}"),
        TestEvents.of("app", "{\"id\":2,\"paid\":\"maybe\"}"));

    assertThat(fixture.publishAndGetErrors(fixture.store))
        .singleElement()
        .asString()
        .contains("partition value \"maybe\" is invalid for column");
    assertThat(fixture.readIds()).containsExactly(1);
    assertThat(countMatchingFiles(equal("paid", true))).isEqualTo(1);
    assertThat(countMatchingFiles(equal("price", new BigDecimal("1.50")))).isEqualTo(1);
    assertThat(countMatchingFiles(equal("day", "2027-01-02"))).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"4000000000::UINTEGER", "TIME '10:00:00'", "uuid()"})
  void rejectsExistingFileWithUnsupportedType(String value) throws Exception {
    openFixture("defaults.partition.time = none");
    fixture.deliverIds(1);
    DuckDb.queryRows(
        "COPY (SELECT 2 AS id, %s AS unsupported) TO '%s/app/0.parquet'"
            .formatted(value, fixture.getOutputDirectory()));

    assertThat(fixture.publishAndGetErrors(fixture.store))
        .singleElement()
        .asString()
        .contains("stores column \"unsupported\" in a form that Iceberg cannot read");
    assertThat(fixture.readIds()).containsExactly(1);
  }

  @Test
  void completesInterruptedCompactionBeforeImportingFiles() throws Exception {
    try (var fixtureWithoutCatalog = new CatalogFixture(directory, "")) {
      String inputKey = fixtureWithoutCatalog.deliverIds(1).get(0).file().key();
      OutputFile mergedFile =
          fixtureWithoutCatalog
              .convertEvents(List.of(TestEvents.of("app", "{\"id\":1}")))
              .get(0)
              .file();
      var commit =
          new BatchCommit(
              createStoreFailingOnDelete(fixtureWithoutCatalog.store), "app", "compact-0");
      commit.stage(mergedFile.key(), mergedFile.path());
      assertThatThrownBy(() -> commit.commit(List.of(inputKey), Map.of())).hasMessage("killed");
    }
    openFixture("");
    fixture.deliverIds(2);
    fixture.publishAll();

    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void treatsMissingNamespaceAsMissingTable() throws Exception {
    openFixture("");
    var restCatalog =
        new InMemoryCatalog() {
          @Override
          public Table loadTable(TableIdentifier table) {
            throw new NoSuchNamespaceException("no namespace %s", table.namespace());
          }
        };

    assertThat(new IcebergCatalog(restCatalog, Namespace.of("logs")).findTable("app")).isEmpty();
  }

  @Test
  void redactsCatalogPasswordInErrors() throws Exception {
    openFixture(
        "catalog.properties.uri = \"jdbc:sqlite:" + directory + "/missing/c.db?password=hunter2\"");
    fixture.deliverIds(1);
    assertThat(fixture.publishAndGetErrors(fixture.store))
        .singleElement()
        .asString()
        .contains("<uri>")
        .doesNotContain("hunter2");
  }

  @Test
  void readsStoredFormatSamples() throws Exception {
    openFixture("");
    Path sampleDirectory = Path.of("src/test/resources/formats");
    String json = Files.readString(sampleDirectory.resolve("note-v1.json")).strip();
    FileNotification notification =
        FileNotification.fromJson(FileNotification.parseDocument(json, ""), "");
    assertThat(notification.getPartitionPath().getValues())
        .containsExactly("eu", "2027-01-01", "10");
    assertThat(JsonDocument.toJson(notification::writeFields)).isEqualTo(json);
    assertThatThrownBy(() -> FileNotification.parseDocument(json.replace(":1,", ":2,"), "note"))
        .hasMessageContaining("format version 1");

    fixture.store.upload(
        "_batches/app/u/000000000007.json", sampleDirectory.resolve("batch-v1.json"));
    IcebergBatchLog.Batch batch =
        new IcebergBatchLog(fixture.store, "app", "u").readBatch(7).orElseThrow();
    assertThat(batch.isStaged()).isTrue();
    assertThat(batch.claimTime()).isEqualTo("2027-01-01T10:35:00Z");
    assertThat(batch.notifications())
        .extracting(FileNotification::sizeBytes)
        .containsExactly(1234L);
  }

  @Test
  void publishesOtherFilesDespiteInvalidNotifications() throws Exception {
    openFixture("");
    var notification = fixture.deliverIds(1).getFirst().notification();
    fixture.store.create(
        notification.key().replace(".json", "-glue.json"),
        notification.content().replace("}", ",\"glue\":\"x\"}"));
    fixture.store.create("_notes/iceberg/app/0/a.json", notification.content());

    assertThat(fixture.publishAndGetErrors(fixture.store))
        .satisfiesExactlyInAnyOrder(
            error -> assertThat(error).contains("-glue.json\" is corrupt"),
            error -> assertThat(error).contains("/0\" does not end in an hour"));
    assertThat(fixture.readIds()).containsExactly(1);
  }

  @Test
  void writesBatchInStoredFormat() throws Exception {
    openFixture("");
    Path sample = Path.of("src/test/resources/formats/batch-v1.json");
    fixture.store.upload("_batches/app/u/000000000007.json", sample);
    var batch = new IcebergBatchLog(fixture.store, "app", "u").readBatch(7).orElseThrow();

    assertThat(JsonDocument.toJson(batch::writeFields)).isEqualTo(Files.readString(sample).strip());
  }

  private void openFixture(String settings) throws Exception {
    fixture = new CatalogFixture(directory, CatalogFixture.ICEBERG_SETTINGS + settings);
  }

  private static ObjectStore createStoreFailingOnDelete(ObjectStore store) {
    return (ObjectStore)
        Proxy.newProxyInstance(
            ObjectStore.class.getClassLoader(),
            new Class<?>[] {ObjectStore.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals("delete")) {
                throw new IOException("killed");
              }
              return method.invoke(store, arguments);
            });
  }

  private int countMatchingFiles(org.apache.iceberg.expressions.Expression filter) {
    try {
      return fixture.planFiles("app", filter).size();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
