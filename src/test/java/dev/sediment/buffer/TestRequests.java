package dev.sediment.buffer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.msgpack.MsgpackWriter;

/// Builds requests, mostly of events identified by a sequence number in the field `n`.
public final class TestRequests {
  /// 2027-01-01T00:00:00Z.
  public static final long EPOCH_SECOND = 1_798_761_600;

  private TestRequests() {}

  /// Returns one entry with a sub-second time for each sequence number in the range.
  public static byte[] createEntries(long startInclusive, long endExclusive) {
    var out = new MsgpackWriter();
    for (long sequenceNumber = startInclusive; sequenceNumber < endExclusive; sequenceNumber++) {
      out.writeArrayHeader(2)
          .writeRaw(encodeEventTime(EPOCH_SECOND, 500), 0, 10)
          .writeMapHeader(1)
          .writeString("n")
          .writeLong(sequenceNumber);
    }
    return out.toByteArray();
  }

  /// Returns one entry `{"n": sequenceNumber, "text": "xx..."}`.
  public static byte[] createPaddedEntry(long sequenceNumber, int paddingBytes) {
    var out =
        new MsgpackWriter().writeArrayHeader(2).writeRaw(encodeEventTime(EPOCH_SECOND, 500), 0, 10);
    return out.writeMapHeader(2)
        .writeString("n")
        .writeLong(sequenceNumber)
        .writeString("text")
        .writeString("x".repeat(paddingBytes))
        .toByteArray();
  }

  public static List<Long> createSequence(long startInclusive, long endExclusive) {
    return LongStream.range(startInclusive, endExclusive).boxed().toList();
  }

  public static byte[] encodeEventTime(long epochSecond, int nanoOfSecond) {
    return ByteBuffer.allocate(10)
        .putShort((short) 0xd700)
        .putInt((int) epochSecond)
        .putInt(nanoOfSecond)
        .array();
  }

  /// Returns `jsonValues` as concatenated msgpack.
  public static byte[] encodeJson(String... jsonValues) {
    var out = new MsgpackWriter();
    for (String value : jsonValues) {
      byte[] json = value.getBytes(UTF_8);
      assertThat(new JsonToMsgpack().convert(json, 0, json.length, out)).as(value).isTrue();
    }
    return out.toByteArray();
  }

  public static byte[] concat(byte[]... parts) {
    var out = new MsgpackWriter();
    for (byte[] part : parts) {
      out.writeRaw(part, 0, part.length);
    }
    return out.toByteArray();
  }

  /// Commits a request with `table` as its tag. A null `token` requests no ack.
  public static CompletableFuture<Void> sendRequest(
      BufferAppender appender, String table, String token, byte[] entries) {
    appender.append(
        table, table, token == null ? null : token.getBytes(UTF_8), entries, 0, entries.length);
    return appender.commit();
  }
}
