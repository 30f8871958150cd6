package dev.sediment.receiver.forward;

import static org.assertj.core.api.Assertions.assertThatCode;

import module java.base;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/// A short, seeded run of the checks in [RequestDecoderFuzz].
class MutatedCaptureTest {
  @ParameterizedTest
  @MethodSource("dev.sediment.receiver.forward.WireCaptureTest#listCaptures")
  void decodesCorruptInputIndependentlyOfReadBoundaries(String name) throws IOException {
    byte[] capture = Files.readAllBytes(WireCaptureTest.CAPTURE_DIRECTORY.resolve(name + ".bin"));
    var random = new Random(name.hashCode());
    for (int iteration = 0; iteration < 100; iteration++) {
      byte[] mutatedCapture = capture.clone();
      // Mutate mostly near the ends: the decoder branches on the envelope, not on the body.
      int distance = random.nextInt(iteration % 3 == 0 ? mutatedCapture.length : 60);
      mutatedCapture[iteration % 2 == 0 ? distance : mutatedCapture.length - 1 - distance] =
          (byte) random.nextInt();

      assertThatCode(() -> RequestDecoderFuzz.fuzzerTestOneInput(mutatedCapture))
          .as(() -> HexFormat.of().formatHex(mutatedCapture))
          .doesNotThrowAnyException();
    }
  }
}
