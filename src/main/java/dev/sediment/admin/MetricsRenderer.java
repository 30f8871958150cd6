package dev.sediment.admin;

import module java.base;

import dev.sediment.catalog.PublishScheduler.PublishStatus;
import dev.sediment.copy.CopyStatus;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.delivery.DeliveryStatus.TableStatus;
import dev.sediment.util.LatencyHistogram;
import io.prometheus.metrics.model.snapshots.Labels;

/// Renders the body of `/metrics` from one status snapshot, so that its counts are consistent.
///
/// @param samples shared by all renderers of one response
/// @param labels of the samples that this renderer adds
record MetricsRenderer(MetricSamples samples, Labels labels) {
  static final String CONTENT_TYPE = MetricSamples.CONTENT_TYPE;

  private static final String PREFIX = "sediment_";

  static byte[] render(DaemonStatus status) throws IOException {
    var renderer = new MetricsRenderer(new MetricSamples(), Labels.EMPTY);
    renderer.addDaemonMetrics(status);
    renderer.addIngestMetrics(status.ingest());
    for (TableStatus table : status.delivery().tables()) {
      renderer.withLabel("table", table.name()).addTableMetrics(table, status);
    }
    for (PublishStatus progress : status.catalogProgress()) {
      renderer.withLabel("table", progress.tableName()).addCatalogMetrics(progress);
    }
    for (CopyStatus copy : status.copies()) {
      renderer.withLabel("destination", copy.destination()).addCopyMetrics(copy.counts());
    }
    addProcessMetrics(renderer.samples, status.process().startTime());
    return renderer.samples.formatText();
  }

  /// Uses the names of Prometheus's client libraries, so that general dashboards and rules apply.
  private static void addProcessMetrics(MetricSamples samples, Instant startTime) {
    ProcessUsage.readCpuSeconds()
        .ifPresent(seconds ->
            samples.addCounter(
                "process_cpu_seconds", "User and system CPU time.", Labels.EMPTY, seconds));
    ProcessUsage.readResidentBytes()
        .ifPresent(bytes ->
            samples.addGauge(
                "process_resident_memory_bytes", "Resident set size.", Labels.EMPTY, bytes));
    ProcessUsage.readOpenFileCount()
        .ifPresent(count ->
            samples.addGauge("process_open_fds", "Open file descriptors.", Labels.EMPTY, count));
    ProcessUsage.readOpenFileLimit()
        .ifPresent(count ->
            samples.addGauge("process_max_fds", "Limit of file descriptors.", Labels.EMPTY, count));
    long startSeconds = startTime.getEpochSecond();
    samples.addGauge(
        "process_start_time_seconds", "Start time in Unix seconds.", Labels.EMPTY, startSeconds);
    var runtime = Runtime.getRuntime();
    var heap = Labels.of("area", "heap");
    long committedBytes = runtime.totalMemory();
    long usedBytes = Math.max(0, committedBytes - runtime.freeMemory());
    samples.addGauge("jvm_memory_used_bytes", "Used memory, garbage included.", heap, usedBytes);
    samples.addGauge("jvm_memory_committed_bytes", "Committed memory.", heap, committedBytes);
    samples.addGauge("jvm_memory_max_bytes", "Limit of memory.", heap, runtime.maxMemory());
  }

  private void addTableMetrics(TableStatus table, DaemonStatus status) {
    var events = table.events();
    addCounter("events_received", "Events received from senders.", events.receivedCount());
    addCounter(
        "events_recovered",
        "Events recovered from the buffer at startup.",
        events.recoveredCount());
    addGauge(
        "events_rerouted",
        "Buffered events rerouted to this table by changed settings, minus those rerouted from it.",
        events.reroutedCount());
    addCounter("events_copied", "Rows of other tables copied to this table.", events.copiedCount());
    addGauge("events_pending", "Events not yet confirmed by the store.", events.getPendingCount());
    for (EventOutcome outcome : EventOutcome.values()) {
      addCounter("events_" + outcome.getLabel(), getHelpText(outcome), events.getCount(outcome));
    }
    double ageSeconds = table.oldestPendingAge().toMillis() / 1e3;
    addGauge("oldest_pending_age_seconds", "Age of the oldest undelivered event.", ageSeconds);
    long schemaChangeCount = status.getSchemaChangeCount(table.name());
    addCounter("schema_changes", "Changes to a table's columns.", schemaChangeCount);
    var output = table.output();
    addCounter(
        "misfits", "Values that did not match their column's type.", output.typeMismatchCount());
    addCounter("invalid_times", "Rows whose time field was unreadable.", output.invalidTimeCount());
    addCounter("parse_failures", "Events whose text did not parse.", output.parseFailureCount());
    addCounter("delivered_files", "Files that the store confirmed.", output.deliveredFileCount());
    addCounter("delivered_bytes", "Size of the delivered files.", output.deliveredBytes());
    addGauge("buffer_table_bytes", "Buffer disk space used by a table.", table.bufferBytes());
    addCounterByCause("retries", "Failed attempts to convert or upload.", table.retryCounts());
  }

