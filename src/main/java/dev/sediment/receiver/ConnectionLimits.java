package dev.sediment.receiver;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.sediment.util.MemoryLimits;
import java.lang.management.ManagementFactory;
import org.jspecify.annotations.Nullable;

/// Limits open connections to `limits.connections`, or fewer if heap or file descriptors are
/// insufficient. If connections used the last descriptor, the buffer could not open a chunk and all
/// senders would block indefinitely.
public final class ConnectionLimits {
  /// Below this count descriptors always suffice, so most daemons never load the JMX classes.
  private static final int DESCRIPTOR_CHECK_THRESHOLD = 32;

  /// For jars, chunks, a conversion and its uploads.
  private static final int RESERVED_DESCRIPTOR_COUNT = 256;

  private ConnectionLimits() {}

  /// Describes the limit that forbids another connection, or returns null if none does.
  public static @Nullable String describeReachedLimit(
      int connectionCount, int maxConnections, boolean tlsEnabled) {
    if (connectionCount >= maxConnections) {
      return "open connections reached limits.connections (" + maxConnections + ")";
    }
    if (tlsEnabled && connectionCount >= MemoryLimits.CURRENT.getMaxTlsConnectionCount()) {
      return connectionCount + " TLS connections reached the limit of the heap; raise -Xmx";
    }
    // Each connection may need a second descriptor for a spool.
    if (connectionCount >= DESCRIPTOR_CHECK_THRESHOLD
        && ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean os
        && connectionCount >= (os.getMaxFileDescriptorCount() - RESERVED_DESCRIPTOR_COUNT) / 2) {
      return connectionCount + " connections reached the file descriptor limit; raise ulimit -n";
    }
    return null;
  }
}
