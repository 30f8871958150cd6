package dev.sediment.buffer.chunk;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.event.MapKeySet;
import dev.sediment.event.OtlpField;
import dev.sediment.event.RecordEditor;

/// Adds the fields of an OpenTelemetry group, from Fluent Bit or the OTLP receiver, to its records.
/// Not thread-safe.
///
/// | In the start marker | Field |
/// |---|---|
/// | `resource.attributes` | `resource`; its `service.name` also as `service_name` |
/// | `resource.schema_url` | `schema_url` |
/// | `scope.attributes` | `scope_attributes` |
/// | Any other `resource.KEY` or `scope.KEY` | `resource_KEY` or `scope_KEY` |
///
/// Scalar attributes become strings. If a record has a different value under such a name, the
/// group's field gets [OtlpField#CONFLICT_PREFIX].
final class GroupFields {
  private static final byte[] SERVICE_NAME_KEY = "service.name".getBytes(UTF_8);

  private final List<RecordEditor.Entry> fields = new ArrayList<>();
  private final RecordEditor editor = new RecordEditor();
  private final MsgpackCursor cursor = new MsgpackCursor();
  private final MsgpackToJson jsonWriter = new MsgpackToJson();
  private final RecordEditor.Entry[] entries;
  private final MapKeySet recordKeys = new MapKeySet();
  private final MsgpackWriter recordWriter = new MsgpackWriter();
  private final Event editedEvent = new Event();

  /// The fields as a msgpack map.
  private final byte[] encodedFields;

  /// Reads the start marker's record, a well-formed map at `recordOffset`.
  GroupFields(byte[] bytes, int recordOffset) {
    readSection(bytes, recordOffset, "resource");
    readSection(bytes, recordOffset, "scope");
    entries = fields.toArray(RecordEditor.Entry[]::new);
    recordWriter.openMap();
    for (RecordEditor.Entry field : fields) {
      recordWriter.writeString(field.key(), 0, field.key().length);
      recordWriter.writeRaw(field.encodedValue(), 0, field.encodedValue().length);
    }
    encodedFields = recordWriter.closeContainer(0, fields.size()).toByteArray();
  }

  /// Gives the values in the record of `marker`, a reject, the names that they would have in the
  /// group's records, so that the same `remove` rules match them.
  static void renameMarkerFields(Event marker) {
    var in = new MsgpackCursor(marker.bytes, marker.start);
    var out = new MsgpackWriter();
    int mapStart = out.openMap();
    int fieldCount = 0;
    for (int remaining = in.readMapHeader(); remaining > 0; remaining--) {
      int keyStart = in.getPosition();
      String section = readKey(in);
      if ((section.equals("resource") || section.equals("scope"))
          && in.peekType() == ValueType.MAP) {
        for (int entryCount = in.readMapHeader(); entryCount > 0; entryCount--) {
          out.writeString(OtlpField.getGroupFieldName(section, readKey(in))).copyValue(in);
          fieldCount++;
        }
      } else {
        out.writeRaw(marker.bytes, keyStart, in.getPosition()).copyValue(in);
        fieldCount++;
      }
    }
    out.closeContainer(mapStart, fieldCount);
    marker.setRecord(out.getBytes(), 0, out.size());
  }

  /// Returns `event` with the group's fields, valid until the next call.
  Event addFields(Event event) {
    if (event.error != null) {
      return event;
    }
    recordKeys.readKeys(event.bytes, event.start, -1);
    for (int index = 0; index < entries.length; index++) {
      byte[] key = fields.get(index).key();
      if (recordKeys.contains(key, 0, key.length)) {
        return addConflictingFields(event);
      }
    }
    int entryCount = cursor.reset(event.bytes, event.start).readMapHeader();
    recordWriter.clear().openMap();
    recordWriter.writeRaw(event.bytes, cursor.getPosition(), event.end);
    cursor.reset(encodedFields, 0);
    recordWriter.closeContainer(0, entryCount + cursor.readMapHeader());
    recordWriter.writeRaw(encodedFields, cursor.getPosition(), encodedFields.length);
    return editedEvent.copyFrom(event).setRecord(recordWriter.getBytes(), 0, recordWriter.size());
  }

