package dev.sediment.receiver;

import module java.base;

import io.netty.channel.EventLoop;
import org.jspecify.annotations.Nullable;

/// Detects a peer that makes no progress while progress is expected. A timer is scheduled only
/// while the timeout is active, so an idle connection has none and a busy one does not schedule one
/// per read.
public final class StallTimeout {
  private final EventLoop eventLoop;
  private final long timeoutNanos;
  private final Runnable timeoutHandler;
  private @Nullable Future<?> timer;
  private boolean active;
  private long startNanos;

  public StallTimeout(EventLoop eventLoop, Duration timeout, Runnable timeoutHandler) {
    this.eventLoop = eventLoop;
    this.timeoutNanos = timeout.toNanos();
    this.timeoutHandler = timeoutHandler;
  }

  public void restart() {
    active = true;
    startNanos = System.nanoTime();
    if (timer == null) {
      timer = eventLoop.schedule(this::checkDeadline, timeoutNanos, TimeUnit.NANOSECONDS);
    }
  }

  public void stop() {
    active = false;
  }

  public void close() {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void checkDeadline() {
    long remainingNanos = startNanos + timeoutNanos - System.nanoTime();
    timer = null;
    if (active && remainingNanos > 0) {
      timer = eventLoop.schedule(this::checkDeadline, remainingNanos, TimeUnit.NANOSECONDS);
    } else if (active) {
      timeoutHandler.run();
    }
  }
}
