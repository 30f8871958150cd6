package dev.sediment.delivery;

import static dev.sediment.testing.StackTraces.ORDINARY_LINES;
import static dev.sediment.testing.StackTraces.TRACES;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.Polling;
import dev.sediment.testing.StackTraces;
import dev.sediment.testing.TestEvents;
import dev.sediment.util.RequestPendingException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MultilineDeliveryTest {
  private static final String HEADER = "java.lang.Error: x";
  private static final String FRAME = "\tat a.B.c(B.java:1)";
  private static final String TRACE = HEADER + "\n" + FRAME;

  @TempDir Path directory;
  private PipelineHarness harness;

  @BeforeEach
  void createHarness() {
    harness = new PipelineHarness(directory);
    harness.routes = "defaults.multiline { format = stack-trace, timeout = 1h }";
  }

  @AfterEach
  void closeHarness() {
    harness.close();
  }

  @Test
  void joinsAcrossSealAndDeliversOnFlush() throws IOException {
    harness.start();
    sendLines(HEADER);
    harness.sendRequest("t", PipelineHarness.createDockerFragment("x", 1, false, "cut"));
    harness.buffer.sealChunks().join();
    sendLines(FRAME, "");

    harness.flush();

    assertThat(readLogs()).containsExactlyInAnyOrder(TRACE, "");
    assertThat(harness.getTableStatus("t").events().getPendingCount()).isOne();
    assertThat(harness.getTableStatus("t").events().getCount(EventOutcome.JOINED)).isOne();
    sendLines("ERROR last");
    harness.drain();
    assertThat(readLogs()).containsExactlyInAnyOrder(TRACE, "", "cut", "ERROR last");
    assertThat(harness.listBufferFiles()).isEmpty();
  }

  @Test
  void masksKeyAcrossFlushCrashAndStop() throws IOException {
    harness.routes += ", defaults.mask = [\"(?s)BEGIN.*?END\"]";
    harness.start();
    sendLines(HEADER + " BEGIN", "SECRET1");
    harness.flush();
    restartFromCopy(directory.resolve("crash"));
    sendLines("SECRET2");
    harness.drain();
    restartFromCopy(directory.resolve("stop"));
    sendLines("SECRET3 END a", FRAME, "INFO done");
    harness.drain();

    assertThat(readLogs())
        .containsExactlyInAnyOrder(HEADER + " ***", "***", "***", "*** a\n" + FRAME, "INFO done");
    assertThat(harness.listAllBufferFiles()).noneMatch(file -> file.toString().endsWith(".carry"));
  }

  @Test
  void deliversOpenEventWhenNoChunkFollows() throws IOException {
    harness.flushInterval = Duration.ofMillis(100);
    harness.start();
    sendLines(HEADER, FRAME);

    Polling.waitUntil(
        "delivery", () -> harness.getTableStatus("t").events().getPendingCount() == 0);

    assertThat(readLogs()).containsExactly(TRACE);
  }

  @Test
  void doesNotCarryEventThatEndedLongBeforeSeal() throws IOException {
    harness.routes = "defaults.multiline { format = stack-trace, timeout = 1ms }";
    harness.start();
    sendLines(HEADER, FRAME);
    long sentMillis = System.currentTimeMillis();
    Polling.waitUntil("the timeout", () -> System.currentTimeMillis() > sentMillis + 2);

    harness.buffer.sealChunks().join();

    Polling.waitUntil(
        "delivery", () -> harness.getTableStatus("t").events().getPendingCount() == 0);
    assertThat(readLogs()).containsExactly(TRACE);
  }

  @Test
  void convertsInParallelUnlessEventIsOpenAtBoundary() throws IOException {
    var startSignal = new CompletableFuture<Void>();
    var inOrderCount = new AtomicInteger();
    harness.converterCount = 2;
    harness.converterDecorator =
        converter ->
            request -> {
              if (inOrderCount.get() > 0 && !startSignal.isDone()) {
                throw new RequestPendingException("suspended", startSignal);
              }
              inOrderCount.incrementAndGet();
              return converter.convert(request);
            };
    harness.start();
    sendLines("creates the schema");
    harness.flush();
    for (int index = 0; index < 6; index++) {
      sendLines(HEADER, FRAME, "INFO done");
      harness.buffer.sealChunks().join();
    }
    for (String line : List.of(HEADER, FRAME)) {
      sendLines(line);
      harness.buffer.sealChunks().join();
    }

    startSignal.complete(null);
    harness.drain();

    assertThat(inOrderCount).hasValueLessThan(9);
    assertThat(readLogs()).hasSize(14).filteredOn(TRACE::equals).hasSize(7);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void storesSameRowsForRandomRequestsChunksAndCrashes(int seed) throws IOException {
    var random = new Random(seed);
    harness.converterCount = seed;
    harness.routes += ", defaults.parse.format = none";
    List<String> expectedRows = new ArrayList<>();
    List<List<byte[]>> streams = new ArrayList<>();
    for (int stream = 0; stream < 4; stream++) {
      List<byte[]> entries = new ArrayList<>();
      for (int index = 0; index < 8; index++) {
        List<String> samples = index % 2 == 0 ? TRACES : ORDINARY_LINES;
        expectedRows.add(samples.get(random.nextInt(samples.size())));
        for (String line : expectedRows.getLast().split("\n", -1)) {
          entries.add(encodeEntry("c" + stream / 2, stream % 2 == 0 ? "stdout" : "stderr", line));
        }
      }
      streams.add(entries);
    }

    harness.start();
    var request = new ByteArrayOutputStream();
    int crashCount = 0;
    for (byte[] entry : StackTraces.interleave(streams, random)) {
      if (request.size() > 0 && random.nextInt(8) == 0) {
        harness.sendRequest("t", request.toByteArray());
        request.reset();
        if (random.nextBoolean()) {
          harness.buffer.sealChunks().join();
        } else if (random.nextBoolean()) {
          restartFromCopy(directory.resolve("crash" + crashCount++));
        }
      }
      request.writeBytes(entry);
    }
    harness.sendRequest("t", request.toByteArray());
    harness.drain();

    assertThat(readLogs()).containsExactlyInAnyOrderElementsOf(expectedRows);
  }

  /// Starts a new pipeline on a copy of the files, as they are when all sealed chunks are
  /// delivered.
  private void restartFromCopy(Path newRoot) throws IOException {
    // A listing is not atomic. An outbox exists before its chunk is deleted, so the order matters.
    waitForBufferFiles(name -> !name.endsWith(".sealed"));
    waitForBufferFiles(name -> name.matches(".*\\.(open|carry|recent)"));
    var next = new PipelineHarness(newRoot);
    next.routes = harness.routes;
    next.converterCount = harness.converterCount;
    copyFiles(harness.bufferDirectory, next.bufferDirectory);
    copyFiles(harness.storeDirectory, next.storeDirectory);
    harness.close();
    harness = next.start();
  }

  private void waitForBufferFiles(Predicate<String> isExpected) {
    Polling.waitUntil(
        "sealed chunks are delivered",
        () -> {
          try {
            return harness.listAllBufferFiles().stream().map(Path::toString).allMatch(isExpected);
          } catch (IOException | UncheckedIOException _) {
            return false;
          }
        });
  }

  private static void copyFiles(Path source, Path target) throws IOException {
    if (Files.exists(source)) {
      try (Stream<Path> paths = Files.walk(source)) {
        for (Path file : paths.filter(Files::isRegularFile).toList()) {
          Path copy = target.resolve(source.relativize(file));
          Files.createDirectories(copy.getParent());
          Files.copy(file, copy);
        }
      }
    }
  }

  private void sendLines(String... lines) {
    var request = new ByteArrayOutputStream();
    Stream.of(lines).forEach(line -> request.writeBytes(encodeEntry("a", "stdout", line)));
    harness.sendRequest("t", request.toByteArray());
  }

  private static byte[] encodeEntry(String container, String stream, String line) {
    byte[] record = StackTraces.encodeDockerRecord(container, stream, line);
    var entry = new MsgpackWriter().writeArrayHeader(2).writeLong(TestEvents.TIME.getEpochSecond());
    return entry.writeRaw(record, 0, record.length).toByteArray();
  }

  private List<String> readLogs() {
    return DuckDb.queryStrings(
        "SELECT log FROM " + PipelineHarness.toReadParquetSql(harness.storeDirectory.resolve("t")));
  }
}
