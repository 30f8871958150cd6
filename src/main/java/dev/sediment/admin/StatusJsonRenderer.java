package dev.sediment.admin;

import module java.base;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.delivery.DeliveryStatus.TableStatus;

/// Renders the body of `/status`.
final class StatusJsonRenderer {
  private StatusJsonRenderer() {}

  static byte[] render(DaemonStatus status) throws IOException {
    var body = new ByteArrayOutputStream();
    try (var json = new JsonFactory().createGenerator(body).useDefaultPrettyPrinter()) {
      json.writeStartObject();
      json.writeStringField("version", status.process().version());
      json.writeStringField("state", status.getStateLabel());
      json.writeStringField("started", status.process().startTime().toString());
      json.writeStringField("output", status.process().outputUrl());
      json.writeArrayFieldStart("listen");
      for (var endpoint : status.ingest().endpoints()) {
        json.writeString(endpoint.toString());
      }
      json.writeEndArray();
      json.writeArrayFieldStart("http_listen");
      for (var endpoint : status.ingest().httpEndpoints()) {
        json.writeString(endpoint.toString());
      }
      json.writeEndArray();
      json.writeNumberField("connections", status.ingest().counters().connectionCount());
      writeCounts(json, "refusals", status.ingest().counters().rejectionCounts());
      json.writeNumberField("buffer_bytes", status.delivery().bufferBytes());
      json.writeNumberField("buffer_capacity_bytes", status.delivery().bufferCapacityBytes());
      json.writeArrayFieldStart("tables");
      for (TableStatus table : status.delivery().tables()) {
        writeTable(json, table, status.getSchemaChangeCount(table.name()));
      }
      json.writeEndArray();
      json.writeArrayFieldStart("alerts");
      for (DaemonStatus.Alert alert : status.getAlerts()) {
        json.writeStartObject();
        json.writeStringField("kind", alert.kind());
        json.writeStringField("table", alert.table());
        json.writeStringField("message", alert.message());
        json.writeEndObject();
      }
      json.writeEndArray();
      json.writeEndObject();
      json.writeRaw('\n');
    }
    return body.toByteArray();
  }

  private static void writeTable(JsonGenerator json, TableStatus table, long schemaChangeCount)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("name", table.name());
    json.writeNumberField("received", table.events().receivedCount());
    json.writeNumberField("recovered", table.events().recoveredCount());
    json.writeNumberField("rerouted", table.events().reroutedCount());
    json.writeNumberField("copied", table.events().copiedCount());
    json.writeNumberField("pending", table.events().getPendingCount());
    for (EventOutcome outcome : EventOutcome.values()) {
      json.writeNumberField(outcome.getLabel(), table.events().getCount(outcome));
    }
    json.writeNumberField("oldest_pending_seconds", table.oldestPendingAge().toSeconds());
    json.writeNumberField("misfits", table.output().typeMismatchCount());
    json.writeNumberField("parse_failures", table.output().parseFailureCount());
    json.writeNumberField("schema_changes", schemaChangeCount);
    json.writeNumberField("delivered_files", table.output().deliveredFileCount());
    json.writeNumberField("delivered_bytes", table.output().deliveredBytes());
    json.writeNumberField("buffer_bytes", table.bufferBytes());
    writeCounts(json, "retries", table.retryCounts());
    json.writeEndObject();
  }

  private static void writeCounts(JsonGenerator json, String name, Map<String, Long> counts)
      throws IOException {
    json.writeObjectFieldStart(name);
    for (var entry : counts.entrySet()) {
      json.writeNumberField(entry.getKey(), entry.getValue());
    }
    json.writeEndObject();
  }
}
