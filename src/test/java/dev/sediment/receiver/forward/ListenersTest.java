package dev.sediment.receiver.forward;

import static dev.sediment.receiver.forward.RawForwardClient.encodeAck;
import static dev.sediment.receiver.forward.RawForwardClient.encodeMessage;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.receiver.Endpoint;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class ListenersTest {
  @TempDir Path directory;

  @Test
  void servesTcpAndUnixSocketsAndAcksAfterHalfClose() throws Exception {
    Path socketPath = directory.resolve("run/fluent.sock");
    String config = "listen = [\"127.0.0.1:0\", \"unix://" + socketPath + "\", \"127.0.0.1:0\"]";
    try (var server = new ForwardServerFixture(directory, config, "from")) {
      for (Endpoint endpoint : server.server.getEndpoints()) {
        try (var rawClient = new RawForwardClient(endpoint);
            ForwardClient client = ForwardClient.connect(endpoint)) {
          assertThat(rawClient.write(encodeMessage("a", 1, "t")).halfCloseAndReadAll())
              .isEqualTo(encodeAck("t"));
          client.send("a", new EntryBatch().addJson(Instant.now(), "{}"));
        }
      }
      assertThat(server.drainJsonRecords()).hasSize(6).contains("{\"from\":\"unix\"}");
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(socketPath)))
          .isEqualTo("rw-rw----");
      server.awaitNoConnections();
    }
    assertThat(socketPath).doesNotExist();
  }

  @Test
  void replacesStaleSocketButNotActiveSocketOrRegularFile() throws Exception {
    Path socketPath = directory.resolve("fluent.sock");
    String config = "listen = \"unix://" + socketPath + "\"";
    try (ServerSocketChannel activeListener =
        ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      activeListener.bind(UnixDomainSocketAddress.of(socketPath));
      assertThatThrownBy(() -> new ForwardServerFixture(directory, config))
          .hasMessage(
              "Cannot listen on unix://" + socketPath + ": socket is in use by another process");
    }
    assertThat(socketPath).exists();
    new ForwardServerFixture(directory, config).close();

    Files.writeString(socketPath, "existing content");
    assertThatThrownBy(() -> new ForwardServerFixture(directory, config))
        .hasMessageEndingWith("path exists and is not a socket");
    assertThat(socketPath).hasContent("existing content");
  }

  @Test
  void reportsAddressAlreadyInUse() throws Exception {
    try (var firstServer = new ForwardServerFixture(directory, "")) {
      assertThatThrownBy(() ->
              new ForwardServerFixture(directory, "listen = \"" + firstServer.getEndpoint() + "\""))
          .hasMessage("Cannot listen on " + firstServer.getEndpoint() + ": Address already in use");
    }
  }

  @Test
  void repliesToUdpHeartbeatsAndDoesNotLogTcpHeartbeats() throws Exception {
    try (var server = new ForwardServerFixture(directory, "");
        var udpSocket = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      udpSocket.setSoTimeout(30_000);
      for (int length : new int[] {0, 1}) {
        udpSocket.send(
            new DatagramPacket(new byte[length], length, server.getEndpoint().resolveAddress()));
        var reply = new DatagramPacket(new byte[] {9, 9}, 2);
        udpSocket.receive(reply);
        assertThat(reply.getData()).containsExactly(0, 9);
        assertThat(reply.getSocketAddress()).isEqualTo(server.getEndpoint().resolveAddress());
      }

      try (RawForwardClient resettingClient = server.connect()) {
        resettingClient.channel.setOption(StandardSocketOptions.SO_LINGER, 0);
      }
      try (RawForwardClient closingClient = server.connect()) {
        assertThat(closingClient.halfCloseAndReadAll()).isEmpty();
      }
      server.awaitNoConnections();
      assertThat(server.logMessages).isEmpty();
    }
  }
}
