package dev.sediment.receiver;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import module java.base;

import dev.sediment.buffer.BufferAppender.LivenessProbe;
import io.netty.channel.EventLoop;

/// Completes a probe once its connection has been readable for a quarter of a second, or has
/// closed. Counts ticks instead of elapsed time, because the socket is polled between two ticks.
/// Except for [#startProbe], confined to the connection's event loop.
public final class EventLoopLivenessProbe implements LivenessProbe {
  private static final int TICK_MILLIS = 50;
  private static final int PROBE_TICKS = 5;

  private record PendingProbe(long deadlineTick, Runnable callback) {}

  private final EventLoop eventLoop;
  private final BooleanSupplier isReadable;
  private final Runnable startListener;
  private final Queue<PendingProbe> pendingProbes = new ArrayDeque<>(0);
  private long tickCount;
  private boolean closed;

  /// `isReadable` returns false while backpressure could hide a close behind unread input.
  /// `startListener` runs when [#isActive] becomes true.
  public EventLoopLivenessProbe(
      EventLoop eventLoop, BooleanSupplier isReadable, Runnable startListener) {
    this.eventLoop = eventLoop;
    this.isReadable = isReadable;
    this.startListener = startListener;
  }

  @Override
  public void startProbe(Runnable callback) {
    try {
      eventLoop.execute(() -> addProbe(callback));
    } catch (RejectedExecutionException _) {
      // The server has stopped, so the connection is already closed.
      callback.run();
    }
  }

  public boolean isActive() {
    return !pendingProbes.isEmpty();
  }

  /// Completes pending and later probes immediately.
  public void close() {
    closed = true;
    while (isActive()) {
      pendingProbes.remove().callback().run();
    }
  }

  private void addProbe(Runnable callback) {
    if (closed) {
      callback.run();
      return;
    }
    pendingProbes.add(new PendingProbe(tickCount + PROBE_TICKS, callback));
    if (pendingProbes.size() == 1) {
      startListener.run();
      scheduleTick();
    }
  }

  private void scheduleTick() {
    var _ = eventLoop.schedule(this::handleTick, TICK_MILLIS, MILLISECONDS);
  }

  private void handleTick() {
    if (isReadable.getAsBoolean()) {
      tickCount++;
    }
    while (isActive() && pendingProbes.element().deadlineTick() <= tickCount) {
      pendingProbes.remove().callback().run();
    }
    if (isActive()) {
      scheduleTick();
    }
  }
}
