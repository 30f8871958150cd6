package dev.sediment.catalog.iceberg;

import module java.base;

import dev.sediment.store.ObjectStore;
import dev.sediment.store.s3.S3Connection;
import dev.sediment.store.s3.S3Settings;
import dev.sediment.table.StoreLayout;
import org.jspecify.annotations.Nullable;

/// The resolved properties of the Iceberg catalog for the output `store`. They may contain secrets.
public record IcebergCatalogProperties(Map<String, String> values, ObjectStore store) {

  /// Adds the defaults derived from the output and the `s3` settings.
  public static IcebergCatalogProperties resolve(
      Map<String, String> configuredProperties, S3Settings s3, ObjectStore store)
      throws IOException {
    boolean isS3Output = !store.isLocal();
    Map<String, @Nullable Object> defaults = new HashMap<>();
    String uri = configuredProperties.get("uri");
    if (!configuredProperties.containsKey("catalog-impl")) {
      String type =
          uri == null ? (isS3Output ? "glue" : "jdbc") : uri.startsWith("jdbc:") ? "jdbc" : "rest";
      type = configuredProperties.getOrDefault("type", type);
      defaults.put("type", type);
      // A REST catalog's warehouse is a name, which cannot be derived from the output.
      defaults.put("warehouse", type.equals("rest") ? null : store.getUrl(""));
      if (type.equals("jdbc") && !isS3Output) {
        defaults.put("uri", getLocalCatalogUri(store));
      }
    }
    defaults.put(
        "io-impl", isS3Output ? "org.apache.iceberg.aws.s3.S3FileIO" : LocalFileIO.class.getName());
    // Iceberg has no default region for a custom endpoint, and does not resolve one for a role.
    var client = s3.client();
    boolean needsRegion = client.endpoint() != null || client.roleArn() != null;
    String region = needsRegion ? S3Connection.resolveRegion(client) : client.region();
    defaults.put("client.region", region);
    defaults.put("client.assume-role.arn", client.roleArn());
    if (client.roleArn() != null) {
      defaults.put("client.factory", "org.apache.iceberg.aws.AssumeRoleAwsClientFactory");
      defaults.put("client.assume-role.region", region);
    }
    defaults.put("s3.endpoint", client.endpoint());
    defaults.put("s3.path-style-access", client.pathStyle());
    defaults.put("s3.chunked-encoding-enabled", false);
    defaults.put("s3.acl", s3.objects().acl());
    defaults.put("s3.sse.key", s3.objects().kmsKey());
    if (s3.objects().sse() != null) {
      var sseTypes = Map.of("AES256", "s3", "aws:kms", "kms", "aws:kms:dsse", "dsse-kms");
      defaults.put("s3.sse.type", sseTypes.get(s3.objects().sse()));
    }
    s3.objects().tags().forEach((name, value) -> defaults.put("s3.write.tags." + name, value));
    Map<String, String> properties = new HashMap<>(configuredProperties);
    defaults.forEach((key, value) -> {
      if (value != null) {
        properties.putIfAbsent(key, value.toString());
      }
    });
    return new IcebergCatalogProperties(properties, store);
  }

  /// Returns true if the catalog is the output directory's SQLite file and that file is missing.
  public boolean isLocalCatalogMissing() {
    return getLocalCatalogUri(store).equals(values.get("uri"))
        && Files.notExists(Path.of(store.getUrl(StoreLayout.LOCAL_CATALOG_KEY)));
  }

  private static String getLocalCatalogUri(ObjectStore store) {
    return "jdbc:sqlite:" + store.getUrl(StoreLayout.LOCAL_CATALOG_KEY) + "?busy_timeout=30000";
  }
}
