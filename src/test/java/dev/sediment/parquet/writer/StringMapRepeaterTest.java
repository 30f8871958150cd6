package dev.sediment.parquet.writer;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StringMapRepeaterTest {
  /// Each map as JSON, and as DuckDB formats it once stored.
  private static final List<Map.Entry<String, String>> MAPS =
      List.of(
          Map.entry("{'a':'x','b':'y'}", "{a=x, b=y}"),
          Map.entry("{'a':'x','b':'z'}", "{a=x, b=z}"),
          Map.entry("{'a':'x'}", "{a=x}"),
          Map.entry("{'a':1,'b':true,'c':'x'}", "{a=1, b=true, c=x}"),
          Map.entry("{'a':'x','b':null}", "{a=x, b=NULL}"),
          Map.entry("{'a':'x','a':'y'}", "{a=x}"),
          Map.entry("{}", "{}"),
          Map.entry("null", "NULL"));

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(ints = {64 << 10, 1 << 20})
  void storesRunsOfEqualMapsInRowsAndLists(int maxPageBytes) throws Exception {
    var random = new Random(1);
    List<String> records = new ArrayList<>();
    List<String> expectedRows = new ArrayList<>();
    Map.Entry<String, String> map = MAPS.getFirst();
    for (int rowIndex = 0; rowIndex < 20_000; rowIndex++) {
      if (rowIndex % 1_500 == 0) {
        map = Map.entry("{'a':'v" + rowIndex + "','b':'y'}", "{a=v" + rowIndex + ", b=y}");
      } else if (random.nextInt(20) == 0) {
        map = MAPS.get(random.nextInt(MAPS.size()));
      }
      records.add("{'labels':M,'items':[M,M]}".replace("M", map.getKey()).replace('\'', '"'));
      expectedRows.add("[M, M, M]".replace("M", map.getValue()));
    }

    String source =
        JsonRecordFiles.writeFile(
            directory.resolve("actual.parquet"),
            "labels map<string,string>, items array<map<string,string>>",
            records,
            maxPageBytes,
            64 << 20);

    assertThat(DuckDb.queryStrings("SELECT ([labels] || items)::VARCHAR FROM " + source))
        .isEqualTo(expectedRows);
  }
}
