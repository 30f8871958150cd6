package dev.sediment.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Runs the public test files of columnify and csv-spectrum, from the directory `conformance.dir`.
class ConformanceTest {
  private static final JsonMapper JSON = new JsonMapper();

  private Path suitesDirectory;
  private CliWorkspace workspace;

  @BeforeEach
  void setUp(@TempDir Path directory) {
    assumeFalse(System.getProperty("conformance.dir", "").isEmpty());
    suitesDirectory = Path.of(System.getProperty("conformance.dir"));
    workspace = new CliWorkspace(directory);
  }

  @Test
  void matchesCsvSpectrumValues() throws IOException {
    List<Path> files = listFiles("csv-spectrum/csvs");
    assertThat(files).hasSize(12);
    for (Path file : files) {
      JsonNode expectedJson =
          JSON.readTree(
              suitesDirectory.resolve("csv-spectrum/json/" + getBaseName(file) + ".json").toFile());
      ArrayNode expected =
          expectedJson.isArray()
              ? (ArrayNode) expectedJson
              : JSON.createArrayNode().add(expectedJson);
      if (getBaseName(file).equals("location_coordinates")) {
        // The suite's expected value differs from its input.
        ((ObjectNode) expectedJson).put("Contact Phone Number", "2095257564");
      }
      List<String> columns = new ArrayList<>();
      expected.get(0).fieldNames().forEachRemaining(name -> columns.add("`" + name + "` string"));

      workspace
          .convertFile("a.csv", Files.readAllBytes(file), "--columns", String.join(",", columns))
          .assertSuccess();
      assertThat(JSON.readTree(workspace.readOutputRows().toString()))
          .as(getBaseName(file))
          .isEqualTo(expected);

      workspace.convertFile("a.csv", Files.readAllBytes(file)).assertSuccess();
      List<List<Object>> expectedCells = new ArrayList<>();
      expected.forEach(expectedRow ->
          expectedCells.add(expectedRow.valueStream().<Object>map(JsonNode::asText).toList()));
      String textQuery =
          "SELECT coalesce(COLUMNS(* EXCLUDE (_rest))::VARCHAR, '') FROM "
              + workspace.getOutputRelation();
      assertThat(DuckDb.queryRows(textQuery))
          .as(getBaseName(file) + ", inferred")
          .isEqualTo(expectedCells);
    }
  }

  @Test
  void matchesColumnifyFixtureRowsAndSchemas() throws IOException {
    int comparisonCount = 0;
    for (Path recordFile : listFiles("columnify/record")) {
      boolean isAvro = recordFile.toString().endsWith(".avro");
      Path expected =
          suitesDirectory.resolve(
              "columnify/parquet/"
                  + getBaseName(recordFile)
                  + (isAvro ? "_with_bytes" : "")
                  + ".parquet");
      for (String suffix : List.of(".avsc", ".bq.json")) {
        Path schema =
            suitesDirectory.resolve("columnify/schema/" + getBaseName(recordFile) + suffix);
        if (!Files.exists(schema)) {
          continue;
        }
        runColumnify(schema, recordFile).assertSuccess();
        if (Files.exists(expected)) {
          List<JsonNode> actual = readRows(workspace.resolvePath("out.parquet"));
          List<JsonNode> reference = readRows(expected);
          assertThat(actual).hasSameSizeAs(reference);
          for (int rowIndex = 0; rowIndex < actual.size(); rowIndex++) {
            assertEquivalent(
                actual.get(rowIndex),
                reference.get(rowIndex),
                recordFile.getFileName() + " " + suffix,
                isAvro);
          }
          if (suffix.equals(".avsc")) {
            assertThat(readParquetSchema(workspace.resolvePath("out.parquet")))
                .isEqualTo(readParquetSchema(expected));
          }
          comparisonCount++;
        }
      }
    }
    assertThat(comparisonCount).isEqualTo(38);
  }

  @Test
  void preservesLongPrecisionAndFailsOnSchemaMismatch() {
    Path fixtures = suitesDirectory.resolve("columnify");
    Result mismatchResult =
        runColumnify(
            fixtures.resolve("schema/mismatch.avsc"), fixtures.resolve("record/primitives.jsonl"));
    assertThat(mismatchResult.exitCode()).isEqualTo(1);
    assertThat(workspace.resolvePath("out.parquet")).doesNotExist();

    runColumnify(
        fixtures.resolve("schema/nullables.avsc"), fixtures.resolve("record/nullables.jsonl"));
    assertThat(DuckDb.queryLong("SELECT long FROM " + workspace.getOutputRelation()))
        .isEqualTo(935174337359573034L);
  }

  private Result runColumnify(Path schema, Path recordFile) {
    String type = schema.toString().endsWith(".avsc") ? "avro" : "bigquery";
    String format = recordFile.toString().replaceAll(".*\\.", "");
    return workspace.runCommand(
        "columnify",
        "-schemaType=" + type,
        "-schemaFile=" + schema,
        "-recordType=" + format,
        "-output",
        "./out.parquet",
        recordFile.toString());
  }

  /// Tolerates columnify's defects: longs are rounded to doubles, and Avro bytes are
  /// Base64-encoded.
  private static void assertEquivalent(
      JsonNode actual, JsonNode reference, String location, boolean isBase64) {
    if (reference.isContainerNode()) {
      assertThat(actual.size()).as(location).isEqualTo(reference.size());
      reference.forEachEntry(
          (key, value) -> assertEquivalent(actual.get(key), value, location + " " + key, isBase64));
      for (int index = 0; reference.isArray() && index < reference.size(); index++) {
        assertEquivalent(actual.get(index), reference.get(index), location, isBase64);
      }
    } else if (reference.isNumber() && location.endsWith(" float")) {
      assertThat(actual.floatValue()).as(location).isEqualTo(reference.floatValue());
    } else if (reference.isNumber() && location.endsWith(" long")) {
      assertThat(actual.doubleValue()).as(location).isEqualTo(reference.doubleValue());
    } else if (reference.isTextual() && location.endsWith(" bytes") && isBase64) {
      String base64Query = "SELECT base64(" + DuckDb.quoteLiteral(actual.asText()) + "::BLOB)";
      assertThat(DuckDb.queryStrings(base64Query)).as(location).containsExactly(reference.asText());
    } else {
      assertThat(actual).as(location).isEqualTo(reference);
    }
  }

  private static List<JsonNode> readRows(Path file) throws IOException {
    return JSON.readTree(DuckDb.queryJson("FROM " + DuckDb.toFileSource(file)).toString())
        .valueStream()
        .toList();
  }

  private static List<String> readParquetSchema(Path file) {
    return DuckDb.queryStrings(
        "SELECT concat_ws(' ', name, type, nullif(repetition_type, 'REQUIRED'), converted_type)"
            + " FROM parquet_schema("
            + DuckDb.quoteLiteral(file.toString())
            + ")");
  }

  private List<Path> listFiles(String directory) throws IOException {
    try (Stream<Path> files = Files.list(suitesDirectory.resolve(directory))) {
      return files.sorted().toList();
    }
  }

  private static String getBaseName(Path file) {
    return file.getFileName().toString().replaceAll("\\..*", "");
  }
}
