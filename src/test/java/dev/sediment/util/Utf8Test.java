package dev.sediment.util;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import org.junit.jupiter.api.Test;

class Utf8Test {
  @Test
  void matchesJdkDecoderOnCorruptedInput() {
    byte[] sample = "plain ascii run é 注文 \ud7ff\ue000 😀\udbff\udfff\u0800 tail".getBytes(UTF_8);
    var random = new Random(1);
    for (int iteration = 0; iteration < 100_000; iteration++) {
      byte[] bytes = sample.clone();
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      int start = random.nextInt(bytes.length);
      int end = start + random.nextInt(bytes.length - start + 1);
      byte[] range = Arrays.copyOfRange(bytes, start, end);
      assertThat(Utf8.isValid(bytes, start, end))
          .isEqualTo(Arrays.equals(new String(range, UTF_8).getBytes(UTF_8), range));
    }
  }
}
