package dev.sediment.util;

/// An enum whose constants appear in settings, flags, metrics or stored files.
public interface Labeled {
  /// Returns the constant's external name, which users and stored files depend on.
  String getLabel();
}
