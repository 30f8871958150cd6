package dev.sediment.receiver.http.otlp;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.receiver.http.body.BodyDecoder;
import dev.sediment.receiver.http.body.EntrySink;
import dev.sediment.receiver.http.body.RequestBody;

/// Decodes an `ExportLogsServiceRequest` in protobuf. Retains nothing between requests.
///
/// A `ResourceLogs` or `ScopeLogs` is scanned twice, because its resource, scope or schema URL may
/// follow its records.
public final class OtlpProtobufDecoder implements BodyDecoder {
  private static final int RESOURCE_LOGS = 1;

  // `ResourceLogs` and `ScopeLogs` have the same field numbers.
  private static final int RESOURCE_OR_SCOPE = 1;
  private static final int SCOPE_LOGS_OR_RECORD = 2;
  private static final int SCHEMA_URL = 3;

  @Override
  public void decode(RequestBody body, long receivedMillis, EntrySink sink) throws IOException {
    var window = new BodyWindow(body);
    var writer = new OtlpEntryWriter(window, receivedMillis, sink);
    for (var request = new FieldScanner(window, 0, body.length()); request.next(); ) {
      if (request.fieldNumber == RESOURCE_LOGS) {
        writer.startResource(readSection(request.scanValue(), GroupSection.createResource()));
        decodeScopes(request.scanValue(), writer);
      }
    }
    writer.flush();
  }

  private static void decodeScopes(FieldScanner resourceLogs, OtlpEntryWriter writer)
      throws IOException {
    while (resourceLogs.next()) {
      if (resourceLogs.fieldNumber == SCOPE_LOGS_OR_RECORD) {
        writer.startScope(readSection(resourceLogs.scanValue(), GroupSection.createScope()));
        decodeRecords(resourceLogs.scanValue(), writer);
      }
    }
  }

  private static void decodeRecords(FieldScanner scopeLogs, OtlpEntryWriter writer)
      throws IOException {
    while (scopeLogs.next()) {
      if (scopeLogs.fieldNumber != SCOPE_LOGS_OR_RECORD) {
        continue;
      }
      if (scopeLogs.valueLength > Event.MAX_RECORD_BYTES) {
        writer.writeLargeRecord(
            strings -> new LargeRecordReader(strings).readRecord(scopeLogs.scanValue()),
            () -> 0,
            scopeLogs.valueOffset,
            scopeLogs.valueLength);
      } else {
        writer.writeRecord(scopeLogs.readValue(), 0, scopeLogs.valueOffset, scopeLogs.valueLength);
      }
    }
  }

  private static GroupSection readSection(FieldScanner fields, GroupSection section)
      throws IOException {
    while (fields.next()) {
      if (fields.fieldNumber == RESOURCE_OR_SCOPE) {
        section.checkLength(fields.valueLength);
        section.mergeMessage(fields.readValue());
      } else if (fields.fieldNumber == SCHEMA_URL) {
        section.checkLength(fields.valueLength);
        int start = fields.loadValue();
        section.setSchemaUrl(fields.window.getBytes(), start, start + fields.valueLength);
      }
    }
    return section;
  }
}
