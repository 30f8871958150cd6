package dev.sediment.catalog;

import static dev.sediment.util.StringQuoter.quote;

import java.util.Locale;

/// A Glue table name, formatted as `glue://database/table`.
public record GlueTableName(String database, String table) {
  private static final String SCHEME = "glue://";

  public static boolean isGlueUrl(String url) {
    return url.startsWith(SCHEME);
  }

  public static GlueTableName parse(String url) {
    if (!url.matches(SCHEME + "[^/]+/[^/]+")) {
      throw new IllegalArgumentException(quote(url) + " must have the form glue://database/table");
    }
    String[] parts = url.substring(SCHEME.length()).toLowerCase(Locale.ROOT).split("/", 2);
    return new GlueTableName(parts[0], parts[1]);
  }

  @Override
  public String toString() {
    return SCHEME + database + "/" + table;
  }
}
