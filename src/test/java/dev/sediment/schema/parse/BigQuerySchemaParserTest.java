package dev.sediment.schema.parse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sediment.schema.Field;
import dev.sediment.schema.SchemaException;
import dev.sediment.schema.Type.Primitive;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BigQuerySchemaParserTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "BOOL" | boolean
          "integer" | bigint
          "FLOAT64" | double
          "NUMERIC" | decimal(38,9)
          "NUMERIC","precision":"10","scale":"2" | decimal(10,2)
          "BIGNUMERIC" | string
          "BIGNUMERIC","precision":38,"scale":20 | decimal(38,20)
          "STRING","maxLength":"5" | varchar(5)
          "BYTES" | binary
          "JSON" | string
          "GEOGRAPHY" | string
          "DATE" | date
          "TIME" | bigint
          "DATETIME" | timestamp
          "STRING","mode":"REPEATED" | array<string>
          "RECORD","mode":"REPEATED","fields":[{"name":"a","type":"INT64"}] | array<struct<a:bigint>>
          """)
  void mapsEveryType(String bigQueryType, String expectedType) throws SchemaException {
    assertThat(parseSingleField(bigQueryType).type()).hasToString(expectedType);
  }

  @ParameterizedTest
  @ValueSource(strings = {"@", "{\"fields\":@}", "{\"type\":\"TABLE\",\"schema\":{\"fields\":@}}"})
  void detectsFieldListWithOrWithoutWrapper(String wrapper) throws SchemaException {
    String fields =
        """
        [{"name":"a","type":"STRING","mode":"REQUIRED"},{"name":"b","type":"BOOL","mode":null}]
        """;
    assertThat(SchemaFileParser.parse(wrapper.replace("@", fields)).fields())
        .containsExactly(
            Field.createDeclared("a", Primitive.STRING, true, null),
            Field.createDeclared("b", Primitive.BOOLEAN));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          -1.5 | -1.5
          TRUE | true
          'none' | "none"
          DATE '2027-01-01' | "2027-01-01"
          CURRENT_TIMESTAMP() |
          """)
  void parsesLiteralDefaults(String expression, String expectedJson) throws SchemaException {
    Field field = parseSingleField("\"STRING\",\"defaultValueExpression\":\"" + expression + "\"");
    assertThat(field.defaultJson()).isEqualTo(expectedJson);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "TEXT" | field "f" has the unknown BigQuery type "TEXT"
          null | field "f" has no BigQuery type
          "STRING","mode":"OFTEN" | field "f" has the mode "OFTEN"
          "RECORD" | field "f" has no fields
          "RECORD","fields":[{"type":"STRING"}] | field "f" has a field without a name
          "STRING"},{"name":"F","type":"STRING" | field "F" differs from "f" only in case
          """)
  void rejectsInvalidSchemaWithFieldNameInMessage(String bigQueryType, String expectedMessage) {
    assertThatThrownBy(() -> parseSingleField(bigQueryType))
        .isInstanceOf(SchemaException.class)
        .hasMessageStartingWith(expectedMessage);
  }

  private static Field parseSingleField(String bigQueryType) throws SchemaException {
    return BigQuerySchemaParser.parse("[{\"name\":\"f\",\"type\":" + bigQueryType + "}]")
        .fields()
        .get(0);
  }
}
