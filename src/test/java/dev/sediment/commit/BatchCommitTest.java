package dev.sediment.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.store.ObjectStore;
import dev.sediment.store.local.LocalObjectStore;
import dev.sediment.util.ConflictException;
import java.lang.reflect.Proxy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BatchCommitTest {
  @Test
  void keepsStagedFilesUntilManifestIsDone(@TempDir Path directory) throws IOException {
    var store = new LocalObjectStore(directory.resolve("lake"));
    var storeWithFailingReplace =
        (ObjectStore)
            Proxy.newProxyInstance(
                ObjectStore.class.getClassLoader(),
                new Class<?>[] {ObjectStore.class},
                (_, method, arguments) ->
                    method.getName().equals("replace") ? false : method.invoke(store, arguments));
    var commit = new BatchCommit(storeWithFailingReplace, "t", "id");
    commit.stage("t/a.parquet", Files.writeString(directory.resolve("file"), "rows"));

    assertThatThrownBy(() -> commit.commit(List.of(), Map.of()))
        .isInstanceOf(ConflictException.class);
    assertThat(store.list("_staging/")).hasSize(1);

    BatchCommit.completePendingCommits(store, "t");
    assertThat(new BatchCommit(store, "t", "id").resume().orElseThrow().done()).isTrue();
    assertThat(store.list("_staging/")).isEmpty();
    assertThat(store.read("t/a.parquet").orElseThrow().content()).isEqualTo("rows");
  }
}
