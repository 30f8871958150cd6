package dev.sediment.receiver.http;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.MALFORMED;
import static dev.sediment.util.StringQuoter.quote;
import static io.netty.handler.codec.http.HttpResponseStatus.METHOD_NOT_ALLOWED;
import static io.netty.handler.codec.http.HttpResponseStatus.NOT_FOUND;
import static io.netty.handler.codec.http.HttpResponseStatus.UNSUPPORTED_MEDIA_TYPE;

import module java.base;

import dev.sediment.receiver.DecompressingInputStream.Codec;
import dev.sediment.receiver.http.body.BodyDecoder;
import dev.sediment.receiver.http.body.FluentdRequest;
import dev.sediment.receiver.http.otlp.OtlpJsonDecoder;
import dev.sediment.receiver.http.otlp.OtlpProtobufDecoder;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import org.jspecify.annotations.Nullable;

/// Interprets the request line and headers of one request.
final class RequestHead {
  /// How a body becomes entries.
  record BodyType(BodyDecoder decoder, @Nullable Codec codec) {}

  private static final String LOGS_PATH = "/v1/logs";
  private static final Pattern SCHEME_AND_AUTHORITY = Pattern.compile("(?i)https?://[^/?]*");

  /// Also matches under a prefix, which results from a base endpoint that has a path.
  private static final Pattern OTLP_PATH =
      Pattern.compile(
          "/v1(?:development)?/(logs|traces|metrics|profiles)/?$|^/opentelemetry\\.proto\\.");

  final HttpRequest request;
  final ResponseFormat responseFormat;

  private final String path;
  private final String query;
  private final @Nullable String contentType;
  private final @Nullable MatchResult otlpPath;

  RequestHead(HttpRequest request) {
    this.request = request;
    Matcher authority = SCHEME_AND_AUTHORITY.matcher(request.uri());
    String[] target =
        request.uri().substring(authority.lookingAt() ? authority.end() : 0).split("\\?", 2);
    path = target[0];
    query = target.length > 1 ? target[1] : "";
    contentType = request.headers().get(HttpHeaderNames.CONTENT_TYPE);
    Matcher matcher = OTLP_PATH.matcher(path);
    otlpPath = matcher.find() ? matcher : null;
    responseFormat = otlpPath == null ? ResponseFormat.TEXT : findOtlpFormat(contentType);
  }

  /// Returns the headers that, with the body, determine the request's entries.
  String getIdentity() {
    return request.uri() + "\n" + contentType;
  }

  /// Returns true for `GET /` and `HEAD /`, which load balancers send by default. With a tag or a
  /// query the request may carry events, which a 200 would ack.
  boolean isHealthCheck() {
    return (request.method().equals(HttpMethod.GET) || request.method().equals(HttpMethod.HEAD))
        && path.equals("/")
        && query.isEmpty();
  }

  /// Throws unless the request is one that the server stores.
  BodyType resolveBodyType() throws IOException {
    if (otlpPath != null && !path.equals(LOGS_PATH)) {
      throw new HttpStatusException(
          NOT_FOUND,
          "logs".equals(otlpPath.group(1)) ? MALFORMED : null,
          "only logs are accepted, as OTLP/HTTP at " + LOGS_PATH + ", not at " + quote(path));
    }
    if (!request.method().equals(HttpMethod.POST)) {
      throw new HttpStatusException(
          METHOD_NOT_ALLOWED,
          MALFORMED,
          "the method must be POST, not " + quote(request.method().name()));
    }
    String transferCoding =
        String.join(",", request.headers().getAll(HttpHeaderNames.TRANSFER_ENCODING));
    if (!transferCoding.isEmpty() && !transferCoding.equalsIgnoreCase("chunked")) {
      throw HttpStatusException.forBadRequest(
          "Transfer-Encoding must be chunked, not " + quote(transferCoding));
    }
    if (otlpPath != null) {
      if (responseFormat == ResponseFormat.TEXT) {
        throw createMediaTypeError(
            "Content-Type", "application/x-protobuf or application/json", contentType);
      }
      boolean isJson = responseFormat == ResponseFormat.OTLP_JSON;
      return new BodyType(isJson ? new OtlpJsonDecoder() : new OtlpProtobufDecoder(), parseCodec());
    }
    if (!FluentdRequest.isSupportedContentType(contentType)) {
      throw createMediaTypeError("Content-Type", FluentdRequest.CONTENT_TYPES, contentType);
    }
    return new BodyType(FluentdRequest.createDecoder(path, query, contentType), parseCodec());
  }

  private @Nullable Codec parseCodec() throws HttpStatusException {
    String encoding = String.join(",", request.headers().getAll(HttpHeaderNames.CONTENT_ENCODING));
    return switch (encoding.toLowerCase(Locale.ROOT)) {
      case "", "identity" -> null;
      case "gzip", "x-gzip" -> Codec.GZIP;
      case "zstd" -> Codec.ZSTD;
      default -> throw createMediaTypeError("Content-Encoding", "gzip or zstd", encoding);
    };
  }

  private static ResponseFormat findOtlpFormat(@Nullable String contentType) {
    String mediaType = contentType == null ? "" : contentType.split(";", 2)[0].strip();
    return switch (mediaType.toLowerCase(Locale.ROOT)) {
      case "application/x-protobuf", "application/protobuf" -> ResponseFormat.OTLP_PROTOBUF;
      case "application/json" -> ResponseFormat.OTLP_JSON;
      default -> ResponseFormat.TEXT;
    };
  }

  private static HttpStatusException createMediaTypeError(
      String header, String expected, @Nullable String actual) {
    return new HttpStatusException(
        UNSUPPORTED_MEDIA_TYPE,
        MALFORMED,
        header + " must be " + expected + (actual == null ? "" : ", not " + quote(actual)));
  }
}
