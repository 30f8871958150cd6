package dev.sediment.parquet.reader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.local.LocalObjectStore;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.NanoTime;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class RecordReaderTest {
  @TempDir Path directory;

  private Path getFile() {
    return directory.resolve("a.parquet");
  }

  private void writeFile(String query, String options) {
    DuckDb.queryRows(
        "COPY (%s) TO %s (%s)"
            .formatted(query, DuckDb.quoteLiteral(getFile().toString()), options));
  }

  private RecordReader openReader() throws IOException {
    ObjectStore store = new LocalObjectStore(directory);
    return RecordReader.open(store, store.list("").get(0));
  }

  private List<String> readRows() throws IOException {
    List<String> rows = new ArrayList<>();
    openReader().read(event -> rows.add(TestEvents.toJson(event)));
    return rows;
  }

  @Test
  void readsEachLogicalTypeWithoutRounding() throws IOException {
    writeFile(
        """
        SELECT 255::UTINYINT a, 4294967295::UINTEGER b, 18446744073709551615::UBIGINT c,
          1.1::FLOAT d, -1.10::DECIMAL(4,2) e, 12345678901234567890.5::DECIMAL(30,1) f,
          DATE '1969-12-31' g, TIME '23:59:59.5' h, '1969-12-31 23:59:59.999999999'::TIMESTAMP_NS i,
          TIMESTAMPTZ '2027-01-01 00:00:00Z' j, '00112233-4455-6677-8899-aabbccddeeff'::UUID k,
          INTERVAL '1 month 2 days 3 seconds' l, '\\xFF'::BLOB m, MAP {7: 'x'} n, NULL::INT o
        """,
        "FORMAT parquet");

    assertThat(readRows())
        .containsExactly(
            """
            {"a":255,"b":4294967295,"c":18446744073709551615,"d":1.1,"e":"-1.10",\
            "f":"12345678901234567890.5","g":"1969-12-31","h":"23:59:59.5",\
            "i":"1969-12-31T23:59:59.999999999","j":"2027-01-01T00:00:00.000Z",\
            "k":"00112233-4455-6677-8899-aabbccddeeff","l":{"months":1,"days":2,"millis":3000},\
            "m":{"$bytes":"/w=="},"n":{"7":"x"}}\
            """);
    assertThat(openReader().isRewritable()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "COMPRESSION uncompressed",
        "COMPRESSION gzip",
        "COMPRESSION lz4_raw",
        "COMPRESSION snappy",
        "COMPRESSION zstd, PARQUET_VERSION v2"
      })
  void readsNestedRowsAcrossRowGroups(String options) throws IOException {
    String query =
        """
        SELECT i, [range(i % 3), NULL, [NULL, i]] lists, MAP {'k' || i: range(i % 2)} pairs,
          [{'word': 'w' || i % 7, 'more': [{'x': i / 4}]} FOR _ IN range(i % 4)] structs
        FROM range(5000) t(i)
        """;
    writeFile(query, options + ", ROW_GROUP_SIZE 2048");

    var json = new JsonMapper();
    assertThat(json.readTree(readRows().toString()))
        .isEqualTo(json.readTree(DuckDb.queryJson(query).toString()));
  }

  @Test
  void readsRowGroupLargerThanReadAheadBuffer() throws IOException {
    String query =
        "SELECT repeat(md5(i::VARCHAR), 20) a, repeat(i::VARCHAR, 99) b FROM range(10000) t(i)";
    writeFile(query, "COMPRESSION uncompressed");
    assertThat(Files.size(getFile())).isGreaterThan(8 << 20);
    assertThat(readRows()).isEqualTo(DuckDb.queryJson(query));
  }

  @ParameterizedTest
  @EnumSource
  void readsLegacyListAndMapLayouts(WriterVersion writerVersion) throws IOException {
    MessageType schema =
        MessageTypeParser.parseMessageType(
            """
            message m {
              repeated int32 bare;
              optional group two (LIST) { repeated int32 element; }
              optional group avro (LIST) { repeated group array { required int32 x; } }
              optional group t (LIST) { repeated group t_tuple { required int32 x; } }
              optional group pairs (LIST) { repeated group e { required int32 x; optional int32 y; } }
              optional group hive (LIST) { repeated group bag { optional int32 array_element; } }
              optional group deep (LIST) { repeated group array (LIST) { repeated int32 array; } }
              optional group old (MAP_KEY_VALUE) {
                repeated group map { required binary key (UTF8); optional int32 value; } }
              optional int96 impala;
              optional fixed_len_byte_array(2) half (FLOAT16);
            }
            """);
    Group row = new SimpleGroup(schema).append("bare", 1).append("bare", 2);
    row.addGroup("two").append("element", 3);
    row.addGroup("avro").addGroup("array").append("x", 4);
    row.addGroup("t").addGroup("t_tuple").append("x", 5);
    row.addGroup("pairs").addGroup("e").append("x", 6);
    row.addGroup("hive").addGroup("bag");
    row.addGroup("deep").addGroup("array").append("array", 7).append("array", 8);
    row.addGroup("old").addGroup("map").append("key", "k").append("value", 9);
    row.append("impala", new NanoTime(2_440_589, 1_000));
    row.append("half", Binary.fromConstantByteArray(new byte[] {0, (byte) 0xbe}));
    try (ParquetWriter<Group> out =
        ExampleParquetWriter.builder(new LocalOutputFile(getFile()))
            .withConf(new PlainParquetConfiguration())
            .withWriterVersion(writerVersion)
            .withType(schema)
            .build()) {
      out.write(row);
      out.write(new SimpleGroup(schema));
    }

    assertThat(readRows())
        .containsExactly(
            """
            {"bare":[1,2],"two":[3],"avro":[{"x":4}],"t":[{"x":5}],"pairs":[{"x":6}],"hive":[null],\
            "deep":[[7,8]],"old":{"k":9},"impala":"1970-01-02T00:00:00.000001Z","half":-1.5}\
            """,
            "{\"bare\":[]}");
  }

  @ParameterizedTest
  @CsvSource({
    "PARQUET_1_0, true, false",
    "PARQUET_1_0, false, false",
    "PARQUET_2_0, true, false",
    "PARQUET_2_0, false, false",
    "PARQUET_2_0, false, true"
  })
  void readsEachEncodingAcrossPages(
      WriterVersion writerVersion, boolean useDictionary, boolean useByteStreamSplit)
      throws IOException {
    MessageType schema =
        MessageTypeParser.parseMessageType(
            """
            message m {
              required int32 i; optional int64 l; optional float f; optional double d;
              optional boolean b; optional binary s (UTF8); optional fixed_len_byte_array(3) x;
              optional binary never (UTF8);
            }
            """);
    List<String> expected = new ArrayList<>();
    try (ParquetWriter<Group> out =
        ExampleParquetWriter.builder(new LocalOutputFile(getFile()))
            .withConf(new PlainParquetConfiguration())
            .withWriterVersion(writerVersion)
            .withDictionaryEncoding(useDictionary)
            .withByteStreamSplitEncoding(useByteStreamSplit)
            .withDictionaryPageSize(256)
            .withPageRowCountLimit(100)
            .withType(schema)
            .build()) {
      for (int i = 0; i < 1000; i++) {
        // The dictionaries are effective at first and then overflow. One page has only nulls.
        int value = i < 500 ? i % 5 : i;
        Group row = new SimpleGroup(schema).append("i", -value);
        String json = "{\"i\":" + -value;
        if (i % 7 > 0 && i / 100 != 2) {
          row.append("l", (long) value << 33).append("f", value + 0.5f).append("d", value + 0.25);
          row.append("b", value % 3 == 0)
              .append("s", "é".repeat(value % 5) + value)
              .append("x", "%03d".formatted(value));
          json +=
              ",\"l\":%d,\"f\":%d.5,\"d\":%2$d.25,\"b\":%b,\"s\":\"%s%2$d\",\"x\":\"%2$03d\""
                  .formatted((long) value << 33, value, value % 3 == 0, "é".repeat(value % 5));
        }
        out.write(row);
        expected.add(json + "}");
      }
    }

    assertThat(readRows()).isEqualTo(expected);
  }

  @Test
  void rejectsValueExceedingPageBounds() throws IOException {
    writeFile("SELECT md5(i::VARCHAR) s FROM range(100) t(i)", "COMPRESSION uncompressed");
    byte[] bytes = Files.readAllBytes(getFile());
    bytes[new String(bytes, ISO_8859_1).indexOf(" \0\0\0cfcd2084") + 2] = 1;
    Files.write(getFile(), bytes);

    assertThatThrownBy(this::readRows)
        .hasMessageContainingAll("a.parquet", "exceeds the page bounds");
  }

  @ParameterizedTest
  @CsvSource({
    // Row 1: an RLE run of 100 levels of value 2. Row 2: 2-bit ids that start with 0, 1, 2, 0.
    "c80102, c80103, level out of range in column",
    "2449, ff49, dictionary id 3 is out of range"
  })
  void rejectsOutOfRangeLevelOrDictionaryId(
      String validHex, String corruptedHex, String expectedMessage) throws IOException {
    // The NULL in the last row makes DuckDB declare the struct optional, so the maximum level is 2.
    writeFile(
        "SELECT if(i < 100, {'s': 'w' || i % 3}, NULL) t FROM range(101) t(i)",
        "COMPRESSION uncompressed");
    HexFormat hex = HexFormat.of();
    String bytes = hex.formatHex(Files.readAllBytes(getFile()));
    assertThat(bytes).contains(validHex);
    Files.write(getFile(), hex.parseHex(bytes.replaceFirst(validHex, corruptedHex)));

    assertThatThrownBy(this::readRows).hasMessageContainingAll("a.parquet", expectedMessage);
  }

  @Test
  void includesFileNameInCorruptionError() throws IOException {
    writeFile("FROM range(1000)", "COMPRESSION zstd");
    byte[] validBytes = Files.readAllBytes(getFile());
    byte[] zeroedBytes = validBytes.clone();
    Arrays.fill(zeroedBytes, 4, 100, (byte) 0);
    for (byte[] corruptedBytes :
        List.of(new byte[0], Arrays.copyOf(validBytes, validBytes.length - 1), zeroedBytes)) {
      Files.write(getFile(), corruptedBytes);
      assertThatThrownBy(this::readRows)
          .isInstanceOf(IOException.class)
          .hasMessageContaining("a.parquet");
    }
  }
}
