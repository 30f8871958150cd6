package dev.sediment.buffer.chunk;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.util.Bytes;
import org.jspecify.annotations.Nullable;

/// The chunk file, version 3. Numbers are big-endian, and a varint is LEB128.
///
/// ```
/// file     "SEDCHUNK"  version:4  CRC32C of those:4  created:8  random:8  length:2 table  frame...
/// frame    length:4  events:4  arrival:8  CRC32C of payload:4  digest:4  header CRC:4  payload
/// payload  varint tag  varint peer  varint token  item...
/// item     varint(length * 8 + status)  the entry as received
/// ```
///
/// A frame is one request, so a request is atomic across a crash. Requests without a token that
/// arrive in one read with the same tag share a frame.
///
/// The header CRC is a CRC32C over the chunk's random id, the frame's offset and the rest of the
/// header. A reader that resynchronizes after corruption therefore never accepts stale blocks, or a
/// frame embedded in an event.
///
/// The digest is the payload's CRC-32, or 0 if the request must not be deduplicated. An item's
/// length and [EntryStatus] let the converter skip scanning and validating the record.
///
/// A valid item may be a Fluent Bit group marker, which `events` does not count. A group extends to
/// the next marker or to the end of its frame. An item with an invalid time may be a `RejectEntry`.
/// Version 2 has the same layout without those, and version 1 also without markers.
///
/// An instance is bound to one chunk and is not thread-safe.
public final class ChunkFormat {
  static final int VERSION = 3;
  static final int MIN_VERSION = 1;
  static final int VERSION_OFFSET = 8;

  /// Length of the file header's prefix, whose layout is fixed for all versions.
  public static final int PREAMBLE_BYTES = 16;

  private static final int HEADER_CRC_OFFSET = 24;
  public static final int FRAME_HEADER_BYTES = 28;

  public static final int STATUS_BITS = 3;

  /// A larger marker is counted as an event and read as a reject, because its fields would be
  /// copied into every record of its group.
  public static final int MAX_GROUP_MARKER_BYTES = 64 << 10;

  private final byte[] checksumInput = new byte[2 * Long.BYTES + HEADER_CRC_OFFSET];
  private final ByteBuffer headerBuffer = ByteBuffer.allocate(FRAME_HEADER_BYTES);
  private final CRC32C crc = new CRC32C();

  public ChunkFormat(Chunk chunk) {
    Bytes.putLong(checksumInput, 0, chunk.randomId());
  }

  public static byte[] encodePreamble(int version) {
    ByteBuffer preamble = ByteBuffer.allocate(PREAMBLE_BYTES);
    preamble.put("SEDCHUNK".getBytes(UTF_8)).putInt(version);
    var crc = new CRC32C();
    crc.update(preamble.array(), 0, preamble.position());
    return preamble.putInt((int) crc.getValue()).array();
  }

  public static byte[] encodeFileHeader(Chunk chunk) {
    return encodeFileHeader(chunk, VERSION);
  }

  static byte[] encodeFileHeader(Chunk chunk, int version) {
    byte[] tableBytes = chunk.table().getBytes(UTF_8);
    return ByteBuffer.allocate(PREAMBLE_BYTES + 2 * Long.BYTES + Short.BYTES + tableBytes.length)
        .put(encodePreamble(version))
        .putLong(chunk.createdMillis())
        .putLong(chunk.randomId())
        .putShort((short) tableBytes.length)
        .put(tableBytes)
        .array();
  }

  /// Encodes the `header` of the frame at `fileOffset`. The next call reuses the array.
  public byte[] encodeFrameHeader(FrameHeader header, long fileOffset) {
    headerBuffer.clear().putInt(header.payloadLength()).putInt(header.eventCount());
    headerBuffer.putLong(header.arrivalMillis());
    headerBuffer.putInt(header.payloadCrc()).putInt(header.digest());
    return headerBuffer.putInt(computeHeaderCrc(fileOffset)).array();
  }

  /// Returns null unless `bytes` contains, at `offset`, an intact header written for `fileOffset`.
  @Nullable FrameHeader decodeFrameHeader(byte[] bytes, int offset, long fileOffset) {
    ByteBuffer in = headerBuffer.clear().put(0, bytes, offset, FRAME_HEADER_BYTES);
    return in.getInt(0) > 0 && in.getInt(HEADER_CRC_OFFSET) == computeHeaderCrc(fileOffset)
        ? new FrameHeader(in.getInt(), in.getInt(), in.getLong(), in.getInt(), in.getInt())
        : null;
  }

  private int computeHeaderCrc(long fileOffset) {
    Bytes.putLong(checksumInput, Long.BYTES, fileOffset);
    headerBuffer.get(0, checksumInput, 2 * Long.BYTES, HEADER_CRC_OFFSET);
    crc.reset();
    crc.update(checksumInput);
    return (int) crc.getValue();
  }
}
