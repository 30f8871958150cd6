package dev.sediment.buffer;

import module java.base;

import org.jspecify.annotations.Nullable;

/// Per-connection state shared with the writer. Kept small because it outlives the connection.
/// Times are values of [#getMonotonicNanos], and -1 until they are set.
final class AppenderState {
  private static final long ORIGIN_NANOS = System.nanoTime();

  final long openedNanos = getMonotonicNanos();

  volatile @Nullable IOException failure;

  /// True once the connection's input has ended. Written after [#abandoned].
  volatile boolean closed;

  /// True if the sender closed or reset the connection while it was waiting for an ack.
  volatile boolean abandoned;

  volatile long lastAckNanos = -1;

  /// Null if the connection is closed, or if its owner reports a close without delay.
  volatile BufferAppender.@Nullable LivenessProbe livenessProbe;

  /// The start time of the last completed liveness probe.
  volatile long completedProbeNanos = -1;

  /// The start time of the last liveness probe. Confined to the writer thread.
  long requestedProbeNanos = -1;

  /// Returns a monotonic time that is never negative.
  static long getMonotonicNanos() {
    return System.nanoTime() - ORIGIN_NANOS;
  }
}
