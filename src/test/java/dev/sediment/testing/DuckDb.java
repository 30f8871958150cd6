package dev.sediment.testing;

import module java.base;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.duckdb.DuckDBConnection;

/// The independent reader: one in-memory DuckDB for all tests, in UTC, with extension downloads
/// disabled.
public final class DuckDb {
  private static final DuckDBConnection DATABASE = openDatabase();

  private DuckDb() {}

  /// Returns the SQL source for the table in `directory`, with partition keys as VARCHAR columns.
  public static String toTableSource(Path directory) {
    return toTableSource(directory.toString());
  }

  /// Like [#toTableSource(Path)], for a path or an S3 URL.
  public static String toTableSource(String directory) {
    return "read_parquet("
        + quoteLiteral(directory + "/**/*.parquet")
        + ", union_by_name = true, hive_partitioning = true, hive_types_autocast = false)";
  }

  /// Returns the SQL source for the files in `directory`, each scanned separately and merged by
  /// column name, without partition columns.
  ///
  /// Use it where a nullable struct has a struct member in only some of the files. DuckDB 2.0.1
  /// fails an internal assertion ("Operation requires a flat vector") when `union_by_name` adds
  /// that member, even in files that DuckDB wrote, such as `SELECT if(range > 0, {x: 1}, NULL) s
  /// FROM range(3)` and `SELECT {x: 1, y: {z: 1}} s`.
  public static String toUnionSource(Path directory) {
    return queryStrings("FROM glob(" + quoteLiteral(directory + "/**/*.parquet") + ")").stream()
        .map(file -> "FROM " + toFileSource(Path.of(file)))
        .collect(Collectors.joining(" UNION ALL BY NAME ", "(", ")"));
  }

  /// Returns the SQL source for `file`, without partition columns.
  public static String toFileSource(Path file) {
    return "read_parquet(" + quoteLiteral(file.toString()) + ", hive_partitioning = false)";
  }

  public static String quoteLiteral(String value) {
    return "'" + value.replace("'", "''") + "'";
  }

  /// Returns all rows as JDBC values. Cast nested values to VARCHAR or use to_json.
  public static List<List<Object>> queryRows(String sql) {
    try (Connection connection = DATABASE.duplicate();
        Statement statement = connection.createStatement()) {
      List<List<Object>> rows = new ArrayList<>();
      if (statement.execute(sql)) {
        try (ResultSet result = statement.getResultSet()) {
          int columnCount = result.getMetaData().getColumnCount();
          while (result.next()) {
            List<Object> row = new ArrayList<>(columnCount);
            for (int columnIndex = 1; columnIndex <= columnCount; columnIndex++) {
              row.add(result.getObject(columnIndex));
            }
            rows.add(row);
          }
        }
      }
      return rows;
    } catch (SQLException e) {
      throw new AssertionError("DuckDB failed on " + sql, e);
    }
  }

  /// Returns the first column cast to VARCHAR, with null for NULL.
  public static List<String> queryStrings(String sql) {
    return queryRows("SELECT CAST(#1 AS VARCHAR) FROM (" + sql + ")").stream()
        .map(row -> (String) row.get(0))
        .toList();
  }

  /// Returns each row as a JSON object.
  public static List<String> queryJson(String sql) {
    return queryStrings("SELECT to_json(result_row) FROM (" + sql + ") result_row");
  }

  /// Returns the first column of the first row.
  public static long queryLong(String sql) {
    return ((Number) queryRows(sql).get(0).get(0)).longValue();
  }

  public static long countRows(Path directory) {
    return queryLong("SELECT count(*) FROM " + toTableSource(directory));
  }

  /// Returns the column types, in order, of a `source` from [#toTableSource] or [#toFileSource].
  public static Map<String, String> queryColumnTypes(String source) {
    Map<String, String> types = new LinkedHashMap<>();
    queryRows("DESCRIBE SELECT * FROM " + source)
        .forEach(row -> types.put((String) row.get(0), (String) row.get(1)));
    return types;
  }

  private static DuckDBConnection openDatabase() {
    var options = new Properties();
    options.setProperty("autoinstall_known_extensions", "false");
    options.setProperty("threads", "1");
    try {
      Connection connection = DriverManager.getConnection("jdbc:duckdb:", options);
      try (Statement statement = connection.createStatement()) {
        statement.execute("SET GLOBAL TimeZone = 'UTC'");
      }
      return connection.unwrap(DuckDBConnection.class);
    } catch (SQLException e) {
      throw new IllegalStateException("cannot start DuckDB", e);
    }
  }
}
