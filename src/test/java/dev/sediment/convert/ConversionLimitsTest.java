package dev.sediment.convert;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.convert.OutputFile.Kind;
import dev.sediment.event.Event;
import dev.sediment.schema.Types;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/// Tests that one extreme record affects neither its chunk nor the size of its table's schema.
class ConversionLimitsTest {
  @TempDir Path directory;

  @Test
  void rejectsEventWhoseMetadataExceedsJsonLimit() throws IOException {
    byte[] metadata = TestEvents.toMsgpack("{\"m\":\"" + "\\u0001".repeat(1_500_000) + "\"}");
    List<Event> events =
        List.of(
            TestEvents.of("t", "{\"n\":1}"),
            TestEvents.of("t", "{\"n\":2}").setMetadata(metadata, 0, metadata.length));

    ConversionResult result = new TestTable(directory).write(TestEvents.createSource(events));

    assertThat(result.getRowCount(Kind.DATA)).isEqualTo(1);
    assertThat(result.getRowCount(Kind.REJECTS)).isEqualTo(1);
  }

  /// With an offset, the record is in a spilled partition.
  @ParameterizedTest
  @ValueSource(ints = {0, 3600})
  void rejectsRecordThatMakesWriterThrow(int offsetSeconds) throws IOException {
    var fixture = new LocalTableFixture(directory);
    fixture.deliverChunk("", List.of(TestEvents.of("t", "{\"n\":0}")));
    // A map header without its entry violates the contract of Event, so every reader of it throws.
    byte[] truncatedMap = {(byte) 0x8f};
    Instant time = TestEvents.TIME.plusSeconds(offsetSeconds);
    List<Event> events =
        List.of(
            TestEvents.of("t", "{\"n\":1}"),
            TestEvents.of("t", time, "{\"n\":2}").setMetadata(truncatedMap, 0, 1),
            TestEvents.of("t", time, "{\"n\":3}"));

    ChunkResult result = fixture.deliverChunk("", events);

    assertThat(result.files())
        .filteredOn(file -> file.kind() == Kind.REJECTS)
        .extracting(OutputFile::rowCount)
        .containsExactly(1L);
    assertThat(DuckDb.queryStrings("SELECT n FROM " + fixture.getTableSql("t") + " ORDER BY n"))
        .containsExactly("0", "1", "3");
  }

  @Test
  void writesFieldsPastSchemaSizeLimitToRest() throws IOException {
    var record = new StringJoiner(",", "{", "}");
    for (int n = 0; n < 190; n++) {
      String key = "'k" + n + "x".repeat(240) + "':";
      record.add((key + "{").repeat(11) + key + "'v" + n + "'" + "}".repeat(11));
    }
    var table = new TestTable(directory);

    table.write(record.toString());

    assertThat(Types.estimateHeapBytes(table.readStoredSchema())).isBetween(900_000L, 1L << 20);
    int leafCount = Types.countLeaves(table.readStoredSchema());
    assertThat(table.readColumn("len(json_keys(_rest))")).containsExactly("" + (190 - leafCount));
  }
}
