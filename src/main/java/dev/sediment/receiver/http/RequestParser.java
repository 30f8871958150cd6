package dev.sediment.receiver.http;

import static dev.sediment.receiver.ConnectionRejectedException.forMalformedInput;

import module java.base;

import dev.sediment.receiver.BodyBuffer;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.HeapBudget;
import dev.sediment.receiver.ReadBufferAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import org.jspecify.annotations.Nullable;

/// Runs Netty's decoder on demand. In a pipeline it would decode all pipelined requests at once,
/// and retain a full read buffer for each connection that pauses inside a line. Confined to the
/// connection's event loop.
final class RequestParser {
  static final int MAX_HEAD_BYTES = 16 << 10;

  private static final byte TLS_HANDSHAKE = 0x16;
  private static final ByteBuf HTTP2_PREFACE =
      Unpooled.wrappedBuffer("PRI * HTTP/2".getBytes(StandardCharsets.US_ASCII));

  private static final class Decoder extends HttpRequestDecoder {
    Decoder() {
      super(
          new HttpDecoderConfig()
              .setMaxInitialLineLength(MAX_HEAD_BYTES)
              .setMaxHeaderSize(MAX_HEAD_BYTES)
              .setMaxChunkSize(ReadBufferAllocator.MAX_READ_BYTES));
    }

    void decodeNext(ChannelHandlerContext context, ByteBuf input, List<Object> output)
        throws Exception {
      decode(context, input, output);
    }
  }

  private final Decoder decoder = new Decoder();
  private final List<Object> messages = new ArrayList<>(2);
  private final HeapBudget budget;
  private ByteBuf input = Unpooled.EMPTY_BUFFER;
  private boolean isInputCompact = true;
  private int reservedBytes;
  private boolean expectsHead = true;

  RequestParser(HeapBudget budget) {
    this.budget = budget;
  }

  /// Takes ownership of `bytes`. [#tryCompactInput] must follow before the next read.
  void addInput(ByteBuf bytes) {
    input = Unpooled.wrappedBuffer(input, bytes);
    isInputCompact = false;
  }

  boolean hasInput() {
    return input.isReadable();
  }

  /// Returns the next part of a request, which the caller must release, or null for more input.
  ///
  /// @throws ConnectionRejectedException if the peer uses another protocol
  @Nullable HttpObject parseNext(ChannelHandlerContext context) throws Exception {
    while (messages.isEmpty()) {
      if (!input.isReadable() || (expectsHead && !hasCompleteHead())) {
        return null;
      }
      int readableBytes = input.readableBytes();
      decoder.decodeNext(context, input, messages);
      if (messages.isEmpty() && input.readableBytes() == readableBytes) {
        return null;
      }
    }
    var message = (HttpObject) messages.removeFirst();
    expectsHead = message instanceof LastHttpContent;
    return message;
  }

  /// Moves the unparsed input to an array of its size. If that exceeds the heap budget, discards it
  /// and returns false.
  boolean tryCompactInput() {
    if (isInputCompact && input.isReadable()) {
      return true;
    }
    byte[] remainder = ByteBufUtil.getBytes(input);
    releaseInput();
    int requiredBytes = Math.max(0, remainder.length - BodyBuffer.UNRESERVED_BYTES);
    if (requiredBytes > 0 && !budget.tryReserveForEnvelope(requiredBytes)) {
      return false;
    }
    reservedBytes = requiredBytes;
    input = Unpooled.wrappedBuffer(remainder);
    return true;
  }

  void discardInput() {
    messages.forEach(ReferenceCountUtil::release);
    messages.clear();
    releaseInput();
  }

  private void releaseInput() {
    input.release();
    input = Unpooled.EMPTY_BUFFER;
    isInputCompact = true;
    budget.release(reservedBytes);
    reservedBytes = 0;
  }

  /// The decoder gets only complete heads, since parsed headers are many times their size. It
  /// rejects one that is too large.
  private boolean hasCompleteHead() throws ConnectionRejectedException {
    while (input.isReadable() && isLineBreak(input.getByte(input.readerIndex()))) {
      input.skipBytes(1);
    }
    if (!input.isReadable()) {
      return false;
    }
    checkProtocol();
    int end = input.writerIndex();
    int lineEnd = input.indexOf(input.readerIndex(), end, (byte) '\n');
    while (lineEnd >= 0) {
      int nextLineEnd = input.indexOf(lineEnd + 1, end, (byte) '\n');
      if (nextLineEnd >= 0 && nextLineEnd - lineEnd <= 2) {
        return true;
      }
      lineEnd = nextLineEnd;
    }
    return input.readableBytes() > 2 * MAX_HEAD_BYTES;
  }

  private void checkProtocol() throws ConnectionRejectedException {
    byte firstByte = input.getByte(input.readerIndex());
    if (firstByte == TLS_HANDSHAKE) {
      throw forMalformedInput("peer uses TLS, but security.tls is not set");
    }
    if (firstByte < 'A' || firstByte > 'Z') {
      throw forMalformedInput("peer does not use HTTP; a forward sender must connect to listen");
    }
    if (ByteBufUtil.equals(
        input, input.readerIndex(), HTTP2_PREFACE, 0, HTTP2_PREFACE.capacity())) {
      throw forMalformedInput(
          "peer uses HTTP/2 or gRPC, but only HTTP/1 is supported; for OpenTelemetry, set"
              + " OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf");
    }
  }

  private static boolean isLineBreak(byte value) {
    return value == '\r' || value == '\n';
  }
}
