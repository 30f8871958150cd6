package dev.sediment.schema.coerce;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.util.Utf8;

/// Coercers for string and binary columns.
final class StringCoercers {
  private StringCoercers() {}

  /// Accepts a value of any type, formatted as a string.
  static final class StringCoercer extends Coercer {
    private final int maxCharacters;
    private final MsgpackToJson jsonWriter;

    StringCoercer(int maxCharacters, MsgpackToJson jsonWriter) {
      this.maxCharacters = maxCharacters;
      this.jsonWriter = jsonWriter;
    }

    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      CoercionResult result =
          cursor.peekType() == ValueType.STRING ? coerceString(cursor) : formatAsString(cursor);
      boolean isTooLong =
          getEndOffset() - getStartOffset() > maxCharacters
              && Utf8.countCodePoints(getBytes(), getStartOffset(), getEndOffset()) > maxCharacters;
      return isTooLong ? CoercionResult.FAILED : result;
    }

    private CoercionResult coerceString(MsgpackCursor cursor) {
      int start = cursor.readStringBytes();
      int end = cursor.getPosition();
      if (Utf8.isValid(cursor.getBytes(), start, end)) {
        return setExactResult(cursor.getBytes(), start, end);
      }
      byte[] repairedBytes =
          new String(cursor.getBytes(), start, end - start, UTF_8).getBytes(UTF_8);
      setExactResult(repairedBytes, 0, repairedBytes.length);
      return CoercionResult.LOSSY;
    }

    private CoercionResult formatAsString(MsgpackCursor cursor) {
      jsonWriter.clear().writeUnquoted(cursor);
      return setExactResult(jsonWriter.getBytes(), 0, jsonWriter.size());
    }
  }

  static final class BinaryCoercer extends Coercer {
    @Override
    public CoercionResult coerce(MsgpackCursor cursor) {
      return cursor.peekType() == ValueType.STRING
          ? setExactResult(cursor.getBytes(), cursor.readStringBytes(), cursor.getPosition())
          : CoercionResult.FAILED;
    }
  }
}
