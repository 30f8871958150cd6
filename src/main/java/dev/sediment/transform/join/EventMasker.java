package dev.sediment.transform.join;

import java.util.List;
import org.jspecify.annotations.Nullable;

/// Masks the matches and the removed values that cross from one row of a multi-line event to the
/// next. Those within a row are left to the transforms.
public interface EventMasker {
  /// The text of one row.
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Text(byte[] bytes, int from, int to) {}

  /// The outcome for consecutive rows.
  ///
  /// @param texts the masked text of each row, or null for one that is unchanged
  /// @param context the matches and the value that the next line may continue; empty if none
  /// @param isUndecided true if text was masked for a match that only a later line can complete
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Result(List<@Nullable Text> texts, byte[] context, boolean isUndecided) {}

  /// Returns true if a mask can span lines, and false if only a removed value can.
  boolean canMatchLineFeed();

  /// Masks `texts`, which are the values of `fieldName` in consecutive rows of one event.
  ///
  /// @param context that of the preceding rows, or null if `texts` start the event
  /// @param isLast true if the event ends after `texts`; otherwise a possible match is masked too
  Result maskTexts(String fieldName, byte @Nullable [] context, List<Text> texts, boolean isLast);
}
