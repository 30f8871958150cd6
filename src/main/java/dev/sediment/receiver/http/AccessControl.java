package dev.sediment.receiver.http;

import static dev.sediment.receiver.ConnectionRejectedException.RejectionReason.HANDSHAKE;
import static io.netty.handler.codec.http.HttpResponseStatus.FORBIDDEN;
import static io.netty.handler.codec.http.HttpResponseStatus.UNAUTHORIZED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import module java.base;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;

/// Decides from a request's headers whether its sender may post.
final class AccessControl {
  private static final String BEARER_SCHEME = "Bearer ";

  private AccessControl() {}

  /// Any request is authenticated if `bearerTokens` is empty.
  static void checkAccess(HttpHeaders headers, List<String> bearerTokens)
      throws HttpStatusException {
    if (isFromWebPage(headers)) {
      throw new HttpStatusException(
          FORBIDDEN,
          HANDSHAKE,
          "requests from web pages are not allowed, and this one has a browser's headers");
    }
    if (bearerTokens.isEmpty()) {
      return;
    }
    String authorization = headers.get(HttpHeaderNames.AUTHORIZATION, "");
    if (!authorization.regionMatches(true, 0, BEARER_SCHEME, 0, BEARER_SCHEME.length())) {
      throw new HttpStatusException(
          UNAUTHORIZED, HANDSHAKE, "the header \"Authorization: Bearer TOKEN\" is required");
    }
    byte[] token = authorization.substring(BEARER_SCHEME.length()).strip().getBytes(ISO_8859_1);
    boolean isValid = false;
    for (String expectedToken : bearerTokens) {
      // The time depends only on the length of the first argument.
      isValid |= MessageDigest.isEqual(token, expectedToken.getBytes(ISO_8859_1));
    }
    if (!isValid) {
      throw new HttpStatusException(
          UNAUTHORIZED, HANDSHAKE, "the bearer token is not in security.bearer-tokens");
    }
  }

  /// A browser adds `Origin` to every POST, also to one that DNS rebinding has made same-origin, so
  /// `Host` need not be restricted. The last test is for old browsers, which omit it from forms.
  /// Node's `fetch` sends `Sec-Fetch-Mode` and `Accept-Language`, and PowerShell claims Mozilla.
  private static boolean isFromWebPage(HttpHeaders headers) {
    return headers.contains(HttpHeaderNames.ORIGIN)
        || headers.contains("sec-fetch-site")
        || (headers.contains(HttpHeaderNames.ACCEPT_LANGUAGE)
            && headers.get(HttpHeaderNames.USER_AGENT, "").startsWith("Mozilla/"));
  }
}
