package dev.sediment.table;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StoreLayoutTest {
  @Test
  void formatsStoredKeys() {
    String stem = StoreLayout.formatFileStem(Instant.parse("2027-01-02T03:04:05Z"), "id");

    assertThat(StoreLayout.formatDataKey("t", "p=1/", stem, 7))
        .isEqualTo("t/p=1/20270102T030405Z-id-7.parquet");
    assertThat(StoreLayout.formatDataKey("", "", "id", 0)).isEqualTo("id-0.parquet");
    assertThat(StoreLayout.formatRejectsKey("t", "id")).isEqualTo("_rejects/t/id.jsonl.gz");
    assertThat(StoreLayout.getSequencerKey("t")).isEqualTo("_commits/t/turn");
    assertThat(StoreLayout.getOverwriteMarkerKey("t")).isEqualTo("t/_overwritten");
    assertThat(StoreLayout.INTERNAL_PREFIXES)
        .containsExactly(
            "_batches/", "_commits/", "_notes/", "_rejects/", "_schemas/", "_staging/");
  }

  @ParameterizedTest
  @CsvSource({
    "t/20270102T030405Z-id-0.parquet, true",
    "t/20270102T030405Z-convert-id-0.parquet, false",
    "t/part-0.parquet, false"
  })
  void preservesWriterTypeInCompactedFileName(String sourceKey, boolean isDaemonFile) {
    String fileId = StoreLayout.formatCompactedFileId(List.of(sourceKey), "a".repeat(32));
    String key = StoreLayout.formatDataKey("t", "", fileId, 0);

    assertThat(StoreLayout.isDaemonFile(sourceKey)).isEqualTo(isDaemonFile);
    assertThat(StoreLayout.isDaemonFile(key)).isEqualTo(isDaemonFile);
    assertThat(StoreLayout.hasUniqueName(key)).isTrue();
  }
}
