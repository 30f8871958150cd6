package dev.sediment.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConvertDelimitedTest {
  static final String TYPED_ROW =
      "1\t20000\t300000000\t4.56\t67.89\t789012.34\tTrue\t\"QuietComfort 35\"\t2019-06-14"
          + "\t\"2019-06-14 23:59:59\"\n";
  static final String TYPED_COLUMNS =
      "a smallint, b int, c bigint, d float, e double, f decimal(10,2), g boolean, h string,"
          + " i date, j timestamp";

  private static final String COLUMNS = "id int, name string, day date";
  private static final List<String> EXPECTED_ROWS =
      List.of(
          "{\"id\":1,\"name\":\"Zoë, Jr\",\"day\":\"2026-03-04\"}",
          "{\"id\":2,\"name\":\"Bo\",\"day\":\"2026-01-31\"}");

  private CliWorkspace workspace;

  @BeforeEach
  void setUp(@TempDir Path directory) {
    workspace = new CliWorkspace(directory);
  }

  @Test
  void roundTripsDeclaredTypes() throws IOException {
    workspace
        .convertFile("a.tsv", TYPED_ROW, "--no-header", "--columns", TYPED_COLUMNS)
        .assertSuccess();

    assertThat(String.join(", ", DuckDb.queryColumnTypes(workspace.getOutputRelation()).values()))
        .isEqualTo(
            "SMALLINT, INTEGER, BIGINT, FLOAT, DOUBLE, DECIMAL(10,2), BOOLEAN, VARCHAR, DATE,"
                + " TIMESTAMP WITH TIME ZONE, VARCHAR");
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws('|', *COLUMNS(*)) FROM " + workspace.getOutputRelation()))
        .containsExactly(
            "1|20000|300000000|4.56|67.89|789012.34|true|QuietComfort 35|2019-06-14"
                + "|2019-06-14 23:59:59+00");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\uFEFFid,name,day\r\n1,\"Zoë, Jr\",2026-03-04\r\n\r\n2,Bo,2026-01-31\r\n,,\r\n",
        "id,name,day\r1,\"Zoë, Jr\",2026-03-04\r2,Bo,2026-01-31",
        "Sales, by day\n\nid,name,day\n1,\"Zoë, Jr\",2026-03-04\n2,Bo,2026-01-31\n",
        "Sales,,\nid,name,day\n1,\"Zoë, Jr\",2026-03-04\n2,Bo,2026-01-31\n",
        "sep=;\nid;name;day\n1;Zoë, Jr;2026-03-04\n2;Bo;2026-01-31\n",
        "ID ,Name ,DAY ,\n1,\"Zoë, Jr\",2026-03-04,\n2,Bo,2026-01-31,\n",
        "id, name, day\n1,\"Zoë, Jr\", 2026-03-04\n2, Bo, 2026-01-31\n",
        "# Source: shop\nSales;;\nid;name;day\n1;Zoë, Jr;2026-03-04\n2;Bo;2026-01-31\n",
        "id, name, day\n1, \"Zoë, Jr\", 2026-03-04\n2, Bo, 2026-01-31\n",
        "\"id\",\"name\",\"day\"\n\"1\",\"Zoë, Jr\",\"2026-03-04\"\n\"2\",\"Bo\",\"2026-01-31\"\n"
      })
  void readsSameRowsFromCommonCsvDialects(String content) throws IOException {
    workspace.convertFile("a.csv", content, "--columns", COLUMNS).assertSuccess();
    assertThat(workspace.readOutputRows()).isEqualTo(EXPECTED_ROWS);
    workspace.convertFile("a.csv", content).assertSuccess();
    assertThat(workspace.readOutputRows()).isEqualTo(EXPECTED_ROWS);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "04/03/2026|31/01/2026",
        "3/4/2026|1/31/2026",
        "4.3.2026|31.1.2026",
        "2026/03/04|31 Jan 2026"
      })
  void parsesAlternativeDateFormats(String dates) throws IOException {
    String content =
        "day,id,name\n%s,1,\"Zoë, Jr\"\n%s,2,Bo\n".formatted((Object[]) dates.split("\\|", -1));
    workspace.convertFile("a.csv", content, "--columns", COLUMNS).assertSuccess();
    assertThat(workspace.readOutputRows()).isEqualTo(EXPECTED_ROWS);
  }

  @Test
  void suggestsDateOrderFlagForAmbiguousDate() throws IOException {
    String content = "day,at\n03/04/2026,03/04/2026 1:05 PM\n";
    Result result = workspace.convertFile("a.csv", content, "--columns", "day date, at timestamp");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr())
        .contains("line 2, column \"day\": \"03/04/2026\" has an ambiguous day and month order")
        .contains("--date-order");

    workspace.convertFile(
        "a.csv", content, "--columns", "day date, at timestamp", "--date-order", "dmy");
    assertThat(workspace.readOutputRows())
        .containsExactly("{\"day\":\"2026-04-03\",\"at\":\"2026-04-03 13:05:00+00\"}");
    assertThat(workspace.convertFile("a.csv", "day\n46085\n", "--columns", "day date").stderr())
        .contains("serial date");
  }

  @Test
  void infersLosslessTypesFromAllRows() throws IOException {
    String content =
        "zip,price,n,x,big,e,ok,at,none\n"
            + "12345,0.0001,1,1,1.5,1,TRUE,2026-01-01T00:00:00Z,\n".repeat(11_000)
            + "007,1.10,-9223372036854775808,2.5,9007199254740993,1e3,false,,\n";

    workspace.convertFile("a.csv", content).assertSuccess();

    assertThat(workspace.readOutputRows())
        .startsWith(
            "{\"zip\":\"12345\",\"price\":\"0.0001\",\"n\":1,\"x\":1.0,\"big\":\"1.5\",\"e\":\"1\","
                + "\"ok\":true,\"at\":\"2026-01-01 00:00:00+00\",\"none\":null}")
        .endsWith(
            "{\"zip\":\"007\",\"price\":\"1.10\",\"n\":-9223372036854775808,\"x\":2.5,"
                + "\"big\":\"9007199254740993\",\"e\":\"1e3\",\"ok\":false,\"at\":null,"
                + "\"none\":null}");
  }

  @Test
  void reportsLineAndColumnOfInvalidRows() throws IOException {
    String content = "id,name\n1,\"two\nlines\"\n2\n3,a,b\nx,c\n5,\"open\n6,d\n";

    Result result = workspace.convertFile("a.csv", content, "--columns", "id int, name string");

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr())
        .contains("line 4, column 2: the row has 1 cells, not 2")
        .contains("line 5, column 3: the row has 3 cells, not 2")
        .contains("line 6, column id: \"x\" cannot be converted to int")
        .contains("line 7, column 2: the opening quote is not closed");
    assertThat(workspace.readOutputRows())
        .containsExactly("{\"id\":1,\"name\":\"two\\nlines\"}", "{\"id\":6,\"name\":\"d\"}");
  }

  @Test
  void readsSingleColumnContainingAnotherDelimiter() throws IOException {
    workspace.convertFile("a.csv", "tags\na;b\nc;d\n").assertSuccess();
    assertThat(workspace.readOutputRows())
        .containsExactly("{\"tags\":\"a;b\"}", "{\"tags\":\"c;d\"}");
  }

  @Test
  void suggestsNoHeaderFlagWhenHeaderIsMissing() throws IOException {
    Result result =
        workspace.convertFile("a.csv", "1,Ana\n2,Bo\n", "--columns", "id int, name string");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr()).contains("--no-header");
  }

  @Test
  void appliesDelimiterNullAndEncodingFlags() throws IOException {
    byte[] content = "1::Zoë::NA\n".getBytes(Charset.forName("windows-1252"));
    List<String> flags = List.of("--no-header", "--delimiter", "::", "--null", "NA");
    assertThat(
            workspace.convertFile("a.csv", content, CliWorkspace.concatArguments(flags)).stderr())
        .contains("line 1, column \"column2\": not UTF-8", "--encoding");

    workspace
        .convertFile(
            "a.csv", content, CliWorkspace.concatArguments(flags, "--encoding", "windows-1252"))
        .assertSuccess();
    assertThat(workspace.readOutputRows())
        .containsExactly("{\"column1\":1,\"column2\":\"Zoë\",\"column3\":null}");
    workspace.convertFile("a.tsv", "a\ta\t\n\"5\" disk\tZoë\tx\n".getBytes(UTF_16)).assertSuccess();
    assertThat(workspace.readOutputRows())
        .containsExactly("{\"a\":\"\\\"5\\\" disk\",\"a_2\":\"Zoë\",\"column3\":\"x\"}");
  }

  @Test
  void readsRandomCellsAcrossBufferBoundaries() throws IOException {
    var random = new Random(6);
    String[] fragments = {"a", "é", ",", "\"", "\n", "\r\n", " ", "\t", "words and words"};
    List<List<Object>> expected = new ArrayList<>();
    var content = new StringBuilder();
    while (content.length() < 3_000_000) {
      List<Object> row = new ArrayList<>();
      for (int cellIndex = 0; cellIndex < 3; cellIndex++) {
        var value = new StringBuilder(cellIndex == 0 ? "x" : "");
        int length = random.nextInt(20_000) == 0 ? 60_000 : random.nextInt(6);
        random
            .ints(length, 0, fragments.length)
            .forEach(fragmentIndex -> value.append(fragments[fragmentIndex]));
        boolean needsQuotes =
            value.isEmpty() || value.chars().anyMatch(c -> ",\"\n".indexOf(c) >= 0);
        content.append(needsQuotes ? '"' + value.toString().replace("\"", "\"\"") + '"' : value);
        content.append(cellIndex < 2 ? "," : random.nextBoolean() ? "\n" : "\r\n");
        row.add(value.toString());
      }
      expected.add(row);
    }

    workspace
        .convertFile(
            "a.csv", content.toString(), "--no-header", "--columns", "a string,b string,c string")
        .assertSuccess();

    assertThat(DuckDb.queryRows("SELECT a, b, c FROM " + workspace.getOutputRelation()))
        .isEqualTo(expected);
  }

  @Test
  void acceptsHeaderWithEmptyFirstCell() throws IOException {
    workspace.convertFile("a.csv", ",capital\nFrance,Paris\n").assertSuccess();
    assertThat(workspace.readOutputRows())
        .containsExactly("{\"column1\":\"France\",\"capital\":\"Paris\"}");
  }
}
