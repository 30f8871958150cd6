package dev.sediment.transform.join;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.event.Event;
import dev.sediment.event.OtlpField;
import dev.sediment.event.TextRecord;
import dev.sediment.transform.parse.CriHeader;
import dev.sediment.util.Bytes;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/// Locates the text, the stream and the fragment markers of a record, in one traversal of its
/// top-level keys and without allocation. Offsets are -1 for what is absent. Not thread-safe.
public final class LogLine {
  private static final String MESSAGE_FIELD = "message";
  private static final long LOG_WORD = toWord(TextRecord.FIELD);
  private static final long MESSAGE_WORD = toWord(MESSAGE_FIELD);
  private static final long SOURCE_WORD = toWord("source");
  private static final long STREAM_WORD = toWord("stream");
  private static final long TIME_WORD = toWord("time");
  private static final long FLAG_WORD = toWord("logtag");
  private static final long SHORT_FLAG_WORD = toWord("_p");
  private static final byte[] CONTAINER_KEY = "container_id".getBytes(UTF_8);
  private static final byte[] KUBERNETES_KEY = "kubernetes".getBytes(UTF_8);
  private static final byte[] RESOURCE_KEY = OtlpField.RESOURCE.getKey().getBytes(UTF_8);
  private static final byte[] ATTRIBUTES_KEY = OtlpField.ATTRIBUTES.getKey().getBytes(UTF_8);
  private static final byte[][] STREAM_ATTRIBUTE_KEYS = {
    "log.file.path".getBytes(UTF_8), "log.file.name".getBytes(UTF_8), "log.iostream".getBytes(UTF_8)
  };
  private static final byte[] ORDINAL_KEY = LineFragment.ORDINAL_FIELD.getBytes(UTF_8);
  private static final byte[][] POD_KEYS = {
    "namespace_name".getBytes(UTF_8), "pod_name".getBytes(UTF_8), "container_name".getBytes(UTF_8)
  };

  final JoinRule rule;
  private final byte[] parsedKey;
  private final boolean hasOwnParsedKey;
  private final boolean readsEveryRecord;
  private final boolean readsAnyMessage;
  private final MsgpackCursor cursor = new MsgpackCursor();
  private final @Nullable CriHeader criHeader;
  private final int[] podValueOffsets = new int[POD_KEYS.length];
  private @Nullable EventMasker masker;
  private int logOffset;
  private int messageOffset;
  private int parsedOffset;
  private int sourceOffset;
  private int streamOffset;
  private int containerOffset;
  private int kubernetesOffset;
  private int resourceOffset;
  private int attributesOffset;
  private boolean hasPrefix;

  /// True if the record has the key of a Docker fragment.
  boolean hasOrdinal;

  /// The offset of CRI's `P` or `F`.
  int criFlagOffset;

  /// True if the flag has the key that Fluent Bit's multiline parser gives it.
  boolean isFluentBitFlag;

  /// True if the record has the key `time`.
  boolean hasTime;

  /// The offset of the msgpack string that contains the text.
  int valueOffset;

  /// The offset of that string's payload, which precedes [#textStart] if it has CRI's prefix.
  int payloadStart;

  int textStart;
  int textEnd;

  public LogLine(JoinRule rule) {
    this.rule = rule;
    MultilineRule multilineRule = rule.multilineRule();
    parsedKey = rule.parsedField().getBytes(UTF_8);
    hasOwnParsedKey = !rule.parsedField().equals(TextRecord.FIELD);
    criHeader = rule.hasCriPrefix() ? new CriHeader() : null;
    readsEveryRecord = multilineRule != null || rule.hasCriPrefix();
    readsAnyMessage = multilineRule != null && multilineRule.isExplicit();
  }

  /// Returns true if `event` has a text in `log` or `message`, which a route might join.
  public static boolean hasJoinableText(Event event) {
    var cursor = new MsgpackCursor();
    return event.error == null
        && (cursor.reset(event.bytes, event.start).seekToKey(TextRecord.FIELD.getBytes(UTF_8))
            || cursor.reset(event.bytes, event.start).seekToKey(MESSAGE_FIELD.getBytes(UTF_8)));
  }

