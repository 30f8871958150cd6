package dev.sediment.receiver.forward;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.receiver.Endpoint;
import org.msgpack.core.MessageBufferPacker;
import org.msgpack.core.MessagePack;
import org.msgpack.core.MessageUnpacker;
import org.msgpack.value.Value;

/// A raw connection to a test server, and request encoders that use msgpack-java.
public final class RawForwardClient implements AutoCloseable {
  static final int EPOCH_SECONDS = 1_798_761_600;

  final SocketChannel channel;
  private final InputStream in;
  private final MessageUnpacker replyUnpacker;

  RawForwardClient(Endpoint server) throws IOException {
    channel = SocketChannel.open(server.resolveAddress());
    in = Channels.newInputStream(channel);
    replyUnpacker = MessagePack.newDefaultUnpacker(in);
  }

  RawForwardClient write(byte[]... parts) throws IOException {
    channel.write(ByteBuffer.wrap(concat(parts)));
    return this;
  }

  RawForwardClient write(String content) throws IOException {
    return write(content.getBytes(UTF_8));
  }

  /// Blocks until a reply arrives or the server closes the connection.
  boolean hasReply() throws IOException {
    try {
      return replyUnpacker.hasNext();
    } catch (SocketException _) {
      return false;
    }
  }

  Value readReply() throws IOException {
    return replyUnpacker.unpackValue();
  }

  String readReplyAsJson() throws IOException {
    return readReply().toJson();
  }

  byte[] halfCloseAndReadAll() throws IOException {
    channel.shutdownOutput();
    return readUntilClosed();
  }

  byte[] readUntilClosed() throws IOException {
    var receivedBytes = new ByteArrayOutputStream();
    try {
      in.transferTo(receivedBytes);
    } catch (SocketException _) {
      // A server that closes with bytes unread resets the connection.
    }
    return receivedBytes.toByteArray();
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  /// Returns a Message request for {"n": sequenceNumber}, without options if `token` is null.
  static byte[] encodeMessage(String tag, int sequenceNumber, String token) {
    Map<String, Integer> record = Map.of("n", sequenceNumber);
    return pack(
        token == null
            ? List.of(tag, EPOCH_SECONDS, record)
            : List.of(tag, EPOCH_SECONDS, record, Map.of("chunk", token)));
  }

  static byte[] encodeEntry(Object record) {
    return pack(List.of(EPOCH_SECONDS, record));
  }

  static byte[] encodeAck(String token) {
    return pack(Map.of("ack", token));
  }

  /// Packs nested lists and maps of null, integers, strings and byte arrays.
  static byte[] pack(Object value) {
    try (MessageBufferPacker packer = MessagePack.newDefaultBufferPacker()) {
      switch (value) {
        case List<?> elements -> {
          packer.packArrayHeader(elements.size());
          for (Object element : elements) {
            packer.writePayload(pack(element));
          }
        }
        case Map<?, ?> map -> {
          packer.packMapHeader(map.size());
          for (Map.Entry<?, ?> entry : map.entrySet()) {
            packer.writePayload(pack(entry.getKey())).writePayload(pack(entry.getValue()));
          }
        }
        case byte[] bytes -> packer.packBinaryHeader(bytes.length).writePayload(bytes);
        case Integer number -> packer.packInt(number);
        case String string -> packer.packString(string);
        case null, default -> packer.packNil();
      }
      return packer.toByteArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String toJson(byte[] msgpack) {
    try (MessageUnpacker unpacker = MessagePack.newDefaultUnpacker(msgpack)) {
      return unpacker.unpackValue().toJson();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static byte[] gzip(byte[] uncompressed) {
    var compressed = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(compressed)) {
      out.write(uncompressed);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return compressed.toByteArray();
  }

  public static byte[] parseHex(String digits) {
    return HexFormat.of().parseHex(digits.replace(" ", ""));
  }

  static byte[] concat(byte[]... parts) {
    var result = new ByteArrayOutputStream();
    for (byte[] part : parts) {
      result.writeBytes(part);
    }
    return result.toByteArray();
  }

  static byte[] repeat(byte[] part, int repeatCount) {
    ByteBuffer result = ByteBuffer.allocate(part.length * repeatCount);
    while (result.hasRemaining()) {
      result.put(part);
    }
    return result.array();
  }
}
