package dev.sediment.receiver.forward;

import module java.base;

import dev.sediment.buffer.Buffer;
import dev.sediment.buffer.BufferSettings;
import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.config.SettingsLoader;
import dev.sediment.event.Event;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.RateLimitedLogger;
import dev.sediment.testing.Polling;

/// A real server and buffer without delivery. The first segment of a tag selects its table.
final class ForwardServerFixture implements AutoCloseable {
  /// An event as stored in the buffer.
  @SuppressWarnings("ArrayRecordComponent")
  record StoredEvent(
      String tag, Instant time, byte[] bytes, String metadataJson, String rejectReason) {
    /// Decodes the record with msgpack-java.
    String toJson() {
      return RawForwardClient.toJson(bytes);
    }
  }

  static final long BUFFER_BYTES = 64 << 20;

  final List<String> logMessages = new CopyOnWriteArrayList<>();
  final ForwardSettings settings;
  final Buffer buffer;
  final ForwardServer server;
  private final List<Chunk> sealedChunks = new CopyOnWriteArrayList<>();

  ForwardServerFixture(Path directory, String config) throws Exception {
    this(directory, config, null);
  }

  ForwardServerFixture(Path directory, String config, String addressField) throws Exception {
    settings = parseSettings(directory, config);
    Path bufferDirectory = Files.createTempDirectory(directory, "buffer");
    buffer =
        Buffer.open(
            new BufferSettings(
                bufferDirectory, Duration.ofHours(1), BUFFER_BYTES, BUFFER_BYTES * 4, addressField),
            Clock.systemUTC());
    buffer.subscribe(sealedChunks::add);
    try {
      server =
          ForwardServer.start(
              settings,
              ForwardServerFixture::resolveTable,
              buffer,
              new RateLimitedLogger(logMessages::add, System::nanoTime));
    } catch (IOException e) {
      buffer.close();
      throw e;
    }
  }

  static ForwardSettings parseSettings(Path directory, String config) throws Exception {
    Path configFile =
        Files.writeString(directory.resolve("test.conf"), "listen = \"127.0.0.1:0\"\n" + config);
    return new SettingsLoader(configFile.toString(), Map.of(), List.of())
        .loadSettings()
        .daemon()
        .forward();
  }

  static String resolveTable(String tag) {
    return tag.startsWith("debug") ? null : "t" + tag.replaceAll("(?s)\\W.*", "");
  }

  Endpoint getEndpoint() {
    return server.getEndpoints().getFirst();
  }

  RawForwardClient connect() throws IOException {
    return new RawForwardClient(getEndpoint());
  }

  /// Returns the events that have been stored since the last call.
  List<StoredEvent> drainEvents() throws IOException {
    buffer.sealChunks().join();
    List<StoredEvent> events = new ArrayList<>();
    while (!sealedChunks.isEmpty()) {
      buffer
          .getChunkDirectory()
          .createReader(sealedChunks.remove(0))
          .read(event -> events.add(copyEvent(event)));
    }
    return events;
  }

  List<String> drainJsonRecords() throws IOException {
    return drainEvents().stream().map(StoredEvent::toJson).toList();
  }

  /// Adds `deltaBytes` to the accounted usage of the table for `tag`, without writing data.
  void adjustTableUsage(String tag, long deltaBytes) {
    buffer.takeRecoveredChunks();
    buffer.getQuota().adjustUsage(resolveTable(tag), deltaBytes);
  }

  void awaitNoConnections() {
    Polling.waitUntil(
        "the connections to close", () -> server.getCounters().connectionCount() == 0);
  }

  @Override
  public void close() throws IOException {
    server.stop(Duration.ZERO);
    buffer.close();
  }

  private static StoredEvent copyEvent(Event event) {
    return new StoredEvent(
        event.tag,
        Instant.ofEpochSecond(event.epochSecond, event.nano),
        Arrays.copyOfRange(event.bytes, event.start, event.end),
        event.hasMetadata()
            ? RawForwardClient.toJson(
                Arrays.copyOfRange(event.metadataBytes, event.metadataStart, event.metadataEnd))
            : null,
        event.error);
  }
}
