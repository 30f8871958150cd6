package dev.sediment.delivery;

import module java.base;

import dev.sediment.buffer.ChunkDirectory;
import dev.sediment.buffer.ChunkDirectory.QuarantineReason;
import dev.sediment.buffer.chunk.Chunk;
import dev.sediment.convert.ChunkResult;
import dev.sediment.delivery.DeliveryStatus.EventOutcome;
import dev.sediment.delivery.OutboxManifest.Item;
import dev.sediment.delivery.PartConverter.StagedPart;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Counts the events of each converted part by their outcome, and reports a corrupt chunk.
record ConversionRecorder(EventCounters counters, ChunkDirectory chunkDirectory, Clock clock) {
  private static final Logger LOG = LoggerFactory.getLogger(ConversionRecorder.class);

  void recordPart(Chunk chunk, StagedPart outbox) {
    String table = chunk.table();
    ChunkResult result = outbox.result();
    long lostCount = Math.max(0, outbox.lostEventCount());
    // A chunk that was unreadable at startup may contain more events than its file name states.
    counters.recordRecovered(table, Math.max(0, -outbox.lostEventCount()));
    counters.recordOutcome(table, EventOutcome.LOST, lostCount);
    counters.recordOutcome(table, EventOutcome.JOINED, Math.max(0, result.joinedFragmentCount()));
    // The tail of a part is a row that was not received as an event.
    counters.recordRecovered(table, Math.max(0, -result.joinedFragmentCount()));
    for (Item item : outbox.manifest().items()) {
      counters.recordRerouted(table, item.rows().table(), item.rows().count());
    }
    for (Chunk file : outbox.deferredRowFiles()) {
      counters.recordRerouted(table, file.table(), file.eventCount());
    }
    var countsByTable = result.countsByTable();
    countsByTable.forEach((destinationTable, counts) -> {
      counters.recordCopied(table, destinationTable, counts.copyCount());
      counters.recordRerouted(table, destinationTable, counts.filteredCount());
      counters.recordOutcome(destinationTable, EventOutcome.FILTERED, counts.filteredCount());
      counters.recordInvalidTimes(destinationTable, counts.invalidTimeCount());
      counters.recordParseFailures(destinationTable, counts.parseFailureCount());
      counters.recordTypeMismatches(destinationTable, counts.typeMismatchCount());
      counters.recordPartitionOverflow(destinationTable, counts.overflowRowCount(), clock.millis());
    });
    if (outbox.manifest().corrupt()) {
      LOG.error(
          "A chunk of table {} is corrupt and at least {} events are lost. Delivering its intact"
              + " frames; the file is quarantined as {}",
          table,
          lostCount,
          chunkDirectory.getQuarantinePath(
              chunkDirectory.getChunkPath(chunk), QuarantineReason.CORRUPT));
    }
  }
}
