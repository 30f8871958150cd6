package dev.sediment.catalog.iceberg;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.catalog.CatalogFixture;
import dev.sediment.catalog.CatalogFixture.ConvertedFile;
import dev.sediment.catalog.CatalogService;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.StoreException;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;
import java.lang.reflect.Proxy;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IcebergExactlyOnceTest {
  @TempDir Path directory;
  private CatalogFixture fixture;

  @BeforeEach
  void openFixture() throws Exception {
    fixture =
        new CatalogFixture(
            directory,
            CatalogFixture.ICEBERG_SETTINGS + InterceptingCatalog.createSettings(directory));
  }

  @AfterEach
  void closeFixture() throws IOException {
    fixture.close();
    assertThat(InterceptingCatalog.isInterceptorConsumed()).isTrue();
  }

  @Test
  void commitsOnceAfterCrashAtAnyStoreCall() throws IOException {
    List<Integer> ids = new ArrayList<>();
    boolean hasCrashed = true;
    for (int callCount = 0; hasCrashed; callCount++) {
      ids.add(callCount);
      fixture.deliverIds(callCount);
      hasCrashed = !fixture.publishAndGetErrors(createStoreFailingAfter(callCount)).isEmpty();
      fixture.publishAll();
      // Each iteration then starts from the same state and crashes one call later.
      for (ObjectStore.Entry batchObject : fixture.store.list("_batches/")) {
        fixture.store.delete(batchObject.key());
      }
    }
    assertThat(ids).hasSizeGreaterThan(8);
    assertThat(fixture.readIds()).isEqualTo(ids);
    assertThat(fixture.listNotifications()).isEmpty();
  }

  @Test
  void commitsBatchClaimedByFailedPublisher() throws IOException {
    fixture.deliverIds(1, 2);
    InterceptingCatalog.interceptNextCommit(commit -> {
      throw createCommitStateUnknownException();
    });
    assertThat(fixture.publishAndGetErrors(fixture.store))
        .singleElement()
        .asString()
        .contains("no response");
    assertThat(fixture.readIds()).isEmpty();

    fixture.deliverIds(3);
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2, 3);
    assertThat(fixture.loadTable("app").snapshots()).hasSize(2);
  }

  @Test
  void doesNotRepeatCommitAfterLostResponse() throws IOException {
    fixture.deliverIds(1, 2);
    InterceptingCatalog.interceptNextCommit(commit -> {
      commit.run();
      throw createCommitStateUnknownException();
    });
    fixture.publishAll();
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void rejectsDelayedCommitAfterSuccessfulRetry() throws IOException {
    fixture.deliverIds(1);
    List<Runnable> delayedCommits = new ArrayList<>();
    InterceptingCatalog.interceptNextCommit(commit -> {
      delayedCommits.add(commit);
      throw createCommitStateUnknownException();
    });
    try (CatalogService slowPublisher = fixture.createCatalogService(fixture.store)) {
      assertThat(slowPublisher.publishTable(fixture.settings.router().getTable("app")).getErrors())
          .hasSize(1);
      fixture.publishAll();
      assertThatThrownBy(delayedCommits.get(0)::run).isInstanceOf(CommitFailedException.class);
    }
    assertThat(fixture.readIds()).containsExactly(1);
  }

  @Test
  void skipsConcurrentlyCommittedBatchAfterCompactionAndExpiry() throws IOException {
    fixture.deliverIds(1, 2);
    InterceptingCatalog.interceptNextCommit(commit -> {
      fixture.publishAll();
      compactAndExpire();
      commit.run();
    });
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void retriesCommitAfterConflictWithCompaction() throws IOException {
    fixture.deliverIds(1, 2);
    fixture.publishAll();
    fixture.deliverIds(3);
    InterceptingCatalog.interceptNextCommit(commit -> {
      compactAndExpire();
      commit.run();
    });
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2, 3);
  }

  @Test
  void deduplicatesRedeliveredFileAfterCompactionAndExpiry() throws IOException {
    List<ConvertedFile> initialFiles = fixture.deliverIds(1, 2);
    fixture.publishAll();
    fixture.clock = Clock.offset(fixture.clock, Duration.ofDays(20));
    fixture.deliverIds(3);
    fixture.publishAll();
    compactAndExpire();
    assertThat(fixture.getOutputDirectory().resolve(initialFiles.get(0).file().key()))
        .doesNotExist();

    fixture.deliver(initialFiles.get(0));
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2, 3);
    assertThat(fixture.listNotifications()).isEmpty();
  }

  @Test
  void checksNotificationOlderThanBatchLogAgainstTable() throws IOException {
    ConvertedFile publishedFile = fixture.deliverIds(1).get(0);
    ConvertedFile unpublishedFile =
        fixture.convertEvents(List.of(TestEvents.of("app", "{\"id\":3}"))).get(0);
    fixture.publishAll();
    fixture.deliverIds(2);
    fixture.publishAll();
    new IcebergBatchLog(fixture.store, "app", fixture.loadTable("app").uuid().toString())
        .deleteExpiredBatches(2, Instant.MAX);
    assertThat(fixture.store.list("_batches/"))
        .filteredOn(object -> object.key().endsWith(".json"))
        .hasSize(1);

    fixture.deliver(publishedFile);
    fixture.deliver(unpublishedFile);
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2, 3);
  }

  @Test
  void retainsNotificationOfMissingFileForThirtyDays() throws IOException {
    fixture.deliverIds(1);
    ConvertedFile delayedFile =
        fixture.convertEvents(List.of(TestEvents.of("app", "{\"id\":2}"))).get(0);
    fixture.store.create(delayedFile.notification().key(), delayedFile.notification().content());
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1);
    assertThat(fixture.listNotifications()).hasSize(1);

    Instant expiredTime = Instant.now().minus(Duration.ofDays(31));
    Files.setLastModifiedTime(
        fixture.getOutputDirectory().resolve(delayedFile.notification().key()),
        FileTime.from(expiredTime));
    fixture.publishAll();
    assertThat(fixture.listNotifications()).isEmpty();

    fixture.deliver(delayedFile);
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void commitsOnceWithConcurrentPublishers() throws Exception {
    runConcurrentPublishers(fixture);
  }

  /// A REST catalog validates only the requirements of a commit, not the whole table metadata.
  @Test
  void commitsOnceWithConcurrentPublishersOnRestCatalog() throws Exception {
    try (var server = new RestCatalogServer(fixture.getIcebergCatalog().catalog());
        var restFixture =
            new CatalogFixture(
                directory,
                CatalogFixture.ICEBERG_SETTINGS
                    + "catalog.properties.uri = \""
                    + server.getUri()
                    + "\"")) {
      runConcurrentPublishers(restFixture);
      restFixture.deliverIds(30);
      try (CatalogService catalog = restFixture.createCatalogService(restFixture.store)) {
        catalog.getAuditService().enableStaging();
        assertThat(catalog.publishTable(restFixture.settings.router().getTable("app")).getErrors())
            .isEmpty();
        assertThat(restFixture.readIds()).hasSize(30);
        catalog.getAuditService().approveStagedSnapshot("app");
      }
      assertThat(restFixture.readIds()).hasSize(31);
    }
  }

  private static void runConcurrentPublishers(CatalogFixture fixture) throws Exception {
    var isDelivering = new AtomicBoolean(true);
    ExecutorService executor = Executors.newCachedThreadPool();
    List<Future<?>> publishers = new ArrayList<>();
    fixture.getIcebergCatalog();
    for (int i = 0; i < 3; i++) {
      publishers.add(
          executor.submit(() -> {
            while (isDelivering.get()) {
              fixture.publishAll();
            }
            return null;
          }));
    }
    for (int id = 0; id < 30; id++) {
      fixture.deliver(TestEvents.of("app", "{\"id\":%d,\"field_%d\":1}".formatted(id, id / 5)));
    }
    isDelivering.set(false);
    for (Future<?> publisher : publishers) {
      publisher.get();
    }
    executor.shutdown();
    fixture.publishAll();
    assertThat(fixture.readIds()).isEqualTo(IntStream.range(0, 30).boxed().toList());
  }

  @Test
  void numbersBatchesSeparatelyForOutputsSharingTable() throws Exception {
    fixture.deliverIds(1);
    fixture.publishAll();
    fixture.deliverIds(2);
    InterceptingCatalog.interceptNextCommit(commit -> {
      throw createCommitStateUnknownException();
    });
    assertThat(fixture.publishAndGetErrors(fixture.store)).hasSize(1);
    try (var otherFixture =
        new CatalogFixture(
            directory.resolve("other"),
            CatalogFixture.ICEBERG_SETTINGS + InterceptingCatalog.createSettings(directory))) {
      otherFixture.deliverIds(3);
      otherFixture.publishAll();
    }
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2, 3);
  }

  @Test
  void doesNotConsumeNotificationsForDifferentDatabase() throws Exception {
    fixture.deliverIds(1);
    fixture.publishAll();
    fixture.deliverIds(2);
    String mistypedSettings =
        CatalogFixture.ICEBERG_SETTINGS.replace("logs", "lgos")
            + InterceptingCatalog.createSettings(directory);
    try (var otherFixture = new CatalogFixture(directory, mistypedSettings)) {
      assertThat(otherFixture.publishAndGetErrors(otherFixture.store))
          .singleElement()
          .asString()
          .contains("Table lgos.app does not exist");
    }
    fixture.publishAll();
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void hidesStagedRowsAcrossCommitsAndExpiryUntilApproved() throws IOException {
    List<ConvertedFile> stagedFiles = stageIds(1, 2);
    stageIds(3);
    assertThat(fixture.readIds()).isEmpty();
    fixture.deliverIds(4, 5);
    fixture.deliver(stagedFiles.get(0));
    fixture.publishAll();
    compactAndExpire();
    assertThat(fixture.readIds()).containsExactly(4, 5);

    try (CatalogService catalog = fixture.createCatalogService(fixture.store)) {
      assertThat(catalog.getAuditService().findStagedSnapshot("app").orElseThrow().rowCount())
          .isEqualTo(3);
      assertThat(catalog.getAuditService().approveStagedSnapshot("app").orElseThrow().fileCount())
          .isEqualTo(3);
      assertThat(catalog.getAuditService().approveStagedSnapshot("app")).isEmpty();
    }
    assertThat(fixture.readIds()).containsExactly(1, 2, 3, 4, 5);
    assertThat(fixture.planFiles("app", Expressions.equal("id", 2))).hasSize(2);
    assertThat(fixture.loadTable("app").refs()).containsOnlyKeys("main");
  }

  @Test
  void appendsRowsOnceWithConcurrentApprovals() throws IOException {
    fixture.deliverIds(1);
    fixture.publishAll();
    stageIds(2);
    try (CatalogService slowPublisher = fixture.createCatalogService(fixture.store);
        CatalogService fastPublisher = fixture.createCatalogService(fixture.store)) {
      InterceptingCatalog.interceptNextCommit(commit -> {
        fastPublisher.getAuditService().approveStagedSnapshot("app");
        commit.run();
      });
      assertThatThrownBy(() -> slowPublisher.getAuditService().approveStagedSnapshot("app"))
          .isInstanceOf(IOException.class);
    }
    assertThat(fixture.readIds()).containsExactly(1, 2);
  }

  @Test
  void doesNotRepublishDiscardedRows() throws IOException {
    fixture.deliverIds(1);
    fixture.publishAll();
    ConvertedFile discardedFile = stageIds(2).get(0);
    try (CatalogService catalog = fixture.createCatalogService(fixture.store)) {
      catalog.getAuditService().discardStagedSnapshot("app");
      fixture.deliver(discardedFile);
      stageIds(3);
      catalog.getAuditService().approveStagedSnapshot("app");
    }
    assertThat(fixture.readIds()).containsExactly(1, 3);
  }

  private List<ConvertedFile> stageIds(int... ids) throws IOException {
    List<ConvertedFile> files = fixture.deliverIds(ids);
    try (CatalogService catalog = fixture.createCatalogService(fixture.store)) {
      catalog.getAuditService().enableStaging();
      assertThat(catalog.publishTable(fixture.settings.router().getTable("app")).getErrors())
          .isEmpty();
    }
    return files;
  }

  /// Merges all files into one with DuckDB, and expires every older snapshot with its files.
  private void compactAndExpire() throws IOException {
    Table table = fixture.loadTable("app");
    List<DataFile> inputFiles = fixture.planFiles("app", Expressions.alwaysTrue());
    Path mergedFile = directory.resolve(UUID.randomUUID() + ".parquet");
    String paths =
        inputFiles.stream().map(file -> DuckDb.quoteLiteral(file.location())).collect(joining(","));
    DuckDb.queryRows(
        "COPY (SELECT id FROM read_parquet([%s])) TO '%s'".formatted(paths, mergedFile));
    RewriteFiles rewrite = table.newRewrite();
    inputFiles.forEach(rewrite::deleteFile);
    rewrite
        .addFile(
            DataFiles.builder(table.spec())
                .withPath(mergedFile.toString())
                .withPartition(inputFiles.get(0).partition())
                .withFileSizeInBytes(Files.size(mergedFile))
                .withRecordCount(inputFiles.size())
                .build())
        .commit();
    // Files are deleted when the snapshot that replaced them expires.
    table.newAppend().commit();
    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
  }

  private static CommitStateUnknownException createCommitStateUnknownException() {
    return new CommitStateUnknownException(new IOException("no response"));
  }

  /// The first failing call takes effect, but its response is lost. Later calls have no effect.
  private ObjectStore createStoreFailingAfter(int callCount) {
    var remainingCalls = new AtomicInteger(callCount);
    return (ObjectStore)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {ObjectStore.class},
            (proxy, method, arguments) -> {
              int remainingBeforeCall =
                  method.getName().equals("url") ? 1 : remainingCalls.getAndDecrement();
              try {
                Object result =
                    remainingBeforeCall < 0 ? null : method.invoke(fixture.store, arguments);
                if (remainingBeforeCall > 0) {
                  return result;
                }
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
              throw new StoreException(StoreException.Reason.UNAVAILABLE, "simulated crash", null);
            });
  }
}
