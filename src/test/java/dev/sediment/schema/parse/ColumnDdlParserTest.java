package dev.sediment.schema.parse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type.Primitive;
import dev.sediment.schema.Type.Timestamp;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnDdlParserTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "boolean",
        "tinyint",
        "smallint",
        "int",
        "bigint",
        "float",
        "double",
        "decimal(38,38)",
        "string",
        "varchar(7)",
        "binary",
        "date",
        "timestamp",
        "array<array<int>>",
        "map<string,struct<a:int,b:array<decimal(10,2)>>>"
      })
  void roundTripsEveryType(String type) throws SchemaException {
    assertThat(ColumnDdlParser.parseType(type)).hasToString(type);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          INTEGER | int
          decimal | decimal(10,0)
          Decimal ( 5 ) | decimal(5,0)
          char(3) | varchar(3)
          varchar | string
          STRUCT < a : INT , b string > | struct<a:int,b:string>
          """)
  void parsesTypeAliases(String ddl, String expectedType) throws SchemaException {
    assertThat(ColumnDdlParser.parseType(ddl)).hasToString(expectedType);
  }

  @Test
  void preservesNamesAndOrder() throws SchemaException {
    String columns =
        """
        userId bigint NOT NULL,
        `a, ``b` string COMMENT 'it''s <free>, text',
        "注文" timestamp(6), @time timestamp,
        """;
    assertThat(ColumnDdlParser.parse(columns).fields())
        .containsExactly(
            Field.createDeclared("userId", Primitive.BIGINT, true, null),
            Field.createDeclared("a, `b", Primitive.STRING),
            Field.createDeclared("注文", new Timestamp(ChronoUnit.MICROS)),
            Field.createDeclared("@time", Timestamp.ANY_UNIT));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          '' | the schema has no fields
          id | field "id" requires a type at the end
          id long | field "id" has the unknown type "long"; use boolean,
          id int name string | the schema requires a comma before "name string"
          id int,, b int | the schema requires a field's name before ", b int"
          a struct<b:struct<>> | field "a.b" has no fields
          a struct<id:int,ID:int> | field "a.ID" differs from "id" only in case
          a int, a int | field "a" is declared twice
          a array<int | field "a" requires ">" at the end
          a map<int,int> | field "a" is a map with int keys
          a decimal(39,2) | field "a" is decimal(39,2), but a decimal has 1 to 38 digits
          a decimal(2,3) | field "a" is decimal(2,3)
          a decimal(x) | field "a" requires a number before "x)"
          a varchar(0) | field "a" requires a length from 1 to 65535, not 0
          `a int | the schema requires a closing ` before "a int"
          """)
  void rejectsInvalidDdlWithFieldNameInMessage(String columns, String expectedMessage) {
    assertThatThrownBy(() -> ColumnDdlParser.parse(columns))
        .isInstanceOf(SchemaException.class)
        .hasMessageStartingWith(expectedMessage);
  }

  @Test
  void enforcesDepthAndNameLengthLimits() {
    assertThatThrownBy(() -> ColumnDdlParser.parse("a " + "array<".repeat(100_000)))
        .hasMessage("field \"a\" is nested deeper than the limit of 50 levels");
    assertThatThrownBy(() -> ColumnDdlParser.parse("é".repeat(128) + " int"))
        .hasMessageEndingWith("has a name longer than Athena's 255 bytes");
  }
}
