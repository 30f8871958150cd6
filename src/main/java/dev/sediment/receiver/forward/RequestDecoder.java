package dev.sediment.receiver.forward;

import static dev.sediment.receiver.ConnectionRejectedException.forMalformedInput;

import module java.base;

import dev.sediment.buffer.BufferAppender.EntrySource;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.DecompressingInputStream;
import dev.sediment.receiver.DecompressingInputStream.Codec;
import dev.sediment.receiver.HeapBudget;
import dev.sediment.receiver.InputLimits;
import dev.sediment.receiver.forward.RequestScanner.TopLevelType;
import org.jspecify.annotations.Nullable;

/// Decodes the bytes of one connection into requests. An uncompressed msgpack request within one
/// read is passed to the sink without copying. After a rejection, only [#close] may be called.
final class RequestDecoder {
  private static final int MAX_ENVELOPE_BYTES = 64 << 10;
  // Up to this size, a request that spans reads is reassembled and handled like an unsplit one.
  private static final int MAX_REASSEMBLED_BYTES = 64 << 10;
  // The same for a request whose entries need only be copied, which saves it a thread hand-over.
  private static final int MAX_REASSEMBLED_PLAIN_BYTES = 1 << 20;
  // Fluentd skips values that are not requests. Many consecutive ones indicate another protocol.
  private static final int MAX_CONSECUTIVE_SKIPPED_VALUES = 3;
  private static final byte TLS_HANDSHAKE = 0x16;
  private static final byte FIXARRAY_2 = (byte) 0x92;

  private final HeapBudget budget;
  private final RequestSink sink;
  private final RequestScanner scanner;
  private final RequestEnvelope envelope;
  private final byte firstByte;
  private @Nullable PartialRequest partialRequest;
  private boolean capacityChecked;
  private int consecutiveSkippedCount;
  private long skippedValueCount;

  /// `firstByte` of the connection selects JSON or msgpack.
  RequestDecoder(byte firstByte, InputLimits limits, HeapBudget budget, RequestSink sink) {
    boolean jsonEncoded =
        firstByte == '[' || firstByte == '{' || JsonRequestScanner.isWhitespace(firstByte);
    this.firstByte = firstByte;
    this.budget = budget;
    this.sink = sink;
    scanner = jsonEncoded ? new JsonRequestScanner(limits) : new MsgpackRequestScanner(limits);
    envelope = new RequestEnvelope(jsonEncoded, limits.maxTagBytes());
  }

  /// Decodes `bytes`, which it may overwrite but does not retain, and returns the offset after the
  /// last byte consumed. Stops before `end` at most once, at a first request for which the sink has
  /// no capacity. Otherwise backpressure could not reach senders that reconnect for each request.
  int decode(byte[] bytes, int start, int end) throws ConnectionRejectedException {
    for (int offset = start; offset < end; ) {
      int valueEnd = scanner.scan(bytes, offset, end);
      boolean complete = valueEnd != RequestScanner.NEED_MORE_INPUT;
      if (scanner.topLevelType == TopLevelType.REQUEST) {
        if (scanner.getEnvelopeBytes() > MAX_ENVELOPE_BYTES) {
          throw forMalformedInput("request options exceed " + MAX_ENVELOPE_BYTES + " bytes");
        }
        consecutiveSkippedCount = 0;
        if (!complete || partialRequest != null) {
          appendToPartialRequest(bytes, offset, complete ? valueEnd : end, complete);
        } else if (capacityChecked || checkCapacity(bytes, offset)) {
          emitRequest(bytes, offset, valueEnd);
        } else {
          scanner.reset();
          return offset;
        }
      }
      if (!complete) {
        break;
      }
      if (scanner.topLevelType == TopLevelType.UNEXPECTED) {
        skipUnexpectedValue();
      }
      scanner.reset();
      offset = valueEnd;
    }
    envelope.release();
    return end;
  }

  /// Returns the number of bytes received so far for the current request.
  long getIncompleteRequestBytes() {
    return scanner.scannedBytes;
  }

  /// Returns the number of top-level values skipped because they are not requests.
  long getSkippedValueCount() {
    return skippedValueCount;
  }

  /// Discards the incomplete request, if any.
  void close() {
    if (partialRequest != null) {
      partialRequest.close();
      partialRequest = null;
    }
  }

  private boolean checkCapacity(byte[] bytes, int start) throws ConnectionRejectedException {
    capacityChecked = true;
    envelope.parseHeader(bytes, start, start + (int) scanner.bodyStart);
    return sink.hasCapacity(envelope.tag);
  }

