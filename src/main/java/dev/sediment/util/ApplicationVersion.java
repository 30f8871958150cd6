package dev.sediment.util;

import module java.base;

/// The version in the jar's manifest.
public final class ApplicationVersion {
  public static final String VALUE =
      Objects.requireNonNullElse(
          ApplicationVersion.class.getPackage().getImplementationVersion(), "dev");

  private ApplicationVersion() {}
}
