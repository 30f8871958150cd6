package dev.sediment.receiver.forward;

import static dev.sediment.receiver.ConnectionRejectedException.forExceededLimit;
import static dev.sediment.receiver.ConnectionRejectedException.forMalformedInput;

import dev.sediment.codec.msgpack.ValueType;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.ConnectionRejectedException.RejectionReason;
import dev.sediment.receiver.InputLimits;

/// Finds the end of a request and the range of its body, examining each byte at most once
/// regardless of read boundaries. Only the body may be large:
///
/// ```
/// Forward         [tag, [ entry, entry, ... ], options]
///                        '-----------------'
/// PackedForward   [tag, " entry entry ... ", options]
///                        '---------------'
/// Message         [tag, time, record, options]
///                             '----'
/// ```
///
/// The remainder is the envelope. Offsets are relative to the start of the request.
abstract sealed class RequestScanner permits MsgpackRequestScanner, JsonRequestScanner {
  /// Returned by [#scan] if the value continues in the next read.
  static final int NEED_MORE_INPUT = -1;

  /// An offset that the scan has not reached.
  static final long UNKNOWN_OFFSET = Long.MAX_VALUE;

  enum TopLevelType {
    REQUEST,
    /// A heartbeat or a separator.
    PADDING,
    /// A well-formed value that is not a request.
    UNEXPECTED
  }

  final InputLimits limits;

  /// Valid once the first byte is scanned.
  TopLevelType topLevelType = TopLevelType.PADDING;

  long scannedBytes;
  long bodyStart = UNKNOWN_OFFSET;
  long bodyEnd = UNKNOWN_OFFSET;

  RequestScanner(InputLimits limits) {
    this.limits = limits;
  }

  /// Consumes at least one byte. Returns the offset after the value, or [#NEED_MORE_INPUT].
  abstract int scan(byte[] bytes, int start, int end) throws ConnectionRejectedException;

  /// Returns a lower bound on the size of the complete request.
  abstract long getMinRequestBytes();

  /// Prepares for the next top-level value. Call only after a value has ended.
  void reset() {
    scannedBytes = 0;
    bodyStart = UNKNOWN_OFFSET;
    bodyEnd = UNKNOWN_OFFSET;
  }

  static void checkElementCount(long elementCount, int minCount, int maxCount)
      throws ConnectionRejectedException {
    if (elementCount < minCount || elementCount > maxCount) {
      throw forMalformedInput("invalid request: array of " + elementCount + " elements");
    }
  }

  static void checkTagType(ValueType type) throws ConnectionRejectedException {
    if (type != ValueType.STRING) {
      throw forMalformedInput("request tag is not a string");
    }
  }

  static void checkTagLength(long tagBytes, int maxTagBytes) throws ConnectionRejectedException {
    if (tagBytes > maxTagBytes) {
      throw forExceededLimit(RejectionReason.TAG_LENGTH, "tag", maxTagBytes);
    }
  }

  final void checkRequestSize() throws ConnectionRejectedException {
    if (getMinRequestBytes() > limits.maxRequestBytes()) {
      throw forExceededLimit(RejectionReason.REQUEST_SIZE, "request", limits.maxRequestBytes());
    }
  }

  final long getEnvelopeBytes() {
    return Math.min(scannedBytes, bodyStart) + Math.max(0, scannedBytes - bodyEnd);
  }
}
