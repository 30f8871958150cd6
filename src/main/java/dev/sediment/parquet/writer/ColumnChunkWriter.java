package dev.sediment.parquet.writer;

import static org.apache.parquet.column.Encoding.PLAIN;
import static org.apache.parquet.column.Encoding.RLE;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.BOOLEAN;

import dev.sediment.parquet.ParquetSchemas;
import dev.sediment.util.Utf8;
import java.io.IOException;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageWriter;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.schema.PrimitiveType;
import org.jspecify.annotations.Nullable;

/// Writes one column chunk of the open row group. Rows only append levels and PLAIN values. Between
/// row batches, the values are dictionary-encoded while that is effective, and passed to
/// parquet-java as pages.
final class ColumnChunkWriter {
  // Deprecated in the format, but the only dictionary encoding that all v1 page readers support.
  @SuppressWarnings("deprecation")
  private static final Encoding DICTIONARY_ENCODING = Encoding.PLAIN_DICTIONARY;

  private static final int MAX_DICTIONARY_ENTRIES = 60_000;
  private static final int MAX_DICTIONARY_BYTES = 1 << 20;
  private static final int SAMPLE_VALUE_COUNT = 4_000;
  private static final int MIN_ENCODE_BATCH_BYTES = 32 << 10;

  // Limits for a column in the [BatchLog]. Its batches stay in the log's memory after it has left,
  // so once the log is large, only a full page makes it leave.
  private static final int MIN_LOGGED_BATCH_BYTES = 128;
  private static final int MAX_LOGGED_BATCH_BYTES = 4 << 10;
  private static final int MAX_LOGGED_COLUMN_BYTES = 64 << 10;
  private static final int LARGE_LOG_BYTES = 2 << 20;

  final ColumnDescriptor descriptor;
  final boolean isNumeric;

  private final LevelRuns levels = new LevelRuns();
  private final PlainValues plainValues;
  private final RowGroupWriter rowGroup;
  private final PageWriter pageWriter;
  private final boolean isBoolean;
  private final @Nullable BloomFilterBuilder bloomFilter;

  /// True until [#chooseEncoding] has decided between dictionary and PLAIN encoding.
  private boolean isSampling;

  private @Nullable DictionaryEncoder dictionary;
  private @Nullable ZstdProfile zstdProfile;

  /// The dictionary while it is small, the column is dense and no PLAIN value is pending; otherwise
  /// null. A string found in it needs neither UTF-8 validation nor a copy.
  private @Nullable DictionaryEncoder fastPathDictionary;

  /// The earlier levels and values of the first page, or null once the column has left the log.
  private BatchLog.@Nullable Batches loggedBatches = new BatchLog.Batches();

  // State of the open page. The first encodedCount values have dictionary ids.
  private int valueCount;
  private int[] ids = {};
  private int encodedCount;
  private int rowCount;
  private Statistics<?> statistics;

  ColumnChunkWriter(ColumnDescriptor descriptor, RowGroupWriter rowGroup) {
    PrimitiveType type = descriptor.getPrimitiveType();
    this.descriptor = descriptor;
    this.plainValues = new PlainValues(ParquetSchemas.computeWidth(type));
    this.rowGroup = rowGroup;
    this.pageWriter = rowGroup.pageStore.getPageWriter(descriptor);
    this.bloomFilter = rowGroup.bloomFilterWriter.createBuilder(descriptor.getPath());
    this.isBoolean = type.getPrimitiveTypeName() == BOOLEAN;
    this.isNumeric = type.getPrimitiveTypeName().javaType.isPrimitive();
    this.isSampling = !isBoolean;
    this.statistics = Statistics.createStats(type);
  }

  void addNulls(int level, int nullCount) {
    levels.add(level, nullCount);
  }

  /// Adds a boolean as 0 or 1, an integer, or the bits of a float or double.
  void add(int level, long number) {
    levels.add(level, 1);
    plainValues.add(number);
    valueCount++;
  }

  void add(int level, byte[] bytes, int start, int end) {
    fastPathDictionary = null;
    levels.add(level, 1);
    plainValues.add(bytes, start, end);
    valueCount++;
  }

  /// Adds a string. Returns false, and adds nothing, if it is not valid UTF-8.
  boolean tryAddString(int level, byte[] bytes, int start, int end) {
    int id =
        fastPathDictionary == null || valueCount == ids.length
            ? -1
            : fastPathDictionary.findId(bytes, start, end);
    if (id >= 0) {
      levels.add(level, 1);
      ids[valueCount] = id;
      encodedCount = ++valueCount;
    } else if (Utf8.isValid(bytes, start, end)) {
      add(level, bytes, start, end);
    } else {
      return false;
    }
    return true;
  }

  /// Returns the number of non-null values in the open page.
  int getValueCount() {
    return valueCount;
  }

