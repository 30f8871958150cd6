package dev.sediment.convert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sediment.codec.msgpack.MsgpackFormat;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.testing.DuckDb;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/// Verifies that every encoding in Yusuke Kawasaki's msgpack-test-suite converts to its value.
class MsgpackSuiteTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final HexFormat HEX = HexFormat.ofDelimiter("-");
  private static final Comparator<JsonNode> VALUE_COMPARATOR =
      (left, right) ->
          left.isNumber() && right.isNumber()
              ? left.decimalValue().compareTo(right.decimalValue())
              : left.equals(right) ? 0 : 1;

  @TempDir Path directory;

  @Test
  void preservesEveryEncodingInRestAndTypedColumn() throws Exception {
    String conformanceDirectory = System.getProperty("conformance.dir", "");
    assumeFalse(conformanceDirectory.isEmpty(), "conformance.dir is not set");
    JsonNode suite =
        JSON.readTree(
            Path.of(conformanceDirectory, "msgpack-test-suite", "msgpack-test-suite.json")
                .toFile());
    List<byte[]> records = new ArrayList<>();
    List<JsonNode> expectedValues = new ArrayList<>();
    for (JsonNode example : suite.valueStream().flatMap(JsonNode::valueStream).toList()) {
      for (JsonNode hex : example.get("msgpack")) {
        byte[] value = HEX.parseHex(hex.asText());
        assertThat(MsgpackFormat.findValueEnd(value, 0, value.length, 10)).isEqualTo(value.length);
        // Inside a list, even a null or empty value is preserved.
        var record =
            new MsgpackWriter()
                .writeMapHeader(2)
                .writeString("kept")
                .writeArrayHeader(1)
                .writeRaw(value, 0, value.length);
        records.add(record.writeString("typed").writeRaw(value, 0, value.length).toByteArray());
        expectedValues.add(getExpectedValue(example));
      }
    }
    TestTable table = TestTable.createDeclared(directory, "typed decimal(38,1)");
    table.write(records);

    List<List<Object>> rows =
        DuckDb.queryRows(
            "SELECT _rest, typed::VARCHAR FROM " + table.getTableSql() + " ORDER BY _time");
    assertThat(rows).hasSize(expectedValues.size()).hasSizeGreaterThan(200);
    for (int row = 0; row < rows.size(); row++) {
      JsonNode value = expectedValues.get(row);
      JsonNode restValue = JSON.readTree((String) rows.get(row).get(0)).get("kept").get(0);
      assertThat(value.equals(VALUE_COMPARATOR, restValue))
          .as("expected %s, read %s", value, restValue)
          .isTrue();
      if (value.isNumber()) {
        assertThat(value.decimalValue()).isEqualByComparingTo((String) rows.get(row).get(1));
      }
    }
  }

  private static JsonNode getExpectedValue(JsonNode example) throws IOException {
    ObjectNode taggedNode = JSON.createObjectNode();
    if (example.has("bignum")) {
      return JSON.readTree(example.get("bignum").asText());
    }
    if (example.has("binary")) {
      byte[] bytes = HEX.parseHex(example.get("binary").asText());
      var text = new String(bytes, UTF_8);
      return Arrays.equals(text.getBytes(UTF_8), bytes)
          ? taggedNode.textNode(text)
          : taggedNode.put("$bytes", Base64.getEncoder().encodeToString(bytes));
    }
    if (example.has("ext")) {
      return createExtensionNode(
          example.get("ext").get(0).asInt(), example.get("ext").get(1).asText());
    }
    if (example.has("timestamp")) {
      JsonNode parts = example.get("timestamp");
      String time = Instant.ofEpochSecond(parts.get(0).asLong(), parts.get(1).asLong()).toString();
      // Year 0 is outside the range of timestamp columns.
      return time.startsWith("0000")
          ? createExtensionNode(
              -1, example.get("msgpack").get(0).asText().substring("c7-0c-ff-".length()))
          : taggedNode.textNode(time);
    }
    return example.elements().next();
  }

  private static JsonNode createExtensionNode(int type, String hex) {
    ObjectNode taggedNode = JSON.createObjectNode();
    taggedNode
        .putArray("$ext")
        .add(type)
        .add(Base64.getEncoder().encodeToString(HEX.parseHex(hex)));
    return taggedNode;
  }
}
