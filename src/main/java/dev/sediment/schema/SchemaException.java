package dev.sediment.schema;

/// Thrown for an invalid schema. The message names the field and the required change.
public final class SchemaException extends Exception {
  public SchemaException(String message) {
    super(message);
  }

  public SchemaException(String message, Throwable cause) {
    super(message, cause);
  }
}
