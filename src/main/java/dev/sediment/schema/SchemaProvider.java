package dev.sediment.schema;

import module java.base;

import dev.sediment.schema.Type.Struct;
import dev.sediment.schema.infer.RecordProfiler;
import org.jspecify.annotations.Nullable;

/// Supplies the committed columns of one table to a conversion.
public interface SchemaProvider {
  /// One version of a table's schema.
  ///
  /// @param columns the columns to write
  /// @param storedColumns the schema in the store, or null if it is in memory only
  record Snapshot(Struct columns, @Nullable Struct storedColumns) {}

  /// Profiles the rows of the conversion, which takes a pass over them.
  @FunctionalInterface
  interface ProfileSupplier {
    RecordProfiler profileRecords() throws IOException;
  }

  /// Returns the schema for the first pass. May use `profileSupplier` to create a new table's.
  Snapshot loadSchema(ProfileSupplier profileSupplier) throws IOException;

  /// Commits the columns that the rows need, and returns the resulting schema.
  Snapshot extendSchema(ProfileSupplier profileSupplier) throws IOException;
}
