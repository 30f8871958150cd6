package dev.sediment.schema.infer;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.KeyIndex;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.codec.time.TimestampParser;
import dev.sediment.event.Event;
import dev.sediment.event.OtlpField;
import dev.sediment.schema.coerce.Coercer;
import dev.sediment.schema.coerce.Coercer.CoercionResult;
import dev.sediment.schema.infer.FieldProfile.ObservedType;
import dev.sediment.util.Utf8;
import org.jspecify.annotations.Nullable;

/// Profiles a chunk's records for schema inference. Bounds its memory by evicting the least
/// frequent keys. Not thread-safe.
public final class RecordProfiler {
  /// The maximum nesting depth of an inferred column. A top-level column has depth 1.
  static final int MAX_DEPTH = 12;

  private static final int MAX_KEY_BYTES = 255;
  private static final int MAX_PROFILE_COUNT = 20_000;

  /// The types whose coercer can reject a scalar.
  private static final ObservedType[] STRICT_TYPES = {
    ObservedType.BOOLEAN, ObservedType.INTEGER, ObservedType.FLOAT
  };

  private final Coercer[] coercers = new Coercer[STRICT_TYPES.length];
  private final TimestampParser timestampParser = new TimestampParser();
  private final MsgpackCursor cursor = new MsgpackCursor();
  private final FieldProfile root = new FieldProfile("");
  private final Set<String> ignoredKeys;
  private int profileCount;
  private long rowIndex;
  private boolean hasOtlpRecords;

  /// Creates a profiler that omits the top-level `ignoredKeys`, so that they get no column.
  public RecordProfiler(Set<String> ignoredKeys) {
    this.ignoredKeys = ignoredKeys;
    var jsonWriter = new MsgpackToJson();
    for (int i = 0; i < STRICT_TYPES.length; i++) {
      coercers[i] = Coercer.create(STRICT_TYPES[i].toScalarType(), Coercer.Mode.EXACT, jsonWriter);
    }
  }

  /// Profiles the record of `event`, whose tag may determine the types of some fields.
  public void addEvent(Event event) {
    hasOtlpRecords |= event.tag.startsWith(OtlpField.TAG_PREFIX);
    addRecord(event.bytes, event.start);
  }

  /// Profiles the record at offset `start`.
  public void addRecord(byte[] bytes, int start) {
    cursor.reset(bytes, start);
    profileObject(root, 0);
    rowIndex++;
    if (profileCount >= MAX_PROFILE_COUNT) {
      for (long maxRowCount = 1; profileCount > MAX_PROFILE_COUNT / 2; maxRowCount *= 2) {
        profileCount = root.evictRareKeys(maxRowCount);
      }
    }
  }

  public long estimateHeapBytes() {
    return root.estimateHeapBytes();
  }

  boolean hasOtlpRecords() {
    return hasOtlpRecords;
  }

  FieldProfile getRootProfile() {
    root.children.removeIf(child -> ignoredKeys.contains(child.key));
    root.childIndex = null;
    return root;
  }

  /// Profiles the value at the cursor. Returns true unless it is null or empty.
  private boolean profileValue(FieldProfile profile, int depth) {
    ValueType valueType = cursor.peekType();
    boolean isMap = valueType == ValueType.MAP;
    boolean isNested = isMap || valueType == ValueType.ARRAY;
    boolean hasValue = true;
    if (valueType == ValueType.NIL || (isNested && depth == MAX_DEPTH)) {
      hasValue = !cursor.skipAndCheckEmpty();
    } else if (isNested) {
      hasValue = isMap ? profileObject(profile, depth) : profileArray(profile, depth);
    } else {
      profileScalar(profile, valueType);
    }
    if (hasValue && isNested) {
      profile.observedTypes.add(isMap ? ObservedType.OBJECT : ObservedType.ARRAY);
    }
    if (hasValue && profile.lastRowIndex != rowIndex) {
      profile.lastRowIndex = rowIndex;
      profile.rowCount++;
    }
    return hasValue;
  }

