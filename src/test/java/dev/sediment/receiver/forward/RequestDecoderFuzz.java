package dev.sediment.receiver.forward;

import module java.base;

import dev.sediment.buffer.BufferAppender;
import dev.sediment.buffer.Spool;
import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.HeapBudget;
import dev.sediment.receiver.InputLimits;

/// A bin/fuzz target. For any input, the decoder must produce the same requests and acks regardless
/// of read boundaries, throw only [ConnectionRejectedException], and release its heap budget.
public final class RequestDecoderFuzz {
  static final InputLimits LIMITS = new InputLimits(1 << 20, 1 << 20, 300, 1, Duration.ZERO);
  private static final int BUDGET_BYTES = 1 << 24;

  private RequestDecoderFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    if (input.length == 0) {
      return;
    }
    var random = new Random(Arrays.hashCode(input));
    int maxReadBytes = 1 << random.nextInt(8);
    if (!Arrays.equals(
        recordDecoderOutput(input, () -> input.length),
        recordDecoderOutput(input, () -> 1 + random.nextInt(maxReadBytes)))) {
      throw new AssertionError("result depends on read boundaries");
    }
  }

  /// Passes `input` to `decoder` in fragments sized by `readSizes`.
  static void decodeInFragments(RequestDecoder decoder, byte[] input, IntSupplier readSizes)
      throws ConnectionRejectedException {
    for (int offset = 0; offset < input.length; ) {
      byte[] fragment =
          Arrays.copyOfRange(input, offset, Math.min(input.length, offset + readSizes.getAsInt()));
      offset += decoder.decode(fragment, 0, fragment.length);
    }
  }

  private static byte[] recordDecoderOutput(byte[] input, IntSupplier readSizes) {
    var sink = new RecordingSink();
    var budget = new HeapBudget(BUDGET_BYTES);
    var decoder = new RequestDecoder(input[0], LIMITS, budget, sink);
    try {
      decodeInFragments(decoder, input, readSizes);
      sink.out
          .writeLong(decoder.getIncompleteRequestBytes())
          .writeLong(decoder.getSkippedValueCount());
    } catch (ConnectionRejectedException rejection) {
      sink.recordRejection(rejection);
    }
    decoder.close();
    if (!budget.tryReserveForEnvelope(BUDGET_BYTES) || budget.tryReserveForEnvelope(1)) {
      throw new AssertionError("heap budget was not restored to its initial value");
    }
    return sink.out.toByteArray();
  }

  private static final class RecordingSink implements RequestSink {
    final MsgpackWriter out = new MsgpackWriter();

    @Override
    public boolean hasCapacity(String tag) {
      return tag.length() % 2 == 0;
    }

    @Override
    public void accept(RequestEnvelope envelope, byte[] entries, int start, int end) {
      envelope.writeAck(out.writeString(envelope.tag).writeBinary(entries, start, end));
    }

    @Override
    public void accept(
        RequestEnvelope envelope, BufferAppender.EntrySource source, int retainedBytes) {
      try (InputStream in = source.open()) {
        byte[] entries = in.readAllBytes();
        accept(envelope, entries, 0, entries.length);
      } catch (ConnectionRejectedException rejection) {
        recordRejection(rejection);
      } catch (IOException e) {
        throw new AssertionError(e);
      }
    }

    @Override
    public void acceptNonLogRequest(RequestEnvelope envelope) {
      envelope.writeAck(out.writeNil());
    }

    @Override
    public Spool createSpool() {
      throw new AssertionError("unexpected spool: the budget exceeds any input size");
    }

    /// Omits the reason, because read boundaries may determine which of two errors is detected
    /// first.
    void recordRejection(ConnectionRejectedException rejection) {
      if (rejection.getMessage().chars().anyMatch(c -> c < ' ')) {
        throw new AssertionError("peer input in the message is not quoted", rejection);
      }
      out.writeBoolean(false);
    }
  }
}
