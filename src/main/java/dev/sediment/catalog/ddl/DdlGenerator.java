package dev.sediment.catalog.ddl;

import static dev.sediment.util.StringQuoter.quote;
import static java.util.stream.Collectors.joining;

import module java.base;

import dev.sediment.catalog.HiveTable;
import dev.sediment.schema.Field;
import dev.sediment.schema.Field.Role;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.ListType;
import dev.sediment.schema.Type.MapType;
import dev.sediment.schema.Type.Primitive;
import dev.sediment.schema.Type.Struct;
import dev.sediment.store.ObjectStore;
import dev.sediment.table.PartitionLayout;
import dev.sediment.table.PartitionPath;
import dev.sediment.table.TableSpec;
import dev.sediment.util.PreconditionFailedException;
import org.jspecify.annotations.Nullable;

/// Generates the DDL that lets a query engine read a table's files.
public final class DdlGenerator {
  private static final int MAX_PARTITIONS_PER_STATEMENT = 100;

  private final SqlDialect dialect;
  private final @Nullable String database;
  private final ObjectStore store;
  private final PartitionLayout layout;
  private final HiveTable table;
  private final List<PartitionPath> partitionPaths;
  private final List<String> partitionKeys;
  private final String qualifiedName;

  /// Reads the table's schema and lists its files. A null `database` selects the current one.
  public DdlGenerator(
      SqlDialect dialect, @Nullable String database, ObjectStore store, TableSpec tableSpec)
      throws IOException {
    String location = tableSpec.location();
    List<ObjectStore.Entry> files = HiveTable.listDataFiles(store, location);
    if (files.isEmpty()) {
      throw new PreconditionFailedException(
          "Cannot generate DDL: no data files in " + quote(store.getUrl(location)));
    }
    this.dialect = dialect;
    // Spectrum has no current schema that could contain an external table.
    this.database = database == null && dialect == SqlDialect.SPECTRUM ? "spectrum" : database;
    this.store = store;
    layout = tableSpec.partitionLayout();
    var representativeFile = Collections.max(files, HiveTable.REPRESENTATIVE_FILE_ORDER);
    table = HiveTable.read(store, tableSpec.name(), location, representativeFile);
    var paths = files.stream().map(file -> PartitionPath.fromObjectKey(location, file.key()));
    partitionPaths = paths.distinct().toList();
    // Only Athena and Spectrum support partition paths that are not key=value.
    boolean supportsUnnamedKeys = dialect == SqlDialect.ATHENA || dialect == SqlDialect.SPECTRUM;
    PartitionPath sample = table.samplePartition();
    partitionKeys = supportsUnnamedKeys || sample.isHiveStyle() ? sample.getKeys() : List.of();
    qualifiedName = qualifyName(table.name(), dialect::quoteDdlIdentifier);
  }

  /// Returns the statements that define the table, each terminated by a semicolon and a newline.
  public String generateTableDdl(LocalDate today) {
    return switch (dialect) {
      case ATHENA -> generateAthenaDdl(today);
      case SPECTRUM -> generateHiveDdl() + ";\n" + generateAddPartitionsDdl();
      case TRINO -> generateTrinoDdl();
      case SPARK -> generateSparkDdl();
      case DUCKDB -> generateDuckDbDdl();
    };
  }

  /// Returns a view that coalesces each bigint column with its double fallback column.
  public String generateViewDdl() {
    List<String> columns = new ArrayList<>();
    List<String> nestedColumns = new ArrayList<>();
    UnaryOperator<String> quoter = dialect::quoteQueryIdentifier;
    Map<Field, Field> fallbackColumns = findFallbackColumns(table.columns());
    for (Field field : table.columns().fields()) {
      String column = "t." + dialect.quoteQueryIdentifier(field.name());
      if (fallbackColumns.containsKey(field)) {
        columns.add(formatMergedColumn("t.", "", field, fallbackColumns.get(field)));
      } else if (!fallbackColumns.containsValue(field) && isSelectable(field)) {
        columns.add(column);
        addNestedColumns(field.type(), column + ".", field.name() + "__", nestedColumns);
      }
    }
    columns.addAll(nestedColumns);
    partitionKeys.forEach(key -> columns.add("t." + dialect.quoteQueryIdentifier(key)));
    boolean isRedshift = dialect == SqlDialect.SPECTRUM;
    String viewName = table.name() + "_merged";
    return "CREATE OR REPLACE VIEW %s AS\nSELECT\n  %s\nFROM %s t%s;\n"
        .formatted(
            isRedshift ? quoter.apply(viewName) : qualifyName(viewName, quoter),
            String.join(",\n  ", columns),
            qualifyName(table.name(), quoter),
            isRedshift ? "\nWITH NO SCHEMA BINDING" : "");
  }

