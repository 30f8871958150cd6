package dev.sediment.parquet.reader;

import static dev.sediment.codec.time.TimestampParser.SECONDS_PER_DAY;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.io.NumberInput;
import dev.sediment.codec.msgpack.MsgpackWriter;
import java.time.LocalDate;

/// Writes logical values from Parquet and Avro files in readable forms that round-trip through
/// their column types: dates and timestamps as RFC 3339 strings. Not thread-safe.
public final class LogicalValueFormatter {
  private final byte[] buffer = new byte[40];
  private long cachedEpochDay = Long.MIN_VALUE;
  private int dateLength;

  /// Writes 1.1f as 1.1, where plain widening would give 1.100000023841858.
  public static void writeFloat(float value, MsgpackWriter out) {
    double shortestValue = NumberInput.parseDouble(Float.toString(value), true);
    out.writeDouble((float) shortestValue == value ? shortestValue : value);
  }

  public void writeDate(long epochDay, MsgpackWriter out) {
    formatDate(epochDay);
    out.writeString(buffer, 0, dateLength);
  }

  /// Writes `epochValue` units since the epoch, with a Z suffix if `isUtc`.
  public void writeTimestamp(
      long epochValue, long unitsPerSecond, boolean isUtc, MsgpackWriter out) {
    long nano = Math.floorMod(epochValue, unitsPerSecond) * (1_000_000_000 / unitsPerSecond);
    writeInstant(Math.floorDiv(epochValue, unitsPerSecond), (int) nano, isUtc, out);
  }

  void writeInstant(long epochSecond, int nano, boolean isUtc, MsgpackWriter out) {
    formatDate(Math.floorDiv(epochSecond, SECONDS_PER_DAY));
    int secondOfDay = Math.floorMod(epochSecond, SECONDS_PER_DAY);
    int end = appendDigits(dateLength, 'T', secondOfDay / 3600, 2);
    end = appendDigits(end, ':', secondOfDay / 60 % 60, 2);
    end = appendDigits(end, ':', secondOfDay % 60, 2);
    end = appendDigits(end, '.', nano, 9);
    end -= nano % 1_000_000 == 0 ? 6 : nano % 1_000 == 0 ? 3 : 0;
    buffer[end] = 'Z';
    out.writeString(buffer, 0, isUtc ? end + 1 : end);
  }

  private void formatDate(long epochDay) {
    if (epochDay != cachedEpochDay) {
      byte[] dateBytes = LocalDate.ofEpochDay(epochDay).toString().getBytes(ISO_8859_1);
      System.arraycopy(dateBytes, 0, buffer, 0, dateBytes.length);
      dateLength = dateBytes.length;
      cachedEpochDay = epochDay;
    }
  }

  private int appendDigits(int offset, char separator, int value, int digitCount) {
    buffer[offset] = (byte) separator;
    for (int i = offset + digitCount, remaining = value; i > offset; i--, remaining /= 10) {
      buffer[i] = (byte) ('0' + remaining % 10);
    }
    return offset + digitCount + 1;
  }
}
