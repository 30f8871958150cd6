package dev.sediment.util;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ByteSearchTest {
  @Test
  void matchesIndexOfForEveryRange() {
    String input = "ab\u00ff\u0001cdefghijklmnop\0qrs\u0080tuvwx,a";
    byte[] bytes = input.getBytes(ISO_8859_1);
    for (char target : (input + "z").toCharArray()) {
      for (int end = 0; end <= bytes.length; end++) {
        for (int start = 0; start <= end + 1; start++) {
          int expectedIndex = input.substring(0, end).indexOf(target, start);
          assertThat(ByteSearch.find(bytes, start, end, target))
              .isEqualTo(expectedIndex < 0 ? end : expectedIndex);
        }
      }
    }
  }
}