  /// Returns the statement that drops an earlier definition. Replacing it is the only way to add
  /// both columns and struct fields in all engines.
  public String generateDropDdl() {
    return dialect == SqlDialect.DUCKDB
        ? ""
        : """
        -- Replaces an earlier definition. An external table keeps its files, but a managed or
        -- Iceberg table of this name would lose them.
        DROP TABLE IF EXISTS %s;
        """
            .formatted(qualifiedName);
  }

  private String generateAthenaDdl(LocalDate today) {
    if (partitionKeys.isEmpty()) {
      return generateHiveDdl() + ";\n";
    }
    var projection = new AthenaPartitionProjection(table, partitionPaths, layout, today);
    List<String> properties = new ArrayList<>();
    projection.properties.forEach((key, value) ->
        properties.add(dialect.quoteLiteral(key) + " = " + dialect.quoteLiteral(value)));
    var comments = projection.comments.stream().map("-- %s\n"::formatted).collect(joining());
    return comments + generateHiveDdl() + "\nTBLPROPERTIES " + formatList(properties) + ";\n";
  }

  private String generateHiveDdl() {
    String columns = formatColumns(table.columns().fields().stream());
    String keys = formatColumns(getPartitionColumns());
    String partitionClause = partitionKeys.isEmpty() ? "" : "PARTITIONED BY " + keys + "\n";
    String location = dialect.quoteLiteral(table.url() + "/");
    return "CREATE EXTERNAL TABLE %s %s\n%sSTORED AS PARQUET\nLOCATION %s"
        .formatted(qualifiedName, columns, partitionClause, location);
  }

  private String generateTrinoDdl() {
    List<String> properties = new ArrayList<>();
    properties.add("format = 'PARQUET'");
    properties.add("external_location = " + dialect.quoteLiteral(toUrl(table.url())));
    String trailingSql = "";
    if (!partitionKeys.isEmpty()) {
      String keys = partitionKeys.stream().map(dialect::quoteLiteral).collect(joining(", "));
      properties.add("partitioned_by = ARRAY[" + keys + "]");
      String schema = database == null ? "current_schema" : dialect.quoteLiteral(database);
      trailingSql =
          "-- Rerun to register new partitions.\nCALL system.sync_partition_metadata(%s, %s, 'FULL');\n"
              .formatted(schema, dialect.quoteLiteral(table.name()));
    } else if (!table.samplePartition().isHiveStyle()) {
      trailingSql =
          "-- The catalog requires hive.recursive-directories=true for this directory layout.\n";
    }
    return "%s\nWITH %s;\n%s".formatted(formatCreateTable(), formatList(properties), trailingSql);
  }

  private String generateSparkDdl() {
    String prefix = formatCreateTable() + "\nUSING parquet\n";
    String location = "LOCATION " + dialect.quoteLiteral(toUrl(table.url())) + ";\n";
    if (partitionKeys.isEmpty()) {
      boolean isHiveStyle = table.samplePartition().isHiveStyle();
      return prefix + (isHiveStyle ? "" : "OPTIONS (recursiveFileLookup = true)\n") + location;
    }
    String keys = partitionKeys.stream().map(dialect::quoteDdlIdentifier).collect(joining(", "));
    return "%sPARTITIONED BY (%s)\n%s-- Rerun to register new partitions.\nMSCK REPAIR TABLE %s;\n"
        .formatted(prefix, keys, location, qualifiedName);
  }

  private String formatCreateTable() {
    Stream<Field> fields = Stream.concat(table.columns().fields().stream(), getPartitionColumns());
    return "CREATE TABLE " + qualifiedName + " " + formatColumns(fields);
  }

