package dev.sediment.job;

import static dev.sediment.testing.TestEvents.quoteJson;
import static dev.sediment.transform.TransformsTest.applyTransforms;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.commit.FileNotifier;
import dev.sediment.route.Router;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.LocalTableFixture;
import dev.sediment.testing.TestEvents;
import dev.sediment.testing.TestRouters;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/// A parser that does not consume the entire line retains it, without the removed groups.
class UnconsumedTextTest {
  private static final String PATTERN =
      "parse.pattern = \"\"\"^(?<level>[A-Z]+) \\[(?<job>[^]]+)] (?<text>.*)\"\"\"";
  private static final String LINE = "ERROR [billing] failed\njava.lang.X: y\n\tat z";

  @TempDir Path directory;

  @Test
  void storesStackTraceAfterMatch() throws IOException {
    var fixture = new LocalTableFixture(directory);

    fixture.deliverChunk(
        "defaults." + PATTERN,
        List.of(
            TestEvents.of("t", createRecord(LINE)),
            TestEvents.of("t", createRecord("INFO [billing] done\r\n"))));

    assertThat(
            DuckDb.queryStrings(
                "SELECT concat_ws('|', level, job, text, log) FROM " + fixture.getTableSql("t")))
        .containsExactly("ERROR|billing|failed|" + LINE, "INFO|billing|done");
  }

  @Test
  void appliesMaskAndRemoveToRetainedLine() {
    String settings = PATTERN + "\nremove = [job, \"**.password\"], mask = [\"[0-9]{16}\"]";
    String line = "ERROR [billing] 4111111111111111\npassword=hunter2 4111111111111111\n\tat z";

    assertThat(applyTransforms(settings, createRecord(line)))
        .contains("ERROR [***] ***", "at z")
        .doesNotContain("billing", "4111", "hunter2");
  }

  @Test
  void retainsTextAroundJsonAndLtsv() {
    String jsonRecord = createRecord("{\"a\":1}\n\tat z");
    String ltsvRecord = createRecord("a:1\tb:failed\n\tat z");

    assertThat(applyTransforms("parse.format = json", jsonRecord)).isEqualTo(jsonRecord);
    assertThat(applyTransforms("parse.format = ltsv", ltsvRecord)).isEqualTo(ltsvRecord);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          ^ann (?<pin>\\d+)                 ; ann 123 logged in    ; ann *** logged in
          %(?<pin>\\d+)                     ; a %123 b %456 c      ; a %*** b %*** c
          %(?<pin>\\d+)                     ; before %123          ; before %
          (?<pin>\\d(?<key>\\d)\\d)         ; a 123 b              ; a *** b
          (?:%(?<pin>\\d+)|@(?<key>\\d+))+  ; a @123%456 b         ; a @***%*** b
          ^a(?<pin>\\d*)(?<key>x)?          ; a b                  ; a b
          """)
  void excludesRemovedGroupsFromRetainedLine(String pattern, String line, String expectedLine) {
    String settings = "remove = [pin, key], parse.pattern = " + quoteJson(pattern);

    assertThat(applyTransforms(settings, createRecord(line))).isEqualTo(createRecord(expectedLine));
  }

  @ParameterizedTest
  @CsvSource({"true,''", "false,''", "true,remove = job"})
  void replaysRetainedLineWithoutDuplicateFields(boolean wasParsed, String newSetting)
      throws IOException {
    var fixture = new LocalTableFixture(directory);
    fixture.deliverChunk(
        "defaults { columns = \"id int not null\", strict = true\n%s }"
            .formatted(wasParsed ? PATTERN : ""),
        List.of(TestEvents.of("t", createRecord(LINE))));
    Router router =
        TestRouters.parse(
            "defaults { columns = \"id int\"\n%s\n%s }".formatted(PATTERN, newSetting));

    new ReplayJob(fixture.store, router, router.getTable("t"), false, FileNotifier.NONE)
        .run(Files.createDirectory(directory.resolve("replay")));

    String expectedRest =
        newSetting.isEmpty()
            ? "{\"log\":%s,\"level\":\"ERROR\",\"job\":\"billing\",\"text\":\"failed\"}"
                .formatted(quoteJson(LINE))
            : "{\"log\":%s,\"level\":\"ERROR\",\"text\":\"failed\"}"
                .formatted(quoteJson(LINE.replace("billing", "***")));
    assertThat(DuckDb.queryStrings("SELECT _rest FROM " + fixture.getTableSql("t")))
        .containsExactly(expectedRest);
  }

  private static String createRecord(String line) {
    return "{\"log\":" + quoteJson(line) + "}";
  }
}
