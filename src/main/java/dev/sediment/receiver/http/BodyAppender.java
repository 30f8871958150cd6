package dev.sediment.receiver.http;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.DECOMPRESSED_SIZE;
import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.REQUEST_SIZE;
import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.TAG_LENGTH;
import static dev.sediment.receiver.ConnectionRejectedException.forExceededLimit;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.buffer.RequestFrames;
import dev.sediment.buffer.TableUsage;
import dev.sediment.buffer.TemporaryFile;
import dev.sediment.buffer.chunk.EntryHeaderParser;
import dev.sediment.buffer.chunk.EntryStatus;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.receiver.BodyBuffer;
import dev.sediment.receiver.DecompressingInputStream;
import dev.sediment.receiver.InputLimits;
import dev.sediment.receiver.http.RequestHead.BodyType;
import dev.sediment.receiver.http.body.BodyDecoder;
import dev.sediment.receiver.http.body.EntrySink;
import dev.sediment.receiver.http.body.RequestBody;
import dev.sediment.util.MemoryLimits;
import org.jspecify.annotations.Nullable;

/// Decompresses and decodes request bodies, and routes their entries to frames. Confined to the
/// buffer's worker thread, because a body or its entries may be too large for the heap.
final class BodyAppender {
  /// Bounds the memory for the frame headers of one request.
  static final int MAX_FRAME_COUNT = 1 << 16;

  private static final int MAX_IN_MEMORY_BYTES = MemoryLimits.CURRENT.getSpillThresholdBytes();
  private static final int MIN_ARRAY_BYTES = 64 << 10;

  /// What consecutive requests reuse.
  private static final class Scratch {
    byte[] body = {};
  }

  @FunctionalInterface
  private interface StreamOpener {
    InputStream open(long offset) throws IOException;
  }

  private record StreamedBody(long length, StreamOpener opener) implements RequestBody.Spooled {
    @Override
    public InputStream openStream(long offset) throws IOException {
      return opener.open(offset);
    }
  }

  private final InputLimits limits;
  private final Function<String, @Nullable String> tableResolver;

  /// Weak, so that one large request does not occupy the heap for good.
  private Reference<Scratch> scratchReference = new WeakReference<>(null);

  BodyAppender(InputLimits limits, Function<String, @Nullable String> tableResolver) {
    this.limits = limits;
    this.tableResolver = tableResolver;
  }

  /// Returns true only if the sender gave an entry a time with a fraction of a second.
  boolean appendBody(BodyBuffer body, BodyType type, long receivedMillis, RequestFrames frames)
      throws IOException {
    var sink = new RoutingSink(frames, receivedMillis);
    decodeBody(body, type, receivedMillis, sink);
    return sink.hasSenderSubSecondTime;
  }

  private void decodeBody(BodyBuffer body, BodyType type, long receivedMillis, RoutingSink sink)
      throws IOException {
    Scratch scratch = scratchReference.get();
    if (scratch == null) {
      scratch = new Scratch();
      scratchReference = new WeakReference<>(scratch);
    }
    BodyDecoder decoder = type.decoder();
    // An empty OTLP request is valid, whatever its encoding.
    var codec = body.size() == 0 ? null : type.codec();
    if (codec == null && body.size() >= MAX_IN_MEMORY_BYTES) {
      decoder.decode(new StreamedBody(body.size(), body::openStream), receivedMillis, sink);
      return;
    }
    try (InputStream input =
        codec == null
            ? body.openStream(0)
            : new DecompressingInputStream(
                codec, () -> body.openStream(0), limits.maxDecompressedBytes())) {
      int size = readUpToLimit(input, (int) Math.min(body.size(), MAX_IN_MEMORY_BYTES), scratch);
      if (size < MAX_IN_MEMORY_BYTES) {
        decoder.decode(new RequestBody.InMemory(scratch.body, size), receivedMillis, sink);
        return;
      }
      try (TemporaryFile file = sink.frames.createTemporaryFile()) {
        for (; size > 0; size = input.readNBytes(scratch.body, 0, MIN_ARRAY_BYTES)) {
          for (int offset = 0; offset < size; offset += MIN_ARRAY_BYTES) {
            file.append(scratch.body, offset, Math.min(MIN_ARRAY_BYTES, size - offset));
          }
        }
        var fileBody =
            new StreamedBody(file.size(), offset -> file.openStream(offset, file.size()));
        decoder.decode(fileBody, receivedMillis, sink);
      }
    }
  }

