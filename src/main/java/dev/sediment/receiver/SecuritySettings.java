package dev.sediment.receiver;

import module java.base;

import dev.sediment.util.StringQuoter;
import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import io.netty.util.NetUtil;
import org.jspecify.annotations.Nullable;

/// Authentication and access control for senders.
///
/// @param sharedKey enables the handshake; applies to every peer whose [Client] has no key
/// @param hostname the server's name in the handshake
/// @param users if not empty, a handshake must authenticate as one of them
/// @param clients if not empty, a TCP peer must be in the network of one; the first match applies
/// @param bearerTokens if not empty, an HTTP request must present one of them
public record SecuritySettings(
    @Nullable String sharedKey,
    String hostname,
    List<User> users,
    List<Client> clients,
    List<String> bearerTokens,
    @Nullable TlsFiles tls) {

  public record User(String username, String password) {
    @Override
    public String toString() {
      return "User[username=" + username + "]";
    }
  }

  /// The senders in `network`. If `usernames` is not empty, they must authenticate as one.
  public record Client(Network network, @Nullable String sharedKey, List<String> usernames) {
    @Override
    public String toString() {
      return "Client[network=" + network + ", usernames=" + usernames + "]";
    }
  }

  public record Network(InetAddress address, int prefixLength) {
    /// Parses an IP address or a CIDR range such as `10.0.0.0/8`.
    ///
    /// @throws IllegalArgumentException if `cidr` is neither
    public static Network parse(String cidr) {
      String[] parts = cidr.split("/", 2);
      InetAddress address = NetUtil.createInetAddressFromIpAddressString(parts[0]);
      if (address != null && (parts.length == 1 || parts[1].matches("\\d{1,3}"))) {
        int addressBits = address.getAddress().length * Byte.SIZE;
        int prefixLength = parts.length == 1 ? addressBits : Integer.parseInt(parts[1]);
        if (prefixLength <= addressBits) {
          return new Network(address, prefixLength);
        }
      }
      throw new IllegalArgumentException(
          StringQuoter.quote(cidr) + " is not an IP address or a CIDR range such as 10.0.0.0/8");
    }

    boolean contains(InetSocketAddress peer) {
      return new IpSubnetFilterRule(address, prefixLength, IpFilterRuleType.ACCEPT).matches(peer);
    }
  }

  /// The credentials required from one peer: none if `sharedKey` is null.
  public record AuthRequirements(@Nullable String sharedKey, List<User> users) {}

  /// Returns the settings that are checked once for each connection.
  public SecuritySettings withoutBearerTokens() {
    return new SecuritySettings(sharedKey, hostname, users, clients, List.of(), tls);
  }

  /// Returns true if any forward sender must complete a handshake.
  public boolean requiresHandshake() {
    return sharedKey != null || clients.stream().anyMatch(client -> client.sharedKey() != null);
  }

  /// Returns null if `peer` is not allowed to connect.
  @Nullable AuthRequirements findAuthRequirements(SocketAddress peer) {
    if (clients.isEmpty() || !(peer instanceof InetSocketAddress address)) {
      return new AuthRequirements(sharedKey, users);
    }
    for (Client client : clients) {
      if (client.network().contains(address)) {
        List<String> names = client.usernames();
        var allowedUsers =
            users.stream().filter(user -> names.isEmpty() || names.contains(user.username()));
        String key = client.sharedKey() != null ? client.sharedKey() : sharedKey;
        return new AuthRequirements(key, allowedUsers.toList());
      }
    }
    return null;
  }

  @Override
  public String toString() {
    return "SecuritySettings[users=" + users + ", clients=" + clients + ", tls=" + tls + "]";
  }
}
