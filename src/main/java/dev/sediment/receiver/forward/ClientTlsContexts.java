package dev.sediment.receiver.forward;

import module java.base;

import dev.sediment.receiver.PemFile;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/// Creates TLS contexts for a [ForwardClient] from PEM files.
public final class ClientTlsContexts {
  private ClientTlsContexts() {}

  /// Trusts `caFile`, or the system CAs if it is null. A client certificate requires both
  /// `certificateFile` and `keyFile`.
  public static SSLContext createContext(
      @Nullable Path caFile, @Nullable Path certificateFile, @Nullable Path keyFile)
      throws IOException {
    SslContextBuilder builder = SslContextBuilder.forClient().sslProvider(SslProvider.JDK);
    if (caFile != null) {
      builder.trustManager(PemFile.read(caFile, "").parseCertificates());
    }
    if (certificateFile != null && keyFile != null) {
      List<X509Certificate> chain = PemFile.read(certificateFile, "").parseCertificates();
      builder.keyManager(PemFile.read(keyFile, "").parsePrivateKey(chain), chain);
    }
    return ((JdkSslContext) builder.build()).context();
  }
}
