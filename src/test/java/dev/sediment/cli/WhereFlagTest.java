package dev.sediment.cli;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.Subprocesses.Result;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// One condition grammar serves a route's `where`, `convert --where` and `cat --where`.
class WhereFlagTest {
  private static final String CSV =
      """
      id,Region,Status,ts
      1,eu,200,2027-01-01T09:00:00+09:00
      2,eu,500,2027-01-01T01:00:00Z
      3,us,200,2027-01-01T02:00:00Z
      4,us,503,2027-01-02T03:00:00Z
      5,,404,2027-01-02T04:00:00Z
      6,ap,,2027-01-02T05:00:00Z
      """;

  /// Comparisons and their SQL equivalents.
  private static final List<Map.Entry<String, String>> COMPARISONS =
      List.of(
          Map.entry("region = eu", "region = 'eu'"),
          Map.entry("region != us", "region IS DISTINCT FROM 'us'"),
          Map.entry("region in (ap, us)", "region IN ('ap', 'us')"),
          Map.entry("region = null", "region IS NULL"),
          Map.entry("status >= 500", "status >= 500"),
          Map.entry("dt = 2027-01-02", "dt = '2027-01-02'"),
          Map.entry("_time >= 2027-01-01T11:00:00+09:00", "_time >= '2027-01-01 02:00:00Z'"),
          Map.entry("_time < 2027-01-02T04:00:00Z", "_time < '2027-01-02 04:00:00Z'"));

  private CliWorkspace workspace;

  @BeforeEach
  void setUp(@TempDir Path directory) throws IOException {
    workspace = new CliWorkspace(directory);
    workspace.writeFile("in.csv", CSV);
  }

  @Test
  void filtersRouteByDisjunctionAndEventTime() throws IOException {
    var fixture = new LocalTableFixture(workspace.directory());

    fixture.deliverChunk(
        """
        defaults { time-field = at, rename.ts = at }
        defaults.where = ["level = ERROR or status >= 500", "_time >= 2027-01-01T10:00:00Z"]
        """,
        List.of(
            TestEvents.of("t", "{\"id\":1,\"level\":\"ERROR\"}"),
            TestEvents.of("t", "{\"id\":2,\"level\":\"INFO\",\"status\":503}"),
            TestEvents.of("t", "{\"id\":3,\"level\":\"INFO\",\"status\":200}"),
            TestEvents.of("t", "{\"id\":4,\"level\":\"ERROR\",\"at\":\"2027-01-01T09:00:00Z\"}"),
            TestEvents.of("t", "{\"id\":5,\"level\":\"ERROR\",\"ts\":\"2027-01-01T09:00:00Z\"}"),
            TestEvents.of("t", Instant.parse("2027-01-01T09:00:00Z"), "{\"status\":500}")));

    assertThat(workspace.readColumn("lake/t", "id")).containsExactly("1", "2");
  }

  @Test
  void matchesEveryReferencedFieldAgainstCsvHeader() {
    convertCsv("--where", "not (id < 2 or status = 200) and _time < 2027-01-02T05:00:00Z");

    assertThat(workspace.readColumn("lake/t", "id")).containsExactly("2", "4", "5");
  }

  @Test
  void agreesWithDuckDbOnRandomConditionsOverPartitions() {
    convertCsv();
    var random = new Random(1);
    String table = DuckDb.toTableSource(workspace.resolvePath("lake/t"));

    for (int trial = 0; trial < 40; trial++) {
      var condition = generateCondition(random, 3);
      assertThat(runCat(condition.getKey()))
          .as(condition.getKey())
          .isEqualTo(
              DuckDb.queryStrings(
                  "SELECT id FROM %s WHERE %s ORDER BY id".formatted(table, condition.getValue())));
    }
  }

  @Test
  void prunesPartitionsUnderOrAndNot() throws IOException {
    convertCsv();
    for (String file : workspace.listFiles("lake/t")) {
      if (file.startsWith("region=us/")) {
        workspace.writeFile("lake/t/" + file, "not Parquet");
      }
    }

    assertThat(runCat("region = ap or (region = eu and status >= 500)")).containsExactly("2", "6");
    assertThat(runCat("not (region = us or status = 200)")).containsExactly("2", "5", "6");
  }

  @Test
  void reportsSyntaxErrorAsUsageError() {
    Result result = workspace.runCommand("cat", "./lake", "--where", "$a['b'] = 1");

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr()).contains("at position 1", "write the field as a.b");
  }

  private void convertCsv(String... flags) {
    String commandLine = "convert ./in.csv -o ./lake/t --partition-by region --time-field ts";
    workspace
        .runCommand(CliWorkspace.concatArguments(List.of(commandLine.split(" ", -1)), flags))
        .assertSuccess();
  }

  /// Returns the sorted ids of the rows that match `condition`.
  private List<String> runCat(String condition) {
    String out = workspace.runCommand("cat", "./lake/t", "--where", condition).assertSuccess();
    return out.lines().map(line -> line.replaceAll(".*\"id\":(\\d+).*", "$1")).sorted().toList();
  }

  /// Returns a condition and its SQL equivalent.
  private static Map.Entry<String, String> generateCondition(Random random, int maxDepth) {
    if (maxDepth == 0 || random.nextInt(4) == 0) {
      var comparison = COMPARISONS.get(random.nextInt(COMPARISONS.size()));
      return Map.entry(comparison.getKey(), "coalesce(" + comparison.getValue() + ", false)");
    }
    var left = generateCondition(random, maxDepth - 1);
    var right = generateCondition(random, maxDepth - 1);
    String format =
        (random.nextBoolean() ? "not " : "")
            + (random.nextBoolean() ? "(%s or %s)" : "(%s and %s)");
    return Map.entry(
        format.formatted(left.getKey(), right.getKey()),
        format.formatted(left.getValue(), right.getValue()));
  }
}
