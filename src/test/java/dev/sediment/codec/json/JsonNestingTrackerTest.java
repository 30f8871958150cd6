package dev.sediment.codec.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

class JsonNestingTrackerTest {
  private static final String SIGNIFICANT_BYTES = "\"\"\"\\\\,,[]{}";

  @Test
  void findsSameDelimitersAsBytewiseScanAcrossRandomSplits() {
    var random = new Random(1);
    for (int iteration = 0; iteration < 5000; iteration++) {
      byte[] json = generateInput(random);
      var tracker = new JsonNestingTracker();
      tracker.consumeAndCheckElementEnd(json[0]);
      List<Integer> offsets = new ArrayList<>();

      for (int start = 1; start < json.length; ) {
        int end = Math.min(json.length, start + 1 + random.nextInt(60));
        int offset = tracker.findElementEnd(json, start, end);
        if (offset < end) {
          offsets.add(offset);
        }
        start = Math.min(offset + 1, end);
      }

      assertThat(offsets).as(new String(json, ISO_8859_1)).isEqualTo(findDelimitersBytewise(json));
    }
  }

  private static byte[] generateInput(Random random) {
    byte[] json = new byte[300];
    random.nextBytes(json);
    int maxGap = random.nextInt(2, 20);
    for (int offset = 0; offset < json.length; offset += random.nextInt(1, maxGap)) {
      json[offset] = (byte) SIGNIFICANT_BYTES.charAt(random.nextInt(SIGNIFICANT_BYTES.length()));
    }
    Arrays.fill(json, 0, 2, (byte) '[');
    return json;
  }

  private static List<Integer> findDelimitersBytewise(byte[] json) {
    var tracker = new JsonNestingTracker();
    List<Integer> offsets = new ArrayList<>();
    for (int offset = 0;
        offset == 0 || (offset < json.length && tracker.getDepth() > 0);
        offset++) {
      if (tracker.consumeAndCheckElementEnd(json[offset])) {
        offsets.add(offset);
      }
    }
    return offsets;
  }
}
