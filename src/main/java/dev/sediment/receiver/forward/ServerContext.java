package dev.sediment.receiver.forward;

import dev.sediment.buffer.Buffer;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.HeapBudget;
import dev.sediment.receiver.InputLimits;
import dev.sediment.receiver.RateLimitedLogger;
import dev.sediment.receiver.ReceiverCounters;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/// State shared by all connections of one server.
///
/// @param routesVersion changes when cached results of `tableResolver` become invalid
record ServerContext(
    InputLimits limits,
    Function<String, @Nullable String> tableResolver,
    AtomicInteger routesVersion,
    Buffer buffer,
    HeapBudget budget,
    ReceiverCounters counters,
    RateLimitedLogger logger) {

  void reportRejection(String peer, ConnectionRejectedException rejection) {
    counters.recordRejection(rejection.getReason());
    String message = "Closed the connection from " + peer + ": " + rejection.getMessage();
    logger.warn(rejection.getReason().getLabel(), message);
  }
}
