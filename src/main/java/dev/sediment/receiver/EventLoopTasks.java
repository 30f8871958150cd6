package dev.sediment.receiver;

import module java.base;

import io.netty.channel.Channel;

/// Runs tasks on a connection's event loop, from any thread.
public final class EventLoopTasks {
  private EventLoopTasks() {}

  public static void execute(Channel channel, Runnable task) {
    try {
      channel.eventLoop().execute(task);
    } catch (RejectedExecutionException _) {
      // The server has stopped, so the connection is already closed.
    }
  }

  /// Runs `task` in a later iteration of the event loop, in call order. A close that directly
  /// follows a request is then seen before its ack, which shows that the sender abandoned the
  /// request.
  public static void executeAfterPoll(Channel channel, Runnable task) {
    execute(
        channel,
        () -> {
          var _ = channel.eventLoop().schedule(task, 0, TimeUnit.MILLISECONDS);
        });
  }
}
