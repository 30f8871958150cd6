package dev.sediment.receiver;

import module java.base;

import org.jspecify.annotations.Nullable;

/// A server's PEM files. If `clientCaFile` is set, senders need a certificate signed by that CA.
public record TlsFiles(Path certificateFile, Path keyFile, @Nullable Path clientCaFile) {
  /// Throws the exception that starting a server with these files would throw.
  public void validate() throws IOException {
    new ReloadingTlsContext(this).close();
  }
}
