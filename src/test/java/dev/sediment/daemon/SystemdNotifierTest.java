package dev.sediment.daemon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import module java.base;

import dev.sediment.util.InvalidInputException;
import dev.sediment.util.UnavailableException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SystemdNotifierTest {
  @TempDir Path directory;

  @Test
  void sendsOneDatagramToSocketPath() throws IOException {
    String path = directory.resolve("notify").toString();
    try (var socket = new NotifySocket(path)) {
      SystemdNotifier.sendDatagram(path, "READY=1");

      assertThat(socket.pollDatagram()).isEqualTo("READY=1");
      assertThat(socket.pollDatagram()).isNull();
    }
  }

  @Test
  void sendsDatagramToAbstractAddress() throws IOException {
    String name = "sediment-test-" + UUID.randomUUID();
    try (var socket = new NotifySocket("\0" + name)) {
      SystemdNotifier.sendDatagram("@" + name, "READY=1");

      assertThat(socket.pollDatagram()).isEqualTo("READY=1");
    }
  }

  @Test
  void reportsErrnoForMissingSocket() {
    assertThatThrownBy(() -> SystemdNotifier.sendDatagram(directory + "/missing", "READY=1"))
        .isInstanceOf(UnavailableException.class)
        .hasMessage("sendto failed with errno 2");
  }

  @Test
  void rejectsOversizedAddress() {
    assertThatThrownBy(
            () -> SystemdNotifier.sendDatagram(directory + "/" + "x".repeat(108), "READY=1"))
        .isInstanceOf(InvalidInputException.class)
        .hasMessage("the address is longer than 108 bytes");
  }
}
