package dev.sediment.testing;

import module java.base;

import dev.sediment.config.SettingsException;
import dev.sediment.config.SettingsLoader;
import dev.sediment.route.Router;

/// Builds routers from the contents of a settings file.
public final class TestRouters {
  private TestRouters() {}

  /// Throws an [IllegalArgumentException] with one line per settings error.
  public static Router parse(String config) {
    try {
      Path configFile = Files.createTempFile("routes", ".conf");
      try {
        Files.writeString(configFile, config);
        return new SettingsLoader(configFile.toString(), Map.of(), List.of())
            .loadSettings()
            .router();
      } finally {
        Files.delete(configFile);
      }
    } catch (SettingsException e) {
      throw new IllegalArgumentException(String.join("\n", e.getErrors()), e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
