package dev.sediment.buffer;

import module java.base;

import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.event.Event;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/// A buffer in a temporary directory, with a file system and a clock that the test controls.
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class BufferFixture {
  static final String PEER = "10.0.0.7";
  static final Instant START_TIME = Instant.parse("2027-02-03T04:05:06.789Z");

  @TempDir Path tempDirectory;

  final FaultInjectingFileSystem fileSystem = new FaultInjectingFileSystem();
  final List<Chunk> sealedChunks = new CopyOnWriteArrayList<>();

  volatile Instant now = START_TIME;
  Duration flushInterval = Duration.ofHours(1);
  long chunkSizeBytes = 256 << 20;
  long maxSizeBytes = 8L << 30;
  String addressField;
  Buffer buffer;

  Path getBufferDirectory() {
    return tempDirectory.resolve("buffer");
  }

  /// Closes any previous buffer and opens a new one. Recovered chunks are added to [#sealedChunks].
  Buffer openBuffer() throws IOException {
    closeBuffer();
    sealedChunks.clear();
    var clock =
        new Clock() {
          @Override
          public ZoneId getZone() {
            return ZoneOffset.UTC;
          }

          @Override
          public Clock withZone(ZoneId zone) {
            return this;
          }

          @Override
          public Instant instant() {
            return now;
          }
        };
    var settings =
        new BufferSettings(
            getBufferDirectory(), flushInterval, chunkSizeBytes, maxSizeBytes, addressField);
    buffer = Buffer.open(settings, clock, fileSystem);
    sealedChunks.addAll(buffer.takeRecoveredChunks());
    buffer.subscribe(sealedChunks::add);
    return buffer;
  }

  @AfterEach
  void closeBuffer() throws IOException {
    if (buffer != null) {
      buffer.close();
    }
  }

  /// Seals all chunks, and returns the field `n` of every stored event.
  List<Long> readSequenceNumbers() throws IOException {
    return sealAndReadEvents(event -> {
      var record = new MsgpackCursor(event.bytes, event.start);
      record.seekToKey("n".getBytes(StandardCharsets.UTF_8));
      return record.readLong();
    });
  }

  /// Seals all chunks, and formats each stored event as its time and its record or reject reason.
  List<String> readFormattedEvents() throws IOException {
    return sealAndReadEvents(event -> {
      String body = event.error != null ? event.error : toJson(event.bytes, event.start);
      String metadata =
          event.hasMetadata() ? " " + toJson(event.metadataBytes, event.metadataStart) : "";
      return Instant.ofEpochSecond(event.epochSecond, event.nano) + " " + body + metadata;
    });
  }

  private <T> List<T> sealAndReadEvents(Function<Event, T> mapper) throws IOException {
    buffer.sealChunks().join();
    List<T> results = new ArrayList<>();
    for (Chunk chunk : sealedChunks) {
      buffer
          .getChunkDirectory()
          .createReader(chunk)
          .read(event -> results.add(mapper.apply(event)));
    }
    return results;
  }

  private static String toJson(byte[] bytes, int offset) {
    return new MsgpackToJson().writeValue(new MsgpackCursor(bytes, offset)).toString();
  }
}