  /// Returns false, and leaves the fields undefined, if `event` cannot be joined under the rule.
  boolean read(Event event) {
    if (event.error != null || !(readsEveryRecord || FragmentPrefilter.mayBeFragment(event))) {
      return false;
    }
    logOffset = messageOffset = parsedOffset = valueOffset = criFlagOffset = -1;
    sourceOffset = streamOffset = containerOffset = kubernetesOffset = -1;
    resourceOffset = attributesOffset = -1;
    hasOrdinal = hasPrefix = isFluentBitFlag = hasTime = false;
    byte[] bytes = event.bytes;
    for (int remaining = cursor.reset(bytes, event.start).readMapHeader(); remaining > 0; ) {
      if (cursor.peekType() == ValueType.STRING) {
        readKey(bytes, cursor.readStringBytes(), cursor.getPosition());
      } else {
        cursor.skip();
      }
      // The last value is often the largest: the metadata that a filter appended.
      if (--remaining > 0) {
        cursor.skip();
      }
    }
    locateText(bytes);
    return true;
  }

  /// Returns true if a mask or a removed value can span the lines that the route joins.
  boolean hasMasker() {
    return rule.maskerFactory() != null;
  }

  /// Requires [#hasMasker].
  EventMasker getMasker() {
    if (masker == null) {
      masker = Objects.requireNonNull(rule.maskerFactory()).get();
    }
    return masker;
  }

  boolean hasText() {
    return valueOffset >= 0;
  }

  /// Returns the name of the field that has the text.
  String getFieldName() {
    return valueOffset == logOffset
        ? TextRecord.FIELD
        : valueOffset == messageOffset ? MESSAGE_FIELD : rule.parsedField();
  }

  /// Appends the bytes that identify the container and the stream of the record that was read last.
  void writeStreamId(MsgpackWriter out) {
    byte[] bytes = cursor.getBytes();
    if (hasPrefix && criHeader != null) {
      out.writeRaw(bytes, criHeader.streamStart, criHeader.streamEnd);
    } else {
      copyValue(streamOffset >= 0 ? streamOffset : sourceOffset, out);
    }
    copyValue(containerOffset, out);
    if (containerOffset < 0 && kubernetesOffset >= 0) {
      locatePodValues(bytes);
      for (int offset : podValueOffsets) {
        copyValue(offset, out);
      }
    } else if (containerOffset < 0 && seekToMap(resourceOffset)) {
      writeOpenTelemetryId(bytes, out);
    }
  }

  /// A Collector is one sender for many processes, which only their resources distinguish.
  private void writeOpenTelemetryId(byte[] bytes, MsgpackWriter out) {
    cursor.skip();
    out.writeLong(Bytes.computeCrc32c(bytes, resourceOffset, cursor.getPosition()));
    for (byte[] key : STREAM_ATTRIBUTE_KEYS) {
      if (seekToMap(attributesOffset) && cursor.seekToKey(key)) {
        out.copyValue(cursor);
      }
    }
  }

  private boolean seekToMap(int offset) {
    if (offset < 0) {
      return false;
    }
    cursor.seek(offset);
    return cursor.peekType() == ValueType.MAP;
  }

  /// Drops the reference to the last record.
  public void releaseInput() {
    cursor.reset(parsedKey, 0);
  }

  /// Sets [#podValueOffsets] in one traversal, which ends at the last of [#POD_KEYS].
  private void locatePodValues(byte[] bytes) {
    Arrays.fill(podValueOffsets, -1);
    cursor.seek(kubernetesOffset);
    int entryCount = cursor.peekType() == ValueType.MAP ? cursor.readMapHeader() : 0;
    for (int missingCount = POD_KEYS.length; entryCount > 0 && missingCount > 0; entryCount--) {
      if (cursor.peekType() == ValueType.STRING) {
        int keyStart = cursor.readStringBytes();
        int keyEnd = cursor.getPosition();
        for (int i = 0; i < POD_KEYS.length; i++) {
          if (podValueOffsets[i] < 0 && isKey(POD_KEYS[i], bytes, keyStart, keyEnd - keyStart)) {
            podValueOffsets[i] = keyEnd;
            missingCount--;
          }
        }
      } else {
        cursor.skip();
      }
      cursor.skip();
    }
  }

