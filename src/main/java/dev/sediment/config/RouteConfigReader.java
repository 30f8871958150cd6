package dev.sediment.config;

import module java.base;

import dev.sediment.util.Units;
import org.jspecify.annotations.Nullable;

/// Reads a block of a route, falling back to the same block of `defaults`.
record RouteConfigReader(ConfigReader route, ConfigReader defaults) {
  ConfigReader getEffectiveBlock(String key) {
    return route.hasKey(key) ? route : defaults;
  }

  /// Returns the blocks to read for a key whose values accumulate, defaults first.
  List<ConfigReader> getAllBlocks() {
    return isRoute() ? List.of(defaults, route) : List.of(route);
  }

  /// Returns false if this reads the `defaults` block itself.
  boolean isRoute() {
    return !route.equals(defaults);
  }

  RouteConfigReader getSection(String key) {
    return new RouteConfigReader(route.getSection(key), defaults.getSection(key));
  }

  <T> @Nullable T getParsed(String key, ConfigReader.ValueParser<T> parser) {
    return getEffectiveBlock(key).getParsed(key, parser);
  }

  ZoneId getZone(String key) {
    return Objects.requireNonNullElse(getParsed(key, Units::parseZone), ZoneOffset.UTC);
  }

  /// Calls `factory`, and records any exception as an error of `key`.
  <T> Optional<T> tryCreate(String key, Supplier<T> factory) {
    return Optional.ofNullable(getEffectiveBlock(key).tryParse(key, "", _ -> factory.get()));
  }
}
