package dev.sediment.receiver.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.JsonDocument;
import dev.sediment.util.Bytes;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;

/// Encodes responses. An OTLP error is a `google.rpc.Status` in the request's content type.
enum ResponseFormat {
  TEXT("text/plain; charset=utf-8"),
  OTLP_PROTOBUF("application/x-protobuf"),
  OTLP_JSON("application/json");

  /// The bytes that every response begins with.
  static final String PREFIX = "HTTP/1.1 ";

  /// Exporters wait this long instead of their own backoff, and some stop after five attempts.
  private static final int RETRY_AFTER_SECONDS = 5;

  private static final int STATUS_CODE_KEY = 1 << 3;
  private static final int STATUS_MESSAGE_KEY = (2 << 3) | 2;

  final String contentType;

  ResponseFormat(String contentType) {
    this.contentType = contentType;
  }

  /// Encodes a 200 response if `error` is null. `hasBody` is false for a HEAD request.
  ByteBuf encodeResponse(@Nullable HttpStatusException error, boolean keepAlive, boolean hasBody) {
    HttpResponseStatus status = error == null ? HttpResponseStatus.OK : error.status;
    byte[] body =
        error != null ? encodeError(error) : (this == OTLP_JSON ? "{}" : "").getBytes(US_ASCII);
    String head =
        PREFIX
            + status
            + ("\r\ncontent-type: " + contentType)
            + ("\r\ncontent-length: " + body.length)
            + ("\r\nconnection: " + (keepAlive ? "keep-alive" : "close"))
            + switch (status.code()) {
              case 401 -> "\r\nwww-authenticate: Bearer";
              case 405 -> "\r\nallow: POST";
              case 503 -> "\r\nretry-after: " + RETRY_AFTER_SECONDS;
              default -> "";
            }
            + "\r\nx-content-type-options: nosniff\r\n\r\n";
    return Unpooled.copiedBuffer(head.getBytes(US_ASCII), hasBody ? body : new byte[0]);
  }

  private byte[] encodeError(HttpStatusException error) {
    String message = String.valueOf(error.getMessage());
    int code = getRpcCode(error.status);
    return switch (this) {
      case TEXT -> (message + "\n").getBytes(UTF_8);
      case OTLP_JSON ->
          JsonDocument.toJson(
                  json -> {
                    json.writeNumberField("code", code);
                    json.writeStringField("message", message);
                  })
              .getBytes(UTF_8);
      case OTLP_PROTOBUF -> {
        byte[] messageBytes = message.getBytes(UTF_8);
        byte[] header = {STATUS_CODE_KEY, (byte) code, STATUS_MESSAGE_KEY, 0, 0, 0, 0, 0};
        int headerLength = Bytes.putVarint(header, 3, messageBytes.length);
        yield ByteBuffer.allocate(headerLength + messageBytes.length)
            .put(header, 0, headerLength)
            .put(messageBytes)
            .array();
      }
    };
  }

  /// Returns the value of `google.rpc.Code`.
  private static int getRpcCode(HttpResponseStatus status) {
    return switch (status.code()) {
      case 401 -> 16; // UNAUTHENTICATED
      case 403 -> 7; // PERMISSION_DENIED
      case 404, 405 -> 12; // UNIMPLEMENTED
      case 413 -> 8; // RESOURCE_EXHAUSTED
      case 503 -> 14; // UNAVAILABLE
      default -> 3; // INVALID_ARGUMENT
    };
  }
}
