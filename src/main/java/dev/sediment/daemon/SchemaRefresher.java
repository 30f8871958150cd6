package dev.sediment.daemon;

import static dev.sediment.util.ExceptionMessages.describe;

import module java.base;

import dev.sediment.schema.TableSchemaManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Rewrites the schema object of each active table daily, so that no lifecycle rule expires it. The
/// first poll always refreshes, because many tasks run for less than a day. Not thread-safe.
final class SchemaRefresher {
  /// The interval between calls of [#refreshDueSchemas].
  static final Duration POLL_INTERVAL = Duration.ofMinutes(15);

  private static final Logger LOG = LoggerFactory.getLogger(SchemaRefresher.class);

  private final Map<String, Instant> nextRefreshTimes = new HashMap<>();

  void refreshDueSchemas(Map<String, TableSchemaManager> schemaManagers, Instant now) {
    schemaManagers.forEach((tableName, schemaManager) -> {
      if (!now.isBefore(nextRefreshTimes.getOrDefault(tableName, now))) {
        try {
          schemaManager.refresh();
          nextRefreshTimes.put(tableName, now.plus(Duration.ofDays(1)));
        } catch (IOException | RuntimeException e) {
          LOG.warn("Cannot refresh the schema of {}, will retry: {}", tableName, describe(e));
        }
      }
    });
  }
}
