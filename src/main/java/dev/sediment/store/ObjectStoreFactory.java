package dev.sediment.store;

import module java.base;

import dev.sediment.store.StoreException.Reason;
import dev.sediment.store.local.LocalObjectStore;
import dev.sediment.store.s3.S3Connection;
import dev.sediment.store.s3.S3ObjectStore;
import dev.sediment.store.s3.S3Settings;
import dev.sediment.util.StringQuoter;
import org.jspecify.annotations.Nullable;

/// Opens directories and `s3://` URLs as object stores. The stores share one S3 client, which is
/// created lazily because that takes longer than the rest of startup. Thread-safe.
public final class ObjectStoreFactory implements Closeable {
  /// The store rooted at an object's parent prefix, and the object's key in that store.
  public record ObjectLocation(ObjectStore store, String key) {}

  private static final Pattern S3_URL =
      Pattern.compile("s3://([A-Za-z0-9][A-Za-z0-9._-]*)(?:/+(.*?)/*)?");
  private static final Pattern ANY_URL = Pattern.compile("(?is)s3:.*|[a-z][a-z0-9+.-]+://.*");

  private final S3Settings settings;
  private final boolean retriesEnabled;
  private @Nullable S3Connection connection;

  private ObjectStoreFactory(S3Settings settings, boolean retriesEnabled) {
    this.settings = settings;
    this.retriesEnabled = retriesEnabled;
  }

  /// For the daemon, which applies its own backoff and counts every failure.
  public static ObjectStoreFactory createWithoutRetries(S3Settings settings) {
    return new ObjectStoreFactory(settings, false);
  }

  /// For commands, which must tolerate throttling and transient connection failures.
  public static ObjectStoreFactory createWithRetries(S3Settings settings) {
    return new ObjectStoreFactory(settings, true);
  }

  public static boolean isS3(String url) {
    return url.startsWith("s3://");
  }

  /// Returns `url`. Throws [IllegalArgumentException] unless it is a path or an S3 URL, so that a
  /// malformed URL is never used as a directory.
  public static String validateUrl(String url) {
    Matcher s3Matcher = S3_URL.matcher(url);
    boolean isValid =
        s3Matcher.matches()
            ? getKey(s3Matcher).isEmpty() || ObjectKeys.isValid(getKey(s3Matcher))
            : !url.isEmpty() && !ANY_URL.matcher(url).matches();
    if (!isValid) {
      throw new IllegalArgumentException(
          StringQuoter.quote(url) + " is neither a path nor a URL such as s3://bucket/prefix");
    }
    return url;
  }

  /// Opens the store rooted at `url`. Performs no I/O.
  public ObjectStore open(String url) {
    Matcher s3Matcher = S3_URL.matcher(validateUrl(url));
    if (!s3Matcher.matches()) {
      return new LocalObjectStore(Path.of(url));
    }
    String key = getKey(s3Matcher);
    return new S3ObjectStore(this, s3Matcher.group(1), key.isEmpty() ? "" : key + "/");
  }

  /// Splits an object's path or URL into store and key. The key is empty for a bucket URL.
  public ObjectLocation locate(String url) {
    Matcher s3Matcher = S3_URL.matcher(validateUrl(url));
    if (s3Matcher.matches()) {
      String key = getKey(s3Matcher);
      int nameOffset = key.lastIndexOf('/') + 1;
      var store = new S3ObjectStore(this, s3Matcher.group(1), key.substring(0, nameOffset));
      return new ObjectLocation(store, key.substring(nameOffset));
    }
    Path path = Path.of(url).toAbsolutePath().normalize();
    Path directory = path.getParent();
    return directory == null
        ? new ObjectLocation(new LocalObjectStore(path), "")
        : new ObjectLocation(new LocalObjectStore(directory), path.getFileName().toString());
  }

  /// Reads a small file or object that must exist.
  public String readString(String url) throws IOException {
    ObjectLocation location = locate(url);
    return location
        .store()
        .read(location.key())
        .orElseThrow(() -> StoreException.of(Reason.NO_OBJECT, "read", url, "no such file", null))
        .content();
  }

  public S3Settings getSettings() {
    return settings;
  }

  /// Returns the connection, whose region and credentials other AWS clients share.
  public synchronized S3Connection getConnection() throws StoreException {
    if (connection == null) {
      connection = new S3Connection(settings.client(), retriesEnabled);
    }
    return connection;
  }

  @Override
  public synchronized void close() {
    if (connection != null) {
      connection.close();
      connection = null;
    }
  }

  private static String getKey(Matcher s3Matcher) {
    return Objects.requireNonNullElse(s3Matcher.group(2), "");
  }
}
