package dev.sediment.transform.join;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.util.Bytes;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.msgpack.core.MessagePacker;
import org.msgpack.core.MessageUnpacker;

/// Identifies the stream of a line: its sender, tag, container, and stdout or stderr. One instance
/// is reused for lookups, so only a [#copy] may be stored in a map.
final class StreamKey {
  private final MsgpackWriter idWriter;
  private String sender = "";
  private String tag = "";
  private byte[] id = {};
  private int idLength;
  private int hash;

  StreamKey() {
    idWriter = new MsgpackWriter();
  }

  private StreamKey(StreamKey other) {
    idWriter = other.idWriter;
    sender = other.sender;
    tag = other.tag;
    id = Arrays.copyOf(other.id, other.idLength);
    idLength = other.idLength;
    hash = other.hash;
  }

  /// Makes this the key of `event`, which `line` has just read.
  StreamKey set(Event event, LogLine line) {
    line.writeStreamId(idWriter.clear());
    return set(event.sender, event.tag, idWriter.getBytes(), idWriter.size());
  }

  private StreamKey set(String sender, String tag, byte[] id, int idLength) {
    this.sender = sender;
    this.tag = tag;
    this.id = id;
    this.idLength = idLength;
    hash = (Bytes.hash(id, 0, idLength) * 31 + tag.hashCode()) * 31 + sender.hashCode();
    return this;
  }

  /// Makes this the key that [#write] wrote.
  StreamKey read(MessageUnpacker in) throws IOException {
    String storedSender = in.unpackString();
    String storedTag = in.unpackString();
    byte[] storedId = in.readPayload(in.unpackBinaryHeader());
    return set(storedSender, storedTag, storedId, storedId.length);
  }

  void write(MessagePacker packer) throws IOException {
    packer.packString(sender).packString(tag);
    packer.packBinaryHeader(idLength).writePayload(id, 0, idLength);
  }

  String getTag() {
    return tag;
  }

  StreamKey copy() {
    return new StreamKey(this);
  }

  int getRetainedBytes() {
    return idLength;
  }

  /// Returns the key of the stream's open CRI line, which no Docker line has.
  String toLineKey() {
    return tag + "\0\0\0\0" + sender + "\0" + new String(id, 0, idLength, ISO_8859_1);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof StreamKey key
        && Arrays.equals(id, 0, idLength, key.id, 0, key.idLength)
        && tag.equals(key.tag)
        && sender.equals(key.sender);
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
