package dev.sediment.testing;

import java.net.URI;
import org.gaul.s3proxy.S3Proxy;
import org.gaul.s3proxy.auth.AuthenticationType;
import org.gaul.s3proxy.nio2blob.TransientNio2BlobStore;

/// An in-process, in-memory S3 server that verifies signatures and supports conditional PUTs.
public final class S3Server extends S3Endpoint {
  private static S3Server sharedInstance;

  /// S3Proxy's conditional writes are not atomic, so concurrent requests must be serialized.
  private final FaultProxy serializingProxy;

  private S3Server() throws Exception {
    S3Proxy server =
        S3Proxy.builder()
            .blobStore(new TransientNio2BlobStore())
            .awsAuthentication(AuthenticationType.AWS_V4, ACCESS_KEY, SECRET_KEY)
            .endpoint(URI.create("http://127.0.0.1:0"))
            .ignoreUnknownHeaders(true)
            .build();
    server.start();
    serializingProxy = new FaultProxy(URI.create("http://127.0.0.1:" + server.getPort()));
  }

  /// Returns the JVM-wide server. Each test should call [#createBucket].
  public static synchronized S3Server getSharedInstance() {
    if (sharedInstance == null) {
      try {
        sharedInstance = new S3Server();
      } catch (Exception e) {
        throw new IllegalStateException("cannot start the S3 server", e);
      }
    }
    return sharedInstance;
  }

  @Override
  public URI getEndpoint() {
    return serializingProxy.getEndpoint();
  }
}
