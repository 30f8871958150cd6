package dev.sediment.catalog.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.catalog.CatalogFixture;
import dev.sediment.schema.SchemaStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DdlGeneratorTest {
  private static final LocalDate TODAY = LocalDate.of(2027, 1, 4);

  @TempDir Path directory;
  private CatalogFixture fixture;

  @Test
  void projectsTimePartitionsAndQuotesIdentifiersForAthena() throws Exception {
    fixture =
        new CatalogFixture(
            directory,
            "routes = [{ match = app, location = \"it's\", partition.fields = [region] }]");
    fixture.deliver(
        TestEvents.of("app", "{\"select\":1,\"region\":\"eu\",\"user\":{\"from\":[\"a\"]}}"));
    assertThat(
            createGenerator(SqlDialect.ATHENA)
                .generateTableDdl(TODAY)
                .replace(fixture.getOutputDirectory().toString(), "LAKE"))
        .isEqualTo(
            """
            -- Each query must filter on "region" with = or IN.
            -- Athena ignores partitions before 2027-01-01. Regenerate this DDL after a backfill.
            CREATE EXTERNAL TABLE `app` (
              `_time` timestamp,
              `_nanos` int,
              `_tag` string,
              `select` bigint,
              `user` struct<`from`:array<string>>,
              `_rest` string,
              `_meta` string
            )
            PARTITIONED BY (
              `region` string,
              `dt` string,
              `hour` string
            )
            STORED AS PARQUET
            LOCATION 'LAKE/it\\'s/'
            TBLPROPERTIES (
              'projection.enabled' = 'true',
              'projection.region.type' = 'injected',
              'projection.dt.type' = 'date',
              'projection.dt.format' = 'yyyy-MM-dd',
              'projection.dt.range' = '2027-01-01,NOW+2DAYS',
              'projection.dt.interval' = '1',
              'projection.dt.interval.unit' = 'DAYS',
              'projection.hour.type' = 'integer',
              'projection.hour.range' = '0,23',
              'projection.hour.digits' = '2'
            );
            """);
  }

  @Test
  void projectsRangeCoveringAllTemplatePartitions() throws Exception {
    fixture = new CatalogFixture(directory, "defaults.partition.template = \"%Y/%m/%d\"");
    fixture.deliver(
        TestEvents.of("app", Instant.parse("2019-05-01T00:00:00Z"), "{\"id\":1}"),
        TestEvents.of("app", Instant.parse("2030-05-01T00:00:00Z"), "{\"id\":1}"));
    assertThat(createGenerator(SqlDialect.ATHENA).generateTableDdl(TODAY))
        .contains(
            "'projection.dir0.range' = '2019,NOW+1464DAYS'",
            "'projection.dir1.range' = '1,12'",
            "/app/${dir0}/${dir1}/${dir2}/'");
    assertThat(runQuery("SELECT count(*) FROM app")).containsExactly("2");
  }

  @Test
  void explainsEscapingWhereLayoutNeedsLocationTemplate() throws Exception {
    fixture = new CatalogFixture(directory, "defaults.partition.template = \"${path}\"");
    fixture.deliver(TestEvents.of("app", "{\"path\":\"a/b\"}"));

    assertThat(createGenerator(SqlDialect.ATHENA).generateTableDdl(TODAY))
        .contains("/app/${dir0}/'", "a%2Fb for a/b");
  }

  @Test
  void addsEachPartitionForSpectrum() throws Exception {
    fixture = new CatalogFixture(directory, "defaults.partition { fields = [who], time = none }");
    fixture.deliver(TestEvents.of("app", "{\"text\":\"a\",\"who\":\"o'neil\"}"));
    assertThat(createGenerator(SqlDialect.SPECTRUM).generateDropDdl())
        .endsWith("DROP TABLE IF EXISTS \"spectrum\".\"app\";\n");
    assertThat(createGenerator(SqlDialect.SPECTRUM).generateTableDdl(TODAY))
        .startsWith("CREATE EXTERNAL TABLE \"spectrum\".\"app\"")
        .contains(
            "\"text\" varchar(65535)",
            "PARTITION (\"who\" = 'o''neil') LOCATION '"
                + fixture.getOutputDirectory()
                + "/app/who=o%27neil/';");
  }

  @Test
  void mergesNestedFallbackColumnsInView() throws Exception {
    fixture = new CatalogFixture(directory, "");
    fixture.deliver(TestEvents.of("app", "{\"took\":1,\"db\":{\"ms\":2}}"));
    fixture.deliver(TestEvents.of("app", "{\"took\":1.5,\"db\":{\"ms\":2.25}}"));
    assertThat(
            runQuery(
                "SELECT concat_ws(' ', sum(took), sum(db__ms), min(hour), count(_meta)) FROM"
                    + " app_merged"))
        .containsExactly("2.5 4.25 10 0");
    assertThat(createGenerator(SqlDialect.ATHENA).generateViewDdl())
        .contains("coalesce(CAST(t.\"took\" AS double), t.\"took__double\") AS \"took\",");
  }

  @Test
  void keepsViewValidAfterLastFileWithRetiredColumnIsDeleted() throws Exception {
    fixture = new CatalogFixture(directory, "");
    String expiredKey =
        fixture.deliver(TestEvents.of("app", "{\"id\":1,\"obsolete\":1}")).get(0).file().key();
    new SchemaStore(fixture.store).retireColumn("app", "obsolete");
    fixture.deliverIds(2);
    fixture.store.delete(expiredKey);

    assertThat(runQuery("SELECT concat_ws(' ', sum(id), count(obsolete)) FROM app_merged"))
        .containsExactly("2 0");
  }

  @Test
  void usesInjectedProjectionForHourFieldWithOutOfRangeValue() throws Exception {
    fixture = new CatalogFixture(directory, "defaults.partition { fields = [hour], time = none }");
    fixture.deliver(TestEvents.of("app", "{\"id\":1,\"hour\":25}"));

    assertThat(createGenerator(SqlDialect.ATHENA).generateTableDdl(TODAY))
        .contains("'projection.hour.type' = 'injected'");
  }

  private DdlGenerator createGenerator(SqlDialect dialect) throws IOException {
    return new DdlGenerator(
        dialect, null, fixture.store, fixture.settings.router().getTable("app"));
  }

  private List<String> runQuery(String sql) throws IOException {
    DdlGenerator generator = createGenerator(SqlDialect.DUCKDB);
    DuckDb.queryRows(generator.generateTableDdl(TODAY) + generator.generateViewDdl());
    return DuckDb.queryStrings(sql);
  }
}
