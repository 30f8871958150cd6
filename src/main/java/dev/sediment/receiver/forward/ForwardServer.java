package dev.sediment.receiver.forward;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import module java.base;

import dev.sediment.buffer.Buffer;
import dev.sediment.receiver.ConnectionAcceptor;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.Listeners;
import dev.sediment.receiver.Peer;
import dev.sediment.receiver.RateLimitedLogger;
import dev.sediment.receiver.ReadBufferAllocator;
import dev.sediment.receiver.Receiver;
import dev.sediment.receiver.ReceiverCounters;
import dev.sediment.receiver.SecuritySettings.AuthRequirements;
import dev.sediment.receiver.forward.ForwardConnectionHandler.ShutdownPhase;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.DatagramPacket;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Receives forward requests and appends them to the buffer.
public final class ForwardServer implements Receiver {
  private static final Logger LOG = LoggerFactory.getLogger(ForwardServer.class);

  private static final WriteBufferWaterMark ACK_WATER_MARK = new WriteBufferWaterMark(2048, 4096);
  private static final Duration GRACE_PERIOD = Duration.ofSeconds(1);

  private final ServerContext serverContext;
  private final EventLoopGroup eventLoops;
  private final ChannelGroup connections;
  private final Listeners listeners;
  private final List<Endpoint> endpoints = new ArrayList<>();
  private final ConnectionAcceptor acceptor;

  private ForwardServer(ConnectionAcceptor acceptor, ServerContext serverContext) {
    this.acceptor = acceptor;
    this.serverContext = serverContext;
    // Receiving is a small fraction of the work: one event loop saturates several converters.
    int threadCount = Math.min(4, 1 + Runtime.getRuntime().availableProcessors() / 4);
    eventLoops = Listeners.createEventLoops("forward", threadCount);
    connections = new DefaultChannelGroup(eventLoops.next());
    listeners = new Listeners(eventLoops, this::acceptConnection);
  }

  /// Returns once all endpoints are bound. `tableResolver` returns null for a tag to discard.
  public static ForwardServer start(
      ForwardSettings settings, Function<String, @Nullable String> tableResolver, Buffer buffer)
      throws IOException {
    var logger = new RateLimitedLogger(LOG::warn, System::nanoTime);
    return start(settings, tableResolver, buffer, logger);
  }

  static ForwardServer start(
      ForwardSettings settings,
      Function<String, @Nullable String> tableResolver,
      Buffer buffer,
      RateLimitedLogger logger)
      throws IOException {
    var acceptor = new ConnectionAcceptor(settings.security(), settings.limits());
    var counters = new ReceiverCounters();
    var context =
        new ServerContext(
            settings.limits(),
            tableResolver,
            new AtomicInteger(),
            buffer,
            acceptor.getBudget(),
            counters,
            logger);
    var server = new ForwardServer(acceptor, context);
    try {
      for (Endpoint endpoint : settings.listenEndpoints()) {
        server.endpoints.add(server.bindEndpoint(endpoint, settings.socketMode()));
      }
    } catch (IOException e) {
      server.stop(Duration.ZERO);
      throw e;
    }
    for (Endpoint endpoint : server.endpoints) {
      LOG.info("Listening on {}", acceptor.describeEndpoint(endpoint));
    }
    return server;
  }

  @Override
  public List<Endpoint> getEndpoints() {
    return List.copyOf(endpoints);
  }

  @Override
  public ReceiverCounters.Snapshot getCounters() {
    return serverContext.counters().createSnapshot(connections.size());
  }

  /// Returns the acceptor, which the servers of other protocols share. [#stop] closes it.
  public ConnectionAcceptor getAcceptor() {
    return acceptor;
  }

  /// Makes each open connection resolve the tag of its next request again.
  public void invalidateRoutes() {
    serverContext.routesVersion().incrementAndGet();
  }

  /// A sender that keeps writing is read for another second and then until its socket is drained.
  @Override
  public void stop(Duration timeout) {
    if (eventLoops.isShuttingDown()) {
      return;
    }
    long deadlineNanos = System.nanoTime() + timeout.toNanos();
    listeners.acceptPendingAndClose();
    stopConnections(ShutdownPhase.WHEN_IDLE, Math.min(GRACE_PERIOD.toNanos(), timeout.toNanos()));
    stopConnections(ShutdownPhase.WHEN_DRAINED, deadlineNanos - System.nanoTime());
    if (!connections.isEmpty()) {
      LOG.warn(
          "Stopped reading {} connections that were not drained within the shutdown timeout",
          connections.size());
    }
    stopConnections(ShutdownPhase.IMMEDIATE, GRACE_PERIOD.toNanos());
    eventLoops.shutdownGracefully(0, GRACE_PERIOD.toMillis(), MILLISECONDS).awaitUninterruptibly();
    acceptor.close();
  }

  /// Returns `endpoint` with the port that was assigned.
  private Endpoint bindEndpoint(Endpoint endpoint, Set<PosixFilePermission> socketMode)
      throws IOException {
    Endpoint boundEndpoint = listeners.bindEndpoint(endpoint, socketMode);
    try {
      if (endpoint.socketPath() == null) {
        listeners.bindUdp(boundEndpoint.resolveTcpAddress(), new HeartbeatHandler());
      }
    } catch (IOException e) {
      LOG.warn("Cannot bind UDP port {} for heartbeats: {}", boundEndpoint.port(), e.getMessage());
    }
    return boundEndpoint;
  }

  private void stopConnections(ShutdownPhase phase, long timeoutNanos) {
    connections.forEach(channel -> channel.pipeline().fireUserEventTriggered(phase));
    connections.newCloseFuture().awaitUninterruptibly(Math.max(0, timeoutNanos), NANOSECONDS);
  }

  private void acceptConnection(Channel channel) {
    var peer = Peer.of(channel);
    AuthRequirements requirements;
    try {
      requirements = acceptor.accept(channel);
    } catch (ConnectionRejectedException e) {
      serverContext.reportRejection(peer.description(), e);
      var _ = channel.close();
      return;
    }
    connections.add(channel);

    var appender = serverContext.buffer().createAppender(peer.host());
    var pipeline = channel.pipeline();
    String sharedKey = requirements.sharedKey();
    if (sharedKey != null) {
      pipeline.addLast(
          new HandshakeHandler(sharedKey, requirements.users(), acceptor.getSecurity().hostname()));
    }
    pipeline.addLast(
        new ForwardConnectionHandler(serverContext, channel, peer.description(), appender));
    channel.config().setRecvByteBufAllocator(new ReadBufferAllocator(channel, appender::isBlocked));
    channel.config().setWriteBufferWaterMark(ACK_WATER_MARK);
  }

  /// Replies to any UDP datagram with one zero byte, as Fluentd does.
  private static final class HeartbeatHandler extends SimpleChannelInboundHandler<DatagramPacket> {
    @Override
    protected void channelRead0(ChannelHandlerContext context, DatagramPacket packet) {
      // A datagram from the same port number is another server's reply, and would loop forever.
      if (packet.sender().getPort() != packet.recipient().getPort()
          && context.channel().isWritable()) {
        var reply = new DatagramPacket(Unpooled.wrappedBuffer(new byte[1]), packet.sender());
        var _ = context.writeAndFlush(reply);
      }
    }
  }
}
