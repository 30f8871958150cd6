package dev.sediment.parquet.writer;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

import dev.sediment.util.Bytes;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Util;

/// Removes LogicalType annotations and keeps the legacy ConvertedType ones, as columnify writes
/// them. parquet-java always writes both, which would make DuckDB read timestamps as a different
/// type than in the table's earlier files.
public final class LogicalTypeRemover {
  private static final int TRAILER_BYTES = 8;

  private LogicalTypeRemover() {}

  /// Rewrites the footer of a finished local file in place.
  public static void rewriteFooter(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file, READ, WRITE)) {
      InputStream in = Channels.newInputStream(channel.position(channel.size() - TRAILER_BYTES));
      byte[] trailer = in.readNBytes(TRAILER_BYTES);
      long footerOffset = channel.size() - TRAILER_BYTES - Bytes.getIntLe(trailer, 0);
      channel.position(footerOffset);
      FileMetaData footer = Util.readFileMetaData(new ByteArrayInputStream(in.readAllBytes()));
      footer.getSchema().forEach(SchemaElement::unsetLogicalType);

      var footerBytes = new ByteArrayOutputStream();
      Util.writeFileMetaData(footer, footerBytes);
      Bytes.putIntLe(trailer, 0, footerBytes.size());
      footerBytes.write(trailer);
      footerBytes.writeTo(Channels.newOutputStream(channel.truncate(footerOffset)));
    }
  }
}
