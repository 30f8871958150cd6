package dev.sediment.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;

/// A proxy for a real S3 server that injects S3's failure modes on demand. Forwards one request at
/// a time.
public final class FaultProxy extends S3Endpoint {
  public enum Fault {
    NONE,
    DENIED,
    EXPIRED_TOKEN,
    NO_BUCKET,
    SLOW_DOWN,
    CONFLICT,
    ARCHIVED,
    /// Forwards the request, then closes the connection after half of the response body.
    TRUNCATE_BODY,
    /// Reads the request and never responds. Clearing the fault closes the connection.
    STALL,
    /// Forwards the request, then closes the connection without a response.
    DROP_REPLY,
    /// Denies every request that needs a permission other than `s3:PutObject`.
    PUT_ONLY
  }

  /// A received request. `path` starts with the bucket.
  public record Request(String method, String path, Headers headers) {}

  private static final Set<String> HOP_HEADERS =
      Set.of("connection", "content-length", "expect", "host", "transfer-encoding", "upgrade");

  static {
    System.setProperty("sun.net.httpserver.nodelay", "true");
  }

  private final ExecutorService executor = Executors.newCachedThreadPool();
  private final List<Request> requests = new CopyOnWriteArrayList<>();
  private final HttpServer server;
  private final HttpClient upstream;
  private Fault fault = Fault.NONE;
  private Predicate<Request> requestFilter = request -> true;
  private int remainingFaultCount;
  private int injectedFaultCount;
  private volatile Duration latency = Duration.ZERO;

  public FaultProxy(S3Endpoint target) throws IOException {
    this(target.getEndpoint());
  }

  FaultProxy(URI target) throws IOException {
    // With a proxy request, the server receives the Host header that the client signed.
    upstream =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(ProxySelector.of(new InetSocketAddress(target.getHost(), target.getPort())))
            .build();
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setExecutor(executor);
    server.createContext("/", this::handleRequest);
    server.start();
  }

  @Override
  public URI getEndpoint() {
    return URI.create("http://127.0.0.1:" + server.getAddress().getPort());
  }

  /// Injects `fault` into all subsequent requests.
  public void injectFault(Fault fault) {
    injectFault(fault, Integer.MAX_VALUE, request -> true);
  }

  /// Injects `fault` into the next `faultCount` requests that match `requestFilter`.
  public synchronized void injectFault(
      Fault fault, int faultCount, Predicate<Request> requestFilter) {
    this.fault = fault;
    this.remainingFaultCount = faultCount;
    this.requestFilter = requestFilter;
    notifyAll();
  }

  /// Delays each subsequent request by `latency`, independently of the others.
  public void setLatency(Duration latency) {
    this.latency = latency;
  }

  public void clearFault() {
    injectFault(Fault.NONE);
  }

  public synchronized int getInjectedFaultCount() {
    return injectedFaultCount;
  }

  public List<Request> getRequests() {
    return List.copyOf(requests);
  }

  @Override
  public void close() {
    super.close();
    clearFault();
    server.stop(0);
    executor.shutdownNow();
  }

  private void handleRequest(HttpExchange exchange) throws IOException {
    var request =
        new Request(
            exchange.getRequestMethod(),
            exchange.getRequestURI().getPath(),
            exchange.getRequestHeaders());
    byte[] body = exchange.getRequestBody().readAllBytes();
    requests.add(request);
    // Closing an exchange without a response closes its connection.
    try (exchange) {
      Thread.sleep(latency);
      switch (selectFault(request)) {
        case NONE -> relayResponse(exchange, forwardRequest(exchange, body));
        case DENIED, PUT_ONLY -> sendError(exchange, 403, "AccessDenied");
        case EXPIRED_TOKEN -> sendError(exchange, 400, "ExpiredToken");
        case NO_BUCKET -> sendError(exchange, 404, "NoSuchBucket");
        case SLOW_DOWN -> sendError(exchange, 503, "SlowDown");
        case CONFLICT -> sendError(exchange, 409, "ConditionalRequestConflict");
        case ARCHIVED -> sendError(exchange, 403, "InvalidObjectState");
        case TRUNCATE_BODY -> relayHalfOfResponse(exchange, forwardRequest(exchange, body));
        case STALL -> blockWhileStalled();
        case DROP_REPLY -> forwardRequest(exchange, body);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized Fault selectFault(Request request) {
    boolean isPlainPut =
        request.method().equals("PUT")
            && !request.headers().containsKey("If-Match")
            && !request.headers().containsKey("x-amz-copy-source");
    if (fault == Fault.NONE
        || remainingFaultCount == 0
        || !requestFilter.test(request)
        || (fault == Fault.PUT_ONLY && isPlainPut)) {
      return Fault.NONE;
    }
    remainingFaultCount--;
    injectedFaultCount++;
    return fault;
  }

  private synchronized void blockWhileStalled() throws InterruptedException {
    while (fault == Fault.STALL) {
      wait();
    }
  }

  private HttpResponse<byte[]> forwardRequest(HttpExchange exchange, byte[] body)
      throws IOException, InterruptedException {
    URI target = exchange.getRequestURI();
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
                target.isAbsolute() ? target : URI.create(getEndpoint() + target.toString()))
            .method(exchange.getRequestMethod(), BodyPublishers.ofByteArray(body));
    exchange
        .getRequestHeaders()
        .forEach((name, values) -> {
          if (!HOP_HEADERS.contains(name.toLowerCase(Locale.ROOT))) {
            values.forEach(value -> request.header(name, value));
          }
        });
    synchronized (upstream) {
      return upstream.send(request.build(), BodyHandlers.ofByteArray());
    }
  }

  private static void relayResponse(HttpExchange exchange, HttpResponse<byte[]> response)
      throws IOException {
    response.headers().map().forEach(exchange.getResponseHeaders()::put);
    exchange.getResponseHeaders().remove("Transfer-Encoding");
    sendResponse(exchange, response.statusCode(), response.body());
  }

  /// Throws, because that makes the server close the connection.
  private static void relayHalfOfResponse(HttpExchange exchange, HttpResponse<byte[]> response)
      throws IOException {
    response.headers().map().forEach(exchange.getResponseHeaders()::put);
    exchange.sendResponseHeaders(response.statusCode(), response.body().length);
    exchange.getResponseBody().write(response.body(), 0, response.body().length / 2);
    exchange.getResponseBody().flush();
    throw new EOFException("injected");
  }

  private static void sendError(HttpExchange exchange, int status, String code) throws IOException {
    String xml = "<Error><Code>" + code + "</Code><Message>Injected</Message></Error>";
    sendResponse(exchange, status, xml.getBytes(UTF_8));
  }

  private static void sendResponse(HttpExchange exchange, int status, byte[] body)
      throws IOException {
    boolean omitBody = body.length == 0 || exchange.getRequestMethod().equals("HEAD");
    exchange.sendResponseHeaders(status, omitBody ? -1 : body.length);
    if (!omitBody) {
      exchange.getResponseBody().write(body);
    }
  }
}
