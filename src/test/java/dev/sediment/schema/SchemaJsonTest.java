package dev.sediment.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.schema.Field.Role;
import org.junit.jupiter.api.Test;

class SchemaJsonTest {
  @Test
  void roundTripsVersionOneSample() throws Exception {
    String sample = Files.readString(Path.of("src/test/resources/formats/schema-v1.json")).strip();
    Type.Struct columns = SchemaJson.parse(sample);
    assertThat(columns)
        .hasToString(
            "struct<userid:bigint,userid__string:string,old:timestamp,"
                + "items:array<struct<price:decimal(10,2)>>,labels:map<string,string>>");
    assertThat(columns.fields())
        .extracting(Field::role)
        .startsWith(Role.INFERRED, Role.FALLBACK, Role.RETIRED);
    assertThat(columns.fields()).extracting(Field::source).startsWith("userId", "userId", "old");
    assertThat(SchemaJson.toJson(columns)).isEqualTo(sample);
  }

  @Test
  void reportsInvalidKeyOfCorruptSchema() {
    assertThatThrownBy(() -> SchemaJson.parse("{\"version\":1,\"columns\":[7]}"))
        .isInstanceOf(SchemaException.class)
        .hasMessage("\"name\" is missing or of the wrong type");
  }
}
