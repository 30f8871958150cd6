package dev.sediment.delivery;

import static dev.sediment.buffer.TestRequests.createEntries;
import static dev.sediment.buffer.TestRequests.createSequence;
import static dev.sediment.delivery.PipelineHarness.querySequenceNumbers;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.delivery.DeliveryStatus.Alert.Kind;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.Polling;
import dev.sediment.testing.S3Server;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3FaultsTest {
  @TempDir Path tempDirectory;

  private FaultProxy proxy;
  private String bucket;
  private PipelineHarness harness;

  @BeforeEach
  void setUp() throws IOException {
    bucket = S3Server.getSharedInstance().createBucket();
    proxy = new FaultProxy(S3Server.getSharedInstance());
    harness = new PipelineHarness(tempDirectory);
    harness.store = proxy.openStore(bucket, "s3.timeout=1s");
  }

  @AfterEach
  void tearDown() {
    harness.close();
    proxy.close();
  }

  @ParameterizedTest
  @CsvSource({
    "DENIED, denied",
    "EXPIRED_TOKEN, credentials",
    "NO_BUCKET, no_bucket",
    "SLOW_DOWN, throttled",
    "STALL, unavailable",
    "DROP_REPLY, unavailable"
  })
  void deliversExactlyOnceAfterStoreRecovers(Fault fault, String cause) throws IOException {
    harness.start();
    simulateOutage(fault, "_schemas", Kind.CONVERSION_FAILING, 0);
    simulateOutage(fault, ".parquet", Kind.UPLOAD_FAILING, 5);

    assertThat(querySequenceNumbers(downloadBucket())).isEqualTo(createSequence(0, 10));
    assertThat(harness.getTableStatus("t").retryCounts()).containsKey(cause);
    assertThat(harness.getTableStatus("t").events().getCount(EventOutcome.DELIVERED)).isEqualTo(10);
    assertThat(harness.pipeline.getStatus().alerts()).isEmpty();
  }

  @Test
  void deliversDeclaredColumnsWithPutOnlyRoleAfterLostResponse() throws IOException {
    harness.routes = "defaults.columns = [\"n bigint\"]";
    proxy.injectFault(Fault.DROP_REPLY, 1, request -> request.path().endsWith(".parquet"));
    harness.start().sendRequest("t", createEntries(0, 5));
    harness.buffer.sealChunks().join();
    Polling.waitUntil("the dropped response", () -> proxy.getInjectedFaultCount() == 1);
    proxy.injectFault(Fault.PUT_ONLY);
    harness.drain();

    harness.start().sendRequest("t", createEntries(5, 10));
    harness.drain();
    assertThat(querySequenceNumbers(downloadBucket())).isEqualTo(createSequence(0, 10));
  }

  @Test
  void storesUncommittedFieldsInRestWithPutOnlyRole() throws IOException {
    proxy.injectFault(Fault.PUT_ONLY);
    harness.start().sendRequest("t", createEntries(0, 1));
    harness.drain();

    harness.start().sendRequest("t", createEntries(1, 2));
    harness.drain();
    String sql =
        "SELECT n, _rest FROM "
            + PipelineHarness.toReadParquetSql(downloadBucket())
            + " ORDER BY n";
    assertThat(DuckDb.queryJson(sql))
        .containsExactly("{\"n\":0,\"_rest\":null}", "{\"n\":null,\"_rest\":\"{\\\"n\\\":1}\"}");
  }

  private void simulateOutage(
      Fault fault, String pathSubstring, Kind alertKind, int firstSequenceNumber) {
    proxy.injectFault(fault, Integer.MAX_VALUE, request -> request.path().contains(pathSubstring));
    harness.sendRequest("t", createEntries(firstSequenceNumber, firstSequenceNumber + 5L));
    harness.buffer.sealChunks().join();
    harness.awaitAlert(alertKind);
    assertThat(harness.getTableStatus("t").events().getPendingCount()).isEqualTo(5);
    proxy.clearFault();
    harness.flush();
  }

  private Path downloadBucket() throws IOException {
    return S3Server.getSharedInstance().download(bucket, tempDirectory.resolve("download"));
  }
}
