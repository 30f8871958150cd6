package dev.sediment.parquet;

/// How table columns are represented in a Parquet schema.
public enum SchemaDialect {
  /// Supported by all readers: optional columns, three-level lists, microsecond timestamps.
  STANDARD,
  /// Compatible with existing tables written by columnify: required columns, lists as unannotated
  /// repeated fields, times in their declared unit, and unconverted epoch values. A file is invalid
  /// if `RecordWriter.findViolation` reports any of its rows.
  COLUMNIFY
}
