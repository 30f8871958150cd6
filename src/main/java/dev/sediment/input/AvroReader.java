package dev.sediment.input;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.parquet.reader.LogicalValueFormatter;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.parse.AvroSchemaParser;
import dev.sediment.util.InvalidInputException;
import org.apache.avro.Conversions;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.util.Utf8;

/// Reads an Avro container file, transcoding its binary encoding directly to msgpack.
final class AvroReader {
  private final LogicalValueFormatter valueFormatter = new LogicalValueFormatter();
  private final Utf8 stringBuffer = new Utf8();
  private final BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(new byte[0], null);

  static Struct readColumns(InputStream in) throws IOException {
    try {
      var file = new DataFileStream<>(in, new GenericDatumReader<>());
      return AvroSchemaParser.fromSchema(file.getSchema());
    } catch (SchemaException _) {
      // For example, a recursive record. The columns can still be inferred from the rows.
      return Struct.EMPTY;
    }
  }

  void read(InputStream in, ReadAheadQueue queue) throws IOException {
    var file = new DataFileStream<>(in, new GenericDatumReader<>());
    Schema.Type type = file.getSchema().getType();
    if (type != Schema.Type.RECORD) {
      throw new InvalidInputException("the top-level Avro type is " + type + ", expected RECORD");
    }
    long recordNumber = 1;
    while (file.hasNext()) {
      long remainingRows = file.getBlockCount();
      ByteBuffer block = file.nextBlock();
      int offset = block.arrayOffset() + block.position();
      DecoderFactory.get().binaryDecoder(block.array(), offset, block.remaining(), decoder);
      for (; remainingRows > 0; remainingRows--) {
        RowBatch batch = queue.getCurrentBatch();
        transcodeValue(file.getSchema(), batch.out, 0);
        batch.addRow(recordNumber++);
      }
    }
    // Avro reports a truncated block as end of file, but only on the first hasNext() call.
    if (file.hasNext()) {
      throw new EOFException();
    }
  }

  private void transcodeValue(Schema schema, MsgpackWriter out, int depth) throws IOException {
    if (depth >= MsgpackFormat.MAX_DEPTH) {
      throw new InvalidInputException("a record is nested deeper than " + MsgpackFormat.MAX_DEPTH);
    }
    switch (schema.getType()) {
      case NULL -> out.writeNil();
      case BOOLEAN -> out.writeBoolean(decoder.readBoolean());
      case INT, LONG -> writeInteger(decoder.readLong(), schema.getLogicalType(), out);
      case FLOAT -> LogicalValueFormatter.writeFloat(decoder.readFloat(), out);
      case DOUBLE -> out.writeDouble(decoder.readDouble());
      case STRING -> transcodeString(out);
      case ENUM -> out.writeString(schema.getEnumSymbols().get(decoder.readEnum()));
      case BYTES -> writeBytes(decoder.readBytes(null).array(), schema, out);
      case FIXED -> {
        byte[] bytes = new byte[schema.getFixedSize()];
        decoder.readFixed(bytes);
        writeBytes(bytes, schema, out);
      }
      case UNION -> transcodeValue(schema.getTypes().get(decoder.readIndex()), out, depth);
      case ARRAY -> transcodeCollection(schema.getElementType(), false, out, depth + 1);
      case MAP -> transcodeCollection(schema.getValueType(), true, out, depth + 1);
      case RECORD -> {
        out.writeMapHeader(schema.getFields().size());
        for (Schema.Field field : schema.getFields()) {
          transcodeValue(field.schema(), out.writeString(field.name()), depth + 1);
        }
      }
    }
  }

  private void transcodeString(MsgpackWriter out) throws IOException {
    out.writeString(decoder.readString(stringBuffer).getBytes(), 0, stringBuffer.getByteLength());
  }

  /// Avro encodes a map like an array, with a key before each element.
  private void transcodeCollection(Schema schema, boolean isMap, MsgpackWriter out, int depth)
      throws IOException {
    int headerOffset = isMap ? out.openMap() : out.openArray();
    int elementCount = 0;
    for (long remaining = decoder.readArrayStart();
        remaining > 0;
        remaining = remaining > 1 ? remaining - 1 : decoder.arrayNext()) {
      if (isMap) {
        transcodeString(out);
      }
      transcodeValue(schema, out, depth);
      elementCount++;
    }
    out.closeContainer(headerOffset, elementCount);
  }

  private void writeInteger(long value, LogicalType logicalType, MsgpackWriter out) {
    String name = logicalType == null ? "" : logicalType.getName();
    if (name.equals("date")) {
      valueFormatter.writeDate(value, out);
    } else if (name.contains("timestamp-")) {
      long unitsPerSecond =
          name.endsWith("millis") ? 1_000 : name.endsWith("micros") ? 1_000_000 : 1_000_000_000;
      valueFormatter.writeTimestamp(value, unitsPerSecond, !name.startsWith("local"), out);
    } else {
      out.writeLong(value);
    }
  }

  private static void writeBytes(byte[] bytes, Schema schema, MsgpackWriter out) {
    var buffer = ByteBuffer.wrap(bytes);
    switch (schema.getLogicalType()) {
      case LogicalTypes.Decimal type ->
          out.writeString(new BigDecimal(new BigInteger(bytes), type.getScale()).toPlainString());
      case LogicalTypes.BigDecimal type ->
          out.writeString(
              new Conversions.BigDecimalConversion().fromBytes(buffer, schema, type).toString());
      case LogicalTypes.Uuid _ ->
          out.writeString(new UUID(buffer.getLong(), buffer.getLong()).toString());
      case null, default -> out.writeBinary(bytes, 0, bytes.length);
    }
  }
}
