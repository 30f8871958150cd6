package dev.sediment.config;

import static dev.sediment.util.StringQuoter.quote;
import static java.util.Objects.requireNonNullElse;

import module java.base;

import dev.sediment.buffer.BufferSettings;
import dev.sediment.catalog.CatalogSettings;
import dev.sediment.catalog.glue.GlueTableDefinition;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.ForwardSettings;
import dev.sediment.route.Router;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.store.s3.S3Settings;
import org.jspecify.annotations.Nullable;

/// Parses the top-level settings, and delegates the larger blocks to their parsers.
final class SettingsParser {
  private SettingsParser() {}

  static Settings parse(
      ConfigReader root,
      RouteSource routeSource,
      S3Settings s3,
      @Nullable String taskMetadataUrl,
      ObjectStoreFactory storeFactory,
      SettingsLoader.GlueTableLoader tableLoader) {
    FireLensConfig fireLens = FireLensConfig.loadIfPresent(root, taskMetadataUrl);
    ForwardSettings forward = ForwardConfigParser.parse(root);
    if (fireLens != null) {
      boolean isDefault = root.isDefault("listen");
      var endpoints = fireLens.resolveListenEndpoints(forward.listenEndpoints(), isDefault);
      forward = forward.withListenEndpoints(endpoints);
    }
    CatalogSettings catalog = CatalogConfigParser.parse(root);
    ConfigReader.ValueParser<GlueTableDefinition> loader =
        url -> tableLoader.load(url, storeFactory, catalog.properties());
    var glue = GlueSchemas.resolve(root, parseOutput(root), storeFactory, loader);
    Endpoint admin = parseAdminEndpoint(root);
    if (fireLens != null && fireLens.isSocketOnly() && root.isDefault("admin")) {
      admin = null;
    }
    BufferSettings buffer = parseBufferSettings(root, glue.output());
    Router router = RoutesConfigParser.parse(root, glue);
    validateForwardCopies(root, router, forward.listenEndpoints());
    Duration shutdownTimeout = root.getDuration("shutdown-timeout");
    var daemon =
        new DaemonSettings(
            forward,
            ForwardConfigParser.parseHttpEndpoints(root, forward.security()),
            admin,
            parseEmfService(root),
            buffer,
            shutdownTimeout,
            parseReloadInterval(root),
            fireLens);
    return new Settings(
        daemon,
        glue.output(),
        s3,
        router,
        catalog.withGlueTables(glue.tablesByUrl().values()),
        routeSource);
  }

  static @Nullable Endpoint parseAdminEndpoint(ConfigReader root) {
    if ("off".equals(root.getOptionalString("admin"))) {
      return null;
    }
    Endpoint admin = root.getParsed("admin", Endpoint::parse);
    if (admin != null && admin.socketPath() != null) {
      root.addError("admin", "must be HOST:PORT or off");
    }
    return admin;
  }

  private static @Nullable String parseEmfService(ConfigReader root) {
    ConfigReader metrics = root.getSection("metrics");
    metrics.requireKey("service", "a name");
    String service = metrics.getParsed("service", SettingsParser::validateDimensionValue);
    return metrics.getBoolean("emf") ? service : null;
  }

  /// CloudWatch would discard the metrics of a record with an invalid dimension value.
  private static String validateDimensionValue(String value) {
    if (value.isBlank() || !value.matches("[ -~]{1,255}")) {
      throw new IllegalArgumentException(
          "must be 1 to 255 printable ASCII characters, not " + quote(value));
    }
    return value;
  }

  /// A DNS name is checked only when the daemon connects to it.
  private static void validateForwardCopies(
      ConfigReader root, Router router, List<Endpoint> listeners) {
    for (var server : router.getForwardServers()) {
      Endpoint target = Endpoint.parse(server.address());
      for (Endpoint listener : listeners) {
        try {
          if (!target.hasDnsName() && !listener.hasDnsName() && target.connectsTo(listener)) {
            root.addError(
                "listen",
                "a copy to %s would loop, because this daemon listens on %s"
                    .formatted(target, listener));
          }
        } catch (IOException _) {
          // Binding or connecting reports an invalid address.
        }
      }
    }
  }

  private static @Nullable Duration parseReloadInterval(ConfigReader root) {
    String key = "reload-interval";
    return root.hasKey(key) && !root.getString(key).equals("none") ? root.getDuration(key) : null;
  }

  private static String parseOutput(ConfigReader root) {
    return requireNonNullElse(root.getParsed("output", ObjectStoreFactory::validateUrl), ".");
  }

  private static BufferSettings parseBufferSettings(ConfigReader root, String output) {
    ConfigReader buffer = root.getSection("buffer");
    String addressField = root.getOptionalString("source-address-field");
    if (addressField != null && addressField.isEmpty()) {
      root.addError("source-address-field", "must be the name of a field, or null");
    }
    buffer.requireKey("dir", "a local directory");
    Path directory = buffer.getParsed("dir", rawValue -> parseBufferDirectory(rawValue, output));
    return new BufferSettings(
        requireNonNullElse(directory, Path.of("")),
        buffer.getDuration("flush-interval"),
        buffer.getByteSize("chunk-size", 1 << 10, Long.MAX_VALUE),
        buffer.getByteSize("max-size", 1 << 20, Long.MAX_VALUE),
        addressField);
  }

  private static Path parseBufferDirectory(String rawValue, String output) {
    if (rawValue.isEmpty() || rawValue.contains("://")) {
      throw new IllegalArgumentException("must be a local directory, not " + quote(rawValue));
    }
    Path directory = Path.of(rawValue);
    // A table location could otherwise collide with a subdirectory of the buffer.
    Path outputDirectory = Path.of(output).toAbsolutePath().normalize();
    if (directory.toAbsolutePath().normalize().equals(outputDirectory)) {
      throw new IllegalArgumentException("must not be the same directory as output");
    }
    return directory;
  }
}