  private void addCopyMetrics(CopyStatus.Counts counts) {
    addCounter(
        "copies_matched",
        "Rows selected for a forward copy, and those recovered at startup.",
        counts.getMatchedCount());
    addCounter("copies_sent", "Forward copies that the destination acked.", counts.sentCount());
    addCounter("copies_dropped", "Forward copies that were dropped.", counts.droppedCount());
    addGauge("copies_pending", "Forward copies in the backlog.", counts.pendingCount());
    addGauge("copies_backlog_bytes", "Disk space used by the backlog.", counts.backlogBytes());
  }

  private void addCatalogMetrics(PublishStatus progress) {
    addCounter("published_files", "Files that this daemon published.", progress.fileCount());
    addCounter("publish_failures", "Failed publishing runs.", progress.failureCount());
    addGauge(
        "notes_waiting",
        "File notifications whose files do not exist yet.",
        progress.pendingCount());
  }

  private void addIngestMetrics(DaemonStatus.IngestStatus ingest) {
    var counters = ingest.counters();
    addGauge("connections", "Open sender connections.", counters.connectionCount());
    addCounter(
        "requests",
        "Forward requests received, and HTTP requests stored.",
        counters.requestCount());
    addCounter("received_bytes", "Bytes received, before decompression.", counters.receivedBytes());
    addCounter(
        "requests_not_logs",
        "Requests containing metrics or traces.",
        counters.nonLogRequestCount());
    addCounter(
        "group_markers",
        "Fluent Bit group markers, which are not events.",
        ingest.groupMarkerCount());
    addCounterByCause(
        "refusals",
        "Connections closed with unacked data, and HTTP error responses.",
        counters.rejectionCounts());
    addHistogram(
        "ack_latency_seconds",
        "Time from a request's last byte to its ack.",
        counters.ackLatency());
  }

  private void addDaemonMetrics(DaemonStatus status) {
    withLabel("version", status.process().version()).addGauge("version", "Always 1.", 1);
    long startSeconds = status.process().startTime().getEpochSecond();
    addGauge("start_time_seconds", "Daemon start time in Unix seconds.", startSeconds);
    var reloads = status.process().reloads();
    addCounter("reloads", "Reloads that put the settings in force.", reloads.successCount());
    addCounter(
        "reload_failures", "Reloads that kept the previous settings.", reloads.failureCount());
    addGauge("ready", "1 while the daemon accepts events.", status.isReady() ? 1 : 0);
    addGauge(
        "buffer_used_bytes", "Disk space used by the buffer.", status.delivery().bufferBytes());
    long capacityBytes = status.delivery().bufferCapacityBytes();
    addGauge("buffer_capacity_bytes", "Disk space limit of the buffer.", capacityBytes);
    addHistogram(
        "delivery_latency_seconds",
        "Time from a chunk's first event until the store confirmed each of its rows.",
        status.delivery().deliveryLatency());
    for (DaemonStatus.Alert alert : status.getAlerts()) {
      withLabel("kind", alert.kind())
          .withLabel("table", alert.table())
          .addGauge("alerts", "Active alerts, as listed by /status.", 1);
    }
  }

  private static String getHelpText(EventOutcome outcome) {
    return switch (outcome) {
      case DELIVERED -> "Events whose row the store confirmed.";
      case REJECTED -> "Events that the store confirmed as rejects.";
      case FILTERED -> "Events filtered out by a route.";
      case JOINED -> "Fragments and lines joined into another event.";
      case RESENT -> "Resent events that were already stored.";
      case QUARANTINED -> "Events in chunks quarantined because conversion failed.";
      case LOST -> "Events in corrupt parts of the buffer.";
    };
  }

  private MetricsRenderer withLabel(String name, String value) {
    return new MetricsRenderer(samples, labels.add(name, value));
  }

  private void addCounterByCause(String name, String help, Map<String, Long> counts) {
    counts.forEach((cause, count) -> withLabel("cause", cause).addCounter(name, help, count));
  }

  private void addCounter(String name, String help, long value) {
    samples.addCounter(PREFIX + name, help, labels, value);
  }

  private void addGauge(String name, String help, Number value) {
    samples.addGauge(PREFIX + name, help, labels, value);
  }

  private void addHistogram(String name, String help, LatencyHistogram.Snapshot histogram) {
    samples.addHistogram(PREFIX + name, help, histogram);
  }
}
