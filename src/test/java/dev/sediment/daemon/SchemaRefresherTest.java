package dev.sediment.daemon;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.schema.DeclaredSchema;
import dev.sediment.schema.SchemaStore;
import dev.sediment.schema.TableSchemaManager;
import dev.sediment.schema.parse.ColumnDdlParser;
import dev.sediment.store.ObjectStore;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.S3Server;
import org.junit.jupiter.api.Test;

class SchemaRefresherTest {
  @Test
  void refreshesDailyAndRetriesOnNextPollAfterFailure() throws Exception {
    try (var s3 = new FaultProxy(S3Server.getSharedInstance())) {
      ObjectStore store = s3.openStore(S3Server.getSharedInstance().createBucket());
      DeclaredSchema declaredSchema = DeclaredSchema.of(ColumnDdlParser.parse("id bigint"));
      var schemaManager =
          new TableSchemaManager("t", declaredSchema, Set.of(), new SchemaStore(store));
      schemaManager.loadColumns();
      var refresher = new SchemaRefresher();
      Map<String, TableSchemaManager> schemaManagers = Map.of("t", schemaManager);

      refresher.refreshDueSchemas(schemaManagers, toInstant(0));
      refresher.refreshDueSchemas(schemaManagers, toInstant(23));
      assertThat(s3.getRequests()).filteredOn(request -> request.method().equals("PUT")).hasSize(2);

      store.delete("_schemas/t.json");
      s3.injectFault(Fault.SLOW_DOWN);
      refresher.refreshDueSchemas(schemaManagers, toInstant(24));
      s3.clearFault();
      assertThat(store.read("_schemas/t.json")).isEmpty();
      refresher.refreshDueSchemas(schemaManagers, toInstant(25));
      assertThat(store.read("_schemas/t.json").orElseThrow().content()).contains("\"id\"");
    }
  }

  private static Instant toInstant(int epochHours) {
    return Instant.EPOCH.plus(Duration.ofHours(epochHours));
  }
}
