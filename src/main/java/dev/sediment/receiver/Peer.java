package dev.sediment.receiver;

import io.netty.channel.Channel;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;

/// The remote end of a connection.
///
/// @param host its address without the port, as the buffer stores it
/// @param description its name in log messages
public record Peer(String host, String description) {
  public static Peer of(Channel channel) {
    if (channel.remoteAddress() instanceof InetSocketAddress address) {
      String host = NetUtil.toAddressString(address.getAddress());
      return new Peer(host, new Endpoint(host, address.getPort()).toString());
    }
    return new Peer("unix", "a Unix socket");
  }
}
