package dev.sediment.convert;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.parquet.SchemaDialect;
import dev.sediment.parquet.reader.RecordReader;
import dev.sediment.parquet.writer.ParquetWriterOptions;
import dev.sediment.schema.ColumnNames;
import dev.sediment.schema.DeclaredSchema;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.TableSchemaManager;
import dev.sediment.schema.parse.ColumnDdlParser;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.local.LocalObjectStore;
import dev.sediment.table.Compression;
import dev.sediment.table.PartitionLayout;
import dev.sediment.table.TableSpec;
import dev.sediment.table.WriteOptions;
import dev.sediment.testing.TestEvents;

/// A Jazzer target. The first byte selects the table and the second the chunk boundary; the rest is
/// msgpack values or JSON. Each value must become a readable row or a reject.
public final class ConverterFuzz {
  private static final String COLUMNS =
      "a boolean, b tinyint, c bigint, d float, e double, f decimal(9,2), g decimal(38,9),"
          + " h varchar(3), i binary, j date, k timestamp, l array<struct<a:int,l:array<string>>>,"
          + " m map<string,struct<k:timestamp(6)>>";
  private static final Converter CONVERTER =
      new Converter(
          new ConverterOptions(
              ColumnNames.SYSTEM_COLUMNS,
              1 << 20,
              new ParquetWriterOptions(SchemaDialect.STANDARD, "schema", 64, 1 << 20)));

  private ConverterFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException, SchemaException {
    if (input.length < 3) {
      return;
    }
    TableSpec table = createTable(input[0]);
    var schemaManager =
        new TableSchemaManager(
            "t", table.declaredSchema(), table.partitionLayout().getKeys(), null);
    List<byte[]> records = parseRecords(input);
    int splitIndex = Math.min(input[1] & 7, records.size());
    Path directory = Files.createTempDirectory("converter-fuzz");
    try {
      convertAndVerify(records.subList(0, splitIndex), table, schemaManager, directory);
      convertAndVerify(
          records.subList(splitIndex, records.size()), table, schemaManager, directory);
    } finally {
      Files.deleteIfExists(directory);
    }
  }

  private static TableSpec createTable(int flags) throws SchemaException {
    DeclaredSchema declaredSchema =
        (flags & 1) == 0
            ? DeclaredSchema.INFERRED
            : new DeclaredSchema(ColumnDdlParser.parse(COLUMNS), (flags & 2) != 0);
    PartitionLayout partitionLayout =
        (flags & 4) == 0
            ? PartitionLayout.NONE
            : PartitionLayout.ofHive(
                PartitionLayout.Granularity.HOUR, ZoneOffset.UTC, List.of("p"), 3);
    return new TableSpec(
        "t",
        "t",
        declaredSchema,
        partitionLayout,
        new WriteOptions(Compression.NONE, (flags & 8) != 0, false));
  }

  private static List<byte[]> parseRecords(byte[] input) {
    var json = new MsgpackWriter();
    byte[] values =
        new JsonToMsgpack().convert(input, 2, input.length, json)
            ? json.toByteArray()
            : Arrays.copyOfRange(input, 2, input.length);
    List<byte[]> records = new ArrayList<>();
    for (int offset = 0, endOffset;
        (endOffset = MsgpackFormat.findValueEnd(values, offset, values.length, 99)) > 0;
        offset = endOffset) {
      var record = new MsgpackWriter();
      if (new MsgpackCursor(values, offset).peekType() != ValueType.MAP) {
        record.writeMapHeader(1).writeString(String.valueOf((char) ('a' + records.size() % 13)));
      }
      records.add(record.writeRaw(values, offset, endOffset).toByteArray());
    }
    return records;
  }

  private static void convertAndVerify(
      List<byte[]> records, TableSpec table, TableSchemaManager schemaManager, Path directory)
      throws IOException {
    ConversionResult conversion =
        CONVERTER.convert(
            TestEvents.createSource(
                records.stream()
                    .map(record -> new Event().setRecord(record, 0, record.length))
                    .toList()),
            table,
            schemaManager,
            directory,
            "id");
    long[] eventCount = {conversion.getRowCount(OutputFile.Kind.REJECTS)};
    ObjectStore store = new LocalObjectStore(directory);
    for (ObjectStore.Entry file : store.listDirectObjects("")) {
      if (file.key().endsWith(".parquet")) {
        RecordReader.open(store, file)
            .read(_ -> {
              eventCount[0]++;
              return true;
            });
      }
      Files.delete(directory.resolve(file.key()));
    }
    assertThat(eventCount[0]).isEqualTo(records.size());
  }
}
