package dev.sediment.receiver.http.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// The parameters of a URL-encoded form or query that Fluentd's `in_http` reads.
///
/// @param dataParameter `json`, `ndjson` or `msgpack`, whichever is present
/// @param dataOffset the offset of that parameter's encoded value
record FluentdForm(@Nullable String dataParameter, long dataOffset, @Nullable Instant time) {
  private static final int MAX_NAME_LENGTH = 16;
  private static final int MAX_TIME_LENGTH = 64;

  /// Reads the rest of `scanner`.
  static FluentdForm parse(BodyScanner scanner) throws IOException {
    String dataParameter = null;
    long dataOffset = 0;
    Instant time = null;
    do {
      String name = readName(scanner);
      switch (name) {
        case "json", "ndjson", "msgpack" -> {
          if (dataParameter != null) {
            throw new InvalidInputException(
                "the form has more than one json, ndjson or msgpack parameter");
          }
          dataParameter = name;
          dataOffset = scanner.getOffset();
        }
        case "time" -> {
          byte[] value = new FormValueStream(scanner).readNBytes(MAX_TIME_LENGTH);
          time = FluentdEntryWriter.parseTimeParameter(new String(value, UTF_8));
        }
        default -> {}
      }
      while (scanner.peekByte() >= 0 && scanner.peekByte() != '&') {
        scanner.position++;
      }
    } while (scanner.skipBytes(1));
    return new FluentdForm(dataParameter, dataOffset, time);
  }

  /// Consumes a name and its `=`. Returns an empty string for a parameter without a value.
  private static String readName(BodyScanner scanner) throws IOException {
    var name = new StringBuilder();
    while (name.length() < MAX_NAME_LENGTH
        && scanner.peekByte() >= 0
        && scanner.peekByte() != '&') {
      char nextByte = (char) scanner.bytes[scanner.position++];
      if (nextByte == '=') {
        return name.toString();
      }
      name.append(nextByte);
    }
    return "";
  }
}
