package dev.sediment.store.s3;

import module java.base;

import dev.sediment.store.ObjectKeys;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStore.Entry;
import dev.sediment.store.StoreException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.S3Object;

/// Lists objects in key order, excluding directory markers. A directory bucket accepts only
/// prefixes that end in a slash and returns keys in any order, so its listings are filtered and
/// sorted here.
///
/// @param rootPrefix what all prefixes and returned keys are relative to: empty, or ending in a
///   slash
record S3Lister(S3Bucket bucket, String rootPrefix) {
  private record Listing(List<Entry> entries, List<String> commonPrefixes) {}

  List<Entry> listRecursively(String prefix) throws StoreException {
    String parentPrefix = prefix.substring(0, prefix.lastIndexOf('/') + 1);
    if (!bucket.isDirectoryBucket() || parentPrefix.equals(prefix)) {
      return sortEntries(requestListing(prefix, null).entries());
    }
    Listing parent = requestListing(parentPrefix, "/");
    List<Entry> entries = parent.entries();
    entries.removeIf(entry -> !entry.key().startsWith(prefix));
    for (String childPrefix : parent.commonPrefixes()) {
      if (childPrefix.startsWith(prefix)) {
        entries.addAll(requestListing(childPrefix, null).entries());
      }
    }
    return sortEntries(entries);
  }

  List<Entry> listDirectObjects(String parentPrefix) throws StoreException {
    return sortEntries(requestListing(parentPrefix, "/").entries());
  }

  List<String> listChildPrefixes(String parentPrefix) throws StoreException {
    return toChildNames(parentPrefix, requestListing(parentPrefix, "/", _ -> false));
  }

  ObjectStore.Listing listDirectory(String parentPrefix) throws StoreException {
    Listing listing = requestListing(parentPrefix, "/");
    return new ObjectStore.Listing(
        sortEntries(listing.entries()), toChildNames(parentPrefix, listing));
  }

  private static List<String> toChildNames(String parentPrefix, Listing listing) {
    return listing.commonPrefixes().stream()
        .map(child -> child.substring(parentPrefix.length(), child.length() - 1))
        .filter(ObjectKeys::isValid)
        .sorted()
        .toList();
  }

  private List<Entry> sortEntries(List<Entry> entries) {
    if (bucket.isDirectoryBucket()) {
      entries.sort(Comparator.comparing(Entry::key));
    }
    return entries;
  }

  private Listing requestListing(String prefix, @Nullable String delimiter) throws StoreException {
    return requestListing(prefix, delimiter, object -> !object.key().endsWith("/"));
  }

  /// Does not request URL encoding: S3Proxy would also encode its continuation token, and then
  /// return the same page indefinitely.
  private Listing requestListing(
      String prefix, @Nullable String delimiter, Predicate<S3Object> objectFilter)
      throws StoreException {
    String absolutePrefix = rootPrefix + prefix;
    var request =
        ListObjectsV2Request.builder()
            .bucket(bucket.name())
            .prefix(absolutePrefix.isEmpty() && bucket.isDirectoryBucket() ? null : absolutePrefix)
            .delimiter(delimiter)
            .build();
    return bucket.execute(
        "list",
        absolutePrefix,
        "s3:ListBucket",
        s3 -> {
          var listing = new Listing(new ArrayList<>(), new ArrayList<>());
          for (var page : s3.listObjectsV2Paginator(request)) {
            page.contents().stream()
                .filter(objectFilter)
                .map(o -> new Entry(toRelativeKey(o.key()), o.size(), o.lastModified(), o.eTag()))
                .forEach(listing.entries()::add);
            page.commonPrefixes()
                .forEach(child -> listing.commonPrefixes().add(toRelativeKey(child.prefix())));
          }
          return listing;
        });
  }

  private String toRelativeKey(String absoluteKey) {
    return absoluteKey.substring(rootPrefix.length());
  }
}