  /// The empty UNION branch adds the schema's columns that no current file contains.
  private String generateDuckDbDdl() {
    int depth = table.samplePartition().segments().size();
    String glob = table.url().replaceAll("[*?\\[]", "[$0]") + "/*".repeat(depth) + "/*.parquet";
    var columns = new StringJoiner(",\n  ");
    for (Field field : table.columns().fields()) {
      String value = field.type() == Primitive.STRING ? "NULL::VARCHAR" : "NULL";
      columns.add(value + " AS " + dialect.quoteDdlIdentifier(field.name()));
    }
    return """
    CREATE OR REPLACE VIEW %s AS
    SELECT * FROM read_parquet(
      %s,
      union_by_name = true, hive_partitioning = %s, hive_types_autocast = false)
    UNION ALL BY NAME SELECT
      %s
    WHERE false;
    """
        .formatted(qualifiedName, dialect.quoteLiteral(glob), !partitionKeys.isEmpty(), columns);
  }

  private String generateAddPartitionsDdl() {
    String statementPrefix = "ALTER TABLE " + qualifiedName + " ADD IF NOT EXISTS";
    return partitionKeys.isEmpty()
        ? ""
        : partitionPaths.stream()
            .map(this::formatPartitionClause)
            .gather(Gatherers.windowFixed(MAX_PARTITIONS_PER_STATEMENT))
            .map(clauses -> statementPrefix + String.join("", clauses) + ";\n")
            .collect(joining());
  }

  private String formatPartitionClause(PartitionPath partitionPath) {
    List<String> values = partitionPath.getValues();
    var clause = new StringJoiner(", ", "\n  PARTITION (", ") LOCATION ");
    for (int i = 0; i < partitionKeys.size(); i++) {
      String key = dialect.quoteDdlIdentifier(partitionKeys.get(i));
      clause.add(key + " = " + dialect.quoteLiteral(values.get(i)));
    }
    return clause + dialect.quoteLiteral(store.getUrl(partitionPath.toPrefix()));
  }

  private String formatColumns(Stream<Field> fields) {
    return formatList(fields.map(field -> dialect.formatField(field, " ")).toList());
  }

  private Stream<Field> getPartitionColumns() {
    return partitionKeys.stream().map(key -> Field.createDeclared(key, Primitive.STRING));
  }

  /// Redshift cannot select a nested column as a whole, only its scalar fields.
  private boolean isSelectable(Field field) {
    Type type = field.type();
    return dialect != SqlDialect.SPECTRUM
        || !(type instanceof Struct || type instanceof ListType || type instanceof MapType);
  }

  /// No engine can replace one field of a struct, so merged nested fields become top-level columns.
  private void addNestedColumns(Type type, String path, String aliasPrefix, List<String> columns) {
    if (type instanceof Struct struct) {
      findFallbackColumns(struct)
          .forEach((field, fallback) ->
              columns.add(formatMergedColumn(path, aliasPrefix, field, fallback)));
      for (Field field : struct.fields()) {
        String nestedPath = path + dialect.quoteQueryIdentifier(field.name()) + ".";
        addNestedColumns(field.type(), nestedPath, aliasPrefix + field.name() + "__", columns);
      }
    }
  }

  private String formatMergedColumn(String path, String aliasPrefix, Field field, Field fallback) {
    return "coalesce(CAST(%s AS %s), %s) AS %s"
        .formatted(
            path + dialect.quoteQueryIdentifier(field.name()),
            dialect.formatType(Primitive.DOUBLE),
            path + dialect.quoteQueryIdentifier(fallback.name()),
            dialect.quoteQueryIdentifier(aliasPrefix + field.name()));
  }

  /// Maps each inferred bigint field to the double fallback field with the same source.
  private static Map<Field, Field> findFallbackColumns(Struct struct) {
    Map<Field, Field> fallbackColumns = new LinkedHashMap<>();
    for (Field field : struct.fields()) {
      if (field.role() == Role.INFERRED && field.type() == Primitive.BIGINT) {
        struct.fields().stream()
            .filter(other -> other.role() == Role.FALLBACK && other.type() == Primitive.DOUBLE)
            .filter(fallback -> fallback.source().equals(field.source()))
            .forEach(fallback -> fallbackColumns.put(field, fallback));
      }
    }
    return fallbackColumns;
  }

  private String qualifyName(String name, UnaryOperator<String> quoter) {
    return (database == null ? "" : quoter.apply(database) + ".") + quoter.apply(name);
  }

  private String toUrl(String location) {
    return store.isLocal() ? "file://" + location : location;
  }

  private static String formatList(List<String> items) {
    return "(\n  " + String.join(",\n  ", items) + "\n)";
  }
}
