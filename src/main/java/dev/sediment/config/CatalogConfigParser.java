package dev.sediment.config;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.catalog.CatalogSettings;
import dev.sediment.catalog.CatalogSettings.CatalogType;

/// Parses the `catalog` block.
final class CatalogConfigParser {
  private static final Set<String> GLUE_PROPERTIES = Set.of("glue.endpoint", "glue.id");

  private CatalogConfigParser() {}

  static CatalogSettings parse(ConfigReader root) {
    ConfigReader catalog = root.getSection("catalog");
    CatalogType type = catalog.getEnum("type", CatalogType.class);
    String database = catalog.getString("database");
    if (type == CatalogType.GLUE && !database.matches("[a-z0-9_-]{1,255}")) {
      catalog.addError(
          "database", "must be 1 to 255 characters from a-z, 0-9, _ and -, not " + quote(database));
    } else if (database.isEmpty()) {
      catalog.addError("database", "must not be empty");
    }
    Boolean publish = catalog.hasKey("publish") ? catalog.getBoolean("publish") : null;
    Map<String, String> properties = catalog.getStringMap("properties");
    for (String key : type == CatalogType.ICEBERG ? Set.<String>of() : properties.keySet()) {
      if (!GLUE_PROPERTIES.contains(key)) {
        catalog.addError("properties", quote(key) + " requires catalog.type = iceberg");
      }
    }
    if (type == CatalogType.NONE && !catalog.isDefault("database")) {
      catalog.addError("type", "is missing; it must be glue or iceberg");
    }
    var publishing = new CatalogSettings.PublishSettings(publish, catalog.getDuration("interval"));
    String name = catalog.getString("name");
    return new CatalogSettings(type, database, name, properties, publishing, Map.of());
  }
}
