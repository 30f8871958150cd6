package dev.sediment.admin;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.Listeners;
import dev.sediment.util.UnavailableException;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.http.HttpServerCodec;

/// Serves one HTTP request per connection on a dedicated thread, so that load from senders cannot
/// delay health checks.
public final class AdminServer implements AutoCloseable {
  private static final int MAX_CONNECTIONS = 128;

  private final EventLoopGroup eventLoop;
  private final Endpoint endpoint;

  /// Confined to the event loop.
  private int connectionCount;

  public AdminServer(Endpoint requestedEndpoint, DaemonControl daemon) throws IOException {
    String host = requestedEndpoint.host();
    InetSocketAddress address = requestedEndpoint.resolveTcpAddress();
    var crossOriginFilter = new CrossOriginFilter(host, address.getAddress().isLoopbackAddress());
    var router = new AdminRouter(daemon, crossOriginFilter);
    eventLoop = Listeners.createEventLoops("admin", 1);
    try {
      var listeners = new Listeners(eventLoop, channel -> acceptConnection(channel, router));
      endpoint = new Endpoint(host, listeners.bindTcp(address).getPort());
    } catch (IOException e) {
      close();
      throw new UnavailableException(
          "cannot open the admin port " + requestedEndpoint + ": " + e.getMessage(), e);
    }
  }

  /// Returns the bound endpoint, with port 0 replaced by the assigned port.
  public Endpoint getEndpoint() {
    return endpoint;
  }

  @Override
  public void close() {
    eventLoop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
  }

  private void acceptConnection(Channel channel, AdminRouter router) {
    channel.closeFuture().addListener(_ -> connectionCount--);
    if (++connectionCount > MAX_CONNECTIONS) {
      var _ = channel.close();
    } else {
      channel.pipeline().addLast(new HttpServerCodec(), new AdminExchange(channel, router));
    }
  }
}
