package dev.sediment.config;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.InputLimits;
import dev.sediment.receiver.SecuritySettings;
import dev.sediment.receiver.SecuritySettings.Client;
import dev.sediment.receiver.SecuritySettings.Network;
import dev.sediment.receiver.SecuritySettings.User;
import dev.sediment.receiver.TlsFiles;
import dev.sediment.receiver.forward.ForwardSettings;
import org.jspecify.annotations.Nullable;

/// Parses `listen`, `http`, `socket-mode`, `security` and `limits`.
final class ForwardConfigParser {
  private static final long KIB = 1 << 10;
  private static final long MIB = 1 << 20;
  // The buffer stores a request as one frame, which must be smaller than 2 GiB.
  private static final long MAX_REQUEST_BYTES = 1536 * MIB;

  private ForwardConfigParser() {}

  static ForwardSettings parse(ConfigReader root) {
    if (root.getStringList("listen").isEmpty()) {
      root.addError("listen", "requires at least one address");
    }
    List<Endpoint> endpoints = parseListenEndpoints(root);
    var socketMode = root.getParsed("socket-mode", ForwardConfigParser::parseSocketMode);
    return new ForwardSettings(
        endpoints,
        socketMode == null ? parseSocketMode("600") : socketMode,
        parseSecurity(root.getSection("security")),
        parseLimits(root.getSection("limits")));
  }

  /// Returns the endpoints of `http.listen`, which are empty if it is not set.
  static List<Endpoint> parseHttpEndpoints(ConfigReader root, SecuritySettings security) {
    ConfigReader http = root.getSection("http");
    if (http.getStringList("listen").equals(List.of("none"))) {
      return List.of();
    }
    List<Endpoint> endpoints = parseListenEndpoints(http);
    if (!endpoints.isEmpty() && security.requiresHandshake() && security.bearerTokens().isEmpty()) {
      http.addError(
          "listen",
          "requires security.bearer-tokens, because forward senders must present a shared-key");
    }
    return endpoints;
  }

  private static List<Endpoint> parseListenEndpoints(ConfigReader section) {
    return splitList(section, "listen")
        .map(address -> section.tryParse("listen", address, Endpoint::parse))
        .filter(Objects::nonNull)
        .toList();
  }

  /// A flag or environment variable passes several values as one comma-separated string.
  private static Stream<String> splitList(ConfigReader section, String key) {
    return section.getStringList(key).stream()
        .flatMap(values -> Stream.of(values.split(",", -1)))
        .map(String::strip);
  }

  /// Errors never include a token.
  private static List<String> parseBearerTokens(ConfigReader security) {
    List<String> tokens = splitList(security, "bearer-tokens").toList();
    if (!tokens.stream().allMatch(token -> token.matches("[!-~]+"))) {
      security.addError(
          "bearer-tokens", "each token must be one or more ASCII characters, without spaces");
    }
    return tokens;
  }

  private static Set<PosixFilePermission> parseSocketMode(String octal) {
    if (!octal.matches("0?[0-7]{3}")) {
      throw new IllegalArgumentException(
          "must be three octal digits such as \"660\", not " + quote(octal));
    }
    Set<PosixFilePermission> permissions = EnumSet.noneOf(PosixFilePermission.class);
    int bit = 0400;
    for (PosixFilePermission permission : PosixFilePermission.values()) {
      if ((Integer.parseInt(octal, 8) & bit) != 0) {
        permissions.add(permission);
      }
      bit >>= 1;
    }
    return permissions;
  }

  private static InputLimits parseLimits(ConfigReader limits) {
    return new InputLimits(
        limits.getByteSize("request-size", KIB, MAX_REQUEST_BYTES),
        limits.getByteSize("expanded-size", KIB, MAX_REQUEST_BYTES),
        limits.getInt("tag-length", 1, 16_384),
        limits.getInt("connections", 1, 1_000_000),
        limits.getDuration("silence"));
  }

  private static SecuritySettings parseSecurity(ConfigReader security) {
    String sharedKey = parseSharedKey(security);
    List<User> users =
        security.getSectionList("users").stream()
            .map(user -> new User(user.getString("username"), user.getSecret("password")))
            .toList();
    List<ConfigReader> clientBlocks = security.getSectionList("clients");
    if (sharedKey == null && !users.isEmpty() && clientBlocks.isEmpty()) {
      security.addError(
          "users", "authentication is part of the handshake, which requires a shared-key");
    }
    List<Client> clients = new ArrayList<>();
    for (ConfigReader block : clientBlocks) {
      Client client = parseClient(block, users);
      if (sharedKey == null && !users.isEmpty() && !block.hasKey("shared-key")) {
        block.addError(
            "shared-key", "is missing; it is required to authenticate this client's users");
      }
      if (client != null) {
        clients.add(client);
      }
    }
    String hostname = security.getString("hostname");
    TlsFiles tls = parseTlsFiles(security.getSection("tls"));
    return new SecuritySettings(
        sharedKey, hostname, users, clients, parseBearerTokens(security), tls);
  }

  private static @Nullable Client parseClient(ConfigReader client, List<User> users) {
    client.requireKey("network", "an IP address or a CIDR range such as 10.0.0.0/8");
    Network network = client.getParsed("network", Network::parse);
    String sharedKey = parseSharedKey(client);
    List<String> usernames = client.getStringList("users");
    for (String name : usernames) {
      if (users.stream().noneMatch(user -> user.username().equals(name))) {
        client.addError("users", quote(name) + " is not in security.users");
      }
    }
    return network == null ? null : new Client(network, sharedKey, usernames);
  }

  private static @Nullable String parseSharedKey(ConfigReader section) {
    return section.hasKey("shared-key") ? section.getSecret("shared-key") : null;
  }

  private static @Nullable TlsFiles parseTlsFiles(ConfigReader tls) {
    Path cert = tls.getPath("cert");
    Path key = tls.getPath("key");
    Path clientCa = tls.getPath("client-ca");
    boolean isEnabled = tls.hasKey("cert") || tls.hasKey("key") || tls.hasKey("client-ca");
    for (String requiredKey : List.of("cert", "key")) {
      if (isEnabled && !tls.hasKey(requiredKey)) {
        tls.addError(requiredKey, "is missing; TLS requires both cert and key");
      }
    }
    return cert == null || key == null ? null : new TlsFiles(cert, key, clientCa);
  }
}