  /// Returns true if the last `stringCount` strings have ids that [#repeatStrings] can copy.
  boolean canRepeatStrings(int stringCount) {
    return fastPathDictionary != null
        && stringCount <= valueCount
        && stringCount <= ids.length - valueCount;
  }

  /// Adds the last `stringCount` strings again, as one list that starts at `repetitionLevel`.
  void repeatStrings(int stringCount, int repetitionLevel) {
    int definitionLevel = descriptor.getMaxDefinitionLevel();
    levels.add(LevelRuns.packLevels(repetitionLevel, definitionLevel), 1);
    if (stringCount > 1) {
      int level = LevelRuns.packLevels(descriptor.getMaxRepetitionLevel(), definitionLevel);
      levels.add(level, stringCount - 1);
    }
    System.arraycopy(ids, valueCount - stringCount, ids, valueCount, stringCount);
    valueCount += stringCount;
    encodedCount = valueCount;
  }

  long getRetainedBytes() {
    long dictionaryBytes = dictionary == null ? 0 : dictionary.getRetainedBytes();
    long pendingBytes = levels.getRetainedBytes() + plainValues.bytes.length + ids.length * 4L;
    long hashBytes = bloomFilter == null ? 0 : bloomFilter.getRetainedBytes();
    return pageWriter.getMemSize() + pendingBytes + dictionaryBytes + hashBytes;
  }

  /// Assumes a compression ratio of 3 for pending data.
  long estimateFileBytes() {
    int dictionaryBytes = dictionary == null ? 0 : dictionary.entries.sizeBytes;
    int valueBytes = plainValues.sizeBytes + (loggedBatches == null ? 0 : loggedBatches.sizeBytes);
    return pageWriter.getMemSize() + (valueBytes + encodedCount + dictionaryBytes) / 3;
  }

  /// Ends a batch of complete rows, and writes a page if a page limit is reached.
  void endBatch(int batchRowCount) throws IOException {
    rowCount += batchRowCount;
    if (loggedBatches != null && tryLogBatch(loggedBatches)) {
      return;
    }
    restoreLoggedBatches();
    int maxPageBytes = rowGroup.maxPageBytes;
    // Only long strings benefit from a full-size page. Ending other pages early saves memory.
    boolean hasMaxSlots = Math.max(valueCount, levels.getRunCount()) >= maxPageBytes / 36;
    if (isSampling
        && (hasMaxSlots
            || valueCount >= SAMPLE_VALUE_COUNT
            || plainValues.sizeBytes >= maxPageBytes)) {
      // A string is much larger than its id, so a dictionary is effective even with few duplicates.
      chooseEncoding(isNumeric ? 50 : 90);
    }

    boolean useFastPath = dictionary != null && dictionary.isSmall() && valueCount >= rowCount / 4;
    boolean hasFullBatch = plainValues.sizeBytes >= Math.min(maxPageBytes, MIN_ENCODE_BATCH_BYTES);
    if (dictionary != null && (useFastPath || hasMaxSlots || hasFullBatch)) {
      encodePendingValues(dictionary);
      fastPathDictionary = useFastPath ? dictionary : null;
      if (dictionary.entryCount > MAX_DICTIONARY_ENTRIES
          || dictionary.entries.sizeBytes > MAX_DICTIONARY_BYTES) {
        finish();
      }
    }
    if (hasMaxSlots || plainValues.sizeBytes >= maxPageBytes) {
      writePage();
    }
  }

  /// Writes the pending data page and the dictionary page, and releases the dictionary.
  void finish() throws IOException {
    restoreLoggedBatches();
    if (isSampling) {
      // Stricter threshold: no further values will amortize the dictionary.
      chooseEncoding(50);
    }
    writePage();

    if (dictionary != null) {
      if (bloomFilter != null) {
        bloomFilter.addValues(dictionary.entries, true);
      }
      selectZstdProfile(dictionary.entries);
      var entries = BytesInput.from(dictionary.entries.bytes, 0, dictionary.entries.sizeBytes);
      int entryCount = dictionary.entryCount;
      rowGroup.pageQueue.addPage(
          entries,
          bytes ->
              pageWriter.writeDictionaryPage(
                  new DictionaryPage(bytes, entryCount, DICTIONARY_ENCODING)));
      releaseDictionary(dictionary);
    }
  }

  /// Returns the arrays to the pool. The writer must not be used afterwards.
  void release() {
    plainValues.release();
    levels.release();
    if (dictionary != null) {
      releaseDictionary(dictionary);
    }
  }

  /// Returns false if the column has too much data for the [BatchLog].
  private boolean tryLogBatch(BatchLog.Batches batches) {
    BatchLog log = rowGroup.batchLog;
    int batchBytes = plainValues.sizeBytes + levels.getRunCount() * Integer.BYTES;
    int columnBytes = batches.sizeBytes + batchBytes;
    if (batchBytes > MAX_LOGGED_BATCH_BYTES
        || columnBytes >= rowGroup.maxPageBytes
        || (columnBytes > MAX_LOGGED_COLUMN_BYTES && log.sizeBytes < LARGE_LOG_BYTES)) {
      return false;
    }
    if (batchBytes >= MIN_LOGGED_BATCH_BYTES) {
      log.append(batches, levels, plainValues);
    }
    return true;
  }

