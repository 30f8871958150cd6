package dev.sediment.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import module java.base;

import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;

/// Runs the external query engines. `SEDIMENT_ENGINES` is their conda environment, created by
/// `.ci/run`, with jars in its `trino` and `iceberg` directories.
public final class QueryEngines {
  private static final Path SCRIPT_DIRECTORY = Path.of("src/test/engines").toAbsolutePath();

  private QueryEngines() {}

  public static Path getEnvironmentDirectory() {
    return Path.of(
        requireNonNull(System.getenv("SEDIMENT_ENGINES"), "SEDIMENT_ENGINES is not set"));
  }

  public static List<String> runTrino(Path directory, String sql, String... arguments) {
    String javaExecutable = System.getProperty("java.home") + "/bin/java";
    return runAndReadRows(
        directory,
        sql,
        List.of(
            javaExecutable,
            "--add-modules=jdk.incubator.vector",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Xmx2g",
            "-cp",
            getEnvironmentDirectory() + "/trino/*",
            SCRIPT_DIRECTORY + "/Trino.java"),
        arguments);
  }

  public static List<String> runSpark(Path directory, String sql, Path outputDirectory)
      throws IOException {
    try (Stream<Path> jars = Files.list(Path.of("target/lib").toAbsolutePath())) {
      Path sqliteJar =
          jars.filter(jar -> jar.toString().contains("sqlite-jdbc")).findFirst().orElseThrow();
      return runAndReadRows(
          directory,
          sql,
          createPythonCommand("spark.py"),
          outputDirectory.toString(),
          getEnvironmentDirectory() + "/iceberg/*:" + sqliteJar);
    }
  }

  public static List<String> runPyIceberg(Path directory, String... arguments) {
    return runAndReadRows(directory, "", createPythonCommand("count_iceberg.py"), arguments);
  }

  /// The child process gets Sediment's test environment: static keys, a region and a loopback
  /// endpoint. `JAVA_HOME` is for Spark, which does not run on Java 25.
  public static ProcessBuilder createProcessBuilder(
      Path directory, List<String> program, String... arguments) {
    return SedimentLauncher.create(directory)
        .withLauncherCommand(program.toArray(String[]::new))
        .withEnvironmentVariable("JAVA_HOME", getEnvironmentDirectory() + "/lib/jvm")
        .withEnvironmentVariable("SPARK_LOCAL_IP", "127.0.0.1")
        .withEnvironmentVariable("PYSPARK_PYTHON", getEnvironmentDirectory() + "/bin/python")
        .createProcessBuilder(arguments);
  }

  private static List<String> createPythonCommand(String script) {
    return List.of(
        getEnvironmentDirectory() + "/bin/python", SCRIPT_DIRECTORY.resolve(script).toString());
  }

  private static List<String> runAndReadRows(
      Path directory, String input, List<String> program, String... arguments) {
    return Subprocesses.run(
            createProcessBuilder(directory, program, arguments), input.getBytes(UTF_8))
        .assertSuccess()
        .lines()
        .filter(line -> line.startsWith("row "))
        .map(line -> line.substring("row ".length()))
        .toList();
  }
}
