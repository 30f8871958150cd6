package dev.sediment.catalog.glue;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sediment.catalog.CatalogFixture;
import dev.sediment.event.Event;
import dev.sediment.testing.S3Endpoint;
import dev.sediment.testing.TestEvents;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Runs against a loopback mock of Glue, which has one table.
class GluePublisherTest {
  private static final int PARTITION_COUNT = 1000;

  @TempDir Path directory;
  private final ObjectMapper mapper = new ObjectMapper();
  private final Set<String> updatedPartitions = ConcurrentHashMap.newKeySet();
  private final LongAccumulator maxMessageBytes = new LongAccumulator(Math::max, 0);
  private HttpServer server;
  private S3Endpoint endpoint;
  private CatalogFixture fixture;
  private volatile JsonNode table;
  private volatile JsonNode originalStorage;

  @BeforeEach
  void startServer() throws Exception {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", this::handleRequest);
    server.start();
    // Provides the static credentials and the region.
    endpoint =
        new S3Endpoint() {
          @Override
          public URI getEndpoint() {
            return URI.create("http://127.0.0.1:" + server.getAddress().getPort());
          }
        };
    fixture =
        new CatalogFixture(
            directory,
            """
            s3.endpoint = "%1$s"
            catalog { type = glue, database = logs, properties { "glue.endpoint" = "%1$s" } }
            """
                .formatted(endpoint.getEndpoint()));
  }

  @AfterEach
  void stopServer() throws IOException {
    server.stop(0);
    if (fixture != null) {
      fixture.close();
    }
  }

  @Test
  void boundsMessagesWhenStructOfWideTableGrows() throws IOException {
    String columns =
        IntStream.range(0, 900).mapToObj("\"c%d\":1,"::formatted).collect(Collectors.joining());
    Event wideEvent = TestEvents.of("app", "{" + columns + "\"s\":{\"a\":1}}");
    fixture.deliver(Collections.nCopies(10, wideEvent).toArray(Event[]::new));
    fixture.publishAll();
    Event grownEvent = TestEvents.of("app", "{\"s\":{\"b\":1}}");
    fixture.deliver(Collections.nCopies(10, grownEvent).toArray(Event[]::new));
    fixture.publishAll();

    assertThat(originalStorage.get("Columns").size()).isGreaterThan(900);
    assertThat(updatedPartitions).hasSize(PARTITION_COUNT);
    assertThat(maxMessageBytes.get()).isLessThan(1 << 20);
  }

  @Test
  void countsEveryImportedFileOnce() throws IOException {
    for (var file : fixture.deliverIds(1, 2, 3, 4, 5).subList(1, 5)) {
      fixture.store.delete(file.notification().key());
    }

    try (var catalog = fixture.createCatalogService(fixture.store)) {
      assertThat(catalog.publishTable(fixture.settings.router().getTable("app")).getFileCount())
          .isEqualTo(5);
    }
  }

  private void handleRequest(HttpExchange exchange) throws IOException {
    byte[] requestBytes = exchange.getRequestBody().readAllBytes();
    JsonNode request = mapper.readTree(requestBytes);
    int status = 200;
    String response = "{}";
    switch (exchange.getRequestHeaders().getFirst("X-Amz-Target")) {
      case "AWSGlue.GetTable" -> {
        status = table == null ? 400 : 200;
        response =
            table == null
                ? "{\"__type\":\"EntityNotFoundException\"}"
                : "{\"Table\":" + table + "}";
      }
      case "AWSGlue.CreateTable" -> {
        table = request.get("TableInput");
        originalStorage = table.get("StorageDescriptor");
      }
      case "AWSGlue.UpdateTable" -> table = request.get("TableInput");
      case "AWSGlue.GetPartitions" -> response = formatPartitionPage(request);
      case "AWSGlue.BatchUpdatePartition" ->
          request
              .get("Entries")
              .forEach(entry -> updatedPartitions.add(entry.get("PartitionValueList").toString()));
      default -> {}
    }
    byte[] responseBytes = response.getBytes(UTF_8);
    maxMessageBytes.accumulate(Math.max(requestBytes.length, responseBytes.length));
    exchange.getResponseHeaders().set("Connection", "close");
    exchange.sendResponseHeaders(status, responseBytes.length);
    try (exchange) {
      exchange.getResponseBody().write(responseBytes);
    }
  }

  private String formatPartitionPage(JsonNode request) {
    int start = request.path("NextToken").asInt(0);
    int end = Math.min(PARTITION_COUNT, start + request.path("MaxResults").asInt(1000));
    String suffix = end < PARTITION_COUNT ? "],\"NextToken\":\"" + end + "\"}" : "]}";
    var page = new StringJoiner(",", "{\"Partitions\":[", suffix);
    String storage = originalStorage.toString();
    for (int index = start; index < end; index++) {
      page.add("{\"Values\":[\"%d\",\"00\"],\"StorageDescriptor\":%s}".formatted(index, storage));
    }
    return page.toString();
  }
}
