package dev.sediment.receiver;

import static java.util.concurrent.TimeUnit.SECONDS;

import module java.base;

import dev.sediment.util.ExceptionMessages;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.security.cert.X509Certificate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// The server's TLS context, reloaded when its PEM files change.
public final class ReloadingTlsContext implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReloadingTlsContext.class);
  private static final int POLL_SECONDS = 2;
  private static final int HANDSHAKE_TIMEOUT_SECONDS = 5;
  private static final int SESSION_CACHE_SIZE = 512;

  private record PemContents(PemFile certificate, PemFile key, @Nullable PemFile clientCa) {}

  private final TlsFiles files;
  private final ScheduledExecutorService executor;
  private volatile SslContext context;
  private PemContents loadedContents;
  private String lastError = "";

  public ReloadingTlsContext(TlsFiles files) throws IOException {
    this.files = files;
    loadedContents = readFiles();
    context = buildContext(loadedContents);
    executor = Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("tls", true));
    var _ = executor.scheduleWithFixedDelay(this::pollFiles, POLL_SECONDS, POLL_SECONDS, SECONDS);
  }

  public SslHandler createHandler(ByteBufAllocator allocator) {
    SslHandler handler = context.newHandler(allocator);
    handler.setHandshakeTimeout(HANDSHAKE_TIMEOUT_SECONDS, SECONDS);
    return handler;
  }

  @Override
  public void close() {
    executor.shutdown();
  }

  /// A renewal writes the files one at a time, so the old context is kept until they match.
  private void pollFiles() {
    try {
      PemContents currentContents = readFiles();
      if (!currentContents.equals(loadedContents)) {
        context = buildContext(currentContents);
        loadedContents = currentContents;
        LOG.info("Reloaded the TLS files for new connections");
      }
      lastError = "";
    } catch (IOException e) {
      String error = ExceptionMessages.describe(e);
      if (!error.equals(lastError)) {
        LOG.warn("{}. The previously loaded TLS files remain in use", error);
      }
      lastError = error;
    }
  }

  private PemContents readFiles() throws IOException {
    return new PemContents(
        readFile("cert", files.certificateFile()),
        readFile("key", files.keyFile()),
        files.clientCaFile() == null ? null : readFile("client-ca", files.clientCaFile()));
  }

  private static PemFile readFile(String setting, Path file) throws IOException {
    return PemFile.read(file, "Cannot use security.tls." + setting + ": ");
  }

  private static SslContext buildContext(PemContents contents) throws IOException {
    List<X509Certificate> chain = contents.certificate().parseCertificates();
    SslContextBuilder builder =
        SslContextBuilder.forServer(contents.key().parsePrivateKey(chain), chain)
            .sslProvider(SslProvider.JDK)
            .protocols("TLSv1.3", "TLSv1.2")
            .sessionCacheSize(SESSION_CACHE_SIZE);
    if (contents.clientCa() != null) {
      builder.trustManager(contents.clientCa().parseCertificates()).clientAuth(ClientAuth.REQUIRE);
    }
    try {
      return builder.build();
    } catch (IOException | RuntimeException e) {
      throw contents.certificate().createException(ExceptionMessages.describe(e), e);
    }
  }
}
