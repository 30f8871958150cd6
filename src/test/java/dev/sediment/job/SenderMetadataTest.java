package dev.sediment.job;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.commit.FileNotifier;
import dev.sediment.route.Router;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.TestEvents;
import dev.sediment.testing.TestRouters;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/// Sender metadata reaches `_meta` even if it has the keys of a stored source location.
class SenderMetadataTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "{\"sediment_file\":\"a\"}",
        "{\"sediment_file\":\"a\",\"line\":7}",
        "{\"sediment_file\":\"a\",\"host\":\"b\"}"
      })
  void survivesConversionAndRepeatedReplay(String metadataJson, @TempDir Path directory)
      throws IOException {
    String strictSettings = "defaults { columns = \"id int\", strict = true, remove = pin }";
    byte[] metadata = TestEvents.toMsgpack(metadataJson);
    var fixture = new LocalTableFixture(directory);
    fixture.deliverChunk(
        strictSettings,
        Stream.of("{\"id\":1}", "{\"id\":\"x\"}")
            .map(record -> TestEvents.of("t", record).setMetadata(metadata, 0, metadata.length))
            .toList());

    for (String settings : List.of(strictSettings, "defaults.columns = \"id int\"")) {
      Router router = TestRouters.parse(settings);
      new ReplayJob(fixture.store, router, router.getTable("t"), false, FileNotifier.NONE)
          .run(Files.createTempDirectory(directory, "replay"));
    }

    assertThat(DuckDb.queryStrings("SELECT _meta FROM " + fixture.getTableSql("t")))
        .containsExactly(metadataJson, metadataJson);
  }
}
