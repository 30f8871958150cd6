package dev.sediment.convert;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.event.Event;
import dev.sediment.event.SourceLocation;
import dev.sediment.testing.TestEvents;
import dev.sediment.transform.redact.MaskRule;
import dev.sediment.transform.redact.RedactionRules;
import dev.sediment.transform.redact.Redactor;
import dev.sediment.transform.redact.RemoveRule;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/// A row's source location must reach its reject through every stage of a conversion.
class SourceLocationTest {
  @Test
  void encodesStoredKeys() {
    byte[] encoded = SourceLocation.of("a.csv", true).encode(7);

    assertThat(TestEvents.toJson(new Event().setRecord(encoded, 0, encoded.length)))
        .isEqualTo("{\"sediment_file\":\"a.csv\",\"line\":7}");
    Event decoded = SourceLocation.decode(encoded, new Event());
    assertThat(SourceLocation.describe(decoded)).isEqualTo("\"a.csv\", line 7");
    assertThat(decoded.hasMetadata()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{}",
        "{\"line\":7}",
        "{\"sediment_file\":1}",
        "{\"sediment_file\":\"a\",\"line\":\"x\"}"
      })
  void decodesOtherMapsAsSenderMetadata(String json) {
    Event decoded = SourceLocation.decode(TestEvents.toMsgpack(json), new Event());

    assertThat(decoded.sourceLocation).isNull();
    assertThat(decoded.hasMetadata()).isTrue();
  }

  @Test
  void appliesRedactionRules() {
    var rules =
        new RedactionRules(List.of(RemoveRule.parse("line")), List.of(MaskRule.parse("\\d+", "#")));
    Event event = createRow("user42.csv", 7);

    new Redactor(rules, null).redact(event);

    assertThat(SourceLocation.describe(event)).isEqualTo("\"user#.csv\"");
  }

  @Test
  void survivesSpillFile(@TempDir Path directory) throws IOException {
    List<String> locations = new ArrayList<>();
    try (var spillFile = new PartitionSpillFile(directory.resolve("spill"))) {
      spillFile.add("p/", createRow("a.csv", 1), false);
      spillFile.add("p/", TestEvents.of("t", "{}"), false);
      spillFile.add("p/", createRow("b.csv", 2), false);
      spillFile.drain("p/", (event, _) -> locations.add(SourceLocation.describe(event)));
    }

    assertThat(locations).containsExactly("\"a.csv\", line 1", "", "\"b.csv\", line 2");
  }

  private static Event createRow(String fileName, long lineNumber) {
    return TestEvents.of("t", "{}")
        .setSourceLocation(SourceLocation.of(fileName, true), lineNumber);
  }
}
