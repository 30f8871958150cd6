package dev.sediment.schema.coerce;

import static dev.sediment.schema.coerce.Coercer.CoercionResult.EXACT;
import static dev.sediment.schema.coerce.Coercer.CoercionResult.FAILED;
import static dev.sediment.schema.coerce.Coercer.CoercionResult.LOSSY;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.codec.number.Numbers;
import dev.sediment.schema.Type;
import org.jspecify.annotations.Nullable;

/// Coercers for boolean and numeric columns. In exact mode a string is accepted only in its value's
/// canonical format, so that `007` and `1.10` are never rewritten.
final class NumberCoercers {
  private NumberCoercers() {}

  static final class BooleanCoercer extends Coercer {
    private final boolean isExact;

    BooleanCoercer(boolean isExact) {
      this.isExact = isExact;
    }

    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      return switch (cursor.peekType()) {
        case BOOLEAN -> setExactResult(cursor.readBoolean() ? 1 : 0);
        case STRING -> parseToken(readShortString(cursor));
        case INTEGER -> parseToken(Long.toString(cursor.readLong()));
        default -> FAILED;
      };
    }

    private CoercionResult parseToken(String token) {
      if (isExact && !token.equals("true") && !token.equals("false")) {
        return FAILED;
      }
      return switch (token.strip().toLowerCase(Locale.ROOT)) {
        case "true", "t", "yes", "1" -> setExactResult(1);
        case "false", "f", "no", "0" -> setExactResult(0);
        default -> FAILED;
      };
    }
  }

  static final class IntegerCoercer extends Coercer {
    private final long maxValue;
    private final boolean isExact;

    IntegerCoercer(long maxValue, boolean isExact) {
      this.maxValue = maxValue;
      this.isExact = isExact;
    }

    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      return cursor.peekType() == ValueType.INTEGER
          ? checkRange(cursor.readLong())
          : coerceFromOtherType(cursor);
    }

    private CoercionResult coerceFromOtherType(MsgpackCursor cursor) {
      if (cursor.peekType() == ValueType.FLOAT) {
        double value = cursor.readDouble();
        // Above 2^53 the printed digits of a double differ from its exact value.
        boolean isIntegral = isExact ? Numbers.isIntegral(value) : value == Math.rint(value);
        return isIntegral && value < 0x1p63 && value >= -0x1p63 ? checkRange((long) value) : FAILED;
      }
      int start = cursor.getPosition();
      BigInteger value = toUnscaledValue(Numbers.readDecimal(cursor), 0);
      if (value == null || value.bitLength() >= Long.SIZE) {
        return FAILED;
      }
      cursor.seek(start);
      boolean isCanonical = readShortString(cursor).equals(Long.toString(value.longValue()));
      return isCanonical || !isExact ? checkRange(value.longValue()) : FAILED;
    }

    private CoercionResult checkRange(long value) {
      return value <= maxValue && value >= ~maxValue ? setExactResult(value) : FAILED;
    }
  }

  static final class DoubleCoercer extends Coercer {
    private final boolean isExact;

    DoubleCoercer(boolean isExact) {
      this.isExact = isExact;
    }

    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      return cursor.peekType() == ValueType.FLOAT
          ? setDoubleResult(cursor.readDouble())
          : coerceFromOtherType(cursor);
    }

    private CoercionResult coerceFromOtherType(MsgpackCursor cursor) {
      int start = cursor.getPosition();
      ValueType type = cursor.peekType();
      if (type == ValueType.INTEGER) {
        long integer = cursor.readLong();
        if (Numbers.isSafeInteger(integer)) {
          return setDoubleResult((double) integer);
        }
        cursor.seek(start);
      }
      BigDecimal decimal = Numbers.readDecimal(cursor);
      double value = decimal == null ? Double.NaN : decimal.doubleValue();
      if (decimal == null || Double.isInfinite(value) || (isExact && type != ValueType.STRING)) {
        return FAILED;
      }
      setDoubleResult(value);
      var roundedValue = BigDecimal.valueOf(value);
      if (!isExact) {
        return roundedValue.compareTo(decimal) == 0 ? EXACT : LOSSY;
      }
      cursor.seek(start);
      String canonicalString = roundedValue.stripTrailingZeros().toPlainString();
      return readShortString(cursor).equals(canonicalString) && Math.abs(value) <= 0x1p53
          ? EXACT
          : FAILED;
    }

    private CoercionResult setDoubleResult(double value) {
      return setExactResult(Double.doubleToLongBits(value));
    }
  }

  static final class FloatCoercer extends Coercer {
    private final DoubleCoercer doubleCoercer = new DoubleCoercer(false);

    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      CoercionResult result = doubleCoercer.coerce(cursor);
      double doubleValue = Double.longBitsToDouble(doubleCoercer.longValue);
      float floatValue = (float) doubleValue;
      if (result == FAILED || (Float.isInfinite(floatValue) && Double.isFinite(doubleValue))) {
        return FAILED;
      }
      longValue = Float.floatToIntBits(floatValue);
      boolean isLossless =
          Double.compare(floatValue, doubleValue) == 0
              || Double.parseDouble(Float.toString(floatValue)) == doubleValue;
      return isLossless ? result : LOSSY;
    }
  }

  static final class DecimalCoercer extends Coercer {
    private final Type.Decimal type;
    private final BigInteger unscaledLimit;

    DecimalCoercer(Type.Decimal type) {
      this.type = type;
      this.unscaledLimit = BigInteger.TEN.pow(type.precision());
    }

    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      int start = cursor.getPosition();
      if (cursor.peekType() == ValueType.FLOAT && type.isShortDecimal()) {
        double value = cursor.readDouble();
        double scaleFactor = Numbers.getPowerOfTen(type.scale());
        double unscaledValue = Math.rint(value * scaleFactor);
        int digitCount = Math.min(type.precision(), Numbers.MAX_SAFE_DOUBLE_DIGITS);
        if (unscaledValue / scaleFactor == value
            && Math.abs(unscaledValue) < Numbers.getPowerOfTen(digitCount)) {
          return setExactResult((long) unscaledValue);
        }
        cursor.seek(start);
      }
      BigInteger unscaledValue = toUnscaledValue(Numbers.readDecimal(cursor), type.scale());
      if (unscaledValue == null || unscaledValue.abs().compareTo(unscaledLimit) >= 0) {
        return FAILED;
      }
      if (type.isShortDecimal()) {
        return setExactResult(unscaledValue.longValue());
      }
      byte[] minimalBytes = unscaledValue.toByteArray();
      byte[] fixedBytes = new byte[type.getByteLength()];
      int signByteCount = fixedBytes.length - minimalBytes.length;
      Arrays.fill(fixedBytes, 0, signByteCount, (byte) (unscaledValue.signum() < 0 ? -1 : 0));
      System.arraycopy(minimalBytes, 0, fixedBytes, signByteCount, minimalBytes.length);
      return setExactResult(fixedBytes, 0, fixedBytes.length);
    }
  }

  /// Returns `number` in units of `10^-scale`, or null if that would require rounding.
  private static @Nullable BigInteger toUnscaledValue(@Nullable BigDecimal number, int scale) {
    if (number == null || (number.scale() > scale && number.stripTrailingZeros().scale() > scale)) {
      return null;
    }
    return number.movePointRight(scale).toBigInteger();
  }
}
