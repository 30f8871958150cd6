package dev.sediment.receiver.forward;

import module java.base;

import dev.sediment.buffer.Spool;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.BodyBuffer;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.ConnectionRejectedException.RejectionReason;
import dev.sediment.receiver.HeapBudget;
import dev.sediment.util.Bytes;

/// A request that spans reads. The envelope stays in memory, and the body may be spooled.
final class PartialRequest {
  private static final ThreadLocal<byte[]> ASSEMBLY_BUFFER =
      ThreadLocal.withInitial(() -> new byte[BodyBuffer.UNRESERVED_BYTES]);

  /// The request without its body.
  final MsgpackWriter envelope = new MsgpackWriter();

  final BodyBuffer body;

  private final HeapBudget budget;
  private long reservedEnvelopeBytes;

  PartialRequest(HeapBudget budget, Supplier<Spool> spoolFactory) {
    this.budget = budget;
    body = new BodyBuffer(budget, spoolFactory);
  }

  /// Stores the bytes that `scanner` has just consumed.
  void append(RequestScanner scanner, byte[] bytes, int start, int end)
      throws ConnectionRejectedException {
    int length = end - start;
    long requestOffset = scanner.scannedBytes - length;
    int bodyStart = start + Math.clamp(scanner.bodyStart - requestOffset, 0, length);
    int bodyEnd = start + Math.clamp(scanner.bodyEnd - requestOffset, 0, length);

    long additionalBytes =
        Math.max(0, scanner.getEnvelopeBytes() - BodyBuffer.UNRESERVED_BYTES)
            - reservedEnvelopeBytes;
    if (additionalBytes > 0 && !budget.tryReserveForEnvelope(additionalBytes)) {
      throw RejectionReason.NOT_STORED.createException(
          "heap budget is exhausted by the options of partial requests");
    }
    reservedEnvelopeBytes += additionalBytes;
    envelope.writeRaw(bytes, start, bodyStart).writeRaw(bytes, bodyEnd, end);
    body.append(bytes, bodyStart, bodyEnd, scanner.getMinRequestBytes());
  }

  /// Returns the size of the envelope and body. The request must not be spooled.
  int getAssembledBytes() {
    return envelope.size() + (int) body.size();
  }

  /// Copies the envelope and body to the start of an array that is valid until the thread's next
  /// call. The request must not be spooled.
  byte[] assembleRequest(int bodyStart) {
    byte[] bytes = Bytes.ensureCapacity(ASSEMBLY_BUFFER.get(), getAssembledBytes());
    ASSEMBLY_BUFFER.set(bytes);
    ByteBuffer request = ByteBuffer.wrap(bytes);
    body.copyTo(request.put(envelope.getBytes(), 0, bodyStart));
    request.put(envelope.getBytes(), bodyStart, envelope.size() - bodyStart);
    return bytes;
  }

  void close() {
    budget.release(reservedEnvelopeBytes);
    body.close();
  }
}
