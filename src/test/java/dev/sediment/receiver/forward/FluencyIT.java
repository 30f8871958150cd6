package dev.sediment.receiver.forward;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.SedimentLauncher;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.komamitsu.fluency.EventTime;
import org.komamitsu.fluency.Fluency;
import org.komamitsu.fluency.fluentd.FluencyBuilderForFluentd;

class FluencyIT {
  @ParameterizedTest(name = "TLS: {0}")
  @ValueSource(booleans = {false, true})
  void deliversEventsWithAcks(boolean tlsEnabled, @TempDir Path directory) throws Exception {
    Path configFile =
        Files.writeString(directory.resolve("sediment.conf"), tlsEnabled ? TlsTest.TLS_CONFIG : "");
    SedimentLauncher sediment = SedimentLauncher.create(directory);
    try (RunningDaemon daemon = sediment.startDaemon("--config", configFile.toString())) {
      var builder = new FluencyBuilderForFluentd();
      builder.setAckResponseMode(true);
      builder.setReadTimeoutMilli(60_000);
      builder.setSslEnabled(tlsEnabled);
      builder.setSslSocketFactory(
          ClientTlsContexts.createContext(TlsTest.getPemPath("ca"), null, null).getSocketFactory());
      try (Fluency fluency = builder.build("127.0.0.1", daemon.getPort())) {
        for (int sequenceNumber = 0; sequenceNumber < 20_000; sequenceNumber++) {
          fluency.emit(
              "java",
              EventTime.fromEpoch(RawForwardClient.EPOCH_SECONDS, sequenceNumber),
              Map.of("n", sequenceNumber, "city", "東京"));
        }
        fluency.flush();
        assertThat(fluency.waitUntilAllBufferFlushed(60)).isTrue();
      }

      assertThat(daemon.stop()).isZero();
      assertThat(daemon.readLog()).doesNotContain("WARN");
    }
    assertThat(
            DuckDb.queryStrings(
                "SELECT (count(*), count(DISTINCT n), min(city), bool_and(n = _nanos)) FROM "
                    + DuckDb.toTableSource(sediment.getOutputDirectory().resolve("java"))))
        .containsExactly("(20000, 20000, 東京, true)");
  }
}
