package dev.sediment.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.luben.zstd.ZstdOutputStream;
import dev.sediment.testing.DuckDb;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;

/// The formats and codecs that `convert` reads, each as a file of access records.
enum InputFileType {
  JSON_LINES("JSON Lines", "jsonl"),
  GZIP("JSON Lines, gzip", "jsonl.gz"),
  ZSTD("JSON Lines, zstd", "jsonl.zst"),
  JSON_ARRAY("JSON array", "json"),
  CSV("CSV", "csv"),
  LTSV("LTSV", "ltsv"),
  ARCHIVE("Fluentd archive", "archive"),
  MSGPACK("msgpack", "msgpack"),
  AVRO("Avro", "avro"),
  DEFLATED_AVRO("Avro, deflate", "deflate.avro"),
  PARQUET("Parquet, snappy", "parquet"),
  GZIP_PARQUET("Parquet, gzip", "gzip.parquet");

  private final String label;
  private final String extension;

  InputFileType(String label, String extension) {
    this.label = label;
    this.extension = extension;
  }

  static String formatLtsv(JsonNode record) {
    return record.properties().stream()
        .map(field -> field.getKey() + ":" + field.getValue().asText(""))
        .collect(joining("\t"));
  }

  String getLabel() {
    return label;
  }

  Path getOrCreateFile(InputCache inputCache, long rowCount) throws IOException {
    Path jsonLinesFile = inputCache.getJsonLinesFile(Workload.ACCESS, rowCount);
    String name = Workload.ACCESS + "-" + rowCount + "." + extension;
    return switch (this) {
      case JSON_LINES -> jsonLinesFile;
      case GZIP ->
          inputCache.getOrWriteFile(
              name, out -> compressFile(jsonLinesFile, new GZIPOutputStream(out, 1 << 16)));
      case ZSTD ->
          inputCache.getOrWriteFile(
              name, out -> compressFile(jsonLinesFile, new ZstdOutputStream(out)));
      case JSON_ARRAY ->
          inputCache.getOrCreateFile(
              name, file -> exportWithDuckDb(jsonLinesFile, file, "json, ARRAY true"));
      case CSV ->
          inputCache.getOrCreateFile(name, file -> exportWithDuckDb(jsonLinesFile, file, "csv"));
      case PARQUET ->
          inputCache.getOrCreateFile(
              name, file -> exportWithDuckDb(jsonLinesFile, file, "parquet"));
      case GZIP_PARQUET ->
          inputCache.getOrCreateFile(
              name, file -> exportWithDuckDb(jsonLinesFile, file, "parquet, COMPRESSION gzip"));
      case LTSV ->
          inputCache.getOrWriteFile(
              name, out -> writeLines(rowCount, InputFileType::formatLtsv, out));
      case ARCHIVE ->
          inputCache.getOrWriteFile(
              name, out -> writeLines(rowCount, InputFileType::formatArchiveLine, out));
      case MSGPACK -> inputCache.getOrWriteFile(name, out -> writeMsgpack(rowCount, out));
      case AVRO ->
          inputCache.getOrWriteFile(
              name, out -> writeAvro(rowCount, CodecFactory.nullCodec(), out));
      case DEFLATED_AVRO ->
          inputCache.getOrWriteFile(
              name, out -> writeAvro(rowCount, CodecFactory.deflateCodec(1), out));
    };
  }

  private static void compressFile(Path file, OutputStream compressor) throws IOException {
    try (compressor) {
      Files.copy(file, compressor);
    }
  }

  private static void exportWithDuckDb(Path jsonLinesFile, Path file, String format) {
    DuckDb.queryRows(
        "COPY (FROM read_json(%s)) TO %s (FORMAT %s)"
            .formatted(
                DuckDb.quoteLiteral(jsonLinesFile.toString()),
                DuckDb.quoteLiteral(file.toString()),
                format));
  }

  private static String formatArchiveLine(JsonNode record) {
    return record.get("timestamp").asText() + "\taccess\t" + record;
  }

  private static void writeLines(
      long rowCount, Function<JsonNode, String> formatter, OutputStream out) throws IOException {
    for (JsonNode record : generateRecords(rowCount)) {
      out.write((formatter.apply(record) + "\n").getBytes(UTF_8));
    }
  }

  private static void writeMsgpack(long rowCount, OutputStream out) throws IOException {
    for (JsonNode record : generateRecords(rowCount)) {
      out.write(Workload.toMsgpack(record));
    }
  }

  private static void writeAvro(long rowCount, CodecFactory codec, OutputStream out)
      throws IOException {
    Schema schema = new Schema.Parser().parse(Workload.ACCESS.getAvroSchema());
    try (var file =
        new DataFileWriter<>(new GenericDatumWriter<>(schema))
            .setCodec(codec)
            .create(schema, out)) {
      for (JsonNode record : generateRecords(rowCount)) {
        var row = new GenericData.Record(schema);
        record
            .properties()
            .forEach(field -> row.put(field.getKey(), toAvroDatum(field.getValue())));
        row.put("timestamp", Instant.parse(record.get("timestamp").asText()).toEpochMilli());
        file.append(row);
      }
    }
  }

  private static Object toAvroDatum(JsonNode value) {
    return value.isNumber()
        ? value.numberValue()
        : value.isBoolean() ? value.booleanValue() : value.textValue();
  }

  private static Iterable<ObjectNode> generateRecords(long rowCount) {
    return () -> Workload.ACCESS.generateRecords(rowCount).iterator();
  }
}
