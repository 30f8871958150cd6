package dev.sediment.convert;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.event.RecordEditor;
import dev.sediment.schema.Field;
import dev.sediment.table.TableSpec;
import org.jspecify.annotations.Nullable;

/// Applies defaults and required constraints to declared columns that are partition keys. These
/// columns are not in the files, so the Parquet writer cannot do it. Not thread-safe.
final class PartitionColumns {
  private final List<Field> requiredColumns = new ArrayList<>();
  private final List<byte[]> requiredKeys = new ArrayList<>();
  private final RecordEditor.Entry[] defaults;
  private final RecordEditor editor = new RecordEditor();
  private final MsgpackCursor cursor = new MsgpackCursor();

  PartitionColumns(TableSpec table) {
    Set<String> partitionFields = table.partitionLayout().getPathFields();
    List<RecordEditor.Entry> entries = new ArrayList<>();
    for (Field field : table.declaredSchema().columns().fields()) {
      if (!partitionFields.contains(field.source())) {
        continue;
      }
      byte[] key = field.source().getBytes(UTF_8);
      if (field.required()) {
        requiredColumns.add(field);
        requiredKeys.add(key);
      }
      if (field.defaultJson() != null) {
        byte[] json = field.defaultJson().getBytes(UTF_8);
        var value = new MsgpackWriter();
        new JsonToMsgpack().convert(json, 0, json.length, value);
        entries.add(new RecordEditor.Entry(key, value.toByteArray()));
      }
    }
    defaults = entries.toArray(RecordEditor.Entry[]::new);
  }

  /// Returns `event`, or a copy with the defaults of its missing partition keys.
  Event withDefaults(Event event) {
    return editor.putIfAbsent(event, defaults);
  }

  /// Returns the reason a strict table rejects `event`, or null. Defaults must already be applied.
  @Nullable String findViolation(Event event) {
    for (int i = 0; i < requiredKeys.size(); i++) {
      cursor.reset(event.bytes, event.start);
      if (!cursor.seekToKey(requiredKeys.get(i)) || cursor.skipNil()) {
        return "column " + requiredColumns.get(i).name() + ": a value is required";
      }
    }
    return null;
  }
}
