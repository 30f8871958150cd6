package dev.sediment.receiver.http;

import static dev.sediment.receiver.http.HttpServerFixture.encodeOtlp;
import static dev.sediment.receiver.http.RawHttpClient.PROTOBUF;
import static dev.sediment.receiver.http.RawHttpClient.encodePost;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.Polling;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class HttpRetryTest {
  /// Three frames, two of them equal, whose records have no time.
  private static final byte[] REQUEST =
      encodePost("/v1/logs", encodeOtlp(1, "x", "a", "b", "a"), PROTOBUF);

  @TempDir Path directory;

  @Test
  void storesEachAnsweredRequestAlsoAcrossRestart() throws Exception {
    List<byte[]> requests = List.of(REQUEST, encodePost("/app?time=1700000000.5", "{\"a\":1}"));
    for (int run = 1; run <= 2; run++) {
      try (var fixture = new HttpServerFixture(directory, "")) {
        for (byte[] request : requests) {
          assertThat(fixture.exchange(request).status()).isEqualTo(200);
          assertThat(fixture.exchange(request).status()).isEqualTo(200);
        }
        assertThat(fixture.drainEvents()).hasSize(8 * run);
      }
    }
  }

  @Test
  void storesConcurrentEqualRequests() throws Exception {
    try (var fixture = new HttpServerFixture(directory, "");
        var first = fixture.sendAndBlockSync(REQUEST);
        var second = fixture.connect().send(REQUEST)) {
      fixture.unblockSync();

      assertThat(List.of(first.readStatus(), second.readStatus())).containsOnly(200);
      assertThat(fixture.drainEvents()).hasSize(6);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void distinguishesCloseFromHalfClose(boolean isUnixSocket) throws Exception {
    String config = isUnixSocket ? "http.listen = \"unix://" + directory + "/s\"" : "";
    try (var fixture = new HttpServerFixture(directory, config)) {
      try (var client = fixture.sendAndBlockSync(REQUEST)) {
        client.channel.shutdownOutput();
        fixture.unblockSync();
        assertThat(client.readStatus()).isEqualTo(200);
      }
      fixture.sendAndBlockSync(REQUEST).close();
      try (var retry = fixture.connect().send(REQUEST)) {
        // Each response follows a poll of the sockets, and this one needs no fsync.
        fixture.exchange(encodePost("/v1/traces", ""));
        fixture.unblockSync();
        assertThat(retry.readStatus()).isEqualTo(200);
      }
      assertThat(fixture.drainEvents()).hasSize(6);

      assertThat(fixture.exchange(REQUEST).status()).isEqualTo(200);
      assertThat(fixture.drainEvents()).hasSize(3);
    }
  }

  @Test
  void storesOnceAfter503ForWriteThatLaterSucceeds() throws Exception {
    try (var fixture = new HttpServerFixture(directory, "");
        var client = fixture.connect()) {
      fixture.fileSystem.failsWrites = true;
      assertThat(client.send(REQUEST).readStatus()).isEqualTo(503);
      assertThat(client.send(REQUEST).readStatus()).isEqualTo(503);
      fixture.fileSystem.failsWrites = false;

      Polling.waitUntil("a 200 response", () -> client.send(REQUEST).readStatus() == 200);
      assertThat(fixture.drainEvents()).hasSize(3);
    }
  }

  @Test
  void recognizesRetryOfRequestThatPreviousRunLeftUnanswered() throws Exception {
    try (var fixture = new HttpServerFixture(directory, "")) {
      assertThat(fixture.exchange(REQUEST).status()).isEqualTo(200);
      try (var _ = fixture.sendAndBlockSync(REQUEST)) {
        fixture.server.stop(Duration.ZERO);
      }
    }
    try (var fixture = new HttpServerFixture(directory, "")) {
      assertThat(fixture.exchange(REQUEST).status()).isEqualTo(200);
      assertThat(fixture.drainEvents()).hasSize(6);
    }
  }
}
