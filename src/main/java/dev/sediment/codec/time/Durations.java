package dev.sediment.codec.time;

import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigValueFactory;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/// Parses durations in the syntax of the settings.
public final class Durations {
  private Durations() {}

  /// Returns the value of `text`, such as `10m`, or null if it is not a number with a unit.
  public static @Nullable Duration tryParse(String text) {
    try {
      // Require a unit: Typesafe Config parses a unitless number as milliseconds.
      return text.matches("\\d.*[a-z]")
          ? ConfigValueFactory.fromAnyRef(text).atKey("value").getDuration("value")
          : null;
    } catch (ConfigException _) {
      return null;
    }
  }
}
