package dev.sediment.receiver.http.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// A bin/fuzz target. For any target and body, the decoder must throw only [InvalidInputException]
/// and produce complete entries, which depend on neither its buffer size nor form encoding.
public final class FluentdRequestFuzz {
  private static final String FORM = "application/x-www-form-urlencoded";

  private FluentdRequestFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    String rawInput = new String(input, ISO_8859_1);
    try {
      FluentdRequest.createDecoder("/" + rawInput, rawInput, null);
    } catch (InvalidInputException _) {
      // The expected failure for most inputs.
    }
    decodeEntries(FORM, new RequestBody.InMemory(input, input.length));
    for (String format : List.of("json", "msgpack")) {
      String contentType = "application/" + format;
      byte[] expected = decodeEntries(contentType, new RequestBody.InMemory(input, input.length));
      byte[] form = (format + "=" + URLEncoder.encode(rawInput, ISO_8859_1)).getBytes(ISO_8859_1);
      if (!Arrays.equals(expected, decodeEntries(contentType, new SmallBufferBody(input)))
          || !Arrays.equals(expected, decodeEntries(FORM, new SmallBufferBody(form)))) {
        throw new AssertionError(format + " entries depend on buffer size or form encoding");
      }
    }
  }

  /// Returns null if `body` is malformed.
  private static byte @Nullable [] decodeEntries(String contentType, RequestBody body)
      throws IOException {
    var allEntries = new ByteArrayOutputStream();
    try {
      FluentdRequest.createDecoder("/app", "", contentType)
          .decode(
              body,
              0,
              (_, entries, start, end) -> {
                checkEntries(Arrays.copyOfRange(entries, start, end));
                allEntries.write(entries, start, end - start);
              });
    } catch (InvalidInputException _) {
      return null;
    }
    return allEntries.toByteArray();
  }

  private static void checkEntries(byte[] entries) {
    var cursor = new MsgpackCursor(entries, 0);
    while (cursor.getPosition() < entries.length) {
      if (MsgpackFormat.getChildCount(entries, cursor.getPosition()) != 2) {
        throw new AssertionError("entry is not a pair");
      }
      cursor.skip();
    }
    if (cursor.getPosition() != entries.length) {
      throw new AssertionError("last entry is truncated");
    }
  }

  /// Reports a length of zero, for which the decoder allocates its smallest buffer.
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record SmallBufferBody(byte[] bytes) implements RequestBody.Spooled {
    @Override
    public long length() {
      return 0;
    }

    @Override
    public InputStream openStream(long offset) {
      return new ByteArrayInputStream(bytes, (int) offset, bytes.length - (int) offset);
    }
  }
}
