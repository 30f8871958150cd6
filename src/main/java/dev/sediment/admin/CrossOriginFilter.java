package dev.sediment.admin;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.NetUtil;

/// Protects the admin port against cross-site requests and DNS rebinding. A web page can make a
/// browser POST to any address, and can read the response once the page's DNS name resolves to that
/// address.
///
/// @param host the host in the `admin` setting
/// @param loopbackOnly true if the port is bound to a loopback address
record CrossOriginFilter(String host, boolean loopbackOnly) {
  boolean isAllowed(HttpHeaders headers) {
    if (headers.contains(HttpHeaderNames.ORIGIN)
        || !headers.get("sec-fetch-site", "none").matches("none|same-origin")) {
      return false;
    }
    String authority = headers.get(HttpHeaderNames.HOST, host);
    String requestHost = authority.replaceFirst(":\\d+$", "").replaceAll("[\\[\\]]", "");
    if (requestHost.equalsIgnoreCase(host)
        || requestHost.equalsIgnoreCase("localhost")
        || NetUtil.isValidIpV4Address(requestHost)
        || NetUtil.isValidIpV6Address(requestHost)) {
      return true;
    }
    // Prometheus may use any host name for a non-loopback port; a browser may not.
    return !loopbackOnly
        && !headers.contains(HttpHeaderNames.ACCEPT_LANGUAGE)
        && !headers.get(HttpHeaderNames.USER_AGENT, "").startsWith("Mozilla/");
  }
}
