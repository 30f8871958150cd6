package dev.sediment.receiver.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import module java.base;

import dev.sediment.buffer.Buffer;
import dev.sediment.receiver.ConnectionAcceptor;
import dev.sediment.receiver.ConnectionRejectedException;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.Listeners;
import dev.sediment.receiver.Peer;
import dev.sediment.receiver.RateLimitedLogger;
import dev.sediment.receiver.Receiver;
import dev.sediment.receiver.ReceiverCounters;
import dev.sediment.receiver.http.HttpConnectionHandler.ShutdownEvent;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Receives HTTP requests and appends them to the buffer.
public final class HttpServer implements Receiver {
  private static final Logger LOG = LoggerFactory.getLogger(HttpServer.class);

  private final HttpServerContext context;

  /// One loop suffices because it decodes nothing, and it sees a close before the retry after it.
  private final EventLoopGroup eventLoops = Listeners.createEventLoops("http", 1);

  private final ChannelGroup connections = new DefaultChannelGroup(eventLoops.next());
  private final Listeners listeners = new Listeners(eventLoops, this::acceptConnection);
  private final List<Endpoint> endpoints = new ArrayList<>();

  private HttpServer(HttpServerContext context) {
    this.context = context;
  }

  /// Returns once all endpoints are bound. `tableResolver` returns null for a tag to discard.
  public static HttpServer start(
      List<Endpoint> endpoints,
      Set<PosixFilePermission> socketMode,
      ConnectionAcceptor acceptor,
      Function<String, @Nullable String> tableResolver,
      Buffer buffer)
      throws IOException {
    var server =
        new HttpServer(
            new HttpServerContext(
                acceptor,
                buffer,
                new BodyAppender(acceptor.getLimits(), tableResolver),
                new AttemptTracker(AttemptFile.open(buffer), Clock.systemUTC()),
                new ReceiverCounters(),
                new RateLimitedLogger(LOG::warn, System::nanoTime)));
    try {
      for (Endpoint endpoint : endpoints) {
        server.endpoints.add(server.listeners.bindEndpoint(endpoint, socketMode));
      }
    } catch (IOException e) {
      server.stop(Duration.ZERO);
      throw e;
    }
    for (Endpoint endpoint : server.endpoints) {
      LOG.info("Listening for HTTP on {}", acceptor.describeEndpoint(endpoint));
    }
    return server;
  }

  @Override
  public List<Endpoint> getEndpoints() {
    return List.copyOf(endpoints);
  }

  @Override
  public ReceiverCounters.Snapshot getCounters() {
    return context.counters().createSnapshot(connections.size());
  }

  /// Complete requests are stored and answered. Incomplete ones are answered with 503.
  @Override
  public void stop(Duration timeout) {
    if (eventLoops.isShuttingDown()) {
      return;
    }
    listeners.acceptPendingAndClose();
    connections.forEach(channel -> channel.pipeline().fireUserEventTriggered(new ShutdownEvent()));
    connections.newCloseFuture().awaitUninterruptibly(timeout.toNanos(), NANOSECONDS);
    eventLoops.shutdownGracefully(0, 1, SECONDS).awaitUninterruptibly();
  }

  private void acceptConnection(Channel channel) {
    var peer = Peer.of(channel);
    try {
      context.acceptor().accept(channel);
    } catch (ConnectionRejectedException e) {
      context.reportClose(peer, e);
      var _ = channel.close();
      return;
    }
    connections.add(channel);
    channel.pipeline().addLast(new HttpConnectionHandler(context, channel, peer));
  }
}
