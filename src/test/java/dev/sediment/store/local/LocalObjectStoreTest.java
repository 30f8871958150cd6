package dev.sediment.store.local;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStoreContract;
import dev.sediment.store.StoreException.Reason;
import dev.sediment.testing.DuckDb;
import org.junit.jupiter.api.Test;

class LocalObjectStoreTest extends ObjectStoreContract {
  @Override
  public ObjectStore createEmptyStore() {
    return new LocalObjectStore(getRootDirectory());
  }

  @Test
  void doesNotReplaceDeletedObject() throws IOException {
    store.create("k", "one");
    String version = store.read("k").orElseThrow().version();
    store.delete("k");

    assertThat(store.replace("k", "two", version)).isFalse();
  }

  @Test
  void doesNotCreateDirectoryOnRead() throws IOException {
    assertThat(listKeys("")).isEmpty();
    assertThat(store.read("a")).isEmpty();
    assertThat(getRootDirectory()).doesNotExist();
  }

  @Test
  void hidesOrphanedStagingFile() throws IOException {
    Path parquetFile = tempDirectory.resolve("rows");
    DuckDb.queryRows(
        "COPY (SELECT 7 AS n) TO "
            + DuckDb.quoteLiteral(parquetFile.toString())
            + " (FORMAT parquet)");
    store.upload("t/dt=2027-01-01/a.parquet", parquetFile);
    Files.writeString(
        getRootDirectory().resolve("t/dt=2027-01-01/.sediment-1234.tmp"), "PAR1 truncated");

    assertThat(listKeys("")).containsExactly("t/dt=2027-01-01/a.parquet");
    assertThat(DuckDb.queryJson("FROM " + DuckDb.toTableSource(getRootDirectory().resolve("t"))))
        .containsExactly("{\"n\":7,\"dt\":\"2027-01-01\"}");
  }

  @Test
  void throwsStoreExceptionWhenParentIsRegularFile() throws IOException {
    store.create("t", "regular file");

    assertFails(Reason.OTHER, () -> store.upload("t/a", createFile("one")));
  }

  @Test
  void losesNoUpdateAcrossProcesses() throws Exception {
    store.create("counter", "0");
    Process childProcess =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                Incrementer.class.getName(),
                getRootDirectory().toString())
            .redirectErrorStream(true)
            .redirectOutput(tempDirectory.resolve("child.log").toFile())
            .start();
    while (childProcess.isAlive() && readString("counter").equals("0")) {
      Thread.sleep(1);
    }
    incrementCounter(store, 100);

    assertThat(childProcess.waitFor()).isZero();
    assertThat(readString("counter")).isEqualTo("200");
  }

  private Path getRootDirectory() {
    return tempDirectory.resolve("data/lake");
  }

  /// The main class of the child process.
  static final class Incrementer {
    public static void main(String[] arguments) throws IOException {
      incrementCounter(new LocalObjectStore(Path.of(arguments[0])), 100);
    }
  }
}
