package dev.sediment.convert;

import java.util.List;

/// The output of one [Converter] call.
///
/// @param typeMismatchCount values written to a fallback column or `_rest` because of their type
/// @param overflowRowCount rows whose partition values got no partition of their own
public record ConversionResult(
    List<OutputFile> files, long typeMismatchCount, long overflowRowCount) {
  public long getRowCount(OutputFile.Kind kind) {
    return files.stream().filter(file -> file.kind() == kind).mapToLong(OutputFile::rowCount).sum();
  }
}
