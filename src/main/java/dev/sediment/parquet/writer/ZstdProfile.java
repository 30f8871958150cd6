package dev.sediment.parquet.writer;

import com.github.luben.zstd.ZstdCompressCtx;

/// zstd match-finder parameters by page content. Each profile costs about as much CPU as level 1,
/// whose uniform parameters produce files that are 3 to 8% larger.
enum ZstdProfile {
  /// Messages, paths and stack traces: prefers long matches.
  STRINGS(ZstdProfile.STRATEGY_DOUBLE_FAST, 14, 7),
  /// Random ids: only the length prefix repeats, and coincidental matches increase the size.
  RANDOM_STRINGS(ZstdProfile.STRATEGY_FAST, 6, 4),
  /// Adjacent integers have equal high bytes.
  INTEGERS(ZstdProfile.STRATEGY_FAST, 8, 7),
  /// Floats with few decimal digits have equal low bytes at long distances.
  FLOATS(ZstdProfile.STRATEGY_FAST, 16, 5),
  /// Dictionary ids benefit from entropy coding, and from matches only in long runs.
  DICTIONARY_IDS(ZstdProfile.STRATEGY_FAST, 8, 7),
  /// The ids of lists and maps also repeat in short sequences.
  REPEATED_DICTIONARY_IDS(ZstdProfile.STRATEGY_FAST, 14, 5);

  private static final int STRATEGY_FAST = 1;
  private static final int STRATEGY_DOUBLE_FAST = 2;
  private static final int WINDOW_LOG = 18;
  private static final int CHAIN_LOG = 16;

  private final int strategy;
  private final int hashLog;
  private final int minMatch;

  ZstdProfile(int strategy, int hashLog, int minMatch) {
    this.strategy = strategy;
    this.hashLog = hashLog;
    this.minMatch = minMatch;
  }

  void applyTo(ZstdCompressCtx context) {
    context.setStrategy(strategy).setHashLog(hashLog).setChainLog(CHAIN_LOG);
    context.setMinMatch(minMatch).setWindowLog(WINDOW_LOG);
  }
}
