package dev.sediment.event;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sediment.event.RecordEditor.Entry;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Test;

class RecordEditorTest {
  private final RecordEditor editor = new RecordEditor();

  @Test
  void addsOnlyMissingFieldsAndLeavesInputUnchanged() {
    Event event = TestEvents.of("t", "{\"a\":null}");
    Entry[] entries = {
      Entry.of("a", "x"), Entry.of("b", 1), Entry.of("c", 0.5), Entry.of("d", true)
    };

    assertThat(TestEvents.toJson(editor.putIfAbsent(event, entries)))
        .isEqualTo("{\"a\":null,\"b\":1,\"c\":0.5,\"d\":true}");
    assertThat(TestEvents.toJson(event)).isEqualTo("{\"a\":null}");
  }

  @Test
  void replacesEveryFieldWithSameKey() {
    Event event = TestEvents.of("t", "{\"a\":1,\"b\":{\"a\":2},\"a\":3}");

    assertThat(TestEvents.toJson(editor.put(event, Entry.of("a", "x"))))
        .isEqualTo("{\"b\":{\"a\":2},\"a\":\"x\"}");
  }

  @Test
  void returnsRejectUnchanged() {
    var reject = new Event();
    reject.error = "not a map";

    assertThat(editor.put(reject, Entry.of("a", 1))).isSameAs(reject);
    assertThat(editor.putIfAbsent(reject, new Entry[] {Entry.of("a", 1)})).isSameAs(reject);
  }
}
