package dev.sediment.receiver.http.otlp;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.event.RejectEntry.Reason;
import dev.sediment.receiver.http.body.BodyDecoder;
import dev.sediment.receiver.http.body.EntrySink;
import dev.sediment.receiver.http.body.RequestBody;
import dev.sediment.receiver.http.otlp.MessageType.JsonKey;
import dev.sediment.util.InvalidInputException;

/// Decodes an `ExportLogsServiceRequest` in JSON. Retains nothing between requests.
///
/// A `ResourceLogs` or `ScopeLogs` is scanned twice, because its resource, scope or schema URL may
/// follow its records.
public final class OtlpJsonDecoder implements BodyDecoder {
  private static final JsonKey RESOURCE_LOGS = new JsonKey("resource_logs");
  private static final JsonKey RESOURCE = new JsonKey("resource");
  private static final JsonKey SCOPE_LOGS = new JsonKey("scope_logs");
  private static final JsonKey SCOPE = new JsonKey("scope");
  private static final JsonKey LOG_RECORDS = new JsonKey("log_records");
  private static final JsonKey SCHEMA_URL = new JsonKey("schema_url");

  @Override
  public void decode(RequestBody body, long receivedMillis, EntrySink sink) throws IOException {
    var window = new BodyWindow(body);
    new RequestParser(window, new OtlpEntryWriter(window, receivedMillis, sink)).parseRequest();
  }

  @FunctionalInterface
  private interface ElementParser {
    void parseElement() throws IOException;
  }

  private static final class RequestParser {
    private final JsonCursor json;
    private final JsonToProtobuf transcoder;
    private final OtlpEntryWriter writer;

    RequestParser(BodyWindow window, OtlpEntryWriter writer) {
      this.json = new JsonCursor(window);
      this.transcoder = new JsonToProtobuf(json);
      this.writer = writer;
    }

    void parseRequest() throws IOException {
      parseElements(RESOURCE_LOGS, this::parseResourceLogs);
      if (json.peek() != JsonCursor.END_OF_INPUT) {
        throw json.createError("trailing characters after the request");
      }
      writer.flush();
    }

    private void parseResourceLogs() throws IOException {
      var resource = GroupSection.createResource();
      peekSection(RESOURCE, MessageType.RESOURCE, resource);
      writer.startResource(resource);
      parseElements(SCOPE_LOGS, this::parseScopeLogs);
    }

    private void parseScopeLogs() throws IOException {
      var scope = GroupSection.createScope();
      peekSection(SCOPE, MessageType.SCOPE, scope);
      writer.startScope(scope);
      parseElements(LOG_RECORDS, this::parseRecord);
    }

    private void parseRecord() throws IOException {
      long length = measureValue();
      long offset = json.getPosition();
      if (length > Event.MAX_RECORD_BYTES) {
        writer.writeLargeRecord(
            transcoder::transcodeLargeRecord, transcoder::getInvalidIdMask, offset, length);
      } else {
        transcodeRecord(offset, length);
      }
      json.seek(offset + length);
    }

    private void transcodeRecord(long offset, long length) throws IOException {
      ProtobufReader record;
      try {
        record = transcoder.transcode(MessageType.LOG_RECORD);
      } catch (ProtobufReader.TooDeepException _) {
        writer.writeUndecoded(Reason.TOO_DEEP, offset, length);
        return;
      } catch (InvalidInputException _) {
        writer.writeUndecoded(Reason.MALFORMED_JSON, offset, length);
        return;
      }
      writer.writeRecord(record, transcoder.getInvalidIdMask(), offset, length);
    }

    /// Consumes an object, and calls `parser` at each element of its array with `key`.
    private void parseElements(JsonKey key, ElementParser parser) throws IOException {
      for (boolean hasMember = json.enterObject(); hasMember; hasMember = json.advanceUntil('}')) {
        json.readString();
        boolean isMatch = key.matches(json);
        json.consume(':');
        if (!isMatch) {
          json.skipValue();
        } else if (!json.skipNull()) {
          for (boolean hasNext = json.enterArray(); hasNext; hasNext = json.advanceUntil(']')) {
            parser.parseElement();
          }
        }
      }
    }

    /// Reads `section` from the object at the cursor, and leaves the cursor at that object.
    private void peekSection(JsonKey key, MessageType type, GroupSection section)
        throws IOException {
      long startOffset = json.getPosition();
      for (boolean hasMember = json.enterObject(); hasMember; hasMember = json.advanceUntil('}')) {
        json.readString();
        boolean isMessage = key.matches(json);
        boolean isSchemaUrl = SCHEMA_URL.matches(json);
        json.consume(':');
        if ((!isMessage && !isSchemaUrl) || json.peek() == 'n') {
          json.skipValue();
          continue;
        }
        section.checkLength(measureValue());
        if (isSchemaUrl) {
          json.readString();
          section.setSchemaUrl(json.tokenBytes, json.tokenStart, json.tokenEnd);
          continue;
        }
        try {
          section.mergeMessage(transcoder.transcode(type));
        } catch (ProtobufReader.TooDeepException e) {
          throw json.createError(String.valueOf(e.getMessage()));
        }
      }
      json.seek(startOffset);
    }

    /// Returns the length of the next value, and leaves the cursor at its first byte.
    private long measureValue() throws IOException {
      json.peek();
      long startOffset = json.getPosition();
      json.skipValue();
      long length = json.getPosition() - startOffset;
      json.seek(startOffset);
      return length;
    }
  }
}
