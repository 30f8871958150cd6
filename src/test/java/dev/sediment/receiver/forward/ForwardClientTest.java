package dev.sediment.receiver.forward;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.ForwardClient.Credentials;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(60)
class ForwardClientTest {
  private static final Duration SHORT_TIMEOUT = Duration.ofMillis(100);
  private static final Duration LONG_TIMEOUT = Duration.ofHours(1);

  @TempDir Path directory;

  @ParameterizedTest
  @EnumSource(names = {"INET", "UNIX"})
  void timesOutIfServerNeitherReadsNorReplies(StandardProtocolFamily family) throws IOException {
    try (var listener = ServerSocketChannel.open(family)) {
      boolean isUnix = family == StandardProtocolFamily.UNIX;
      var bindEndpoint = Endpoint.parse(isUnix ? "unix://" + directory + "/s" : "127.0.0.1:0");
      listener.bind(bindEndpoint.resolveAddress());
      Endpoint server =
          listener.getLocalAddress() instanceof InetSocketAddress address
              ? new Endpoint("127.0.0.1", address.getPort())
              : bindEndpoint;
      var credentials = new Credentials(null, "key", "", "");

      assertThatThrownBy(
              () -> ForwardClient.connect(server, credentials, SHORT_TIMEOUT, LONG_TIMEOUT))
          .hasMessageContainingAll("Cannot connect to " + server, "timed out after");
      // The larger request exceeds the socket buffers, so its write blocks.
      for (int payloadBytes : new int[] {1, 16 << 20}) {
        try (var client =
            ForwardClient.connect(server, Credentials.NONE, LONG_TIMEOUT, SHORT_TIMEOUT)) {
          assertThatThrownBy(
                  () -> client.sendRequest("app", new byte[payloadBytes], payloadBytes, 1, "text"))
              .hasMessageContainingAll("No ack from " + server, "timed out after");
        }
      }
    }
  }
}
