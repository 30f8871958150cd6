package dev.sediment.receiver.http;

import module java.base;

import dev.sediment.buffer.Buffer;
import dev.sediment.buffer.BufferFileSystem;
import dev.sediment.buffer.BufferSettings;
import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.config.DaemonSettings;
import dev.sediment.config.SettingsLoader;
import dev.sediment.receiver.ConnectionAcceptor;
import dev.sediment.receiver.http.RawHttpClient.Response;
import dev.sediment.testing.Polling;
import dev.sediment.util.UnavailableException;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.KeyValue;
import org.msgpack.core.MessagePack;

/// A real server and buffer without delivery. Each tag is its own table.
final class HttpServerFixture implements AutoCloseable {
  static final long CAPACITY_BYTES = 256 << 20;

  /// Blocks or fails operations on chunks.
  static final class FaultyFileSystem extends BufferFileSystem {
    final Semaphore blockedSyncs = new Semaphore(0);
    volatile CompletableFuture<Void> syncBarrier = CompletableFuture.completedFuture(null);
    volatile Predicate<Path> failsSync = _ -> false;
    volatile boolean failsWrites;

    @Override
    public void write(FileChannel channel, ByteBuffer bytes, long position) throws IOException {
      if (failsWrites) {
        throw new UnavailableException("No space left on device");
      }
      super.write(channel, bytes, position);
    }

    @Override
    public void sync(Path path, FileChannel channel) throws IOException {
      if (!syncBarrier.isDone()) {
        blockedSyncs.release();
        syncBarrier.join();
      }
      if (failsSync.test(path)) {
        throw new UnavailableException("Input/output error");
      }
    }
  }

  final FaultyFileSystem fileSystem = new FaultyFileSystem();
  final Buffer buffer;
  final ConnectionAcceptor acceptor;
  final HttpServer server;
  private final List<Chunk> sealedChunks = new CopyOnWriteArrayList<>();

  HttpServerFixture(Path directory, String config) throws Exception {
    Path file =
        Files.writeString(directory.resolve("test.conf"), "http.listen=\"127.0.0.1:0\"\n" + config);
    DaemonSettings settings =
        new SettingsLoader(file.toString(), Map.of(), List.of()).loadSettings().daemon();
    var bufferSettings =
        new BufferSettings(
            directory.resolve("buffer"), Duration.ofHours(1), CAPACITY_BYTES, CAPACITY_BYTES, null);
    buffer = Buffer.open(bufferSettings, Clock.systemUTC(), fileSystem);
    sealedChunks.addAll(buffer.takeRecoveredChunks());
    buffer.subscribe(sealedChunks::add);
    acceptor = new ConnectionAcceptor(settings.forward().security(), settings.forward().limits());
    server =
        HttpServer.start(
            settings.httpEndpoints(),
            settings.forward().socketMode(),
            acceptor,
            tag -> tag.endsWith("debug") ? null : tag.replace('.', '_'),
            buffer);
  }

  /// Returns an OTLP request with `recordCount` records for each service. They have no time.
  static byte[] encodeOtlp(int recordCount, String body, String... services) {
    var request = ExportLogsServiceRequest.newBuilder();
    for (String service : services) {
      var resourceLogs = request.addResourceLogsBuilder();
      resourceLogs
          .getResourceBuilder()
          .addAttributes(
              KeyValue.newBuilder()
                  .setKey("service.name")
                  .setValue(AnyValue.newBuilder().setStringValue(service)));
      var scopeLogs = resourceLogs.addScopeLogsBuilder();
      for (int index = 0; index < recordCount; index++) {
        scopeLogs.addLogRecordsBuilder().getBodyBuilder().setStringValue(body);
      }
    }
    return request.build().toByteArray();
  }

  RawHttpClient connect() throws IOException {
    return new RawHttpClient(server.getEndpoints().getFirst());
  }

  /// Sends `request` on a new connection, and only then reads the response.
  Response exchange(byte[] request) throws IOException {
    try (var client = connect()) {
      return client.send(request).readResponse();
    }
  }

  /// Sends `request`, and returns once the buffer is blocked in its fsync.
  RawHttpClient sendAndBlockSync(byte[] request) throws IOException {
    fileSystem.syncBarrier = new CompletableFuture<>();
    var client = connect().send(request);
    fileSystem.blockedSyncs.acquireUninterruptibly();
    return client;
  }

  void unblockSync() {
    fileSystem.syncBarrier.complete(null);
  }

  void awaitNoConnections() {
    Polling.waitUntil("no connections", () -> server.getCounters().connectionCount() == 0);
  }

  /// Returns the tag and JSON of each event that has been stored since the last call.
  List<String> drainEvents() throws IOException {
    buffer.sealChunks().join();
    List<String> events = new ArrayList<>();
    while (!sealedChunks.isEmpty()) {
      buffer
          .getChunkDirectory()
          .createReader(sealedChunks.removeFirst())
          .read(event -> {
            int length = event.end - event.start;
            try (var unpacker = MessagePack.newDefaultUnpacker(event.bytes, event.start, length)) {
              return events.add(event.tag + " " + unpacker.unpackValue().toJson());
            }
          });
    }
    return events;
  }

  @Override
  public void close() throws IOException {
    unblockSync();
    server.stop(Duration.ZERO);
    acceptor.close();
    buffer.close();
  }
}
