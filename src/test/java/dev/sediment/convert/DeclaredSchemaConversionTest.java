package dev.sediment.convert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sediment.convert.OutputFile.Kind;
import dev.sediment.schema.DeclaredSchema;
import dev.sediment.schema.parse.AvroSchemaParser;
import dev.sediment.table.PartitionLayout;
import dev.sediment.testing.DuckDb;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DeclaredSchemaConversionTest {
  private static final String ORDER_SCHEMA =
      """
      {"type": "record", "name": "order", "fields": [
        {"name": "Id", "type": "long"},
        {"name": "state", "type": ["string", "null"], "default": "new"},
        {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}]},
        {"name": "items", "type": ["null", {"type": "array", "items":
          {"type": "record", "name": "item", "fields": [
            {"name": "sku", "type": "string"}, {"name": "count", "type": "int", "default": 1}]}}]}
      ]}
      """;

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          tinyint        | -128                            | -128                        | false
          tinyint        | 128                             |                             | true
          smallint       | '12'                            | 12                          | false
          int            | 3.0                             | 3                           | false
          int            | 1.9                             |                             | true
          int            | 'n/a'                           |                             | true
          int            | 2147483648                      |                             | true
          int            | true                            |                             | true
          bigint         | '-9223372036854775808'          | -9223372036854775808        | false
          bigint         | 9223372036854775808             |                             | true
          bigint         | '1e999999999'                   |                             | true
          float          | 4.56                            | 4.56                        | false
          float          | 0.123456789                     | 0.12345679                  | true
          float          | 1e300                           |                             | true
          double         | '67.89'                         | 67.89                       | false
          double         | 9007199254740993                | 9007199254740992.0          | true
          decimal(10,2)  | 789012.34                       | 789012.34                   | false
          decimal(5,2)   | '-1.5'                          | -1.50                       | false
          decimal(5,2)   | 1.005                           |                             | true
          decimal(5,2)   | 1000                            |                             | true
          decimal(18,2)  | 99999999999999.99               | 99999999999999.99           | false
          decimal(38,4)  | -12345678901234567890.5         | -12345678901234567890.5000  | false
          boolean        | 'True'                          | true                        | false
          boolean        | 0                               | false                       | false
          boolean        | 2                               |                             | true
          string         | {'a':[1.5]}                     | {'a':[1.5]}                 | false
          varchar(2)     | '注文'                          | 注文                        | false
          varchar(2)     | 'abc'                           |                             | true
          binary         | 'ab'                            | ab                          | false
          date           | '2019-06-14'                    | 2019-06-14                  | false
          date           | 18061                           | 2019-06-14                  | false
          date           | '2019-06-14T23:00:00-07:00'     | 2019-06-14                  | true
          date           | 1560556799                      |                             | true
          timestamp      | '2019-06-14 23:59:59'           | 2019-06-14 23:59:59+00      | false
          timestamp      | 1560556799123                   | 2019-06-14 23:59:59.123+00  | false
          timestamp      | '2019-06-14T23:59:59.1234Z'     | 2019-06-14 23:59:59.123+00  | true
          timestamp(6)   | '2019-06-14T23:59:59.1234Z'     | 2019-06-14 23:59:59.1234+00 | false
          timestamp(3)   | 1560556799                      |                             | true
          timestamp(0)   | 1560556799123                   |                             | true
          array<int>     | 5                               |                             | true
          struct<a:int>  | [5]                             |                             | true
          """)
  void coercesValuesAndPreservesLossyOnesInRest(
      String type, String inputJson, String expectedValue, boolean isExpectedInRest)
      throws Exception {
    TestTable table = TestTable.createDeclared(directory, "v " + type);
    table.write("{'v':" + inputJson + "}");
    assertThat(table.readColumn("v")).containsExactly(expectedValue);
    String rest = table.readColumn("_rest").get(0);
    assertThat(rest == null ? null : TestTable.toMsgpack(rest))
        .isEqualTo(isExpectedInRest ? TestTable.toMsgpack("{'v':" + inputJson + "}") : null);
  }

  @Test
  void preservesNamesAndOrderAndAppliesDefaults() throws Exception {
    TestTable table = createOrdersTable(false);
    table.write("{'items':[{'sku':'a'}],'Id':1}", "{'state':null}");
    assertThat(table.readColumnTypes().keySet()).containsExactly("Id", "state", "at", "items");
    assertThat(table.selectRows("Id, state, items"))
        .containsExactly(
            "{'Id':1,'state':'new','items':[{'sku':'a','count':1}]}",
            "{'Id':null,'state':null,'items':null}");
  }

  @Test
  void preservesNestingOfUnmappedValuesInRest() throws Exception {
    TestTable table = createOrdersTable(false);
    table.write("{'Id':1,'items':[{'sku':'a'},{'count':'many','gift':true},7,{}],'note':{'a':1}}");
    assertThat(table.readColumn("_rest"))
        .containsExactly("{'items':[null,{'count':'many','gift':true},7],'note':{'a':1}}");
  }

  @Test
  void keepsTypeMismatchesWhenDroppingUnknownFields() throws Exception {
    TestTable table =
        createOrdersTable(false).withTableSettings(PartitionLayout.NONE, "zstd", true);
    table.write("{'Id':'x','note':1}");
    assertThat(table.readColumn("_rest")).containsExactly("{'Id':'x'}");
  }

  @Test
  void rejectsOnlyInvalidRowsOfStrictTable() throws Exception {
    TestTable table = createOrdersTable(true);
    ConversionResult conversion =
        table.write("{'Id':1,'note':2}", "{}", "{'Id':3,'items':[{'sku':'a','count':1.9}]}");
    assertThat(table.readColumn("Id")).containsExactly("1");
    assertThat(conversion.getRowCount(Kind.REJECTS)).isEqualTo(2);
    String rejectsGlob = DuckDb.quoteLiteral(table.getOutputDirectory() + "/_rejects/t/*");
    assertThat(DuckDb.queryStrings("SELECT reason FROM read_json(" + rejectsGlob + ")"))
        .containsExactly(
            "column Id: a value is required",
            "column items[0].count: \"1.9\" cannot be converted to int");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{}",
        "{'Id':null}",
        "{'Id':{}}",
        "{'Id':'x'}",
        "{'Id':2,'Id':'x'}",
        "{'Id':2,'at':'x'}",
        "{'Id':2,'items':7}",
        "{'Id':2,'items':[7]}",
        "{'Id':2,'items':[{}]}"
      })
  void rejectsInvalidRowBetweenValidRows(String invalidRecord) throws Exception {
    TestTable table = createOrdersTable(true);
    assertThat(table.write("{'Id':1}", invalidRecord, "{'Id':3}").getRowCount(Kind.REJECTS))
        .isEqualTo(1);
    assertThat(table.readColumn("Id")).containsExactly("1", "3");
  }

  @Test
  void prefersStoredTypeToDeclaredTypeUntilRetired() throws Exception {
    TestTable.createDeclared(directory, "id bigint").write("{'id':1}");
    TestTable table = TestTable.createDeclared(directory, "id string, more int");
    table.write("{'id':'a','more':2}");
    assertThat(table.getSchemaManager().getAlerts())
        .singleElement()
        .asString()
        .contains("\"id\" is declared as string but stored as bigint");
    assertThat(table.readColumn("_rest")).contains("{'id':'a'}");

    table.getSchemaStore().retireColumn("t", "id");
    table.write("{'id':'b'}");
    assertThat(table.getSchemaManager().getAlerts()).isEmpty();
    assertThat(table.readColumn("id_2")).contains("b");
  }

  private TestTable createOrdersTable(boolean strict) throws Exception {
    return new TestTable(
        directory, DeclaredSchema.of(AvroSchemaParser.parse(ORDER_SCHEMA)), strict);
  }
}
