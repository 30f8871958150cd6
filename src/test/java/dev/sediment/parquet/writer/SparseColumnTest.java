package dev.sediment.parquet.writer;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/// Covers the columns whose batches are kept in the [BatchLog].
class SparseColumnTest {
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(ints = {4 << 10, 1 << 20})
  void keepsValuesInTheirRowsWhenColumnsLeaveTheLog(int maxPageBytes) throws Exception {
    String columns =
        "rare bigint, flag boolean, late_dense string, large string, late_huge string,"
            + " items array<struct<n:bigint>>";
    var random = new Random(1);
    List<String> records = new ArrayList<>();
    for (int rowIndex = 0; rowIndex < 60_000; rowIndex++) {
      var record = new StringJoiner(",", "{", "}");
      if (random.nextInt(300) == 0) {
        record.add("'rare':" + rowIndex);
      }
      if (random.nextInt(40) == 0) {
        record.add("'flag':" + random.nextBoolean());
      }
      if (rowIndex > 30_000 || random.nextInt(60) == 0) {
        record.add("'late_dense':'v" + rowIndex % 7 + "'");
      }
      if (rowIndex % 100 == 0) {
        record.add("'large':'" + "x".repeat(140) + rowIndex + "'");
        record.add("'late_huge':'" + "y".repeat(rowIndex == 20_000 ? 200_000 : 3) + "'");
      }
      if (random.nextInt(70) == 0) {
        record.add(rowIndex % 3 == 0 ? "'items':[]" : "'items':[{'n':" + rowIndex + "},null]");
      }
      records.add(record.toString().replace('\'', '"'));
    }
    Path jsonFile = Files.write(directory.resolve("expected.jsonl"), records);

    String source =
        JsonRecordFiles.writeFile(
            directory.resolve("actual.parquet"), columns, records, maxPageBytes, 64 << 20);

    String hashSql = "SELECT md5(string_agg(t::VARCHAR, '')) FROM (FROM %s) t";
    String jsonSource =
        "read_json("
            + DuckDb.quoteLiteral(jsonFile.toString())
            + ", columns = {rare: 'BIGINT', flag: 'BOOLEAN', late_dense: 'VARCHAR',"
            + " large: 'VARCHAR', late_huge: 'VARCHAR', items: 'STRUCT(n BIGINT)[]'})";
    assertThat(DuckDb.queryStrings(hashSql.formatted(source)))
        .isEqualTo(DuckDb.queryStrings(hashSql.formatted(jsonSource)));
  }

  @Test
  void retainsLessThanTwiceThePlainSizeOfSparseValues() throws Exception {
    int rowCount = 50_000;
    String columns =
        IntStream.range(0, 100)
            .mapToObj(index -> "c" + index + " bigint")
            .collect(Collectors.joining(","));
    var random = new Random(1);
    List<String> records =
        IntStream.range(0, rowCount)
            .mapToObj(rowIndex -> "{\"c" + random.nextInt(100) + "\":" + rowIndex + "}")
            .toList();

    JsonRecordFiles.writeFile(
        directory.resolve("actual.parquet"), columns, records, 1 << 20, 2L * Long.BYTES * rowCount);

    String path = DuckDb.quoteLiteral(directory.resolve("actual.parquet").toString());
    assertThat(DuckDb.queryLong("SELECT num_row_groups FROM parquet_file_metadata(" + path + ")"))
        .isEqualTo(1);
  }
}
