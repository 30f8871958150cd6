package dev.sediment.receiver;

import module java.base;

import dev.sediment.receiver.ConnectionRejectedException.RejectionReason;
import dev.sediment.receiver.SecuritySettings.AuthRequirements;
import dev.sediment.util.MemoryLimits;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import org.jspecify.annotations.Nullable;

/// Applies `security.clients`, `security.tls` and the limits on connections and partial requests to
/// the connections of all protocols together. Thread-safe.
public final class ConnectionAcceptor implements AutoCloseable {
  private record Security(SecuritySettings settings, @Nullable ReloadingTlsContext tlsContext) {
    static Security load(SecuritySettings settings) throws IOException {
      return new Security(
          settings, settings.tls() == null ? null : new ReloadingTlsContext(settings.tls()));
    }

    void close() {
      if (tlsContext != null) {
        tlsContext.close();
      }
    }
  }

  private final InputLimits limits;
  private final HeapBudget budget =
      new HeapBudget(MemoryLimits.CURRENT.getPartialRequestQuotaBytes());
  private final AtomicInteger connectionCount = new AtomicInteger();
  private volatile Security currentSecurity;

  public ConnectionAcceptor(SecuritySettings security, InputLimits limits) throws IOException {
    this.limits = limits;
    currentSecurity = Security.load(security);
  }

  public InputLimits getLimits() {
    return limits;
  }

  public HeapBudget getBudget() {
    return budget;
  }

  public SecuritySettings getSecurity() {
    return currentSecurity.settings();
  }

  /// Applies `settings` to new connections. If their TLS files are unusable, throws and changes
  /// nothing. Must not be called concurrently, or after [#close].
  public void setSecurity(SecuritySettings settings) throws IOException {
    Security previous = currentSecurity;
    if (Objects.equals(settings.tls(), previous.settings().tls())) {
      currentSecurity = new Security(settings, previous.tlsContext());
    } else {
      currentSecurity = Security.load(settings);
      previous.close();
    }
  }

  /// Returns `endpoint` as the log shows it.
  public String describeEndpoint(Endpoint endpoint) {
    boolean usesTls = getSecurity().tls() != null && endpoint.socketPath() == null;
    return endpoint + (usesTls ? " with TLS" : "");
  }

  /// Counts and configures a new connection, and adds the TLS handlers to its pipeline. Returns the
  /// credentials that a handshake must present.
  ///
  /// @throws ConnectionRejectedException if the caller must close `channel`
  public AuthRequirements accept(Channel channel) throws ConnectionRejectedException {
    Security security = currentSecurity;
    ReloadingTlsContext tlsContext = security.tlsContext();
    var requirements = security.settings().findAuthRequirements(channel.remoteAddress());
    if (requirements == null) {
      throw RejectionReason.HANDSHAKE.createException(
          "peer address matches no network in security.clients");
    }
    String limitMessage =
        ConnectionLimits.describeReachedLimit(
            connectionCount.get(), limits.maxConnections(), tlsContext != null);
    if (limitMessage != null) {
      throw RejectionReason.CONNECTIONS.createException(limitMessage);
    }
    connectionCount.incrementAndGet();
    channel.closeFuture().addListener(_ -> connectionCount.decrementAndGet());
    if (channel.remoteAddress() instanceof InetSocketAddress) {
      channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
      channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
      if (tlsContext != null) {
        var tlsHandler = tlsContext.createHandler(channel.alloc());
        channel.pipeline().addLast(new TlsRecordDecoder(), tlsHandler);
      }
    }
    return requirements;
  }

  /// Stops polling the TLS files.
  @Override
  public void close() {
    currentSecurity.close();
  }
}
