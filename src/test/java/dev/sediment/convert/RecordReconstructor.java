package dev.sediment.convert;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sediment.schema.Field;
import dev.sediment.schema.Type;
import dev.sediment.testing.DuckDb;
import org.msgpack.value.Value;

/// Reconstructs records from a table's columns, fallback columns and `_rest` as DuckDB reads them,
/// using the documented rules and none of the converter's code. A value is null, a String, a
/// Boolean, a BigDecimal, an Instant, a List, an [ObjectValue] or a [TaggedValue].
final class RecordReconstructor {
  private record Entry(Object key, Object value) {}

  private record ObjectValue(List<Entry> entries) {}

  private record TaggedValue(String tag, String value) {}

  private static final ObjectMapper JSON =
      JsonMapper.builder().enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS).build();

  private RecordReconstructor() {}

  static List<Object> reconstructRecords(TestTable table, Type.Struct storedSchema) {
    List<Object> rows = new ArrayList<>();
    String source = DuckDb.toUnionSource(table.getOutputDirectory().resolve("t"));
    for (String line : DuckDb.queryJson("SELECT * FROM " + source + " ORDER BY _time")) {
      JsonNode row = parseJson(line);
      JsonNode rest = row.get("_rest");
      rows.add(
          mergeRest(
              readColumnValue(row, storedSchema), rest.isNull() ? null : parseJson(rest.asText())));
    }
    return rows;
  }

  /// Ignores key order. Treats null, absent and empty as equal, and a value as equal to its string
  /// form.
  static boolean isEquivalent(Value expected, Object actual) {
    return isEquivalent(fromMsgpack(expected), actual);
  }

  private static boolean isEquivalent(Object expected, Object actual) {
    if (isNullOrEmpty(expected)) {
      return isNullOrEmpty(actual)
          || (actual instanceof String stringValue
              && !stringValue.isEmpty()
              && isNullOrEmpty(decodeTaggedJson(parseJson(stringValue))))
          || (actual instanceof ObjectValue object
              && matchEntries(List.of(), getNonEmptyEntries(object)));
    }
    if (expected instanceof String stringValue) {
      return actual instanceof BigDecimal number
          ? stringValue.equals(number.stripTrailingZeros().toPlainString())
          : stringValue.equals(String.valueOf(actual));
    }
    if (actual instanceof String stringValue) {
      return !stringValue.isEmpty()
          && isEquivalent(expected, decodeTaggedJson(parseJson(stringValue)));
    }
    if (expected instanceof ObjectValue expectedValue
        && actual instanceof ObjectValue actualValue) {
      return matchEntries(getNonEmptyEntries(expectedValue), getNonEmptyEntries(actualValue));
    }
    if (expected instanceof List<?> expectedValue && actual instanceof List<?> actualValue) {
      return expectedValue.size() == actualValue.size()
          && IntStream.range(0, expectedValue.size())
              .allMatch(i -> isEquivalent(expectedValue.get(i), actualValue.get(i)));
    }
    return (expected instanceof BigDecimal expectedValue
            && actual instanceof BigDecimal actualValue)
        ? expectedValue.compareTo(actualValue) == 0
        : expected.equals(actual);
  }

  /// Matches each expected entry to a distinct actual entry. Unmatched actual entries must be
  /// equivalent to null.
  private static boolean matchEntries(List<Entry> expected, List<Entry> actual) {
    for (Entry entry : expected) {
      int matchIndex =
          IntStream.range(0, actual.size())
              .filter(i ->
                  isEquivalent(entry.key, actual.get(i).key)
                      && isEquivalent(entry.value, actual.get(i).value))
              .findFirst()
              .orElse(-1);
      if (matchIndex < 0) {
        return false;
      }
      actual.remove(matchIndex);
    }
    return actual.stream().allMatch(entry -> isEquivalent((Object) null, entry.value));
  }

  private static List<Entry> getNonEmptyEntries(ObjectValue object) {
    return new ArrayList<>(
        object.entries.stream().filter(entry -> !isNullOrEmpty(entry.value)).toList());
  }

  private static boolean isNullOrEmpty(Object value) {
    return value == null
        || (value instanceof List<?> list && list.isEmpty())
        || (value instanceof ObjectValue object && getNonEmptyEntries(object).isEmpty());
  }

  private static Object readColumnValue(JsonNode node, Type type) {
    if (node == null || node.isNull()) {
      return null;
    }
    List<Entry> entries = new ArrayList<>();
    if (type instanceof Type.Struct struct) {
      for (Field field : struct.fields()) {
        Object value = readColumnValue(node.get(field.name()), field.type());
        if (value != null) {
          entries.add(new Entry(field.source(), value));
        }
      }
      return new ObjectValue(entries);
    }
    if (type instanceof Type.MapType map) {
      node.properties()
          .forEach(
              e -> entries.add(new Entry(e.getKey(), readColumnValue(e.getValue(), map.value()))));
      return new ObjectValue(entries);
    }
    if (type instanceof Type.ListType list) {
      return node.valueStream().map(item -> readColumnValue(item, list.element())).toList();
    }
    return type instanceof Type.Timestamp
        ? Instant.from(OffsetDateTime.parse(node.asText().replace(' ', 'T')))
        : decodeTaggedJson(node);
  }

  /// Merges the subtree `rest` of `_rest` into the column value at the same path.
  private static Object mergeRest(Object columnValue, JsonNode rest) {
    if (rest == null || rest.isNull()) {
      return columnValue;
    }
    if (columnValue instanceof List<?> items && rest.isArray()) {
      return IntStream.range(0, items.size())
          .mapToObj(i -> mergeRest(items.get(i), rest.get(i)))
          .toList();
    }
    if (!(columnValue instanceof ObjectValue object
        && decodeTaggedJson(rest) instanceof ObjectValue)) {
      return decodeTaggedJson(rest);
    }
    List<Entry> entries = new ArrayList<>(readEntryPairs(rest));
    for (Entry entry : object.entries) {
      entries.add(new Entry(entry.key, mergeRest(entry.value, rest.get(escapeKey(entry.key)))));
    }
    for (var member : rest.properties()) {
      if (!member.getKey().equals("$entries")
          && object.entries.stream()
              .noneMatch(entry -> escapeKey(entry.key).equals(member.getKey()))) {
        entries.add(new Entry(unescapeKey(member.getKey()), decodeTaggedJson(member.getValue())));
      }
    }
    return new ObjectValue(entries);
  }

  private static String escapeKey(Object key) {
    return key.equals("$bytes") ? "$$bytes" : (String) key;
  }

  private static String unescapeKey(String key) {
    return key.equals("$$bytes") ? "$bytes" : key;
  }

  private static List<Entry> readEntryPairs(JsonNode object) {
    return object
        .path("$entries")
        .valueStream()
        .map(pair -> new Entry(decodeTaggedJson(pair.get(0)), decodeTaggedJson(pair.get(1))))
        .toList();
  }

  private static Object decodeTaggedJson(JsonNode node) {
    for (String tag : List.of("$bytes", "$float", "$ext")) {
      if (node.has(tag)) {
        return new TaggedValue(tag, node.get(tag).toString().replace("\"", ""));
      }
    }
    return switch (node.getNodeType()) {
      case OBJECT -> {
        List<Entry> entries = new ArrayList<>(readEntryPairs(node));
        node.properties().stream()
            .filter(member -> !member.getKey().equals("$entries"))
            .forEach(member ->
                entries.add(
                    new Entry(unescapeKey(member.getKey()), decodeTaggedJson(member.getValue()))));
        yield new ObjectValue(entries);
      }
      case ARRAY -> node.valueStream().map(RecordReconstructor::decodeTaggedJson).toList();
      case NUMBER -> node.isDouble() ? fromDouble(node.asDouble()) : node.decimalValue();
      case BOOLEAN -> node.asBoolean();
      case NULL -> null;
      default -> node.asText();
    };
  }

  private static Object fromMsgpack(Value value) {
    Base64.Encoder base64 = Base64.getEncoder();
    return switch (value.getValueType()) {
      case NIL -> null;
      case BOOLEAN -> value.asBooleanValue().getBoolean();
      case INTEGER -> new BigDecimal(value.asIntegerValue().asBigInteger());
      case FLOAT -> fromDouble(value.asFloatValue().toDouble());
      case STRING, BINARY -> {
        byte[] bytes = value.asRawValue().asByteArray();
        var stringValue = new String(bytes, UTF_8);
        boolean isValidUtf8 = Arrays.equals(stringValue.getBytes(UTF_8), bytes);
        yield isValidUtf8 ? stringValue : new TaggedValue("$bytes", base64.encodeToString(bytes));
      }
      case EXTENSION -> {
        String data = base64.encodeToString(value.asExtensionValue().getData());
        yield new TaggedValue("$ext", "[" + value.asExtensionValue().getType() + "," + data + "]");
      }
      case ARRAY ->
          value.asArrayValue().list().stream().map(RecordReconstructor::fromMsgpack).toList();
      case MAP -> {
        Value[] keysAndValues = value.asMapValue().getKeyValueArray();
        yield new ObjectValue(
            IntStream.range(0, keysAndValues.length / 2)
                .mapToObj(i ->
                    new Entry(
                        fromMsgpack(keysAndValues[2 * i]), fromMsgpack(keysAndValues[2 * i + 1])))
                .toList());
      }
    };
  }

  private static Object fromDouble(double value) {
    return Double.isFinite(value)
        ? BigDecimal.valueOf(value)
        : new TaggedValue("$float", "" + value);
  }

  /// For invalid JSON, returns a node that equals no expected value.
  private static JsonNode parseJson(String json) {
    try {
      return JSON.readTree(json);
    } catch (JsonProcessingException e) {
      return JSON.createObjectNode().put("$ext", "not JSON: " + json);
    }
  }
}
