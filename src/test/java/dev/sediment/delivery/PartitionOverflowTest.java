package dev.sediment.delivery;

import static dev.sediment.buffer.TestRequests.concat;
import static dev.sediment.buffer.TestRequests.encodeJson;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.delivery.DeliveryStatus.Alert;
import dev.sediment.table.Partitioner;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.TestEvents;
import dev.sediment.testing.TestRouters;
import org.junit.jupiter.api.Test;

class PartitionOverflowTest extends PipelineFixture {
  @Test
  void partitions150TenantsByDefault() throws IOException {
    harness.routes = "defaults.partition.fields = [tenant]";
    harness.start();

    sendTenants(150);

    String table = DuckDb.toTableSource(harness.storeDirectory.resolve("t"));
    assertThat(DuckDb.queryStrings("SELECT n FROM " + table + " WHERE tenant = 't140'"))
        .containsExactly("140");
    assertThat(harness.pipeline.getStatus().alerts()).isEmpty();
  }

  @Test
  void raisesAlertThatOutlastsNextChunk() throws IOException {
    harness.routes = "defaults.partition { fields = [tenant], max-values = 2 }";
    harness.start();
    sendTenants(2);
    assertThat(harness.pipeline.getStatus().alerts()).isEmpty();

    sendTenants(5);
    sendTenants(1);

    Alert alert = harness.awaitAlert(Alert.Kind.PARTITION_OVERFLOW);
    assertThat(alert.table()).isEqualTo("t");
    assertThat(alert.message()).startsWith("3 rows are").contains("partition.max-values");
  }

  @Test
  void clearsAlertOneHourAfterLastOverflow() throws IOException {
    var counters = new EventCounters(harness.start().buffer.getQuota());

    counters.recordPartitionOverflow("t", 3, 0);
    counters.recordPartitionOverflow("t", 0, 1_000);

    assertThat(counters.getAlertingOverflowRowCount("t", 3_599_999)).isEqualTo(3);
    assertThat(counters.getAlertingOverflowRowCount("t", 3_600_000)).isZero();
  }

  @Test
  void distinguishes10000LongValuesByDefault() {
    Partitioner partitioner =
        TestRouters.parse("defaults.partition.fields = [tenant]")
            .getTable("t")
            .partitionLayout()
            .createPartitioner();
    IntFunction<String> pathFunction =
        n ->
            partitioner.getPartitionPath(
                TestEvents.of("t", "{\"tenant\":\"" + n + "x".repeat(200) + "\"}"));

    List<String> paths = IntStream.rangeClosed(0, 10_000).mapToObj(pathFunction).toList();

    assertThat(Set.copyOf(paths)).hasSize(10_001);
    assertThat(paths.getLast()).startsWith("tenant=__OTHER__/");
    assertThat(pathFunction.apply(9_999)).isEqualTo(paths.get(9_999));
    assertThat(partitioner.getOverflowRowCount()).isOne();
  }

  private void sendTenants(int tenantCount) {
    harness.sendRequest(
        "t",
        concat(
            IntStream.range(0, tenantCount)
                .mapToObj(
                    n -> encodeJson("[1798761600,{\"tenant\":\"t%d\",\"n\":%d}]".formatted(n, n)))
                .toArray(byte[][]::new)));
    harness.flush();
  }
}
