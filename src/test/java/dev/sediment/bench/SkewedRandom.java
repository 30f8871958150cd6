package dev.sediment.bench;

import module java.base;

/// Generates deterministic random values with the skewed distributions of real logs.

final class SkewedRandom {
  static final List<String> WORDS =
      List.of(
          ("user order cart item payment session search product review coupon address invoice"
                  + " shipment account token profile catalog stock price report export import job"
                  + " queue")
              .split(" "));

  private final SplittableRandom random;

  SkewedRandom(long seed) {
    random = new SplittableRandom(seed);
  }

  boolean nextBoolean(double probability) {
    return random.nextDouble() < probability;
  }

  int nextIntInclusive(int min, int max) {
    return random.nextInt(min, max + 1);
  }

  double nextUniform(double min, double max, int decimalCount) {
    return round(random.nextDouble(min, max), decimalCount);
  }

  double nextExponential(double mean, int decimalCount) {
    return round(random.nextExponential() * mean, decimalCount);
  }

  long nextLogNormal(double mu, double sigma) {
    return (long) Math.exp(random.nextGaussian(mu, sigma));
  }

  /// Returns a value below `bound`. Half of the values are in the lowest sixteenth of the range.
  int nextSkewedInt(int bound) {
    double uniform = random.nextDouble();
    return (int) (bound * uniform * uniform * uniform * uniform);
  }

  <T> T pickUniform(List<T> values) {
    return values.get(random.nextInt(values.size()));
  }

  <T> T pickWeighted(List<T> values, int... weightPercents) {
    int remaining = random.nextInt(100);
    int index = 0;
    while (remaining >= weightPercents[index]) {
      remaining -= weightPercents[index++];
    }
    return values.get(index);
  }

  String nextWord() {
    return WORDS.get(nextSkewedInt(WORDS.size()));
  }

  String nextWords(int min, int max) {
    var text = new StringJoiner(" ");
    for (int remaining = nextIntInclusive(min, max); remaining > 0; remaining--) {
      text.add(nextWord());
    }
    return text.toString();
  }

  String nextHex(int digitCount) {
    byte[] bytes = new byte[(digitCount + 1) / 2];
    random.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes).substring(0, digitCount);
  }

  private static double round(double value, int decimalCount) {
    double scale = Math.pow(10, decimalCount);
    return Math.round(value * scale) / scale;
  }
}
