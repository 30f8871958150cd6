package dev.sediment.table;

import dev.sediment.util.Labeled;

/// The compression codecs that all Parquet readers support.
public enum Compression implements Labeled {
  ZSTD("zstd"),
  SNAPPY("snappy"),
  GZIP("gzip"),
  NONE("none");

  private final String label;

  Compression(String label) {
    this.label = label;
  }

  @Override
  public String getLabel() {
    return label;
  }
}
