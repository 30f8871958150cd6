package dev.sediment.receiver.http.otlp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.sediment.receiver.http.body.BodyDecoder;
import dev.sediment.util.InvalidInputException;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;

/// A bin/fuzz target. For any body, each decoder must throw only [InvalidInputException], and
/// produce well-formed entries that are the same for a spooled body. Every record that the
/// generated parser finds in protobuf must become a row.
public final class OtlpDecoderFuzz {
  private OtlpDecoderFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    checkProtobuf(input);
    checkProtobuf(OtlpDecoderTest.wrapProtobufRecords(input));
    tryDecode(new OtlpJsonDecoder(), input);
    String record = "{\"" + new String(input, ISO_8859_1) + "}";
    tryDecode(new OtlpJsonDecoder(), OtlpDecoderTest.wrapJsonRecords(record).getBytes(ISO_8859_1));
  }

  private static void checkProtobuf(byte[] body) throws IOException {
    List<DecodedEntry> entries = tryDecode(new OtlpProtobufDecoder(), body);
    int recordCount;
    try {
      recordCount = ExpectedEntries.deriveEntries(ExportLogsServiceRequest.parseFrom(body)).size();
    } catch (InvalidProtocolBufferException _) {
      return;
    }
    assertThat(entries).filteredOn(entry -> entry.time().endsWith("Z")).hasSize(recordCount);
  }

  /// Returns no entries if `body` is malformed.
  private static List<DecodedEntry> tryDecode(BodyDecoder decoder, byte[] body) throws IOException {
    try {
      return DecodedEntry.decodeBody(decoder, body);
    } catch (InvalidInputException _) {
      return List.of();
    }
  }
}
