package dev.sediment.catalog.glue;

import module java.base;

import dev.sediment.catalog.GlueTableName;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.table.PartitionLayout;

/// The location, columns and partition keys of an existing Glue table.
///
/// @param url the table location, without a trailing slash
public record GlueTableDefinition(
    GlueTableName name, String url, Struct columns, List<String> partitionKeys) {
  private static final Map<String, String> TIME_FORMATS_BY_KEY =
      Map.of("dt", "%Y-%m-%d", "year", "%Y", "month", "%m", "day", "%d", "hour", "%H");

  public static GlueTableDefinition load(
      String url, ObjectStoreFactory storeFactory, Map<String, String> properties)
      throws IOException {
    try (var glue = new GlueMetastore(storeFactory, properties)) {
      return glue.loadTableDefinition(GlueTableName.parse(url));
    }
  }

  /// Maps each partition key to the same-named time component, if `hasTime`, or else field.
  public PartitionLayout toPartitionLayout(boolean hasTime, ZoneId zone, int maxValueCount) {
    Map<String, String> timeFormats = hasTime ? TIME_FORMATS_BY_KEY : Map.of();
    var template = new StringJoiner("/");
    partitionKeys.forEach(
        key -> template.add(key + "=" + timeFormats.getOrDefault(key, "${" + key + "}")));
    return partitionKeys.isEmpty()
        ? PartitionLayout.NONE
        : PartitionLayout.ofTemplate(template.toString(), zone, maxValueCount);
  }
}
