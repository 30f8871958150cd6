package dev.sediment.catalog.iceberg;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.catalog.CatalogFixture;
import dev.sediment.catalog.QueryEngines;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
class IcebergReadersIT {
  private static final String ROUTES =
      """
      defaults.partition { fields = [region], time = day, zone = Asia/Tokyo }
      defaults.types { price = "decimal(10,2)", labels = "map<string,string>", small = smallint }
      """;

  @TempDir Path directory;

  @Test
  void returnsCorrectFilteredCountsInPyIceberg() throws Exception {
    try (var fixture = new CatalogFixture(directory, CatalogFixture.ICEBERG_SETTINGS + ROUTES)) {
      populateTable(fixture, "app");
      assertThat(
              QueryEngines.runPyIceberg(
                  directory,
                  fixture.getOutputDirectory().toString(),
                  "logs.app",
                  "id >= 0",
                  "\"_time\" < '2027-01-02T00:00:00+00:00'",
                  "\"_time\" >= '2027-01-02T00:00:00+00:00'",
                  "\"_time\" >= '2027-01-03T00:00:00+00:00'",
                  "region = 'a/b'",
                  "id = 3",
                  "price > 1.00"))
          .containsExactly("[3, 2]", "[1, 1]", "[2, 2]", "[1, 1]", "[2, 1]", "[1, 1]", "[1, 1]");
    }
  }

  @Test
  void supportsSparkReadsAndCompactionConcurrentWithPublishing() throws Exception {
    String ddl;
    try (var hiveFixture = new CatalogFixture(directory.resolve("hive"), ROUTES)) {
      populateTable(hiveFixture, "plain");
      ddl =
          SedimentLauncher.create(directory)
              .run(
                  "ddl",
                  "plain",
                  "--config",
                  hiveFixture.configFile.toString(),
                  "--engine",
                  "spark",
                  "--view")
              .assertSuccess();
    }
    try (var fixture = new CatalogFixture(directory, CatalogFixture.ICEBERG_SETTINGS + ROUTES)) {
      populateTable(fixture, "shop");
      fixture.deliverIds(0, 1, 2);
      fixture.publishAll();
      String selectTemplate =
          "SELECT id, region, user.name, user.age, items[0].sku, price, labels['k'], small,"
              + " string(_time) FROM %s ORDER BY id;\n";
      String rewriteTemplate =
          """
          CALL sediment.system.rewrite_data_files(table => 'logs.%s', options => map('rewrite-all', 'true'));
          """;
      String sql =
          ddl
              + selectTemplate.formatted("plain_merged")
              + selectTemplate.formatted("sediment.logs.shop")
              + rewriteTemplate.formatted("shop")
              + selectTemplate.formatted("sediment.logs.shop")
              + (rewriteTemplate.formatted("app")
                      + "SELECT reflect('java.lang.Thread', 'sleep', 1000L);\n")
                  .repeat(4);
      CompletableFuture<List<String>> sparkRows =
          CompletableFuture.supplyAsync(() -> runSpark(sql, fixture));
      int nextId = 3;
      while (!sparkRows.isDone()) {
        fixture.deliverIds(nextId++);
        fixture.publishAll();
        Thread.sleep(200);
      }

      List<String> expectedRows =
          List.of(
              "[1, a/b, ann, None, x, 1.50, v, 7, 2027-01-01 23:00:00]",
              "[2, a/b, None, None, None, None, None, None, 2027-01-02 01:00:00]",
              "[3, None, None, 30, None, None, None, None, 2027-01-03 01:00:00]");
      assertThat(sparkRows.get().subList(0, 3)).isEqualTo(expectedRows);
      assertThat(sparkRows.get().subList(3, 6)).isEqualTo(expectedRows);
      assertThat(sparkRows.get().subList(7, 10)).isEqualTo(expectedRows);
      assertThat(fixture.readIds()).isEqualTo(IntStream.range(0, nextId).boxed().toList());
      var history = new StringBuilder();
      fixture
          .loadTable("app")
          .snapshots()
          .forEach(snapshot -> history.append(snapshot.operation().charAt(0)));
      assertThat(history).as("appends between rewrites").containsPattern("ra+r");
    }
  }

  private List<String> runSpark(String sql, CatalogFixture fixture) {
    try {
      return QueryEngines.runSpark(directory, sql, fixture.getOutputDirectory());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /// The first file spans one day in Tokyo and two in UTC. The second adds a struct field.
  private static void populateTable(CatalogFixture fixture, String tag) throws IOException {
    fixture.deliver(
        TestEvents.of(
            tag,
            Instant.parse("2027-01-01T23:00:00Z"),
            "{\"id\":1,\"region\":\"a/b\",\"user\":{\"name\":\"ann\"},\"items\":[{\"sku\":\"x\"}],\"price\":\"1.50\",\"labels\":{\"k\":\"v\"},\"small\":7}"),
        TestEvents.of(tag, Instant.parse("2027-01-02T01:00:00Z"), "{\"id\":2,\"region\":\"a/b\"}"));
    fixture.publishAll();
    fixture.deliver(
        TestEvents.of(
            tag, Instant.parse("2027-01-03T01:00:00Z"), "{\"id\":3,\"user\":{\"age\":30}}"));
    fixture.publishAll();
  }
}
