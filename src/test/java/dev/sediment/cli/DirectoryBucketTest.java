package dev.sediment.cli;

import static dev.sediment.testing.MockS3Server.sendResponse;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.sun.net.httpserver.HttpExchange;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.MockS3Server;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/// Converts inputs from a mock directory bucket, which requires a session, rejects a prefix that
/// does not end in a slash, and lists keys in reverse order.
class DirectoryBucketTest {
  private static final String BUCKET = "logs--use1-az4--x-s3";

  /// The object at index n has the one row `{"n":n}`.
  private static final List<String> KEYS =
      List.of("in/a1.jsonl", "in/a2.jsonl", "in/a3/x.jsonl", "in/b.jsonl", "inner/c.jsonl");

  private static final String SESSION_RESPONSE =
      """
      <CreateSessionResult><Credentials>
        <SessionToken>session-token</SessionToken><SecretAccessKey>secret</SecretAccessKey>
        <AccessKeyId>key</AccessKeyId><Expiration>2100-01-01T00:00:00Z</Expiration>
      </Credentials></CreateSessionResult>
      """;

  @ParameterizedTest
  @CsvSource({
    "'', 01234",
    "/in, 0123",
    "/in/, 0123",
    "/in/a, 012",
    "/in/a2.jsonl, 1",
    "/in/a*.jsonl, 01"
  })
  void convertsInputsInKeyOrder(String path, String expectedRows, @TempDir Path directory)
      throws IOException {
    var workspace = new CliWorkspace(directory);
    try (var server = new MockS3Server(DirectoryBucketTest::handleRequest)) {
      workspace
          .runCommand(
              "convert",
              "s3://" + BUCKET + path,
              "--output",
              "./out.parquet",
              "--set",
              "s3.endpoint=" + server.getEndpoint())
          .assertSuccess();
    }

    var rows = DuckDb.queryStrings("SELECT n FROM " + workspace.getOutputRelation());
    assertThat(String.join("", rows)).isEqualTo(expectedRows);
  }

  private static void handleRequest(HttpExchange exchange) throws IOException {
    Map<String, String> query = new HashMap<>();
    for (String pair :
        Objects.toString(exchange.getRequestURI().getRawQuery(), "").split("&", -1)) {
      String[] parts = pair.split("=", 2);
      query.put(parts[0], parts.length == 2 ? URLDecoder.decode(parts[1], UTF_8) : "");
    }
    String prefix = query.getOrDefault("prefix", "");
    if (query.containsKey("session")) {
      sendResponse(exchange, 200, SESSION_RESPONSE);
    } else if (!exchange.getRequestHeaders().containsKey("x-amz-s3session-token")) {
      sendResponse(exchange, 403, "<Error><Code>AccessDenied</Code></Error>");
    } else if (!query.containsKey("list-type")) {
      String key = exchange.getRequestURI().getPath().substring(BUCKET.length() + 2);
      sendResponse(exchange, 200, "{\"n\":" + KEYS.indexOf(key) + "}\n");
    } else if (prefix.isEmpty() || prefix.endsWith("/")) {
      sendResponse(exchange, 200, formatListing(prefix, query.containsKey("delimiter")));
    } else {
      sendResponse(exchange, 400, "<Error><Code>InvalidRequest</Code></Error>");
    }
  }

  private static String formatListing(String prefix, boolean hasDelimiter) {
    return KEYS.reversed().stream()
        .filter(key -> key.startsWith(prefix))
        .map(key -> formatEntry(key, hasDelimiter ? key.indexOf('/', prefix.length()) : -1))
        .distinct()
        .collect(joining("", "<ListBucketResult>", "</ListBucketResult>"));
  }

  private static String formatEntry(String key, int delimiterIndex) {
    return delimiterIndex < 0
        ? """
        <Contents><Key>%s</Key><Size>8</Size><ETag>e</ETag>
        <LastModified>2027-01-01T00:00:00Z</LastModified></Contents>
        """
            .formatted(key)
        : "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>"
            .formatted(key.substring(0, delimiterIndex + 1));
  }
}