  private void copyValue(int offset, MsgpackWriter out) {
    if (offset >= 0) {
      cursor.seek(offset);
      out.copyValue(cursor);
    }
  }

  /// The key's value starts at `keyEnd`.
  private void readKey(byte[] bytes, int keyStart, int keyEnd) {
    int length = keyEnd - keyStart;
    if (length < Long.BYTES) {
      long word = Bytes.getWord(bytes, keyStart, length);
      if (word == LOG_WORD && length == TextRecord.FIELD.length()) {
        logOffset = logOffset < 0 ? keyEnd : logOffset;
      } else if (word == SOURCE_WORD) {
        sourceOffset = keyEnd;
      } else if (word == STREAM_WORD) {
        streamOffset = keyEnd;
      } else if (word == TIME_WORD) {
        hasTime = true;
      } else if (word == MESSAGE_WORD) {
        messageOffset = messageOffset < 0 ? keyEnd : messageOffset;
      } else if ((word == FLAG_WORD || word == SHORT_FLAG_WORD)
          && cursor.peekType() == ValueType.STRING) {
        int flagOffset = cursor.readStringBytes();
        criFlagOffset = isCriFlag(bytes, flagOffset, cursor.getPosition()) ? flagOffset : -1;
        isFluentBitFlag = criFlagOffset >= 0 && word == SHORT_FLAG_WORD;
        cursor.seek(keyEnd);
      }
    } else if (isKey(CONTAINER_KEY, bytes, keyStart, length)) {
      containerOffset = keyEnd;
    } else if (isKey(KUBERNETES_KEY, bytes, keyStart, length)) {
      kubernetesOffset = keyEnd;
    } else if (isKey(RESOURCE_KEY, bytes, keyStart, length)) {
      resourceOffset = keyEnd;
    } else if (isKey(ATTRIBUTES_KEY, bytes, keyStart, length)) {
      attributesOffset = keyEnd;
    } else if (isKey(ORDINAL_KEY, bytes, keyStart, length)) {
      hasOrdinal = true;
    }
    if (hasOwnParsedKey
        && parsedOffset < 0
        && Arrays.equals(bytes, keyStart, keyEnd, parsedKey, 0, parsedKey.length)) {
      parsedOffset = keyEnd;
    }
  }

  private void locateText(byte[] bytes) {
    boolean isCriRecord = criFlagOffset >= 0;
    int parsedValueOffset = hasOwnParsedKey ? parsedOffset : logOffset;
    if (criHeader != null && !isCriRecord && selectText(parsedValueOffset)) {
      hasPrefix = criHeader.read(bytes, textStart, textEnd);
      if (hasPrefix) {
        criFlagOffset = criHeader.logtagStart;
        textStart = criHeader.textStart;
      }
    } else if (logOffset >= 0) {
      selectText(logOffset);
    } else if (isCriRecord && messageOffset >= 0) {
      selectText(messageOffset);
    } else if (!selectText(parsedOffset) && readsAnyMessage) {
      // In other records, `message` is usually a field of a JSON line that the sender has parsed.
      selectText(messageOffset);
    }
  }

  private boolean selectText(int offset) {
    if (offset < 0) {
      return false;
    }
    cursor.seek(offset);
    if (cursor.peekType() != ValueType.STRING) {
      return false;
    }
    valueOffset = offset;
    payloadStart = textStart = cursor.readStringBytes();
    textEnd = cursor.getPosition();
    return true;
  }

  /// Further flags may follow a colon.
  private static boolean isCriFlag(byte[] bytes, int from, int to) {
    return from < to
        && (bytes[from] == 'P' || bytes[from] == 'F')
        && (to == from + 1 || bytes[from + 1] == ':');
  }

  /// Requires a `key` of 8 to 16 bytes.
  private static boolean isKey(byte[] key, byte[] bytes, int start, int length) {
    int lastWordOffset = length - Long.BYTES;
    return length == key.length
        && Bytes.getLongLe(bytes, start) == Bytes.getLongLe(key, 0)
        && Bytes.getLongLe(bytes, start + lastWordOffset) == Bytes.getLongLe(key, lastWordOffset);
  }

  private static long toWord(String text) {
    return Bytes.getWord(text.getBytes(UTF_8), 0, text.length());
  }
}
