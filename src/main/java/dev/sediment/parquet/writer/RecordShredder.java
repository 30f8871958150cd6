package dev.sediment.parquet.writer;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.codec.json.MsgpackToJson;
import dev.sediment.codec.msgpack.MsgpackCursor;
import dev.sediment.event.Event;
import dev.sediment.schema.ColumnNames;
import org.jspecify.annotations.Nullable;

/// Shreds events into the columns of one row group, including the system columns.
final class RecordShredder {
  private static final int NULL_LEVEL = LevelRuns.packLevels(0, 0);
  private static final int PRESENT_LEVEL = LevelRuns.packLevels(0, 1);

  private final MsgpackCursor cursor = new MsgpackCursor();
  private final MsgpackToJson json = new MsgpackToJson();
  private final RowWriteState rowState;
  private final StructFieldWriter rootWriter;
  private final @Nullable ColumnChunkWriter timeColumn;
  private final @Nullable ColumnChunkWriter nanosColumn;
  private final @Nullable ColumnChunkWriter tagColumn;
  private final @Nullable ColumnChunkWriter restColumn;
  private final @Nullable ColumnChunkWriter metadataColumn;
  private String cachedTag = "";
  private byte[] cachedTagBytes = {};

  RecordShredder(FileWriteSpec spec, RowGroupWriter rowGroup, RowWriteState rowState) {
    this.rowState = rowState;
    rootWriter = new FieldWriterFactory(spec, rowGroup, rowState, json).createRootWriter();
    Set<String> names = spec.mapping().systemColumns();
    timeColumn = createSystemColumn(ColumnNames.TIME, names, rowGroup);
    nanosColumn = createSystemColumn(ColumnNames.NANOS, names, rowGroup);
    tagColumn = createSystemColumn(ColumnNames.TAG, names, rowGroup);
    restColumn = createSystemColumn(ColumnNames.REST, names, rowGroup);
    metadataColumn = createSystemColumn(ColumnNames.META, names, rowGroup);
  }

  private static @Nullable ColumnChunkWriter createSystemColumn(
      String name, Set<String> enabledNames, RowGroupWriter rowGroup) {
    return enabledNames.contains(name) ? rowGroup.createColumnWriter(name) : null;
  }

  @Nullable String findViolation(Event event) {
    String violation = rootWriter.findNestedViolation(cursor.reset(event.bytes, event.start));
    return violation == null ? null : "column " + violation.substring(1);
  }

  void write(Event event, boolean keepPartitionValues) {
    rowState.beginRow(keepPartitionValues);
    rootWriter.write(cursor.reset(event.bytes, event.start), 0);
    if (timeColumn != null) {
      timeColumn.add(
          PRESENT_LEVEL, event.epochSecond * 1_000_000 + event.nano / 1_000_000 * 1_000L);
    }
    if (nanosColumn != null) {
      nanosColumn.add(PRESENT_LEVEL, event.nano % 1_000_000);
    }
    if (tagColumn != null) {
      if (!event.tag.equals(cachedTag)) {
        cachedTag = event.tag;
        cachedTagBytes = cachedTag.getBytes(UTF_8);
      }
      // Cannot fail: getBytes always returns valid UTF-8.
      tagColumn.tryAddString(PRESENT_LEVEL, cachedTagBytes, 0, cachedTagBytes.length);
    }
    if (restColumn != null && rowState.unmappedValues.offsetCount == 0) {
      restColumn.addNulls(NULL_LEVEL, 1);
    } else if (restColumn != null) {
      addJson(restColumn, rowState.unmappedValues.prune(cursor.reset(event.bytes, event.start)), 0);
    }
    if (metadataColumn != null && !event.hasMetadata()) {
      metadataColumn.addNulls(NULL_LEVEL, 1);
    } else if (metadataColumn != null) {
      addJson(metadataColumn, event.metadataBytes, event.metadataStart);
    }
  }

  void flushNulls() {
    rootWriter.flushNulls();
  }

  private void addJson(ColumnChunkWriter column, byte[] msgpack, int start) {
    json.clear().writeValue(cursor.reset(msgpack, start));
    column.add(PRESENT_LEVEL, json.getBytes(), 0, json.size());
  }
}
