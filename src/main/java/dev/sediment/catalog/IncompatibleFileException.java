package dev.sediment.catalog;

import java.io.IOException;

/// Files are incompatible with the catalog's table. They stay pending and do not block other files.
public final class IncompatibleFileException extends IOException {
  public IncompatibleFileException(String message) {
    super(message);
  }
}