  private void restoreLoggedBatches() {
    if (loggedBatches != null) {
      rowGroup.batchLog.restore(loggedBatches, levels, plainValues);
      loggedBatches = null;
    }
  }

  private void releaseDictionary(DictionaryEncoder encoder) {
    encoder.release();
    ArrayPool.forCurrentThread().release(ids);
    dictionary = null;
    fastPathDictionary = null;
    ids = new int[0];
  }

  /// Selects dictionary encoding if fewer than `maxDistinctPercent` of the values are distinct.
  private void chooseEncoding(int maxDistinctPercent) {
    isSampling = false;
    var trialDictionary = new DictionaryEncoder(plainValues.width);
    ids = ArrayPool.forCurrentThread().grow(ids, 0, Math.max(1, valueCount));
    trialDictionary.encode(plainValues, ids, 0);
    if (trialDictionary.entryCount * 100L < (long) valueCount * maxDistinctPercent) {
      dictionary = trialDictionary;
      discardEncodedValues();
    } else {
      releaseDictionary(trialDictionary);
    }
  }

  private void encodePendingValues(DictionaryEncoder encoder) {
    if (valueCount > ids.length) {
      ids = ArrayPool.forCurrentThread().grow(ids, encodedCount, valueCount);
    }
    encoder.encode(plainValues, ids, encodedCount);
    discardEncodedValues();
  }

  private void discardEncodedValues() {
    if (isNumeric) {
      PageStatistics.update(plainValues, statistics);
    }
    plainValues.sizeBytes = 0;
    encodedCount = valueCount;
  }

  private void selectZstdProfile(PlainValues sample) {
    if (zstdProfile == null) {
      zstdProfile =
          switch (descriptor.getPrimitiveType().getPrimitiveTypeName()) {
            case BINARY -> rowGroup.compressor.selectStringProfile(sample);
            case FLOAT, DOUBLE -> ZstdProfile.FLOATS;
            default -> ZstdProfile.INTEGERS;
          };
    }
    rowGroup.compressor.profile = zstdProfile;
  }

  private void enqueuePage(
      BytesInput page,
      int slotCount,
      int pageRowCount,
      Statistics<?> pageStatistics,
      Encoding encoding)
      throws IOException {
    rowGroup.pageQueue.addPage(
        page,
        bytes ->
            pageWriter.writePage(
                bytes, slotCount, pageRowCount, pageStatistics, RLE, RLE, encoding));
  }

  private void writePage() throws IOException {
    if (rowCount == 0) {
      return;
    }
    if (levels.slotCount < rowCount) {
      // Fail now: readers would reject the file after its chunk has been deleted.
      throw new IllegalStateException(
          "column %s has %d values for %d rows".formatted(descriptor, levels.slotCount, rowCount));
    }
    PageBuilder page = rowGroup.pageBuilder;
    page.start(levels, descriptor.getMaxRepetitionLevel(), descriptor.getMaxDefinitionLevel());

    if (dictionary != null) {
      encodePendingValues(dictionary);
      page.writeDictionaryIds(
          ids, valueCount, dictionary.entryCount, rowGroup.compressor.hasEntropyCoder());
      boolean isRepeated = descriptor.getMaxRepetitionLevel() > 0;
      rowGroup.compressor.profile =
          isRepeated ? ZstdProfile.REPEATED_DICTIONARY_IDS : ZstdProfile.DICTIONARY_IDS;
      if (valueCount > 0 && !isNumeric) {
        // Comparing only dictionary entries is much cheaper, and still exact for the column chunk.
        PageStatistics.update(dictionary.entries, statistics);
      }
    } else {
      if (isBoolean) {
        page.writeBooleans(plainValues);
      } else {
        page.writePlainValues(plainValues);
      }
      if (bloomFilter != null) {
        bloomFilter.addValues(plainValues, false);
      }
      selectZstdProfile(plainValues);
      PageStatistics.update(plainValues, statistics);
    }
    statistics.incrementNumNulls(levels.slotCount - valueCount);
    if (statistics.getNanCount() > 0) {
      // Bounds exclude NaN, so a reader that ignores the NaN count would skip matching rows. One
      // page without statistics removes those of the column chunk.
      statistics = Statistics.getBuilderForReading(descriptor.getPrimitiveType()).build();
    }
    Encoding encoding = dictionary == null ? PLAIN : DICTIONARY_ENCODING;
    enqueuePage(page.build(), levels.slotCount, rowCount, statistics, encoding);
    statistics = Statistics.createStats(descriptor.getPrimitiveType());
    levels.clear();
    plainValues.sizeBytes = 0;
    valueCount = 0;
    encodedCount = 0;
    rowCount = 0;
  }
}