  /// Like [#addFields], for a reject with a well-formed record. Unless that is a map, the fields
  /// become its metadata.
  Event addFieldsToReject(Event event) {
    if (cursor.reset(event.bytes, event.start).peekType() != ValueType.MAP) {
      return event.setMetadata(encodedFields, 0, fields.isEmpty() ? 0 : encodedFields.length);
    }
    String reason = event.error;
    event.error = null;
    Event reject = addFields(event);
    reject.error = reason;
    return reject;
  }

  private Event addConflictingFields(Event event) {
    for (int index = 0; index < entries.length; index++) {
      RecordEditor.Entry entry = fields.get(index);
      while (hasDifferentValue(event, entry)) {
        byte[] key = (OtlpField.CONFLICT_PREFIX + new String(entry.key(), UTF_8)).getBytes(UTF_8);
        entry = new RecordEditor.Entry(key, entry.encodedValue());
      }
      entries[index] = entry;
    }
    return editor.putIfAbsent(event, entries);
  }

  private boolean hasDifferentValue(Event event, RecordEditor.Entry entry) {
    if (!cursor.reset(event.bytes, event.start).seekToKey(entry.key())) {
      return false;
    }
    int valueStart = cursor.getPosition();
    cursor.skip();
    byte[] value = entry.encodedValue();
    return !Arrays.equals(event.bytes, valueStart, cursor.getPosition(), value, 0, value.length);
  }

  private void readSection(byte[] bytes, int recordOffset, String section) {
    var in = new MsgpackCursor(bytes, recordOffset);
    if (!in.seekToKey(section.getBytes(UTF_8)) || in.peekType() != ValueType.MAP) {
      return;
    }
    for (int remaining = in.readMapHeader(); remaining > 0; remaining--) {
      String key = readKey(in);
      String name = OtlpField.getGroupFieldName(section, key);
      if (key.equals("attributes") && in.peekType() == ValueType.MAP) {
        readAttributes(in, name);
      } else {
        addField(name, new MsgpackWriter().copyValue(in));
      }
    }
  }

  private static String readKey(MsgpackCursor in) {
    return in.peekType() == ValueType.STRING
        ? in.readString()
        : new MsgpackToJson().writeUnquoted(in).toString();
  }

  private void readAttributes(MsgpackCursor in, String name) {
    int entryCount = in.readMapHeader();
    var out = new MsgpackWriter().writeMapHeader(entryCount);
    for (int remaining = entryCount; remaining > 0; remaining--) {
      copyAsString(in, out);
      switch (in.peekType()) {
        // A container is not yet JSON text, whose escapes would hide its strings from `mask`.
        case NIL, ARRAY, MAP -> out.copyValue(in);
        default -> copyAsString(in, out);
      }
    }
    if (name.equals("resource") && cursor.reset(out.getBytes(), 0).seekToKey(SERVICE_NAME_KEY)) {
      addField("service_name", new MsgpackWriter().copyValue(cursor));
    }
    addField(name, out);
  }

  /// Copies a string, or the text that a string column stores for any other value.
  private MsgpackWriter copyAsString(MsgpackCursor in, MsgpackWriter out) {
    if (in.peekType() == ValueType.STRING) {
      return out.copyValue(in);
    }
    jsonWriter.clear().writeUnquoted(in);
    return out.writeString(jsonWriter.getBytes(), 0, jsonWriter.size());
  }

  private void addField(String name, MsgpackWriter value) {
    if (!cursor.reset(value.getBytes(), 0).skipAndCheckEmpty()) {
      fields.add(new RecordEditor.Entry(name.getBytes(UTF_8), value.toByteArray()));
    }
  }
}