  private boolean profileObject(FieldProfile profile, int depth) {
    KeyIndex<FieldProfile> childIndex = profile.getChildIndex();
    childIndex.rewind();
    boolean hasValue = false;
    int entryCount = cursor.readMapHeader();
    profile.entryCount += entryCount;
    for (int remaining = entryCount; remaining > 0; remaining--) {
      FieldProfile child = readChild(profile, childIndex);
      hasValue |= child == null ? !cursor.skipAndCheckEmpty() : profileValue(child, depth + 1);
    }
    return hasValue;
  }

  /// Reads a key and returns its profile, or null if the key is not eligible for a column.
  private @Nullable FieldProfile readChild(FieldProfile parent, KeyIndex<FieldProfile> childIndex) {
    int keyOffset = cursor.getPosition();
    boolean isStringKey = cursor.peekType() == ValueType.STRING;
    FieldProfile child = childIndex.read(cursor);
    if (child != null || !isStringKey) {
      return child;
    }
    cursor.seek(keyOffset);
    byte[] bytes = cursor.getBytes();
    int keyStart = cursor.readStringBytes();
    int keyEnd = cursor.getPosition();
    if (profileCount < 2 * MAX_PROFILE_COUNT
        && keyEnd - keyStart <= MAX_KEY_BYTES
        && Utf8.isValid(bytes, keyStart, keyEnd)) {
      child = new FieldProfile(new String(bytes, keyStart, keyEnd - keyStart, UTF_8));
      childIndex.put(child.key.getBytes(UTF_8), child);
      parent.children.add(child);
      profileCount++;
    }
    return child;
  }

  private boolean profileArray(FieldProfile profile, int depth) {
    FieldProfile element = profile.element;
    if (element == null) {
      element = new FieldProfile("");
      profile.element = element;
      profileCount++;
    }
    int elementCount = cursor.readArrayHeader();
    for (int remaining = elementCount; remaining > 0; remaining--) {
      profileValue(element, depth + 1);
    }
    return elementCount > 0;
  }

  private void profileScalar(FieldProfile profile, ValueType valueType) {
    if (valueType == ValueType.STRING && profile.isStringProfileComplete) {
      // An existing timestamp column still takes the timestamps among other strings.
      profile.needsNanos |= timestampParser.readStrict(cursor) && hasNanos();
      return;
    }
    int start = cursor.getPosition();
    ObservedType type =
        switch (valueType) {
          case BOOLEAN -> ObservedType.BOOLEAN;
          case INTEGER -> ObservedType.INTEGER;
          case FLOAT -> ObservedType.FLOAT;
          default ->
              timestampParser.readStrict(cursor) ? ObservedType.TIMESTAMP : ObservedType.STRING;
        };
    profile.observedTypes.add(type);
    if (type == ObservedType.TIMESTAMP) {
      profile.needsNanos |= hasNanos();
    } else {
      profile.mismatchedTypes.add(ObservedType.TIMESTAMP);
    }
    for (int i = 0; i < STRICT_TYPES.length; i++) {
      ObservedType columnType = STRICT_TYPES[i];
      if (columnType == ObservedType.INTEGER && type == ObservedType.FLOAT) {
        profile.needsDoubleFallback =
            profile.needsDoubleFallback || !isCoercible(coercers[i], start);
      } else if (columnType != type
          && !profile.mismatchedTypes.contains(columnType)
          && !isCoercible(coercers[i], start)) {
        profile.mismatchedTypes.add(columnType);
      }
    }
    profile.isStringProfileComplete |=
        type == ObservedType.STRING && profile.mismatchedTypes.size() > STRICT_TYPES.length;
    cursor.seek(start);
    cursor.skip();
  }

  private boolean hasNanos() {
    return timestampParser.getNano() % TimestampParser.NANOS_PER_MILLI != 0;
  }

  private boolean isCoercible(Coercer coercer, int start) {
    cursor.seek(start);
    return coercer.coerce(cursor) == CoercionResult.EXACT;
  }
}
