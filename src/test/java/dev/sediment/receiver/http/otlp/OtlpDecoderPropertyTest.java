package dev.sediment.receiver.http.otlp;

import static dev.sediment.receiver.http.otlp.DecodedEntry.decodeBody;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import com.google.protobuf.util.JsonFormat;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import org.junit.jupiter.api.Test;

/// Compares both decoders with the generated classes. The messages are generated from the
/// descriptors on the wire level, so fields are in any order, repeated, or unknown.
class OtlpDecoderPropertyTest {
  private static final int REQUEST_COUNT = 200;
  private static final ObjectMapper MAPPER = new ObjectMapper();
  private static final List<String> STRINGS =
      List.of("", "a", "service.name", "resource", "event_name", "é😀 \"\\\n\0", "x".repeat(150));
  private static final List<Long> NUMBERS =
      List.of(0L, 9L, -1L, Long.MIN_VALUE, 1_800_000_000_123_456_789L, 4_294_967_295_000_000_000L);
  private static final List<Double> DOUBLES =
      List.of(0.0, 0.1, 1e300, Double.MIN_VALUE, Double.NaN, Double.NEGATIVE_INFINITY);

  private final Random random = new Random(18);

  @Test
  void decodesSameValuesAsGeneratedClasses() throws IOException {
    var allRequests = new ByteArrayOutputStream();
    for (int i = 0; i < REQUEST_COUNT; i++) {
      byte[] request =
          generateMessage(ExportLogsServiceRequest.getDescriptor(), 0, new ArrayList<>());
      checkDecoders(request);
      allRequests.writeBytes(request);
    }
    assertThat(allRequests.size()).isGreaterThan(2 * BodyWindow.MIN_BUFFER_BYTES);
    assertThat(checkDecoders(allRequests.toByteArray())).hasSizeGreaterThan(REQUEST_COUNT);
  }

  private List<DecodedEntry> checkDecoders(byte[] protobuf) throws IOException {
    var request = ExportLogsServiceRequest.parseFrom(protobuf);
    List<DecodedEntry> expected = ExpectedEntries.deriveEntries(request);
    assertThat(decodeBody(new OtlpProtobufDecoder(), protobuf)).isEqualTo(expected);

    JsonFormat.Printer printer = JsonFormat.printer();
    printer = random.nextBoolean() ? printer.printingEnumsAsInts() : printer;
    printer = random.nextBoolean() ? printer.preservingProtoFieldNames() : printer;
    JsonNode json = MAPPER.readTree(printer.print(request));
    varyJson(json);
    var writer = random.nextBoolean() ? MAPPER.writer() : MAPPER.writerWithDefaultPrettyPrinter();
    assertThat(decodeBody(new OtlpJsonDecoder(), writer.writeValueAsBytes(json)))
        .isEqualTo(expected);
    return expected;
  }

  /// Converts ids to hex, unquotes some integers, adds unknown keys, and shuffles all keys.
  private void varyJson(JsonNode node) {
    node.forEach(this::varyJson);
    if (!(node instanceof ObjectNode object)) {
      return;
    }
    var keys = new ArrayList<String>();
    object.fieldNames().forEachRemaining(keys::add);
    Collections.shuffle(keys, random);
    for (String key : keys) {
      JsonNode value = object.remove(key);
      if (key.matches("(trace|span)(Id|_id)")) {
        var format = random.nextBoolean() ? HexFormat.of() : HexFormat.of().withUpperCase();
        object.put(key, format.formatHex(Base64.getDecoder().decode(value.asText())));
      } else if (key.matches(".*(Nano|intValue)") && random.nextBoolean()) {
        object.put(key, new BigInteger(value.asText()));
      } else {
        object.set(key, value);
      }
      if (random.nextInt(8) == 0) {
        object.putArray("unknown" + key).add("]}\"").addNull().addObject().put("body", 1);
      }
    }
  }

  /// @param writtenFields the fields so far, including those of occurrences that are merged
  private byte[] generateMessage(
      Descriptor descriptor, int depth, List<FieldDescriptor> writtenFields) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var out = CodedOutputStream.newInstance(bytes, 64);
    // The string table indexes are for profiles only.
    List<FieldDescriptor> fields =
        descriptor.getFields().stream().filter(f -> !f.getName().endsWith("strindex")).toList();
    int fieldCount = depth > 9 ? 0 : random.nextInt(fields.size() + (depth < 3 ? 5 : 3));
    var mergedFields = new ArrayList<FieldDescriptor>();
    for (int i = 0; i < fieldCount; i++) {
      FieldDescriptor field = pickElement(fields);
      // Contrary to the specification, the generated parser merges a oneof's message with an
      // earlier occurrence that another member has replaced.
      boolean isReplacedMember =
          field.getContainingOneof() != null
              && writtenFields.contains(field)
              && !writtenFields.getLast().equals(field);
      if (isReplacedMember || random.nextInt(10) == 0) {
        writeUnknownField(out);
      } else if (field.getType() == FieldDescriptor.Type.MESSAGE) {
        var childFields = field.isRepeated() ? new ArrayList<FieldDescriptor>() : mergedFields;
        byte[] child = generateMessage(field.getMessageType(), depth + 1, childFields);
        out.writeByteArray(field.getNumber(), child);
        writtenFields.add(field);
      } else {
        writeScalar(field, out);
        writtenFields.add(field);
      }
    }
    out.flush();
    return bytes.toByteArray();
  }

  private void writeScalar(FieldDescriptor field, CodedOutputStream out) throws IOException {
    int number = field.getNumber();
    long integer = random.nextBoolean() ? pickElement(NUMBERS) : random.nextLong();
    switch (field.getType()) {
      case STRING -> out.writeString(number, pickElement(STRINGS));
      case BYTES -> {
        byte[] value = new byte[pickElement(List.of(0, 3, 8, 16, 40))];
        if (random.nextInt(4) > 0) {
          random.nextBytes(value);
        }
        out.writeBytes(number, ByteString.copyFrom(value));
      }
      case DOUBLE -> out.writeDouble(number, pickElement(DOUBLES));
      case FIXED64 -> out.writeFixed64(number, integer);
      case FIXED32 -> out.writeFixed32(number, (int) integer);
      case ENUM -> out.writeEnum(number, random.nextInt(-2, 28));
      default -> out.writeInt64(number, integer);
    }
  }

  private void writeUnknownField(CodedOutputStream out) throws IOException {
    switch (random.nextInt(5)) {
      case 0 -> out.writeInt64(100, random.nextLong());
      case 1 -> out.writeFixed64(101, 1);
      case 2 -> out.writeString(102, "unknown");
      // No message has this wire type for this field number.
      case 3 -> out.writeFixed32(2, 1);
      default -> {
        out.writeTag(103, WireFormat.WIRETYPE_START_GROUP);
        out.writeString(2, "unknown");
        out.writeTag(103, WireFormat.WIRETYPE_END_GROUP);
      }
    }
  }

  private <T> T pickElement(List<T> elements) {
    return elements.get(random.nextInt(elements.size()));
  }
}
