package dev.sediment.receiver.http.otlp;

import module java.base;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.util.Bytes;

/// Reads one protobuf message in an array, and transcodes its `AnyValue` and `KeyValue` fields to
/// msgpack. As protobuf specifies, the last occurrence of a scalar field wins, and the occurrences
/// of a message field are merged. Malformed input throws [InvalidProtocolBufferException].
final class ProtobufReader {
  // A tag is `fieldNumber << 3 | wireType`.
  static final int VARINT = WireFormat.WIRETYPE_VARINT;
  static final int FIXED64 = WireFormat.WIRETYPE_FIXED64;
  static final int LENGTH_DELIMITED = WireFormat.WIRETYPE_LENGTH_DELIMITED;
  static final int FIXED32 = WireFormat.WIRETYPE_FIXED32;

  private static final int KEY = (1 << 3) | LENGTH_DELIMITED;
  private static final int VALUE = (2 << 3) | LENGTH_DELIMITED;
  private static final int STRING_VALUE = (1 << 3) | LENGTH_DELIMITED;
  private static final int BOOL_VALUE = (2 << 3) | VARINT;
  private static final int INT_VALUE = (3 << 3) | VARINT;
  private static final int DOUBLE_VALUE = (4 << 3) | FIXED64;
  private static final int ARRAY_VALUE = (5 << 3) | LENGTH_DELIMITED;
  private static final int KVLIST_VALUE = (6 << 3) | LENGTH_DELIMITED;
  private static final int BYTES_VALUE = (7 << 3) | LENGTH_DELIMITED;
  private static final int LIST_ELEMENT = (1 << 3) | LENGTH_DELIMITED;

  private static final byte ARRAY32 = (byte) 0xdd;
  private static final byte MAP32 = (byte) 0xdf;

  /// The range of a string or bytes field that is absent.
  static final long EMPTY_RANGE = 0;

  /// A value is nested too deeply to be stored.
  static final class TooDeepException extends InvalidProtocolBufferException {
    TooDeepException() {
      super("a value is nested more than " + MsgpackFormat.MAX_DEPTH + " levels deep");
    }
  }

  final CodedInputStream in;
  final byte[] bytes;
  private final int startOffset;

  ProtobufReader(byte[] bytes, int startOffset, int length) {
    this.in = CodedInputStream.newInstance(bytes, startOffset, length);
    this.bytes = bytes;
    this.startOffset = startOffset;
  }

  static int getStart(long range) {
    return (int) (range >>> 32);
  }

  static int getEnd(long range) {
    return (int) range;
  }

  /// Skips a string or bytes field, and returns its offsets in [#bytes] packed into a long.
  long readRange() throws IOException {
    int length = in.readRawVarint32();
    int start = startOffset + in.getTotalBytesRead();
    in.skipRawBytes(length);
    return length == 0 ? EMPTY_RANGE : ((long) start << 32) | (start + length);
  }

  void writeString(long range, MsgpackWriter out) {
    out.writeString(bytes, getStart(range), getEnd(range));
  }

  /// Starts to read a message field. Returns the argument for `in.popLimit`.
  int enterMessage() throws IOException {
    return in.pushLimit(in.readRawVarint32());
  }

  void skipField(int tag) throws IOException {
    if (!in.skipField(tag)) {
      throw new InvalidProtocolBufferException("an end-group tag has no start-group tag");
    }
  }

  /// Appends the key and the value of a `KeyValue` field.
  ///
  /// @param remainingDepth the number of container levels that the value may have
  void copyKeyValue(MsgpackWriter out, int remainingDepth) throws IOException {
    int outerLimit = enterMessage();
    int keyStart = out.size();
    long key = EMPTY_RANGE;
    int tag = in.readTag();
    if (tag == KEY) {
      key = readRange();
      tag = in.readTag();
    }
    writeString(key, out);
    int valueStart = out.size();
    long lastKey = key;
    for (; tag != 0; tag = in.readTag()) {
      switch (tag) {
        case KEY -> lastKey = readRange();
        case VALUE -> mergeAnyValue(out, valueStart, remainingDepth);
        default -> skipField(tag);
      }
    }
    if (out.size() == valueStart) {
      out.writeNil();
    }
    if (lastKey != key) {
      byte[] value = Arrays.copyOfRange(out.getBytes(), valueStart, out.size());
      writeString(lastKey, out.truncate(keyStart));
      out.writeRaw(value, 0, value.length);
    }
    in.popLimit(outerLimit);
  }

  /// Merges an `AnyValue` field into the value from `valueStart` to the end of `out`. That range is
  /// empty until a value is set.
  void mergeAnyValue(MsgpackWriter out, int valueStart, int remainingDepth) throws IOException {
    int outerLimit = enterMessage();
    for (int tag; (tag = in.readTag()) != 0; ) {
      switch (tag) {
        case STRING_VALUE, BYTES_VALUE -> writeString(readRange(), out.truncate(valueStart));
        case BOOL_VALUE -> out.truncate(valueStart).writeBoolean(in.readBool());
        case INT_VALUE -> out.truncate(valueStart).writeLong(in.readInt64());
        case DOUBLE_VALUE -> out.truncate(valueStart).writeDouble(in.readDouble());
        case ARRAY_VALUE -> mergeList(ARRAY32, out, valueStart, remainingDepth);
        case KVLIST_VALUE -> mergeList(MAP32, out, valueStart, remainingDepth);
        default -> skipField(tag);
      }
    }
    in.popLimit(outerLimit);
  }

  private void mergeList(byte formatByte, MsgpackWriter out, int valueStart, int remainingDepth)
      throws IOException {
    if (remainingDepth == 0) {
      throw new TooDeepException();
    }
    if (out.size() == valueStart || out.getBytes()[valueStart] != formatByte) {
      out.truncate(valueStart);
      int _ = formatByte == MAP32 ? out.openMap() : out.openArray();
    }
    int childCount = Bytes.getInt(out.getBytes(), valueStart + 1);
    int outerLimit = enterMessage();
    for (int tag; (tag = in.readTag()) != 0; ) {
      if (tag != LIST_ELEMENT) {
        skipField(tag);
        continue;
      }
      childCount++;
      int childStart = out.size();
      if (formatByte == MAP32) {
        copyKeyValue(out, remainingDepth - 1);
      } else {
        mergeAnyValue(out, childStart, remainingDepth - 1);
      }
      if (out.size() == childStart) {
        out.writeNil();
      }
    }
    in.popLimit(outerLimit);
    out.closeContainer(valueStart, childCount);
  }
}
