package dev.sediment.cli;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Reads the output of `convert` with pyarrow and R.
@Tag("interop")
class ConvertReadersIT {
  @TempDir Path directory;

  @Test
  void roundTripsDeclaredTypesThroughPyarrow() throws IOException {
    new CliWorkspace(directory).writeFile("a.tsv", ConvertDelimitedTest.TYPED_ROW);
    String columns = ConvertDelimitedTest.TYPED_COLUMNS;
    SedimentLauncher.create(directory)
        .run("convert", "a.tsv", "--no-header", "--columns", columns, "-o", "a.parquet")
        .assertSuccess();
    String script =
        """
        import sys, pyarrow.parquet
        for column in pyarrow.parquet.read_table(sys.argv[1]).drop_columns("_rest").columns:
            print(column.type, column.cast("string")[0])
        """;

    String output =
        Subprocesses.run(
                Subprocesses.findInteropProgram("python"), "-c", script, directory + "/a.parquet")
            .assertSuccess();

    assertThat(output.lines())
        .containsExactly(
            "int16 1",
            "int32 20000",
            "int64 300000000",
            "float 4.56",
            "double 67.89",
            "decimal128(10, 2) 789012.34",
            "bool true",
            "string QuietComfort 35",
            "date32[day] 2019-06-14",
            "timestamp[us, tz=UTC] 2019-06-14 23:59:59.000000Z");
  }

  @Test
  void supportsPartitionPruningInRArrow() throws IOException {
    var workspace = new CliWorkspace(directory);
    workspace.writeFile("a.csv", "region,id\neu,1\nus,2\neu,3\n");
    SedimentLauncher.create(directory)
        .run("convert", "a.csv", "--partition-by", "region", "-o", "t")
        .assertSuccess();
    List<String> files = workspace.listFiles("t");
    String script =
        """
        suppressMessages({ library(arrow); library(dplyr) })
        paths <- commandArgs(trailingOnly = TRUE)
        cat(nrow(collect(open_dataset(paths[1]))), "")
        writeLines("not Parquet", paths[2])
        cat(collect(filter(open_dataset(paths[1]), region == "eu"))$id)
        """;

    String output =
        Subprocesses.run(
                Subprocesses.findInteropProgram("Rscript"),
                workspace.writeFile("read.R", script).toString(),
                workspace.resolvePath("t").toString(),
                workspace.resolvePath("t").resolve(files.get(1)).toString())
            .assertSuccess();

    assertThat(output).isEqualTo("3 1 3");
  }
}
