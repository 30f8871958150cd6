package dev.sediment.receiver.http.otlp;

import static dev.sediment.codec.msgpack.MsgpackFormat.MAX_DEPTH;
import static dev.sediment.receiver.http.otlp.ProtobufReader.LENGTH_DELIMITED;
import static dev.sediment.receiver.http.otlp.ProtobufReader.VARINT;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.sediment.buffer.chunk.ChunkFormat;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.event.OtlpField;
import dev.sediment.util.InvalidInputException;

/// A resource or a scope, with its schema URL: one of the two sections of a group marker. Not
/// thread-safe.
final class GroupSection {
  private static final int RESOURCE_ATTRIBUTE = (1 << 3) | LENGTH_DELIMITED;
  private static final int RESOURCE_DROPPED_COUNT = (2 << 3) | VARINT;
  private static final int RESOURCE_ENTITY_REF = (3 << 3) | LENGTH_DELIMITED;
  private static final int SCOPE_NAME = (1 << 3) | LENGTH_DELIMITED;
  private static final int SCOPE_VERSION = (2 << 3) | LENGTH_DELIMITED;
  private static final int SCOPE_ATTRIBUTE = (3 << 3) | LENGTH_DELIMITED;
  private static final int SCOPE_DROPPED_COUNT = (4 << 3) | VARINT;
  private static final int ENTITY_SCHEMA_URL = (1 << 3) | LENGTH_DELIMITED;
  private static final int ENTITY_TYPE = (2 << 3) | LENGTH_DELIMITED;
  private static final int ENTITY_ID_KEY = (3 << 3) | LENGTH_DELIMITED;
  private static final int ENTITY_DESCRIPTION_KEY = (4 << 3) | LENGTH_DELIMITED;

  /// Larger values, and attributes, are omitted from a section that exceeds its size limit.
  private static final int MAX_RETAINED_VALUE_BYTES = 2 << 10;

  private static final int MAX_RESOURCE_BYTES = ChunkFormat.MAX_GROUP_MARKER_BYTES * 3 / 4;
  private static final int MAX_SCOPE_BYTES = ChunkFormat.MAX_GROUP_MARKER_BYTES / 4;

  /// The capacity that is reserved for the keys and headers of a section and its marker.
  private static final int OVERHEAD_BYTES = 256;

  private static final String ATTRIBUTES = "attributes";
  private static final String SCHEMA_URL = "schema_url";
  private static final byte[] SERVICE_NAME_KEY = "service.name".getBytes(UTF_8);

  private final boolean isResource;

  // The msgpack value of each key that is set.
  private final Map<String, MsgpackWriter> values = new LinkedHashMap<>();
  private int attributeCount;
  private int entityRefCount;

  private GroupSection(boolean isResource) {
    this.isResource = isResource;
  }

  static GroupSection createResource() {
    return new GroupSection(true);
  }

  static GroupSection createScope() {
    return new GroupSection(false);
  }

  String getName() {
    return isResource ? "resource" : "scope";
  }

  /// Throws if a part of this section with `length` bytes is too large to be read.
  void checkLength(long length) throws InvalidInputException {
    if (length + getValueBytes() > Event.MAX_RECORD_BYTES) {
      throw new InvalidInputException(
          "The OTLP %s is larger than %d MiB".formatted(getName(), Event.MAX_RECORD_BYTES >> 20));
    }
  }

  /// Merges the `Resource` or `InstrumentationScope` in `reader`.
  void mergeMessage(ProtobufReader reader) throws IOException {
    try {
      for (int tag; (tag = reader.in.readTag()) != 0; ) {
        if (isResource) {
          mergeResourceField(reader, tag);
        } else {
          mergeScopeField(reader, tag);
        }
      }
    } catch (InvalidProtocolBufferException e) {
      throw new InvalidInputException("Invalid OTLP " + getName() + ": " + e.getMessage(), e);
    }
  }

  void setSchemaUrl(byte[] bytes, int start, int end) {
    setString(SCHEMA_URL, bytes, start, end);
  }

  /// Returns the attribute `service.name`, or an empty string unless it is a string.
  String getServiceName() {
    MsgpackWriter attributes = values.get(ATTRIBUTES);
    if (attributes == null) {
      return "";
    }
    var cursor = new MsgpackCursor(attributes.getBytes(), 0);
    return cursor.seekToKey(SERVICE_NAME_KEY) && cursor.peekType() == ValueType.STRING
        ? cursor.readString()
        : "";
  }

  /// Returns true if [#encodeForMarker] omits values.
  boolean isOversized() {
    return getValueBytes() > getMaxValueBytes();
  }

  /// Returns this section's key and value in a group marker.
  byte[] encodeForMarker() {
    var out = new MsgpackWriter().writeString(getName());
    int mapStart = out.openMap();
    int entryCount = 0;
    boolean isOversized = isOversized();
    for (var entry : values.entrySet()) {
      MsgpackWriter value = entry.getValue();
      if (isOversized && entry.getKey().equals(ATTRIBUTES)) {
        writeSmallAttributes(value, out.writeString(ATTRIBUTES));
        entryCount++;
      } else if (!isOversized || value.size() <= MAX_RETAINED_VALUE_BYTES) {
        out.writeString(entry.getKey()).writeRaw(value.getBytes(), 0, value.size());
        entryCount++;
      }
    }
    return out.closeContainer(mapStart, entryCount).toByteArray();
  }

