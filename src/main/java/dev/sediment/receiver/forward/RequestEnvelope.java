package dev.sediment.receiver.forward;

import static dev.sediment.receiver.ConnectionRejectedException.forMalformedInput;
import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sediment.codec.json.JsonToMsgpack;
import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.DecompressingInputStream.Codec;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/// The tag, mode and options of a request. One instance is reused for a connection, and allocates
/// nothing for a request that repeats the previous tag and has no options.
final class RequestEnvelope {
  private static final int MAX_TOKEN_BYTES = 1024;
  private static final byte[] EMPTY_BYTES = {};
  // An empty body followed by the request's closing bracket.
  private static final byte[] JSON_EMPTY_BODY_SUFFIX = "[]]".getBytes(UTF_8);

  final boolean jsonEncoded;

  /// The same instance while consecutive requests have the same tag.
  String tag = "";

  /// The msgpack value of the `chunk` option, or null if no ack is requested.
  byte @Nullable [] ackToken;

  @Nullable Codec codec;
  boolean containsLogs;

  /// True if the body is a single record, whose time starts at [#timeOffset].
  boolean messageMode;

  int timeOffset;

  private final int maxTagBytes;
  private final MsgpackCursor cursor = new MsgpackCursor();
  private byte[] tagBytes = EMPTY_BYTES;
  private int metadataOffset;

  RequestEnvelope(boolean jsonEncoded, int maxTagBytes) {
    this.jsonEncoded = jsonEncoded;
    this.maxTagBytes = maxTagBytes;
  }

  /// Parses a scanned request. If the body was removed, `bodyStart` equals `bodyEnd`.
  void parse(byte[] bytes, int requestStart, int bodyStart, int bodyEnd, int requestEnd)
      throws ConnectionRejectedException {
    ackToken = null;
    codec = null;
    containsLogs = true;
    metadataOffset = -1;
    if (jsonEncoded) {
      var json = new MsgpackWriter().writeRaw(bytes, requestStart, bodyStart);
      parseJson(json.writeRaw(JSON_EMPTY_BODY_SUFFIX, 0, 2).writeRaw(bytes, bodyEnd, requestEnd));
      return;
    }
    cursor.reset(bytes, requestStart).readArrayHeader();
    readTag();
    ValueType secondElementType = cursor.peekType();
    messageMode = secondElementType != ValueType.ARRAY && secondElementType != ValueType.STRING;
    if (bodyEnd < requestEnd) {
      cursor.seek(bodyEnd);
      readOptions(secondElementType == ValueType.STRING);
    }
  }

  /// Parses the bytes before `bodyStart`, which include the tag.
  void parseHeader(byte[] bytes, int requestStart, int bodyStart)
      throws ConnectionRejectedException {
    if (jsonEncoded) {
      var json = new MsgpackWriter().writeRaw(bytes, requestStart, bodyStart);
      parseJson(json.writeRaw(JSON_EMPTY_BODY_SUFFIX, 0, JSON_EMPTY_BODY_SUFFIX.length));
    } else {
      parse(bytes, requestStart, bodyStart, bodyStart, bodyStart);
    }
  }

  /// Can be true only in [#messageMode].
  boolean hasMetadata() {
    return metadataOffset >= 0;
  }

  /// Returns the bytes to prepend to the body to form a sequence of entries.
  MsgpackWriter createEntryPrefix() {
    var prefix = new MsgpackWriter();
    if (hasMetadata()) {
      prefix.writeArrayHeader(2).writeArrayHeader(2);
      prefix.copyValue(cursor.reset(cursor.getBytes(), timeOffset));
      prefix.copyValue(cursor.reset(cursor.getBytes(), metadataOffset));
    } else if (messageMode) {
      prefix.writeArrayHeader(2).copyValue(cursor.reset(cursor.getBytes(), timeOffset));
    }
    return prefix;
  }

