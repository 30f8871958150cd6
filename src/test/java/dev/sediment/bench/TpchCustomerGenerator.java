package dev.sediment.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

/// Generates pipe-delimited rows with a header, in the schema of the TPC-H customer table.
final class TpchCustomerGenerator {
  static final String COLUMNS =
      "c_custkey bigint, c_name string, c_address string, c_nationkey int, c_phone string,"
          + " c_acctbal decimal(12,2), c_mktsegment string, c_comment string";

  private static final String HEADER =
      "c_custkey|c_name|c_address|c_nationkey|c_phone|c_acctbal|c_mktsegment|c_comment\n";
  private static final List<String> SEGMENTS =
      List.of("AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY");
  private static final String ADDRESS_CHARACTERS =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789, ";

  private TpchCustomerGenerator() {}

  static void write(long rowCount, OutputStream out) throws IOException {
    out.write(HEADER.getBytes(UTF_8));
    var random = new SkewedRandom(1);
    for (long key = 1; key <= rowCount; key++) {
      int nationKey = random.nextIntInclusive(0, 24);
      String row =
          String.format(
              Locale.ROOT,
              "%d|Customer#%09d|%s|%d|%d-%d-%d-%d|%s|%s|%s\n",
              key,
              key,
              generateAddress(random),
              nationKey,
              nationKey + 10,
              random.nextIntInclusive(100, 999),
              random.nextIntInclusive(100, 999),
              random.nextIntInclusive(1000, 9999),
              BigDecimal.valueOf(random.nextIntInclusive(-99_999, 999_999), 2),
              random.pickUniform(SEGMENTS),
              random.nextWords(5, 19));
      out.write(row.getBytes(UTF_8));
    }
  }

  private static String generateAddress(SkewedRandom random) {
    var address = new StringBuilder();
    for (int remaining = random.nextIntInclusive(10, 40); remaining > 0; remaining--) {
      address.append(
          ADDRESS_CHARACTERS.charAt(random.nextIntInclusive(0, ADDRESS_CHARACTERS.length() - 1)));
    }
    return address.toString();
  }
}
