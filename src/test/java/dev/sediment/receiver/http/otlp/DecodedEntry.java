package dev.sediment.receiver.http.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.time.TimestampParser;
import dev.sediment.event.RejectEntry;
import dev.sediment.receiver.http.body.BodyDecoder;
import dev.sediment.receiver.http.body.EntrySink;
import dev.sediment.receiver.http.body.RequestBody;

/// An entry of an OTLP decoder as text, in which the entries of each map are sorted.
///
/// @param time the event time, or the name of a reject's reason
/// @param group the record of the preceding group marker
record DecodedEntry(String tag, String time, String group, String record) {
  static final Instant RECEIVE_TIME = Instant.parse("2027-01-02T03:04:05.678Z");
  private static final String GROUP_START_TIME = Instant.ofEpochSecond(0xffff_ffffL).toString();

  /// Decodes `body` from memory and as a spooled body, which must give the same entries.
  static List<DecodedEntry> decodeBody(BodyDecoder decoder, byte[] body) throws IOException {
    var paddedBody = new RequestBody.InMemory(Arrays.copyOf(body, body.length + 7), body.length);
    var spooledBody =
        new RequestBody.Spooled() {
          @Override
          public long length() {
            return body.length;
          }

          @Override
          public InputStream openStream(long offset) {
            return paddedBody.openStream(offset);
          }
        };
    List<DecodedEntry> entries = collectEntries(decoder, paddedBody);
    assertThat(collectEntries(decoder, spooledBody)).isEqualTo(entries);
    return entries;
  }

  static String formatMap(List<String> entries) {
    return entries.stream().sorted().collect(Collectors.joining(", ", "{", "}"));
  }

  static String formatString(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    return Arrays.equals(text.getBytes(UTF_8), bytes)
        ? "'" + text + "'"
        : "0x" + HexFormat.of().formatHex(bytes);
  }

  private static List<DecodedEntry> collectEntries(BodyDecoder decoder, RequestBody body)
      throws IOException {
    var sink = new CollectingSink();
    decoder.decode(body, RECEIVE_TIME.toEpochMilli(), sink);
    return sink.entries;
  }

  private static final class CollectingSink implements EntrySink {
    private final List<DecodedEntry> entries = new ArrayList<>();
    private String lastTag = "";
    private String group = "";

    @Override
    public void addEntries(String tag, byte[] bytes, int start, int end) {
      assertThat(tag.getBytes(UTF_8).length).isLessThanOrEqualTo(1024);
      group = tag.equals(lastTag) ? group : "";
      lastTag = tag;
      for (var cursor = new MsgpackCursor(bytes, start); cursor.getPosition() < end; ) {
        int offset = cursor.getPosition();
        assertThat(MsgpackFormat.findValueEnd(bytes, offset, end, MsgpackFormat.MAX_DEPTH + 1))
            .isPositive();
        RejectEntry.Reason reason = RejectEntry.findReason(bytes, offset, end);
        assertThat(cursor.readArrayHeader()).isEqualTo(2);
        String time = formatValue(cursor);
        String record = formatValue(cursor);
        if (time.equals(GROUP_START_TIME)) {
          group = record;
        } else {
          entries.add(new DecodedEntry(tag, reason == null ? time : reason.name(), group, record));
        }
      }
    }
  }

  private static String formatValue(MsgpackCursor cursor) {
    var children = new ArrayList<String>();
    return switch (cursor.peekType()) {
      case NIL -> {
        cursor.skip();
        yield "null";
      }
      case BOOLEAN -> String.valueOf(cursor.readBoolean());
      case INTEGER, UNSIGNED -> String.valueOf(cursor.readLong());
      case FLOAT -> String.valueOf(cursor.readDouble());
      case STRING ->
          formatString(
              Arrays.copyOfRange(
                  cursor.getBytes(), cursor.readStringBytes(), cursor.getPosition()));
      case EXTENSION -> {
        var parser = new TimestampParser();
        yield parser.readExtension(cursor)
            ? Instant.ofEpochSecond(parser.getEpochSecond(), parser.getNano()).toString()
            : "extension";
      }
      case ARRAY -> {
        for (int remaining = cursor.readArrayHeader(); remaining > 0; remaining--) {
          children.add(formatValue(cursor));
        }
        yield children.toString();
      }
      case MAP -> {
        for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
          children.add(formatValue(cursor) + ": " + formatValue(cursor));
        }
        yield formatMap(children);
      }
    };
  }
}
