package dev.sediment.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.event.EventSource;

/// Converts between events and JSON.
public final class TestEvents {
  public static final Instant TIME = Instant.parse("2027-01-01T10:30:00Z");

  private TestEvents() {}

  public static Event of(String tag, String json) {
    return of(tag, TIME, json);
  }

  public static Event of(String tag, Instant time, String json) {
    return of(tag, time, toMsgpack(json));
  }

  /// Pads `record` so that it is a slice of a larger array, as in every real source.
  public static Event of(String tag, Instant time, byte[] record) {
    byte[] paddedRecord = new byte[record.length + 6];
    System.arraycopy(record, 0, paddedRecord, 3, record.length);
    var event = new Event().setRecord(paddedRecord, 3, 3 + record.length);
    event.tag = tag;
    event.epochSecond = time.getEpochSecond();
    event.nano = time.getNano();
    return event;
  }

  public static byte[] toMsgpack(String json) {
    byte[] jsonBytes = json.getBytes(UTF_8);
    var writer = new MsgpackWriter();
    if (!new JsonToMsgpack().convert(jsonBytes, 0, jsonBytes.length, writer)) {
      throw new AssertionError("not JSON: " + json);
    }
    return writer.toByteArray();
  }

  public static String quoteJson(String value) {
    return new MsgpackToJson()
        .writeValue(new MsgpackCursor(new MsgpackWriter().writeString(value).getBytes(), 0))
        .toString();
  }

  public static String toJson(Event event) {
    return new MsgpackToJson().writeValue(new MsgpackCursor(event.bytes, event.start)).toString();
  }

  public static EventSource createSource(List<Event> events) {
    return sink -> {
      for (Event event : events) {
        if (!sink.accept(event)) {
          return false;
        }
      }
      return true;
    };
  }
}