  /// Returns the number of bytes read, which is the limit unless `input` has ended.
  private static int readUpToLimit(InputStream input, int expectedBytes, Scratch scratch)
      throws IOException {
    int size = 0;
    do {
      if (scratch.body.length <= Math.max(size, expectedBytes)) {
        int capacity = Math.max(2 * size, expectedBytes + (expectedBytes >> 2));
        scratch.body =
            Arrays.copyOf(scratch.body, Math.clamp(capacity, MIN_ARRAY_BYTES, MAX_IN_MEMORY_BYTES));
      }
      size += input.readNBytes(scratch.body, size, scratch.body.length - size);
    } while (size == scratch.body.length && size < MAX_IN_MEMORY_BYTES);
    return size;
  }

  /// Begins a frame at each change of tag, and applies the limits to the decoded entries.
  private final class RoutingSink implements EntrySink {
    private final RequestFrames frames;
    private final int receivedNano;
    private @Nullable String currentTag;
    private long entryBytes;
    private boolean hasSenderSubSecondTime;

    RoutingSink(RequestFrames frames, long receivedMillis) {
      this.frames = frames;
      receivedNano = Math.floorMod(receivedMillis, 1000) * 1_000_000;
    }

    @Override
    public void addEntries(String tag, byte[] entries, int start, int end) throws IOException {
      if (!tag.equals(currentTag)) {
        beginFrame(tag);
      }
      countEntryBytes(end - start);
      frames.addEntries(entries, start, end);
      hasSenderSubSecondTime =
          hasSenderSubSecondTime || startsWithSubSecondTime(entries, start, end);
    }

    @Override
    public void addOversizedEntry(String tag, InputStream entry) throws IOException {
      if (!tag.equals(currentTag)) {
        beginFrame(tag);
      }
      countEntryBytes(frames.addEntries(entry));
    }

    private void countEntryBytes(long byteCount) throws IOException {
      entryBytes += byteCount;
      if (entryBytes > limits.maxDecompressedBytes()) {
        throw forExceededLimit(DECOMPRESSED_SIZE, "decoded request", limits.maxDecompressedBytes());
      }
    }

    /// Examines only the first entry that is not a group marker.
    private boolean startsWithSubSecondTime(byte[] entries, int start, int end) {
      var header = new EntryHeaderParser();
      for (var cursor = new MsgpackCursor(entries, start);
          cursor.getPosition() < end
              && header.parse(entries, cursor.getPosition()) == EntryStatus.VALID;
          cursor.skip()) {
        if (!header.isGroupMarker()) {
          return header.nanoOfSecond != 0 && header.nanoOfSecond != receivedNano;
        }
      }
      return false;
    }

    private void beginFrame(String tag) throws IOException {
      if (tag.getBytes(UTF_8).length > limits.maxTagBytes()) {
        throw forExceededLimit(TAG_LENGTH, "tag", limits.maxTagBytes());
      }
      if (frames.getFrameCount() == MAX_FRAME_COUNT) {
        throw REQUEST_SIZE.createException(
            "request changes its tag more than " + MAX_FRAME_COUNT + " times");
      }
      currentTag = tag;
      String table = tableResolver.apply(tag);
      frames.beginFrame(Objects.requireNonNullElse(table, TableUsage.DISCARDED_TABLE), tag);
    }
  }
}
