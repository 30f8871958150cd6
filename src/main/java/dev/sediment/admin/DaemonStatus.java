package dev.sediment.admin;

import module java.base;

import dev.sediment.catalog.PublishScheduler;
import dev.sediment.copy.CopyStatus;
import dev.sediment.delivery.DeliveryStatus;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.ReceiverCounters;

/// A point-in-time snapshot of the daemon.
public record DaemonStatus(
    ProcessStatus process,
    IngestStatus ingest,
    DeliveryStatus delivery,
    List<SchemaStatus> schemas,
    List<PublishScheduler.PublishStatus> catalogProgress,
    List<CopyStatus> copies) {

  /// The state of the process.
  ///
  /// @param settingsAlerts the ways in which the settings in force may differ from their source
  public record ProcessStatus(
      String version,
      Instant startTime,
      boolean stopping,
      String outputUrl,
      List<String> settingsAlerts,
      ReloadStatus reloads) {}

  /// The reloads of the settings since startup.
  ///
  /// @param errors why the last reload failed; empty if it did not
  /// @param restartKeys the changed keys that apply only after a restart
  public record ReloadStatus(
      long successCount, long failureCount, List<String> errors, List<String> restartKeys) {
    public static final ReloadStatus INITIAL = new ReloadStatus(0, 0, List.of(), List.of());

    public ReloadStatus withSuccess(List<String> newRestartKeys) {
      return new ReloadStatus(successCount + 1, failureCount, List.of(), newRestartKeys);
    }

    public ReloadStatus withFailure(List<String> newErrors) {
      return new ReloadStatus(successCount, failureCount + 1, newErrors, restartKeys);
    }

    public ReloadStatus withoutErrors() {
      return new ReloadStatus(successCount, failureCount, List.of(), restartKeys);
    }

    public Optional<String> describeRestartKeys() {
      return restartKeys.isEmpty()
          ? Optional.empty()
          : Optional.of("a restart is needed to apply " + String.join(", ", restartKeys));
    }
  }

  /// The totals of all receivers. Fluent Bit's group markers are acked but are not events.
  public record IngestStatus(
      List<Endpoint> endpoints,
      List<Endpoint> httpEndpoints,
      ReceiverCounters.Snapshot counters,
      long groupMarkerCount) {}

  /// A table's schema changes and alerts since startup.
  public record SchemaStatus(String table, long changeCount, List<String> alerts) {}

  /// A condition that needs an operator's attention. `table` is empty if it affects all tables.
  record Alert(String kind, String table, String message) {}

  boolean isReady() {
    return !process.stopping() && delivery.accepting();
  }

  /// `blocked` means that senders are paused, because the buffer is full or failing.
  String getStateLabel() {
    return process.stopping() ? "stopping" : isReady() ? "ready" : "blocked";
  }

  List<Alert> getAlerts() {
    List<Alert> alerts = new ArrayList<>();
    process.settingsAlerts().forEach(message -> alerts.add(new Alert("settings", "", message)));
    ReloadStatus reloads = process.reloads();
    if (!reloads.errors().isEmpty()) {
      String message =
          "the previous settings remain in force: " + String.join("; ", reloads.errors());
      alerts.add(new Alert("reload_failed", "", message));
    }
    reloads
        .describeRestartKeys()
        .ifPresent(message -> alerts.add(new Alert("restart_needed", "", message)));
    for (var alert : delivery.alerts()) {
      alerts.add(new Alert(alert.kind().getLabel(), alert.table(), alert.message()));
    }
    for (SchemaStatus schema : schemas) {
      schema.alerts().forEach(message -> alerts.add(new Alert("schema", schema.table(), message)));
    }
    for (var progress : catalogProgress) {
      String table = progress.tableName();
      progress.errors().forEach(message -> alerts.add(new Alert("catalog", table, message)));
    }
    for (CopyStatus copy : copies) {
      for (var alert : copy.alerts().entrySet()) {
        alerts.add(new Alert(alert.getKey().getLabel(), "", alert.getValue()));
      }
    }
    return alerts;
  }

  long getSchemaChangeCount(String table) {
    return schemas.stream()
        .filter(schema -> schema.table().equals(table))
        .mapToLong(SchemaStatus::changeCount)
        .sum();
  }
}
