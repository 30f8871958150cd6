package dev.sediment.catalog;

import static dev.sediment.util.ExceptionMessages.describe;

import module java.base;

import dev.sediment.catalog.CatalogSettings.CatalogType;
import dev.sediment.catalog.glue.GlueMetastore;
import dev.sediment.catalog.glue.GluePublisher;
import dev.sediment.catalog.iceberg.IcebergCatalog;
import dev.sediment.catalog.iceberg.IcebergCatalogProperties;
import dev.sediment.catalog.iceberg.IcebergPublisher;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.util.PreconditionFailedException;
import dev.sediment.util.UnavailableException;
import org.jspecify.annotations.Nullable;

/// The boundary to the catalog libraries for one output. Loads each library on first use, and
/// translates its exceptions. Not thread-safe.
final class CatalogClients implements Closeable {
  private static final Pattern SECRET = Pattern.compile("(?i)password|secret|token|credential");

  private final CatalogSettings settings;
  private final ObjectStoreFactory storeFactory;
  private final ObjectStore store;
  private final Clock clock;
  private @Nullable GluePublisher gluePublisher;
  private @Nullable IcebergCatalogProperties icebergProperties;
  private @Nullable IcebergCatalog icebergCatalog;
  private boolean isStagingEnabled;

  CatalogClients(
      CatalogSettings settings, ObjectStoreFactory storeFactory, ObjectStore store, Clock clock) {
    this.settings = settings;
    this.storeFactory = storeFactory;
    this.store = store;
    this.clock = clock;
  }

  void enableStaging() {
    isStagingEnabled = true;
  }

  Publisher getPublisher(CatalogType catalogType) throws IOException {
    return catalogType == CatalogType.GLUE
        ? getGluePublisher()
        : new IcebergPublisher(getIcebergCatalog(), store, clock, isStagingEnabled);
  }

  GluePublisher getGluePublisher() throws IOException {
    if (gluePublisher == null) {
      var glue = new GlueMetastore(storeFactory, settings.properties());
      gluePublisher = new GluePublisher(glue, settings.database(), store);
    }
    return gluePublisher;
  }

  IcebergCatalog getIcebergCatalog() throws IOException {
    if (icebergCatalog == null) {
      icebergCatalog = IcebergCatalog.open(settings, getIcebergProperties());
    }
    return icebergCatalog;
  }

  /// Returns true if opening the Iceberg catalog would create its SQLite file.
  boolean isLocalCatalogMissing() throws IOException {
    return settings.type() == CatalogType.ICEBERG && getIcebergProperties().isLocalCatalogMissing();
  }

  <T> T call(Callable<T> operation) throws IOException {
    try {
      return operation.call();
    } catch (Exception | LinkageError e) {
      throw toRedactedException(e);
    }
  }

  /// Wraps `error`, such as a library's unchecked exception, without the secret properties that its
  /// message may contain.
  IOException toRedactedException(Throwable error) {
    String message = describe(error);
    if (error.getCause() != null && !(error instanceof IOException)) {
      String causeMessage = describe(error.getCause());
      message = message.contains(causeMessage) ? message : message + ": " + causeMessage;
    }
    for (var property : settings.properties().entrySet()) {
      String key = property.getKey();
      String value = property.getValue();
      if (!value.isEmpty() && (SECRET.matcher(key + value).find() || value.contains("@"))) {
        message = message.replace(value, "<" + key + ">");
      }
    }
    return error instanceof PreconditionFailedException || error instanceof IllegalArgumentException
        ? new PreconditionFailedException(message, error)
        : new UnavailableException(message, error);
  }

  @Override
  public void close() throws IOException {
    try (var _ = gluePublisher;
        var _ = icebergCatalog) {
      gluePublisher = null;
      icebergCatalog = null;
    }
  }

  private IcebergCatalogProperties getIcebergProperties() throws IOException {
    if (icebergProperties == null) {
      var s3 = storeFactory.getSettings();
      icebergProperties = IcebergCatalogProperties.resolve(settings.properties(), s3, store);
    }
    return icebergProperties;
  }
}
