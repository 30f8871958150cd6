package dev.sediment.schema;

import dev.sediment.schema.Type.Struct;

/// The configured schema of a table.
///
/// @param columns the declared columns; with `inferenceEnabled`, only the pinned fields, whose
///   enclosing structs have the role [Field.Role#INFERRED]
/// @param inferenceEnabled true if undeclared fields get inferred columns, false if they go to
///   `_rest`
/// @param pending true if the schema could not be fetched yet, so that the table must not be
///   written
public record DeclaredSchema(Struct columns, boolean inferenceEnabled, boolean pending) {
  public static final DeclaredSchema PENDING = new DeclaredSchema(Struct.EMPTY, false, true);
  public static final DeclaredSchema INFERRED = new DeclaredSchema(Struct.EMPTY, true);

  public DeclaredSchema(Struct columns, boolean inferenceEnabled) {
    this(columns, inferenceEnabled, false);
  }

  public static DeclaredSchema of(Struct columns) {
    return new DeclaredSchema(columns, false);
  }

  public static DeclaredSchema ofPinnedColumns(Struct pinnedColumns) {
    return new DeclaredSchema(pinnedColumns, true);
  }

  /// Returns the text that a job's fingerprint includes. Stored commit manifests depend on it.
  public String toFingerprint() {
    return "Declaration[columns=" + columns + ", infers=" + inferenceEnabled + "]";
  }
}
