package dev.sediment.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import module java.base;

import dev.sediment.catalog.GlueTableName;
import dev.sediment.catalog.glue.GlueTableDefinition;
import dev.sediment.schema.Field;
import dev.sediment.schema.Type;
import dev.sediment.schema.Type.Struct;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GlueSchemasTest {
  @TempDir Path directory;
  private final List<String> requestedUrls = new ArrayList<>();

  @Test
  void derivesOutputAndTablesFromReferencedTables() throws Exception {
    Settings settings =
        loadSettings(
            """
            routes = [
              { match = a, schema = "glue://logs/first" }
              { match = b, schema = "glue://logs/second" }
            ]
            """);

    assertThat(settings.output()).isEqualTo(directory.toString());
    assertThat(settings.router().getTable("second").location()).isEqualTo("second/data");
    assertThat(settings.catalog().glueTablesByUrl().values())
        .extracting(GlueTableName::table)
        .containsExactlyInAnyOrder("first", "second");
  }

  @Test
  void reportsFailedTableOnceWithOtherErrors() {
    String hocon =
        """
        routes = [
          { match = a, schema = "glue://logs/missing" }
          { match = b, schema = "glue://logs/missing", strict = maybe }
        ]
        """;

    assertThat(catchThrowableOfType(SettingsException.class, () -> loadSettings(hocon)).getErrors())
        .satisfiesExactly(
            error -> assertThat(error).endsWith(":2: routes[0].schema: no such table"),
            error -> assertThat(error).contains(":3: routes[1].strict: must be true or false"));
    assertThat(requestedUrls).containsExactly("glue://logs/missing");
  }

  private Settings loadSettings(String hocon) throws Exception {
    Path file = Files.writeString(directory.resolve("sediment.conf"), hocon);
    return new SettingsLoader(file.toString(), Map.of(), List.of())
        .loadSettings((url, _, _) -> loadTable(url));
  }

  private GlueTableDefinition loadTable(String url) throws IOException {
    requestedUrls.add(url);
    GlueTableName name = GlueTableName.parse(url);
    if (name.table().equals("missing")) {
      throw new IOException("no such table");
    }
    var columns = new Struct(List.of(Field.createDeclared("id", Type.Primitive.BIGINT)));
    return new GlueTableDefinition(
        name, directory + "/" + name.table() + "/data", columns, List.of());
  }
}
