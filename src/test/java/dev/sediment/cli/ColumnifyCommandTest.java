package dev.sediment.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnifyCommandTest {
  private CliWorkspace workspace;

  @BeforeEach
  void setUp(@TempDir Path directory) throws IOException {
    workspace = new CliWorkspace(directory);
    workspace.writeFile(
        "s.avsc",
        """
        {"type": "record", "name": "Log", "fields": [
          {"name": "Id", "type": "int"},
          {"name": "text", "type": ["null", "string"]},
          {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}]},
          {"name": "tags", "type": ["null", {"type": "array", "items": "string"}]}]}
        """);
  }

  private Result runColumnify(String records, String... flags) throws IOException {
    workspace.writeFile("chunk", records.getBytes(ISO_8859_1));
    List<String> baseArguments =
        List.of(
            "columnify",
            "-schemaType",
            "avro",
            "-schemaFile",
            "./s.avsc",
            "-output",
            "./out.parquet");
    return workspace.runCommand(
        CliWorkspace.concatArguments(
            List.of(CliWorkspace.concatArguments(baseArguments, flags)), "./chunk"));
  }

  private List<String> readRows() {
    return DuckDb.queryStrings(
        "SELECT concat_ws('|', Id, text, epoch_ms(\"at\"), tags::VARCHAR) FROM "
            + workspace.getOutputRelation());
  }

  @Test
  void writesColumnifyCompatibleSchemaAndCoercesValues() throws IOException {
    runColumnify(
            """
            {"Id":"12","text":{"a":1},"at":1700000000,"tags":["x"],"undeclared":1}

            {"Id":2,"Text":"no","text":"\u00ff","at":"2024-05-01T00:00:00Z","tags":null}
            """)
        .assertSuccess();

    assertThat(readRows())
        .containsExactly("12|{\"a\":1}|1700000000|[x]", "2|\uFFFD|1714521600000|[]");
    String file = DuckDb.quoteLiteral(workspace.resolvePath("out.parquet").toString());
    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws(' ', name, if(type IS NULL, NULL, repetition_type),"
                    + " converted_type)"
                    + " FROM parquet_schema(%s)".formatted(file)))
        .containsExactly(
            "Log",
            "Id REQUIRED",
            "text OPTIONAL UTF8",
            "at OPTIONAL TIMESTAMP_MILLIS",
            "tags REPEATED UTF8");
    assertThat(
            DuckDb.queryStrings("SELECT DISTINCT compression FROM parquet_metadata(" + file + ")"))
        .containsExactly("SNAPPY");
  }

  @Test
  void readsDelimitedInputWithoutHeaderOrTypeDetection() throws IOException {
    runColumnify("1,007,,\n2,,5,\n3, 1.10,,\n", "-recordType=csv").assertSuccess();
    assertThat(readRows()).containsExactly("1|007|[]", "2||5|[]", "3| 1.10|[]");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{\"Id\":1.9}",
        "{\"Id\":\"12abc\"}",
        "{\"Id\":3000000000}",
        "{\"id\":1}",
        "{\"Id\":1,\"tags\":\"x\"}",
        "{\"Id\":1,\"tags\":[null]}",
        "{\"Id\":"
      })
  void failsWithoutOutputWhenValueIsNotCoercible(String invalidRecord) throws IOException {
    Result result = runColumnify("{\"Id\":1}\n" + invalidRecord);
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr()).contains("\"chunk\", line 2, column");
    assertThat(workspace.resolvePath("out.parquet")).doesNotExist();
  }

  @Test
  void writesInPlaceToFileOpenedByCaller() throws IOException {
    try (InputStream openStream = Files.newInputStream(workspace.writeFile("out.parquet", ""))) {
      runColumnify("{\"Id\":1}").assertSuccess();
      assertThat(new String(openStream.readNBytes(4), ISO_8859_1)).isEqualTo("PAR1");
    }
  }

  @Test
  void returnsColumnifyExitCodes() throws IOException {
    assertThat(workspace.runCommand("columnify", "-h").exitCode()).isZero();
    assertThat(workspace.runCommand("columnify").exitCode()).isEqualTo(1);
    assertThat(workspace.runCommand("columnify", "-unknown").exitCode()).isEqualTo(2);
    assertThat(runColumnify("", "-parquetPageSize", "x").exitCode()).isEqualTo(2);
    assertThat(runColumnify("", "-parquetCompressionCodec", "LZO").exitCode()).isEqualTo(1);
    assertThat(runColumnify("", "-schemaType", "proto").exitCode()).isEqualTo(1);
    assertThat(runColumnify("", "-parquetCompressionCodec", "UNCOMPRESSED").exitCode()).isZero();
    assertThat(readRows()).isEmpty();
  }
}
