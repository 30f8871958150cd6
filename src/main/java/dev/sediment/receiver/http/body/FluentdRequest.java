package dev.sediment.receiver.http.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// Decodes the body of a `POST /TAG` request, as Fluentd's `in_http` does.
public final class FluentdRequest implements BodyDecoder {
  /// The main content types, for error messages.
  public static final String CONTENT_TYPES =
      "application/json, application/x-ndjson, application/msgpack or"
          + " application/x-www-form-urlencoded";

  private enum Format {
    JSON,
    MSGPACK,
    /// A form, or the records themselves under an HTTP client's default content type.
    DETECTED
  }

  private final String tag;
  private final Format format;
  private final @Nullable Instant queryTime;

  private FluentdRequest(String tag, Format format, @Nullable Instant queryTime) {
    this.tag = tag;
    this.format = format;
    this.queryTime = queryTime;
  }

  /// Returns false if the response is 415. `contentType` is the header's value, or null without
  /// one.
  public static boolean isSupportedContentType(@Nullable String contentType) {
    return findFormat(contentType) != null;
  }

  /// Returns the decoder of a request.
  ///
  /// @param rawPath the path with its leading slash, percent-encoded, with one char for each byte
  /// @param rawQuery the query without its `?` in the same form, or an empty string
  /// @throws InvalidInputException if the tag, a parameter or the content type is invalid
  public static FluentdRequest createDecoder(
      String rawPath, String rawQuery, @Nullable String contentType) throws InvalidInputException {
    Format format = findFormat(contentType);
    if (format == null) {
      throw new InvalidInputException("Content-Type must be " + CONTENT_TYPES);
    }
    try (BodyScanner scanner = createScanner(rawQuery)) {
      FluentdForm query = FluentdForm.parse(scanner);
      if (query.dataParameter() != null) {
        throw new InvalidInputException(
            "the " + query.dataParameter() + " parameter must be in the body, not in the query");
      }
      return new FluentdRequest(parseTag(rawPath), format, query.time());
    } catch (InvalidInputException e) {
      throw e;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /// Returns the tag of every entry, which is not empty.
  public String getTag() {
    return tag;
  }

  /// An entry without a time gets nil, not `receivedMillis`, so that a retry has the same bytes.
  @Override
  public void decode(RequestBody body, long receivedMillis, EntrySink sink) throws IOException {
    var writer = new FluentdEntryWriter(tag, queryTime, sink);
    try (var scanner = new BodyScanner(() -> body.openStream(0), body.length())) {
      var jsonReader = new JsonRecordReader(scanner, writer);
      var msgpackReader = new MsgpackRecordReader(scanner, writer);
      if (format == Format.MSGPACK
          || (format == Format.DETECTED && msgpackReader.startsWithContainer())) {
        msgpackReader.readRecords();
      } else if (format == Format.JSON || jsonReader.startsWithContainer()) {
        jsonReader.readRecords();
      } else {
        decodeForm(FluentdForm.parse(scanner), body, sink);
      }
    }
    writer.flushEntries();
  }

  private void decodeForm(FluentdForm form, RequestBody body, EntrySink sink) throws IOException {
    if (form.dataParameter() == null) {
      throw new InvalidInputException(
          "the body must be a JSON object or array, or a form with a json, ndjson or msgpack"
              + " parameter");
    }
    var writer = new FluentdEntryWriter(tag, form.time() == null ? queryTime : form.time(), sink);
    try (var scanner = new BodyScanner(() -> openValue(body, form.dataOffset()), body.length())) {
      if (form.dataParameter().equals("msgpack")) {
        new MsgpackRecordReader(scanner, writer).readRecords();
      } else {
        new JsonRecordReader(scanner, writer).readRecords();
      }
    }
    writer.flushEntries();
  }

  private static InputStream openValue(RequestBody body, long offset) throws IOException {
    return new FormValueStream(new BodyScanner(() -> body.openStream(offset), body.length()));
  }

  private static @Nullable Format findFormat(@Nullable String contentType) {
    String mediaType =
        contentType == null ? "" : contentType.split(";", 2)[0].strip().toLowerCase(Locale.ROOT);
    return switch (mediaType) {
      case "application/json",
          "application/x-ndjson",
          "application/ndjson",
          "application/jsonl",
          "application/jsonlines",
          "application/x-jsonlines" ->
          Format.JSON;
      case "application/msgpack", "application/x-msgpack", "application/vnd.msgpack" ->
          Format.MSGPACK;
      case "application/x-www-form-urlencoded", "application/octet-stream", "text/plain", "" ->
          Format.DETECTED;
      default -> mediaType.endsWith("+json") ? Format.JSON : null;
    };
  }

  private static String parseTag(String rawPath) throws IOException {
    String dottedPath = rawPath.replaceAll("^/+|(?<!/)/+$", "").replace('/', '.');
    if (dottedPath.isEmpty()) {
      throw new InvalidInputException("the path must name a tag, as in POST /app.web");
    }
    // Unlike in a form, these two characters are literal in a path.
    String formValue = dottedPath.replace("+", "%2B").replace("&", "%26");
    try (var decodedPath = new FormValueStream(createScanner(formValue))) {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(decodedPath.readAllBytes())).toString();
    } catch (CharacterCodingException e) {
      throw new InvalidInputException("the tag in the path is not valid UTF-8", e);
    }
  }

  private static BodyScanner createScanner(String rawValue) throws IOException {
    return new BodyScanner(
        () -> new ByteArrayInputStream(rawValue.getBytes(ISO_8859_1)), rawValue.length());
  }
}