  private void appendToPartialRequest(byte[] bytes, int start, int end, boolean complete)
      throws ConnectionRejectedException {
    if (partialRequest == null) {
      partialRequest = new PartialRequest(budget, sink::createSpool);
      capacityChecked = false;
    }
    partialRequest.append(scanner, bytes, start, end);
    if (!capacityChecked && scanner.bodyStart != RequestScanner.UNKNOWN_OFFSET) {
      // Without capacity, reading pauses and the rest of the request stays in the socket.
      checkCapacity(partialRequest.envelope.getBytes(), 0);
    }
    if (complete) {
      emitPartialRequest(partialRequest);
      close();
    }
  }

  private void emitRequest(byte[] bytes, int start, int end) throws ConnectionRejectedException {
    int bodyStart = start + (int) scanner.bodyStart;
    int bodyEnd = start + (int) scanner.bodyEnd;
    envelope.parse(bytes, start, bodyStart, bodyEnd, end);
    if (!envelope.containsLogs) {
      sink.acceptNonLogRequest(envelope);
    } else if (envelope.codec != null && bodyEnd > bodyStart) {
      byte[] body = Arrays.copyOfRange(bytes, bodyStart, bodyEnd);
      sink.accept(envelope, createEntrySource(() -> new ByteArrayInputStream(body)), body.length);
    } else if (envelope.jsonEncoded || envelope.hasMetadata()) {
      MsgpackWriter entries = envelope.createEntryPrefix();
      if (envelope.jsonEncoded) {
        JsonBodyTranscoder.transcode(bytes, bodyStart, bodyEnd, envelope.messageMode, entries);
      } else {
        entries.writeRaw(bytes, bodyStart, bodyEnd);
      }
      sink.accept(envelope, entries.getBytes(), 0, entries.size());
    } else if (envelope.messageMode) {
      // The time and record are already adjacent, so only the array header must be written.
      bytes[envelope.timeOffset - 1] = FIXARRAY_2;
      sink.accept(envelope, bytes, envelope.timeOffset - 1, bodyEnd);
    } else {
      sink.accept(envelope, bytes, bodyStart, bodyEnd);
    }
  }

  private void emitPartialRequest(PartialRequest request) throws ConnectionRejectedException {
    int bodyStart = (int) scanner.bodyStart;
    envelope.parse(request.envelope.getBytes(), 0, bodyStart, bodyStart, request.envelope.size());
    boolean isPlain = envelope.codec == null && !envelope.jsonEncoded && !envelope.hasMetadata();
    int maxReassembledBytes = isPlain ? MAX_REASSEMBLED_PLAIN_BYTES : MAX_REASSEMBLED_BYTES;
    if (!request.body.isSpooled() && request.body.size() <= maxReassembledBytes) {
      emitRequest(request.assembleRequest(bodyStart), 0, request.getAssembledBytes());
    } else if (envelope.containsLogs) {
      int retainedBodyBytes = request.body.isSpooled() ? 0 : (int) request.body.size();
      EntrySource entries = request.body.transferTo(this::createEntrySource);
      sink.accept(envelope, entries, retainedBodyBytes + request.envelope.size());
    } else {
      sink.acceptNonLogRequest(envelope);
    }
  }

  /// The result is opened on the buffer's thread, so it must not access the reused envelope.
  private EntrySource createEntrySource(EntrySource body) {
    Codec codec = envelope.codec;
    if (codec != null) {
      return () -> new DecompressingInputStream(codec, body, scanner.limits.maxDecompressedBytes());
    }
    MsgpackWriter prefix = envelope.createEntryPrefix();
    boolean messageMode = envelope.messageMode;
    EntrySource msgpackBody =
        envelope.jsonEncoded ? () -> new JsonBodyTranscoder(body, messageMode) : body;
    return () ->
        new SequenceInputStream(
            new ByteArrayInputStream(prefix.getBytes(), 0, prefix.size()), msgpackBody.open());
  }

  private void skipUnexpectedValue() throws ConnectionRejectedException {
    skippedValueCount++;
    if (++consecutiveSkippedCount > MAX_CONSECUTIVE_SKIPPED_VALUES) {
      throw forMalformedInput(
          firstByte == TLS_HANDSHAKE
              ? "peer uses TLS, but security.tls is not set"
              : "peer does not use the forward protocol");
    }
  }
}
