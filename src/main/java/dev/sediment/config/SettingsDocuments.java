package dev.sediment.config;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.GlueTableName;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.store.s3.TransientErrors;
import dev.sediment.util.UnavailableException;
import dev.sediment.util.Units;
import org.apache.commons.io.function.IOSupplier;

/// Reads and records the documents of one load of the settings: settings files, schema files and
/// Glue table definitions. Not thread-safe.
final class SettingsDocuments {
  /// How long a daemon's first attempt waits for a document, unless `s3.timeout` is shorter.
  private static final Duration INITIAL_TIMEOUT = Duration.ofSeconds(10);

  private static final int MAX_TIMEOUT_FACTOR = 6;

  /// A document in S3 or Glue could not be read, for a reason that may pass.
  static final class DocumentUnavailableException extends IOException {
    private DocumentUnavailableException(String message) {
      super(message);
    }
  }

  private final Map<String, String> pinnedContents;
  private final boolean isOffline;

  /// Zero if only the SDK's timeouts apply.
  private final int timeoutFactor;

  private final Map<String, String> contentsByUrl = new TreeMap<>();
  private final Map<String, String> errorsByService = new LinkedHashMap<>();
  private final Set<String> unavailableUrls = new LinkedHashSet<>();

  private SettingsDocuments(
      Map<String, String> pinnedContents, boolean isOffline, int timeoutFactor) {
    this.pinnedContents = pinnedContents;
    this.isOffline = isOffline;
    this.timeoutFactor = timeoutFactor;
  }

  /// Returns an instance that waits for as long as the SDK retries.
  static SettingsDocuments createWithoutTimeout() {
    return new SettingsDocuments(Map.of(), false, 0);
  }

  /// Returns an instance that fetches what is not in `pinnedContents`. Its timeout grows with
  /// `attempt`, so that a retry can read a slow store.
  static SettingsDocuments createOnline(Map<String, String> pinnedContents, int attempt) {
    return new SettingsDocuments(pinnedContents, false, Math.min(attempt, MAX_TIMEOUT_FACTOR));
  }

  /// Returns an instance for which a remote document outside `pinnedContents` is unavailable.
  static SettingsDocuments createOffline(Map<String, String> pinnedContents) {
    return new SettingsDocuments(pinnedContents, true, 0);
  }

  String readLocal(String path, IOSupplier<String> reader) throws IOException {
    String content = findContent(path).orElse(null);
    return recordContent(path, content == null ? reader.get() : content);
  }

  /// Returns the document at `url`, which `fetcher` requests through `storeFactory`.
  ///
  /// @throws DocumentUnavailableException if the failure is transient
  String readRemote(String url, ObjectStoreFactory storeFactory, IOSupplier<String> fetcher)
      throws IOException {
    String content = findContent(url).orElse(null);
    if (content != null) {
      return recordContent(url, content);
    }
    // After one failure, further requests to the same bucket or to Glue would only add timeouts.
    String service = GlueTableName.isGlueUrl(url) ? "glue" : url.replaceFirst("(//[^/]*).*", "$1");
    String error =
        isOffline ? quote(url) + " is not in the local copy" : errorsByService.get(service);
    if (error == null) {
      try {
        return recordContent(url, fetch(storeFactory.getSettings().client().timeout(), fetcher));
      } catch (IOException | RuntimeException e) {
        if (!TransientErrors.isTransient(e)) {
          throw e;
        }
        error = describe(e);
        error = error.contains(url) ? error : "cannot read " + quote(url) + ": " + error;
      }
    }
    errorsByService.put(service, error);
    unavailableUrls.add(url);
    throw new DocumentUnavailableException(error);
  }

  /// Returns the documents that were read, by path or URL.
  Map<String, String> getContents() {
    return Collections.unmodifiableMap(contentsByUrl);
  }

  Map<String, String> getLocalContents() {
    return filterContents(url -> !isRemote(url));
  }

  Map<String, String> getRemoteContents() {
    return filterContents(SettingsDocuments::isRemote);
  }

  Set<String> getUnavailableUrls() {
    return Collections.unmodifiableSet(unavailableUrls);
  }

  /// Returns one message for each service that was unavailable.
  List<String> getErrors() {
    return List.copyOf(errorsByService.values());
  }

  boolean isComplete() {
    return unavailableUrls.isEmpty();
  }

  private static boolean isRemote(String url) {
    return ObjectStoreFactory.isS3(url) || GlueTableName.isGlueUrl(url);
  }

  private Map<String, String> filterContents(Predicate<String> urlFilter) {
    Map<String, String> contents = new TreeMap<>(contentsByUrl);
    contents.keySet().removeIf(urlFilter.negate());
    return contents;
  }

  private Optional<String> findContent(String url) {
    return Optional.ofNullable(contentsByUrl.getOrDefault(url, pinnedContents.get(url)));
  }

  private String recordContent(String url, String content) {
    contentsByUrl.put(url, content);
    return content;
  }

  /// The timeout covers the SDK's retries and its lookup of credentials, unlike `socketTimeout`.
  private String fetch(Duration socketTimeout, IOSupplier<String> fetcher) throws IOException {
    if (timeoutFactor == 0) {
      return fetcher.get();
    }
    Duration timeout =
        Collections.min(List.of(socketTimeout, INITIAL_TIMEOUT)).multipliedBy(timeoutFactor);
    var task = new FutureTask<>(fetcher::get);
    // Interrupting a virtual thread closes the socket on which it is blocked.
    Thread.ofVirtual().name("settings-request").start(task);
    try {
      return task.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new UnavailableException("no response within " + Units.formatDuration(timeout), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new UnavailableException("the request was interrupted", e);
    } catch (ExecutionException e) {
      switch (e.getCause()) {
        case IOException cause -> throw cause;
        case RuntimeException cause -> throw cause;
        case Error cause -> throw cause;
        case null, default -> throw new IllegalStateException(e);
      }
    } finally {
      task.cancel(true);
    }
  }
}
