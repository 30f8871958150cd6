package dev.sediment.receiver.http.body;

import module java.base;

/// Decodes one value of a URL-encoded form, up to the next `&`. As in Fluentd, a `%` that starts no
/// escape is literal. The JDK's and Netty's decoders need the whole value, and decode only text.
final class FormValueStream extends InputStream {
  private final BodyScanner scanner;

  /// Reads from the position of `scanner`. Closing this stream closes it.
  FormValueStream(BodyScanner scanner) {
    this.scanner = scanner;
  }

  @Override
  public int read() throws IOException {
    int nextByte = scanner.peekByte();
    if (nextByte < 0 || nextByte == '&') {
      return -1;
    }
    if (nextByte == '%' && scanner.ensureBuffered(3)) {
      int high = scanner.bytes[scanner.position + 1];
      int low = scanner.bytes[scanner.position + 2];
      if (HexFormat.isHexDigit(high) && HexFormat.isHexDigit(low)) {
        scanner.position += 3;
        return (HexFormat.fromHexDigit(high) << 4) | HexFormat.fromHexDigit(low);
      }
    }
    scanner.position++;
    return nextByte == '+' ? ' ' : nextByte;
  }

  // The inherited method suppresses an IOException after the first byte.
  @Override
  public int read(byte[] destination, int offset, int length) throws IOException {
    for (int i = 0; i < length; i++) {
      int nextByte = read();
      if (nextByte < 0) {
        return i == 0 ? -1 : i;
      }
      destination[offset + i] = (byte) nextByte;
    }
    return length;
  }

  @Override
  public void close() throws IOException {
    scanner.close();
  }
}
