package dev.sediment.transform.join;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.event.Event;
import dev.sediment.util.Bytes;
import dev.sediment.util.CorruptDataException;
import org.msgpack.core.MessagePack;
import org.msgpack.core.MessagePacker;
import org.msgpack.core.MessageUnpacker;

/// Persists the partial lines between two conversions. Version 5 is a sequence of msgpack values,
/// followed by their CRC32C as four big-endian bytes:
///
/// ```
/// 5, the line count, and for each line:
///   tag, epoch second, nanosecond,
///   ordinal of the next fragment, epoch millisecond at which the last one was converted,
///   metadata as bin (may be empty), the first fragment's record with the joined text as bin,
///   sender, epoch millisecond of arrival
/// the state count, and for each [LineStates] entry:
///   line key, ordinal of the next fragment, epoch millisecond of the update, the context as bin,
///   the first ordinal that it covers, whether its tail is pending,
///   nil or the tail: tag, epoch second, nanosecond, metadata as bin, record as bin
/// the open event count, and for each [OpenEvent]:
///   the label of its [TraceState], line count, epoch second and nanosecond of the last line,
///   whether that has a terminator, the joined event, the tentative line count, an event for each
/// the divided event count, and for each [DividedEvents] entry:
///   sender, tag, the container and stream as bin, epoch millisecond of the update,
///   the label of its [TraceState], unconfirmed line count, the context as bin,
///   the epoch second from which its pause is measured
/// where an event is:
///   tag, epoch second, nanosecond, metadata as bin, record as bin, sender, arrival
/// ```
///
/// Version 4 ends after the open events. Version 3 has no sender or arrival, and ends after the
/// states. In version 2 a state ends after its context. Version 1 ends after the lines.
public final class PartialLineFile {
  private static final int VERSION = 5;

  /// A [PartialLine], which the current settings must read again.
  record StoredLine(Event event, int nextOrdinal, long lastAppendMillis) {}

  /// An [OpenEvent]. The state, the count and the time are those of its confirmed lines.
  record StoredEvent(
      Event event,
      TraceState state,
      int lineCount,
      long lastSecond,
      int lastNano,
      boolean isTerminated,
      List<Event> tentativeLines) {}

  record Content(List<StoredLine> lines, List<StoredEvent> events) {}

  private PartialLineFile() {}

  static void write(
      OutputStream stream,
      Collection<PartialLine> lines,
      LineStates states,
      Collection<OpenEvent> events,
      DividedEvents dividedEvents)
      throws IOException {
    var record = new MsgpackWriter();
    try (var out = new CheckedOutputStream(stream, new CRC32C())) {
      var packer = MessagePack.newDefaultPacker(out).packInt(VERSION).packInt(lines.size());
      for (PartialLine line : lines) {
        Event event = line.toEvent(record);
        packHeader(packer, event);
        packer.packInt(line.nextOrdinal).packLong(line.lastAppendMillis);
        packContent(packer, event);
        packOrigin(packer, event);
      }
      states.writeStates(packer);
      packer.packInt(events.size());
      for (OpenEvent open : events) {
        packOpenEvent(packer, open, record);
      }
      dividedEvents.writeStates(packer);
      packer.flush();
      new DataOutputStream(out).writeInt((int) out.getChecksum().getValue());
    }
  }

  /// Returns the lines and events in file order, and adds the stored states to `states` and
  /// `dividedEvents`.
  static Content read(Path file, LineStates states, DividedEvents dividedEvents)
      throws IOException {
    return decode(Files.readAllBytes(file), "file " + file, states, dividedEvents);
  }

  /// Like [#read], for the `bytes` of a file. An error names them as `description`.
  static Content decode(
      byte[] bytes, String description, LineStates states, DividedEvents dividedEvents)
      throws IOException {
    int end = bytes.length - Integer.BYTES;
    if (!isIntact(bytes) || bytes[0] < 1 || bytes[0] > VERSION) {
      throw new CorruptDataException(
          "Partial-line " + description + " is corrupt or newer than version " + VERSION);
    }
    int version = bytes[0];
    var content = new Content(new ArrayList<>(), new ArrayList<>());
    try (var in = MessagePack.newDefaultUnpacker(bytes, 1, end - 1)) {
      for (int remaining = in.unpackInt(); remaining > 0; remaining--) {
        Event event = unpackHeader(in);
        int nextOrdinal = in.unpackInt();
        long lastAppendMillis = in.unpackLong();
        unpackContent(in, event);
        if (version > 3) {
          unpackOrigin(in, event);
        }
        content.lines.add(new StoredLine(event, nextOrdinal, lastAppendMillis));
      }
      if (version > 1) {
        states.readStates(in, version);
      }
      for (int remaining = version > 3 ? in.unpackInt() : 0; remaining > 0; remaining--) {
        content.events.add(unpackOpenEvent(in));
      }
      if (version > 4) {
        dividedEvents.readStates(in);
      }
    }
    return content;
  }

