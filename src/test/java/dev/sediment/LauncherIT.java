package dev.sediment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses.Result;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LauncherIT {
  private static final Path LAUNCHER = Path.of("bin/sediment").toAbsolutePath();
  private static final Path TARGET = Path.of("target").toAbsolutePath();

  @TempDir Path directory;

  @Test
  void runsThroughSymlinksFromPathWithSpaces() throws IOException {
    Path installDirectory = copyLauncher("my apps");
    Files.createSymbolicLink(
        installDirectory.resolve("sediment.jar"), TARGET.resolve("sediment.jar"));
    Path innerLink =
        Files.createSymbolicLink(directory.resolve("inner"), Path.of("my apps/bin/sediment"));
    Path outerLink = Files.createSymbolicLink(directory.resolve("outer"), innerLink);

    Result result =
        SedimentLauncher.create(directory)
            .withLauncherCommand(outerLink.toString())
            .run("--version");

    assertThat(result.assertSuccess()).containsPattern("\\d+\\.\\d+\\.\\d+");
    assertThat(result.stderr()).isEmpty();
  }

  @Test
  void buildsOnlyMissingOrStaleJarWithoutWritingToStdout() throws IOException {
    Path checkout = copyLauncher("checkout");
    Files.createFile(checkout.resolve("pom.xml"));
    Path sourceDirectory = Files.createDirectories(checkout.resolve("src/main"));
    SedimentLauncher sediment =
        createLauncherWithFakeMaven(
            checkout,
            "echo built; cp -R \"$BUILT\"/sediment.jar target; ln -sfn \"$BUILT\"/lib target/lib");

    Result firstResult = sediment.run("--version");
    assertThat(firstResult.stderr()).contains("built");
    assertThat(firstResult.assertSuccess()).doesNotContain("built");
    assertThat(sediment.run("--version").stderr()).isEmpty();

    Files.setLastModifiedTime(sourceDirectory, FileTime.from(Instant.now().plusSeconds(60)));
    assertThat(sediment.run("--version").stderr()).contains("built");
    Result failedResult = createLauncherWithFakeMaven(checkout, "exit 1").run("--version");
    assertThat(failedResult.exitCode()).isEqualTo(1);
    assertThat(failedResult.stderr()).contains("the build failed");
  }

  @Test
  void overridesDefaultJvmOptionsFromEnvironment() {
    SedimentLauncher sediment =
        SedimentLauncher.create(directory)
            .withEnvironmentVariable("SEDIMENT_JAVA_OPTS", "-Xmx200m -XX:+PrintCommandLineFlags");
    assertThat(sediment.run("run", "--help").assertSuccess())
        .contains("-XX:MaxHeapSize=" + (200 << 20), "-XX:+UseSerialGC");
  }

  /// [SedimentLauncher] checks every process for warnings. This covers the codecs that no other
  /// integration test loads.
  @Test
  void loadsNativeCodecsWithoutJvmWarning() throws IOException {
    Schema schema = SchemaBuilder.record("Row").fields().requiredLong("id").endRecord();
    for (String codec : List.of("snappy", "zstandard")) {
      try (var out = new DataFileWriter<>(new GenericDatumWriter<>())) {
        out.setCodec(CodecFactory.fromString(codec))
            .create(schema, directory.resolve(codec + ".avro").toFile());
        out.append(new GenericRecordBuilder(schema).set("id", 1L).build());
      }
    }
    SedimentLauncher sediment = SedimentLauncher.create(directory);

    sediment
        .run("convert", "*.avro", "-o", "out.parquet", "--compression", "snappy")
        .assertSuccess();

    assertThat(sediment.run("cat", "out.parquet").assertSuccess())
        .isEqualTo("{\"id\":1}\n".repeat(2));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-Xverify:none",
        "--add-opens=java.base/missing=ALL-UNNAMED",
        "-Xlog:gc+cds+jni:stderr"
      })
  void detectsJvmWarning(String jvmOption) {
    SedimentLauncher sediment =
        SedimentLauncher.create(directory).withEnvironmentVariable("SEDIMENT_JAVA_OPTS", jvmOption);
    assertThatThrownBy(() -> sediment.run("--version"))
        .hasMessageContaining("printed a JVM warning");
  }

  @Test
  void reportsMissingJava() {
    Result result =
        SedimentLauncher.create(directory)
            .withEnvironmentVariable("JAVA_HOME", directory.toString())
            .run("--version");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr()).contains("install Java 25 or later");
  }

  @Test
  void rejectsJavaOlderThan25() throws IOException {
    Path javaHome = Files.createDirectories(directory.resolve("jdk/bin")).getParent();
    Files.copy(LAUNCHER, javaHome.resolve("bin/java"), StandardCopyOption.COPY_ATTRIBUTES);
    Files.writeString(javaHome.resolve("release"), "JAVA_VERSION=\"17.0.9\"\n");
    Result result =
        SedimentLauncher.create(directory)
            .withEnvironmentVariable("JAVA_HOME", javaHome.toString())
            .run("--version");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.stderr()).contains("is Java 17.0.9: install Java 25 or later");
  }

  private Path copyLauncher(String name) throws IOException {
    Path binDirectory = Files.createDirectories(directory.resolve(name).resolve("bin"));
    Files.copy(LAUNCHER, binDirectory.resolve("sediment"), StandardCopyOption.COPY_ATTRIBUTES);
    return binDirectory.getParent();
  }

  private SedimentLauncher createLauncherWithFakeMaven(Path checkout, String script)
      throws IOException {
    Path mvn = Files.writeString(directory.resolve("mvn"), "#!/bin/sh\n" + script + "\n");
    Files.setPosixFilePermissions(mvn, PosixFilePermissions.fromString("rwx------"));
    return SedimentLauncher.create(directory)
        .withLauncherCommand(checkout.resolve("bin/sediment").toString())
        .withEnvironmentVariable("PATH", directory + ":" + System.getenv("PATH"))
        .withEnvironmentVariable("BUILT", TARGET.toString());
  }
}
