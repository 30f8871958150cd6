package dev.sediment.delivery;

import static dev.sediment.delivery.SoakWorkload.ROWS_PER_REQUEST;
import static dev.sediment.delivery.SoakWorkload.SECRET_REGEX;
import static dev.sediment.testing.DuckDb.queryLong;
import static dev.sediment.testing.DuckDb.queryRows;
import static dev.sediment.testing.DuckDb.quoteLiteral;
import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.buffer.TestRequests;

/// Compares a downloaded store with what [SoakWorkload] sent. An item is a row, a reject or the
/// text of a Docker fragment.
final class SoakAudit {
  /// How a sender got its ack.
  ///
  /// @param spansRestart true if the request was sent to more than one daemon process. The later
  ///   one recognises a resend only while the first copy is still in the buffer.
  record AckedRequest(int sendCount, boolean spansRestart) {}

  /// Item counts.
  ///
  /// @param duplicatedCount stored again, apart from `storedAgainCount`
  /// @param storedAgainCount stored again because a sender resent them to a later daemon process
  record Result(
      long ackedCount,
      long lostCount,
      long changedCount,
      long duplicatedCount,
      long leakedCount,
      long storedAgainCount) {}

  private record ItemCounts(long storedCount, long distinctCount) {}

  private final Path storeDirectory;
  private final String rows;
  private final String rejects;

  SoakAudit(Path storeDirectory) {
    this.storeDirectory = storeDirectory;
    rows =
        "read_parquet(%s, union_by_name = true, hive_types_autocast = false, filename = true)"
            .formatted(quoteLiteral(storeDirectory + "/table*/**/*.parquet"));
    rejects =
        "read_json(%s, columns = {record: 'VARCHAR', reason: 'VARCHAR', msgpack: 'VARCHAR'})"
            .formatted(quoteLiteral(storeDirectory + "/_rejects/*/*.jsonl.gz"));
  }

  Result compare(Map<Long, AckedRequest> ackedRequests) {
    Map<Long, ItemCounts> countsByRequest = queryItemCounts();
    assertThat(ackedRequests.keySet().containsAll(countsByRequest.keySet()))
        .as("only sent requests are stored")
        .isTrue();
    long ackedCount = 0;
    long lostCount = 0;
    long duplicatedCount = 0;
    long storedAgainCount = 0;
    for (var entry : ackedRequests.entrySet()) {
      long itemCount = ROWS_PER_REQUEST + 2L + (SoakWorkload.hasReject(entry.getKey()) ? 1 : 0);
      ItemCounts counts = countsByRequest.getOrDefault(entry.getKey(), new ItemCounts(0, 0));
      long extraCount = counts.storedCount() - counts.distinctCount();
      // A resend is stored atomically, so a partial copy of its rows is the daemon's duplicate.
      long copyCount = entry.getValue().spansRestart() ? entry.getValue().sendCount() - 1 : 0;
      long resentCount =
          Math.min(extraCount, Math.min(copyCount, extraCount / ROWS_PER_REQUEST) * itemCount);
      ackedCount += itemCount;
      lostCount += itemCount - counts.distinctCount();
      duplicatedCount += extraCount - resentCount;
      storedAgainCount += resentCount;
    }
    return new Result(
        ackedCount, lostCount, countChanged(), duplicatedCount, countLeaked(), storedAgainCount);
  }

  private Map<Long, ItemCounts> queryItemCounts() {
    String sql =
        """
        SELECT request, count(*), count(DISTINCT item) FROM (
          SELECT request, event AS item FROM %1$s WHERE request IS NOT NULL
          UNION ALL
          SELECT word[1]::BIGINT * 2 + (word[2]::INT - 1) // 2, -word[2]::INT FROM (
            SELECT split(unnest(regexp_extract_all(log, ' word(\\d+_\\d) ', 1)), '_') AS word
            FROM %1$s)
          UNION ALL
          SELECT regexp_extract(record, 'reject(\\d+) ', 1)::BIGINT, -5 FROM %2$s)
        GROUP BY request
        """
            .formatted(rows, rejects);
    Map<Long, ItemCounts> countsByRequest = new HashMap<>();
    for (List<Object> row : queryRows(sql)) {
      countsByRequest.put((Long) row.get(0), new ItemCounts((Long) row.get(1), (Long) row.get(2)));
    }
    return countsByRequest;
  }

  /// Counts the rows, joined lines and rejects in which any value differs from the expected one.
  private long countChanged() {
    String changedRows =
        """
        SELECT count(*) FROM (SELECT *, concat(*COLUMNS('^field\\d+$')) AS field FROM %s)
        WHERE request IS NOT NULL AND (
          _tag = 'table' || request // 2 %% %d AND contains(filename, '/' || _tag || '/')
          AND epoch(_time) = %d + if(request %% 8 = 0, event %% 2 * 3600, 0) AND _nanos = 1000
          AND hour::INT = hour(_time) AND _rest IS NULL AND log IS NULL
          AND field = 'value ' || event
          AND message = 'card *** of ' || request
          AND to_json(account)::VARCHAR = '{"name":"user ' || event || '"}') IS NOT TRUE
        """
            .formatted(rows, SoakWorkload.TABLE_COUNT, TestRequests.EPOCH_SECOND);
    String changedLines =
        """
        SELECT count(*) FROM (SELECT log, regexp_extract(log, 'word(\\d+)', 1) AS id FROM %s)
        WHERE contains(log, '_1 ') AND contains(log, '_4 ') AND log != replace(
          ' wordN_1  wordN_2 ' || if(id::BIGINT %% 2 = 0, '***', 'password=[removed]') || ' wordN_3  wordN_4 ',
          'N', id)
        """
            .formatted(rows);
    String changedRejects =
        """
        SELECT count(*) FROM %s WHERE regexp_replace(record, 'reject\\d+', 'reject')
          IS DISTINCT FROM '["2027-01-01T00:00:00.000001Z","reject *** password=[removed]"]'
        """
            .formatted(rejects);
    return queryLong(changedRows) + queryLong(changedLines) + queryLong(changedRejects);
  }

  /// Counts the rows, rejects and schema objects that contain part of a secret.
  private long countLeaked() {
    String sql =
        """
        SELECT count(*) FROM (
          SELECT to_json(stored)::VARCHAR AS content FROM (SELECT * EXCLUDE (filename) FROM %s) stored
          UNION ALL SELECT concat(record, reason, from_base64(msgpack)::VARCHAR) FROM %s
          UNION ALL SELECT content FROM read_text(%s))
        WHERE regexp_matches(content, '%s')
        """
            .formatted(
                rows, rejects, quoteLiteral(storeDirectory + "/_schemas/*.json"), SECRET_REGEX);
    return queryLong(sql);
  }
}
