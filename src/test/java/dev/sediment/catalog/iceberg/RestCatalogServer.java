package dev.sediment.catalog.iceberg;

import module java.base;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;

/// Serves namespace `logs` of another catalog over REST on loopback, with Iceberg's handlers.
final class RestCatalogServer implements AutoCloseable {
  private static final Namespace LOGS_NAMESPACE = Namespace.of("logs");

  private final ObjectMapper mapper = new ObjectMapper();
  private final Catalog catalog;
  private final HttpServer server;

  RestCatalogServer(Catalog catalog) throws IOException {
    this.catalog = catalog;
    mapper.setVisibility(PropertyAccessor.FIELD, Visibility.ANY);
    mapper.setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
    RESTSerializers.registerAll(mapper);
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/v1/", this::handleRequest);
    server.start();
  }

  String getUri() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
  }

  private void handleRequest(HttpExchange exchange) throws IOException {
    int statusCode = 200;
    Object response;
    try {
      response = dispatchRequest(exchange);
    } catch (RuntimeException e) {
      boolean isNotFound =
          e instanceof NoSuchTableException || e instanceof NoSuchNamespaceException;
      boolean isConflict =
          e instanceof CommitFailedException || e instanceof AlreadyExistsException;
      statusCode = isNotFound ? 404 : isConflict ? 409 : 500;
      response =
          ErrorResponse.builder()
              .responseCode(statusCode)
              .withType(e.getClass().getSimpleName())
              .withMessage(e.getMessage())
              .build();
    }
    try (exchange) {
      exchange.sendResponseHeaders(statusCode, 0);
      exchange.getResponseBody().write(mapper.writeValueAsBytes(response));
    }
  }

  private Object dispatchRequest(HttpExchange exchange) throws IOException {
    InputStream body = exchange.getRequestBody();
    SupportsNamespaces namespaces = (SupportsNamespaces) catalog;
    TableIdentifier appTable = TableIdentifier.of(LOGS_NAMESPACE, "app");
    return switch (exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath()) {
      case "GET /v1/namespaces/logs" -> CatalogHandlers.loadNamespace(namespaces, LOGS_NAMESPACE);
      case "POST /v1/namespaces" ->
          CatalogHandlers.createNamespace(
              namespaces, mapper.readValue(body, CreateNamespaceRequest.class));
      case "POST /v1/namespaces/logs/tables" ->
          CatalogHandlers.createTable(
              catalog, LOGS_NAMESPACE, mapper.readValue(body, CreateTableRequest.class));
      case "GET /v1/namespaces/logs/tables/app" ->
          CatalogHandlers.loadTable(catalog, appTable, SnapshotMode.ALL);
      case "POST /v1/namespaces/logs/tables/app" ->
          CatalogHandlers.updateTable(
              catalog, appTable, mapper.readValue(body, UpdateTableRequest.class));
      default -> ConfigResponse.builder().build();
    };
  }
}
