package dev.sediment.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import org.apache.commons.io.output.ProxyOutputStream;
import org.jspecify.annotations.Nullable;

/// Unlike `System.out`, uses a large buffer and retains the exception of a failed write.
final class StandardOutput {
  private @Nullable IOException failure;

  private final OutputStream stream =
      new ProxyOutputStream(new FileOutputStream(FileDescriptor.out)) {
        @Override
        protected void handleIOException(IOException e) throws IOException {
          failure = e;
          throw e;
        }
      };

  final PrintWriter writer =
      new PrintWriter(new BufferedOutputStream(stream, 1 << 16), true, UTF_8);

  /// Ignores a broken pipe, because a reader such as `head` may exit early.
  Optional<IOException> flushAndGetFailure() {
    writer.flush();
    return Optional.ofNullable(failure).filter(e -> !"Broken pipe".equals(e.getMessage()));
  }
}
