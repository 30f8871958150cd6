package dev.sediment.bench;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sediment.catalog.CatalogFixture;
import dev.sediment.event.Event;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.TestEvents;

/// Measures one publisher that processes a backlog of file notifications.
record PublishScenario(BenchmarkContext context) {
  private static final int HOURS_PER_CHUNK = 100;

  void run(Workload workload, int fileCount) throws Exception {
    context
        .report()
        .writeTableHeader(
            "Publishing to Iceberg", "Files", "Seconds", "CPU seconds", "Peak RSS, MiB");
    try (BenchmarkEnvironment environment = context.createEnvironment();
        var catalogFixture =
            new CatalogFixture(environment.resolvePath("writer"), "catalog.type = iceberg")) {
      ObjectStore store = environment.createStore();
      List<JsonNode> records = new ArrayList<>();
      workload.generateRecords(HOURS_PER_CHUNK).forEach(records::add);
      for (int remaining = fileCount; remaining > 0; remaining -= HOURS_PER_CHUNK) {
        List<Event> events = new ArrayList<>();
        for (int hour = 0; hour < Math.min(remaining, HOURS_PER_CHUNK); hour++) {
          events.add(
              TestEvents.of(
                  "app", TestEvents.TIME.plusSeconds(3600L * hour), records.get(hour).toString()));
        }
        for (CatalogFixture.ConvertedFile pendingFile : catalogFixture.convertEvents(events)) {
          pendingFile.deliverTo(store);
        }
      }
      List<String> command =
          List.of(
              DaemonUnderTest.SEDIMENT_LAUNCHER,
              "publish",
              "--output=" + environment.getOutputLocation(),
              "--set=catalog.type=iceberg",
              "--set=catalog.properties.uri=jdbc:sqlite:" + environment.resolvePath("catalog.db"));
      ResourceUsage usage = environment.runProcess(command);
      String output = Files.readString(environment.getLogFile());
      if (!output.contains("Published " + fileCount + " files")
          || !store.list("_notes/").isEmpty()) {
        throw new IOException(
            "Expected " + fileCount + " published files and no pending notifications: " + output);
      }
      context
          .report()
          .writeRow(fileCount, usage.wallSeconds(), usage.cpuSeconds(), usage.peakMebibytes());
    }
  }
}
