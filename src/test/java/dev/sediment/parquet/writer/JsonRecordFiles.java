package dev.sediment.parquet.writer;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.parquet.SchemaDialect;
import dev.sediment.schema.parse.ColumnDdlParser;
import dev.sediment.table.BloomFilterFields;
import dev.sediment.table.Compression;
import dev.sediment.testing.DuckDb;

/// Writes JSON records to a Parquet file with a [RecordWriter].
final class JsonRecordFiles {
  private JsonRecordFiles() {}

  /// Returns the file as a DuckDB source.
  static String writeFile(
      Path file, String columns, List<String> records, int maxPageBytes, long maxRowGroupBytes)
      throws Exception {
    var spec =
        new FileWriteSpec(
            new FileWriteSpec.RecordMapping(
                ColumnDdlParser.parse(columns), Set.of(), Set.of(), false),
            Compression.ZSTD,
            BloomFilterFields.AUTO,
            Map.of(),
            new ParquetWriterOptions(
                SchemaDialect.STANDARD, "schema", maxPageBytes, maxRowGroupBytes));
    try (var writer = new RecordWriter(file, spec)) {
      var parser = new JsonToMsgpack();
      var msgpack = new MsgpackWriter();
      for (String record : records) {
        byte[] json = record.getBytes(StandardCharsets.UTF_8);
        parser.convert(json, 0, json.length, msgpack.clear());
        writer.write(new Event().setRecord(msgpack.getBytes(), 0, msgpack.size()), false);
      }
      writer.finish();
    }
    return DuckDb.toFileSource(file);
  }
}
