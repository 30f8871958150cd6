package dev.sediment.receiver;

import module java.base;

import dev.sediment.util.ExceptionMessages;
import dev.sediment.util.UnavailableException;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import org.slf4j.LoggerFactory;

/// The listening sockets of one server: TCP, UDP and Unix.
public final class Listeners {
  private static final Duration FINAL_ACCEPT_DELAY = Duration.ofMillis(10);

  private final EventLoopGroup eventLoops;
  private final ChannelHandler connectionInitializer;
  private final RateLimitedLogger logger =
      new RateLimitedLogger(LoggerFactory.getLogger(Listeners.class)::warn, System::nanoTime);
  private final List<Channel> channels = new ArrayList<>();

  public Listeners(EventLoopGroup eventLoops, Consumer<Channel> connectionAcceptor) {
    this.eventLoops = eventLoops;
    connectionInitializer =
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel channel) {
            connectionAcceptor.accept(channel);
          }
        };
  }

  /// Uses the JDK selector, which is epoll on Linux. Netty's native transport reads a socket to EOF
  /// once the peer has half-closed, even while reading is paused, so a full buffer could not apply
  /// backpressure to senders that write a chunk and disconnect.
  public static EventLoopGroup createEventLoops(String threadName, int threadCount) {
    return new MultiThreadIoEventLoopGroup(
        threadCount, new DefaultThreadFactory(threadName, true), NioIoHandler.newFactory());
  }

  /// Returns `endpoint` with the port that was assigned.
  public Endpoint bindEndpoint(Endpoint endpoint, Set<PosixFilePermission> socketMode)
      throws IOException {
    try {
      if (endpoint.socketPath() != null) {
        bindUnix(endpoint.socketPath(), socketMode);
        return endpoint;
      }
      return new Endpoint(endpoint.host(), bindTcp(endpoint.resolveTcpAddress()).getPort());
    } catch (IOException e) {
      throw new UnavailableException(
          "Cannot listen on " + endpoint + ": " + ExceptionMessages.describe(e), e);
    }
  }

  /// Returns `address` with the port that was assigned.
  public InetSocketAddress bindTcp(InetSocketAddress address) throws IOException {
    return (InetSocketAddress) bindServer(NioServerSocketChannel.class, address).localAddress();
  }

  private void bindUnix(Path socketPath, Set<PosixFilePermission> socketMode) throws IOException {
    prepareSocketPath(socketPath);
    bindServer(NioServerDomainSocketChannel.class, UnixDomainSocketAddress.of(socketPath));
    Files.setPosixFilePermissions(socketPath, socketMode);
  }

  public void bindUdp(InetSocketAddress address, ChannelHandler handler) throws IOException {
    var bootstrap = new Bootstrap().group(eventLoops).channel(NioDatagramChannel.class);
    awaitBindAndRegister(bootstrap.handler(handler).bind(address));
  }

  /// Closes the sockets, and removes the files of Unix sockets. Returns once the connections that
  /// were waiting are accepted, because their senders may have written to them.
  public void acceptPendingAndClose() {
    awaitEventLoops(FINAL_ACCEPT_DELAY);
    channels.forEach(channel -> channel.close().awaitUninterruptibly());
    awaitEventLoops(Duration.ZERO);
  }

  private void awaitEventLoops(Duration delay) {
    eventLoops.forEach(eventLoop ->
        eventLoop.schedule(() -> {}, delay.toNanos(), TimeUnit.NANOSECONDS).awaitUninterruptibly());
  }

  private Channel bindServer(Class<? extends ServerChannel> channelType, SocketAddress address)
      throws IOException {
    var bootstrap = new ServerBootstrap().group(eventLoops).channel(channelType);
    return awaitBindAndRegister(bootstrap.childHandler(connectionInitializer).bind(address));
  }

  private Channel awaitBindAndRegister(ChannelFuture bindFuture) throws IOException {
    Throwable bindFailure = bindFuture.awaitUninterruptibly().cause();
    if (bindFailure != null) {
      throw new UnavailableException(ExceptionMessages.describe(bindFailure), bindFailure);
    }
    Channel channel = bindFuture.channel();
    // Added after Netty's acceptor, which pauses accepting for one second on failure.
    channel.pipeline().addLast(new AcceptFailureLogger());
    channels.add(channel);
    return channel;
  }

  /// Creates the parent directory, or deletes a stale socket. Never deletes an active socket or a
  /// regular file.
  private static void prepareSocketPath(Path socketPath) throws IOException {
    if (!Files.exists(socketPath, LinkOption.NOFOLLOW_LINKS)) {
      Path directory = socketPath.toAbsolutePath().getParent();
      if (directory != null && !Files.isDirectory(directory)) {
        Files.createDirectories(directory);
      }
      return;
    }
    if (!Files.readAttributes(socketPath, BasicFileAttributes.class).isOther()) {
      throw new BindException("path exists and is not a socket");
    }
    try (var _ = SocketChannel.open(UnixDomainSocketAddress.of(socketPath))) {
      throw new BindException("socket is in use by another process");
    } catch (ConnectException _) {
      Files.delete(socketPath);
    }
  }

  private final class AcceptFailureLogger extends ChannelInboundHandlerAdapter {
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
      logger.warn("accept", "Cannot accept a connection: " + ExceptionMessages.describe(failure));
    }
  }
}