  /// Writes all values as a record, under the names that they have in the group's records, so that
  /// the same `remove` rules match them.
  void writeRecord(MsgpackWriter out) {
    out.writeMapHeader(values.size());
    values.forEach((key, value) -> {
      String fieldName = OtlpField.getGroupFieldName(getName(), key);
      out.writeString(fieldName).writeRaw(value.getBytes(), 0, value.size());
    });
  }

  private void writeSmallAttributes(MsgpackWriter attributes, MsgpackWriter out) {
    // Besides its attributes, a section has at most three values that can be large.
    int maxSize = out.size() + getMaxValueBytes() - (3 * MAX_RETAINED_VALUE_BYTES);
    int mapStart = out.openMap();
    int retainedCount = 0;
    var cursor = new MsgpackCursor(attributes.getBytes(), 0);
    for (int remaining = cursor.readMapHeader(); remaining > 0; remaining--) {
      int start = cursor.getPosition();
      cursor.skip();
      cursor.skip();
      if (cursor.getPosition() - start
          <= Math.min(MAX_RETAINED_VALUE_BYTES, maxSize - out.size())) {
        out.writeRaw(cursor.getBytes(), start, cursor.getPosition());
        retainedCount++;
      }
    }
    out.closeContainer(mapStart, retainedCount);
  }

  private int getMaxValueBytes() {
    return (isResource ? MAX_RESOURCE_BYTES : MAX_SCOPE_BYTES) - OVERHEAD_BYTES;
  }

  private int getValueBytes() {
    int byteCount = 0;
    for (MsgpackWriter value : values.values()) {
      byteCount += value.size();
    }
    return byteCount;
  }

  private void mergeResourceField(ProtobufReader reader, int tag) throws IOException {
    switch (tag) {
      case RESOURCE_ATTRIBUTE -> addAttribute(reader);
      case RESOURCE_DROPPED_COUNT -> setDroppedCount(reader.in.readUInt32());
      case RESOURCE_ENTITY_REF -> addEntityRef(reader);
      default -> reader.skipField(tag);
    }
  }

  private void mergeScopeField(ProtobufReader reader, int tag) throws IOException {
    switch (tag) {
      case SCOPE_NAME, SCOPE_VERSION -> {
        long range = reader.readRange();
        setString(
            tag == SCOPE_NAME ? "name" : "version",
            reader.bytes,
            ProtobufReader.getStart(range),
            ProtobufReader.getEnd(range));
      }
      case SCOPE_ATTRIBUTE -> addAttribute(reader);
      case SCOPE_DROPPED_COUNT -> setDroppedCount(reader.in.readUInt32());
      default -> reader.skipField(tag);
    }
  }

  private void setString(String key, byte[] bytes, int start, int end) {
    values.compute(
        key, (_, _) -> start == end ? null : new MsgpackWriter().writeString(bytes, start, end));
  }

  private void setDroppedCount(int count) {
    values.compute(
        "dropped_attributes_count",
        (_, _) -> count == 0 ? null : new MsgpackWriter().writeLong(Integer.toUnsignedLong(count)));
  }

  private void addAttribute(ProtobufReader reader) throws IOException {
    MsgpackWriter out = values.computeIfAbsent(ATTRIBUTES, _ -> new MsgpackWriter());
    if (attributeCount++ == 0) {
      out.openMap();
    }
    // The marker's record, its section and the attributes are three levels.
    reader.copyKeyValue(out, MAX_DEPTH - 3);
    out.closeContainer(0, attributeCount);
  }

  private void addEntityRef(ProtobufReader reader) throws IOException {
    MsgpackWriter out = values.computeIfAbsent("entity_refs", _ -> new MsgpackWriter());
    if (entityRefCount++ == 0) {
      out.openArray();
    }
    long schemaUrl = ProtobufReader.EMPTY_RANGE;
    long type = ProtobufReader.EMPTY_RANGE;
    var idKeys = new MsgpackWriter();
    var descriptionKeys = new MsgpackWriter();
    idKeys.openArray();
    descriptionKeys.openArray();
    int idKeyCount = 0;
    int descriptionKeyCount = 0;
    int outerLimit = reader.enterMessage();
    for (int tag; (tag = reader.in.readTag()) != 0; ) {
      switch (tag) {
        case ENTITY_SCHEMA_URL -> schemaUrl = reader.readRange();
        case ENTITY_TYPE -> type = reader.readRange();
        case ENTITY_ID_KEY ->
            reader.writeString(reader.readRange(), idKeys.closeContainer(0, ++idKeyCount));
        case ENTITY_DESCRIPTION_KEY ->
            reader.writeString(
                reader.readRange(), descriptionKeys.closeContainer(0, ++descriptionKeyCount));
        default -> reader.skipField(tag);
      }
    }
    reader.in.popLimit(outerLimit);
    out.closeContainer(0, entityRefCount).writeMapHeader(4);
    reader.writeString(type, out.writeString("type"));
    reader.writeString(schemaUrl, out.writeString(SCHEMA_URL));
    out.writeString("id_keys").writeRaw(idKeys.getBytes(), 0, idKeys.size());
    out.writeString("description_keys");
    out.writeRaw(descriptionKeys.getBytes(), 0, descriptionKeys.size());
    checkLength(0);
  }
}