  private static void packOpenEvent(MessagePacker packer, OpenEvent open, MsgpackWriter record)
      throws IOException {
    packer.packString(open.confirmedState.getLabel()).packInt(open.confirmedLineCount);
    packer
        .packLong(open.confirmedSecond)
        .packInt(open.confirmedNano)
        .packBoolean(open.isTerminated);
    Event event = new Event().copyFrom(open.record.toEvent(record));
    event.arrivalMillis = open.arrivalMillis;
    packEvent(packer, event);
    packer.packInt(open.tentativeLines.size());
    for (OpenEvent.TentativeLine line : open.tentativeLines) {
      packEvent(packer, line.event());
    }
  }

  static TraceState unpackTraceState(MessageUnpacker in) throws IOException {
    String label = in.unpackString();
    return Stream.of(TraceState.values())
        .filter(candidate -> candidate.getLabel().equals(label))
        .findFirst()
        .orElse(TraceState.END);
  }

  private static StoredEvent unpackOpenEvent(MessageUnpacker in) throws IOException {
    TraceState state = unpackTraceState(in);
    int lineCount = in.unpackInt();
    long lastSecond = in.unpackLong();
    int lastNano = in.unpackInt();
    boolean isTerminated = in.unpackBoolean();
    Event event = unpackEvent(in);
    List<Event> tentativeLines = new ArrayList<>();
    for (int remaining = in.unpackInt(); remaining > 0; remaining--) {
      tentativeLines.add(unpackEvent(in));
    }
    return new StoredEvent(
        event, state, lineCount, lastSecond, lastNano, isTerminated, tentativeLines);
  }

  private static void packEvent(MessagePacker packer, Event event) throws IOException {
    packHeader(packer, event);
    packContent(packer, event);
    packOrigin(packer, event);
  }

  private static Event unpackEvent(MessageUnpacker in) throws IOException {
    return unpackOrigin(in, unpackContent(in, unpackHeader(in)));
  }

  private static void packOrigin(MessagePacker packer, Event event) throws IOException {
    packer.packString(event.sender).packLong(event.arrivalMillis);
  }

  private static Event unpackOrigin(MessageUnpacker in, Event event) throws IOException {
    event.sender = in.unpackString();
    event.arrivalMillis = in.unpackLong();
    return event;
  }

  /// Returns true if the checksum of `file` does not match its content.
  public static boolean isCorrupt(Path file) throws IOException {
    return !isIntact(Files.readAllBytes(file));
  }

  private static boolean isIntact(byte[] bytes) {
    int end = bytes.length - Integer.BYTES;
    return end > 0 && Bytes.getInt(bytes, end) == Bytes.computeCrc32c(bytes, 0, end);
  }

  static void packHeader(MessagePacker packer, Event event) throws IOException {
    packer.packString(event.tag).packLong(event.epochSecond).packInt(event.nano);
  }

  static void packContent(MessagePacker packer, Event event) throws IOException {
    packBinary(packer, event.metadataBytes, event.metadataStart, event.metadataEnd);
    packBinary(packer, event.bytes, event.start, event.end);
  }

  static Event unpackHeader(MessageUnpacker in) throws IOException {
    var event = new Event();
    event.tag = in.unpackString();
    event.epochSecond = in.unpackLong();
    event.nano = in.unpackInt();
    return event;
  }

  static Event unpackContent(MessageUnpacker in, Event event) throws IOException {
    byte[] metadata = in.readPayload(in.unpackBinaryHeader());
    byte[] record = in.readPayload(in.unpackBinaryHeader());
    return event.setMetadata(metadata, 0, metadata.length).setRecord(record, 0, record.length);
  }

  private static void packBinary(MessagePacker packer, byte[] bytes, int from, int to)
      throws IOException {
    packer.packBinaryHeader(to - from).writePayload(bytes, from, to - from);
  }
}
