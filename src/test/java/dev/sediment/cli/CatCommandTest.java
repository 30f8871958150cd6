package dev.sediment.cli;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CatCommandTest {
  private CliWorkspace workspace;

  @BeforeEach
  void setUp(@TempDir Path directory) {
    workspace = new CliWorkspace(directory);
  }

  private void convertLines(String lines, String... flags) throws IOException {
    String fileName = UUID.randomUUID() + ".jsonl";
    workspace.writeFile(fileName, lines);
    workspace
        .runCommand(
            CliWorkspace.concatArguments(
                List.of("convert", "./" + fileName, "-o", "./lake/t"), flags))
        .assertSuccess();
  }

  /// Returns the ids of the rows that cat prints.
  private List<String> runCat(String... flags) {
    String out =
        workspace
            .runCommand(CliWorkspace.concatArguments(List.of("cat", "./lake"), flags))
            .assertSuccess();
    return out.lines().map(line -> line.replaceAll(".*\"id\":(\\d+).*", "$1")).sorted().toList();
  }

  @Test
  void appliesWhereAndGrepToFallbackColumnsAndRest() throws IOException {
    convertLines("{\"id\":1,\"status\":200,\"userId\":\"a\",\"http\":{\"path\":\"/a?b=(c\"}}");
    convertLines("{\"id\":2,\"status\":\"n/a\",\"http\":\"none\"}\n{\"id\":3,\"status\":500.5}");
    convertLines(
        "{\"id\":4,\"status\":503,\"http\":{\"path\":\"say \\\"hi\\\"\"}}",
        "--columns",
        "id bigint");

    assertThat(runCat("--where", "status >= 500")).containsExactly("3", "4");
    assertThat(runCat("--where", "status = n/a")).containsExactly("2");
    assertThat(runCat("--where", "status != 503", "--where", "id > 1")).containsExactly("2", "3");
    assertThat(runCat("--where", "userId = a")).containsExactly("1");
    assertThat(runCat("--where", "http.path =~ ^say")).containsExactly("4");
    assertThat(runCat("--grep", "say \"hi\"")).containsExactly("4");
    assertThat(runCat("--grep", "/a?b=(c")).containsExactly("1");
    assertThat(runCat("--grep", "n/a|500\\.")).containsExactly("2", "3");
    assertThat(runCat("--grep", "(?i)^NONE$")).containsExactly("2");
    assertThat(runCat("--limit", "3")).hasSize(3);
  }

  @Test
  void prunesPartitionsByCondition() throws IOException {
    convertLines(
        "{\"id\":1,\"region\":\"a/b\"}\n{\"id\":2,\"region\":\"us\"}", "--partition-by", "region");
    workspace.writeFile("lake/t/" + workspace.listFiles("lake/t").get(1), "not Parquet");

    assertThat(workspace.runCommand("cat", "./lake/t", "--where", "region = a/b").assertSuccess())
        .isEqualTo("{\"id\":1,\"region\":\"a/b\"}\n");
    Result fullScanResult = workspace.runCommand("cat", "./lake/t");
    assertThat(fullScanResult.exitCode()).isEqualTo(1);
    assertThat(fullScanResult.stderr()).contains("region=us", "not Parquet");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTC", "Pacific/Kiritimati", "Etc/GMT+12", "Asia/Kolkata"})
  void prunesPartitionsBySinceInAnyTimeZone(String zone) throws IOException {
    var lines = new StringBuilder();
    for (int minutes : new int[] {1, 80, 100, 330, 3000}) {
      Instant time = Instant.now().minus(Duration.ofMinutes(minutes));
      lines.append("{\"id\":%d,\"at\":\"%s\"}\n".formatted(minutes, time));
    }
    workspace.writeFile("in.jsonl", lines.toString());
    String commandLine = "convert ./in.jsonl --tag t -o ./lake --time-field at";
    workspace
        .runCommand(
            CliWorkspace.concatArguments(
                List.of(commandLine.split(" ", -1)), "--set", "defaults.partition.zone=" + zone))
        .assertSuccess();
    assertThat(runCat("--since", "6h")).containsExactly("1", "100", "330", "80");
    for (String fileName : workspace.listFiles("lake/t").subList(0, 2)) {
      workspace.writeFile("lake/t/" + fileName, "not Parquet");
    }

    assertThat(runCat("--since", "90m")).containsExactly("1", "80");
  }

  @Test
  void printsRowCountsTypesAndSizesOnInspect() throws IOException {
    convertLines("{\"id\":1,\"tags\":[\"a\"]}\n{\"id\":2}");
    convertLines("{\"id\":3}");

    assertThat(workspace.runCommand("inspect", "./lake/t").assertSuccess())
        .containsPattern(" 3 +\\d+  in 2 files")
        .containsPattern("(?m)^id +[1-9]\\d+ +[\\d.]+%  bigint$")
        .containsPattern("(?m)^tags .* array<string>$");
    assertThat(workspace.runCommand("inspect", "t", "--output", "./lake").assertSuccess())
        .containsPattern(" 3 +\\d+  in 2 files");
    assertThat(workspace.runCommand("inspect", "./missing").stderr())
        .contains("no Parquet file at");
    assertThat(workspace.runCommand("cat", "./lake", "--since", "10").exitCode()).isEqualTo(2);
  }
}
