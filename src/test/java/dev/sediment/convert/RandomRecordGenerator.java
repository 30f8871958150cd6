package dev.sediment.convert;

import static org.msgpack.value.ValueFactory.newArray;
import static org.msgpack.value.ValueFactory.newBinary;
import static org.msgpack.value.ValueFactory.newBoolean;
import static org.msgpack.value.ValueFactory.newExtension;
import static org.msgpack.value.ValueFactory.newFloat;
import static org.msgpack.value.ValueFactory.newInteger;
import static org.msgpack.value.ValueFactory.newMap;
import static org.msgpack.value.ValueFactory.newNil;
import static org.msgpack.value.ValueFactory.newString;

import module java.base;

import org.msgpack.core.MessageBufferPacker;
import org.msgpack.core.MessagePack;
import org.msgpack.value.Value;

/// Generates nested records of one random schema, from which a fraction `outlierRatio` of the
/// values deviate.
final class RandomRecordGenerator {
  private static final List<String> KEYS =
      List.of("a", "A", "b", "a.b", "a_b", "", "注文", "_rest", "a__string", "labels", "$bytes");
  private static final List<String> STRINGS =
      List.of("", "7", "007", "1.5", "1.10", "true", "n/a", "{}", "line\n\"two\"\\", "😀");

  private final Random random;
  private final double outlierRatio;
  private final Supplier<Value> recordSupplier;

  RandomRecordGenerator(Random random, double outlierRatio) {
    this.random = random;
    this.outlierRatio = outlierRatio;
    this.recordSupplier = createObjectSupplier(3, 8);
  }

  Value nextRecord() {
    return recordSupplier.get();
  }

  static byte[] pack(Value value) {
    try (MessageBufferPacker packer = MessagePack.newDefaultBufferPacker()) {
      packer.packValue(value);
      return packer.toByteArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Supplier<Value> createValueSupplier(int depth) {
    int choice = random.nextInt(depth == 0 ? 1 : 4);
    Supplier<Value> regularSupplier =
        choice == 2
            ? createListSupplier(depth - 1)
            : choice == 3 ? createObjectSupplier(depth - 1, 3) : createScalarSupplier();
    return () -> {
      if (random.nextDouble() < outlierRatio) {
        return random.nextBoolean() ? nextOutlier() : createValueSupplier(1).get();
      }
      return random.nextInt(20) == 0 ? newNil() : regularSupplier.get();
    };
  }

  private Supplier<Value> createListSupplier(int depth) {
    Supplier<Value> elementSupplier = createValueSupplier(depth);
    return () -> newArray(Stream.generate(elementSupplier).limit(random.nextInt(4)).toList());
  }

  private Supplier<Value> createObjectSupplier(int depth, int maxFields) {
    List<Supplier<Stream<Value>>> fields = new ArrayList<>();
    for (int remaining = 1 + random.nextInt(maxFields); remaining > 0; remaining--) {
      Value key = newString(pickRandom(KEYS));
      Supplier<Value> valueSupplier = createValueSupplier(depth);
      double presenceProbability = pickRandom(List.of(1.0, 1.0, 0.5, 0.02));
      fields.add(() ->
          random.nextDouble() >= presenceProbability
              ? Stream.empty()
              : Stream.of(
                  random.nextDouble() < outlierRatio / 4 ? nextOutlier() : key,
                  valueSupplier.get()));
    }
    return () -> newMap(fields.stream().flatMap(Supplier::get).toArray(Value[]::new));
  }

  private Supplier<Value> createScalarSupplier() {
    // A small range fits a dictionary, a large range overflows it, and a growing range overflows it
    // late.
    long[] range = {pickRandom(List.of(1L, 3L, 300L, 1L << 50))};
    long rangeIncrement = pickRandom(List.of(0L, 0L, 3L));
    Supplier<Long> numberSupplier =
        () -> random.nextLong(range[0] += rangeIncrement) - range[0] / 2;
    return switch (random.nextInt(6)) {
      case 0 -> () -> newBoolean(random.nextBoolean());
      case 1 -> () -> newInteger(numberSupplier.get());
      case 2 -> () -> newFloat(numberSupplier.get() / 7.0);
      case 3 -> () -> newString(Instant.ofEpochMilli(numberSupplier.get() % (1L << 42)).toString());
      default -> () -> newString("é" + numberSupplier.get());
    };
  }

  private Value nextOutlier() {
    return switch (random.nextInt(9)) {
      case 0 -> newInteger(BigInteger.TWO.pow(64).subtract(BigInteger.ONE));
      case 1 -> newInteger(random.nextLong());
      case 2 ->
          newFloat(pickRandom(List.of(Double.NaN, Double.NEGATIVE_INFINITY, 3.0, 1e300, 0x1p60)));
      case 3 -> newBinary(new byte[] {'x', (byte) random.nextInt()});
      case 4 -> newExtension((byte) 9, new byte[] {(byte) random.nextInt()});
      case 5 -> random.nextBoolean() ? newMap(new Value[0]) : newArray(List.of());
      default -> newString(pickRandom(STRINGS));
    };
  }

  private <T> T pickRandom(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
