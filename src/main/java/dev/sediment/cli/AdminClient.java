package dev.sediment.cli;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.admin.ReloadResult;
import dev.sediment.receiver.Endpoint;
import dev.sediment.util.UnavailableException;
import java.net.Proxy;

/// Calls the admin port of a running daemon.
record AdminClient(Endpoint endpoint) {
  private static final int TIMEOUT_MILLIS = 10_000;

  record Response(int statusCode, String body) {}

  String fetchStatusJson() throws IOException {
    return sendRequest("GET", "/status", 0).body();
  }

  /// Returns true if all received events were delivered within `timeoutSeconds`.
  boolean flush(int timeoutSeconds) throws IOException {
    return sendRequest("POST", "/flush?wait=" + timeoutSeconds, timeoutSeconds).statusCode == 200;
  }

  /// Returns the response of any status.
  Response reload() throws IOException {
    return fetchResponse("POST", "/reload", ReloadResult.WAIT_SECONDS);
  }

  /// Returns a 2xx response or throws.
  private Response sendRequest(String method, String path, int waitSeconds) throws IOException {
    Response response = fetchResponse(method, path, waitSeconds);
    if (response.statusCode / 100 != 2) {
      throw new UnavailableException(
          "request to the daemon at %s failed: HTTP %d %s"
              .formatted(endpoint, response.statusCode, quote(response.body)));
    }
    return response;
  }

  /// `waitSeconds` is added to the read timeout.
  private Response fetchResponse(String method, String path, int waitSeconds) throws IOException {
    try {
      // Use the IP address: the daemon rejects a Host header with an unknown host name.
      InetAddress address = ((InetSocketAddress) endpoint.resolveAddress()).getAddress();
      String host = address.isAnyLocalAddress() ? "127.0.0.1" : address.getHostAddress();
      URL url = URI.create("http://" + new Endpoint(host, endpoint.port()) + path).toURL();
      var connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
      connection.setRequestMethod(method);
      connection.setConnectTimeout(TIMEOUT_MILLIS);
      connection.setReadTimeout(waitSeconds * 1_000 + TIMEOUT_MILLIS);
      int statusCode = connection.getResponseCode();
      try (var in = statusCode < 400 ? connection.getInputStream() : connection.getErrorStream()) {
        String body = in == null ? "" : new String(in.readAllBytes(), UTF_8).strip();
        return new Response(statusCode, body);
      }
    } catch (ConnectException e) {
      throw new UnavailableException(
          "cannot connect to the daemon at %s: %s; start it with 'sediment run', or pass its --admin or --config"
              .formatted(endpoint, describe(e)),
          e);
    } catch (IOException e) {
      throw new UnavailableException(
          "request to the daemon at " + endpoint + " failed: " + describe(e), e);
    }
  }
}