  /// Appends the ack to `out` if the request has an ack token.
  void writeAck(MsgpackWriter out) {
    if (ackToken == null) {
      return;
    }
    int ackOffset = out.size();
    out.writeMapHeader(1).writeString("ack").writeRaw(ackToken, 0, ackToken.length);
    if (jsonEncoded) {
      var ack = new MsgpackToJson().writeValue(new MsgpackCursor(out.getBytes(), ackOffset));
      out.truncate(ackOffset).writeRaw(ack.getBytes(), 0, ack.size());
    }
  }

  /// Clears the reference to the request's bytes, which an idle connection would otherwise retain.
  void release() {
    cursor.reset(EMPTY_BYTES, 0);
  }

  private void parseJson(MsgpackWriter json) throws ConnectionRejectedException {
    var parser = new JsonToMsgpack();
    var msgpackWriter = new MsgpackWriter();
    if (!parser.convert(json.getBytes(), 0, json.size(), msgpackWriter)) {
      throw forMalformedInput("request is not valid JSON: " + quote(parser.getError()));
    }
    int elementCount = cursor.reset(msgpackWriter.getBytes(), 0).readArrayHeader();
    RequestScanner.checkTagType(cursor.peekType());
    readTag();
    messageMode = cursor.peekType() != ValueType.ARRAY;
    int optionsIndex = messageMode ? 3 : 2;
    RequestScanner.checkElementCount(elementCount, 0, optionsIndex + 1);
    if (elementCount > optionsIndex) {
      for (int i = 1; i < optionsIndex; i++) {
        cursor.skip();
      }
      readOptions(false);
    }
  }

  private void readTag() throws ConnectionRejectedException {
    int tagOffset = cursor.readStringBytes();
    timeOffset = cursor.getPosition();
    if (!Arrays.equals(cursor.getBytes(), tagOffset, timeOffset, tagBytes, 0, tagBytes.length)) {
      RequestScanner.checkTagLength(timeOffset - tagOffset, maxTagBytes);
      tagBytes = Arrays.copyOfRange(cursor.getBytes(), tagOffset, timeOffset);
      tag = new String(tagBytes, UTF_8);
    }
  }

  private void readOptions(boolean packedMode) throws ConnectionRejectedException {
    if (cursor.skipNil()) {
      return;
    }
    if (cursor.peekType() != ValueType.MAP) {
      throw forMalformedInput("request options are not a map");
    }
    for (int remainingCount = cursor.readMapHeader(); remainingCount > 0; remainingCount--) {
      int keyOffset = cursor.getPosition();
      String key = cursor.peekType() == ValueType.STRING ? cursor.readString() : "";
      skipValueAt(keyOffset);
      int valueOffset = cursor.getPosition();
      ValueType valueType = cursor.peekType();
      if (key.equals("chunk") && valueType != ValueType.NIL) {
        cursor.skip();
        if (cursor.getPosition() - valueOffset > MAX_TOKEN_BYTES) {
          throw forMalformedInput("chunk id exceeds " + MAX_TOKEN_BYTES + " bytes");
        }
        ackToken = Arrays.copyOfRange(cursor.getBytes(), valueOffset, cursor.getPosition());
      } else if (key.equals("compressed") && packedMode && valueType != ValueType.NIL) {
        codec = parseCodec(valueType == ValueType.STRING ? cursor.readString() : "");
      } else if (key.equals("fluent_signal") && valueType == ValueType.INTEGER) {
        containsLogs = cursor.readLong() == 0;
      } else if (key.equals("metadata")
          && messageMode
          && valueType == ValueType.MAP
          && cursor.readMapHeader() > 0) {
        metadataOffset = valueOffset; // Used by Fluent Bit when it sends one event per request.
      }
      skipValueAt(valueOffset);
    }
  }

  private void skipValueAt(int offset) {
    cursor.seek(offset);
    cursor.skip();
  }

  private static @Nullable Codec parseCodec(String name) throws ConnectionRejectedException {
    return switch (name) {
      case "text" -> null;
      case "gzip" -> Codec.GZIP;
      case "zstd" -> Codec.ZSTD;
      default -> throw forMalformedInput("compression " + quote(name) + " is not gzip or zstd");
    };
  }
}
