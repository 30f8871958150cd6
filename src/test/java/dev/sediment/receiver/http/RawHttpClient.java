package dev.sediment.receiver.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.receiver.Endpoint;

/// A blocking HTTP/1 client that sends exactly the bytes it is given.
final class RawHttpClient implements AutoCloseable {
  static final String JSON = "Content-Type: application/json";
  static final String PROTOBUF = "Content-Type: application/x-protobuf";

  /// The names of `headers` are in lower case.
  @SuppressWarnings("ArrayRecordComponent")
  record Response(int status, Map<String, String> headers, byte[] body) {
    String getBodyString() {
      return new String(body, UTF_8);
    }
  }

  final SocketChannel channel;
  private final InputStream input;

  RawHttpClient(Endpoint endpoint) throws IOException {
    channel = SocketChannel.open(endpoint.resolveAddress());
    input = new BufferedInputStream(Channels.newInputStream(channel));
  }

  static byte[] encodePost(String path, byte[] body, String... headers) {
    var head = new StringBuilder("POST " + path + " HTTP/1.1\r\nHost: localhost\r\n");
    Stream.of(headers).forEach(header -> head.append(header).append("\r\n"));
    head.append("Content-Length: ").append(body.length).append("\r\n\r\n");
    var request = new ByteArrayOutputStream();
    request.writeBytes(head.toString().getBytes(ISO_8859_1));
    request.writeBytes(body);
    return request.toByteArray();
  }

  static byte[] encodePost(String path, String body, String... headers) {
    return encodePost(path, body.getBytes(UTF_8), headers);
  }

  RawHttpClient send(byte[] bytes) throws IOException {
    for (int offset = 0; offset < bytes.length; ) {
      offset +=
          channel.write(ByteBuffer.wrap(bytes, offset, Math.min(1 << 16, bytes.length - offset)));
    }
    return this;
  }

  RawHttpClient send(String bytes) throws IOException {
    return send(bytes.getBytes(ISO_8859_1));
  }

  Response readResponse() throws IOException {
    String statusLine = readLine();
    if (!statusLine.matches("HTTP/1\\.1 \\d{3} .*")) {
      throw new AssertionError("invalid status line: " + statusLine);
    }
    Map<String, String> headers = new HashMap<>();
    for (String line = readLine(); !line.isEmpty(); line = readLine()) {
      String[] parts = line.split(": ", 2);
      headers.put(parts[0].toLowerCase(Locale.ROOT), parts[1]);
    }
    byte[] body = input.readNBytes(Integer.parseInt(headers.getOrDefault("content-length", "0")));
    return new Response(Integer.parseInt(statusLine.substring(9, 12)), headers, body);
  }

  int readStatus() throws IOException {
    return readResponse().status();
  }

  /// Blocks until a byte arrives or the server closes the connection.
  boolean isClosedByServer() throws IOException {
    try {
      return input.read() < 0;
    } catch (SocketException _) {
      return true;
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private String readLine() throws IOException {
    var line = new StringBuilder();
    for (int value; (value = input.read()) != '\n'; line.append((char) value)) {
      if (value < 0) {
        throw new EOFException("connection closed after: " + line);
      }
    }
    return line.toString().strip();
  }
}
