package dev.sediment.config;

import module java.base;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigList;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigValue;
import dev.sediment.config.SettingsLoader.GlueTableLoader;
import org.jspecify.annotations.Nullable;

/// The result of reading a running daemon's settings again.
public final class SettingsRevision {
  /// The top-level keys that a reload applies. The others keep their values until a restart.
  private static final List<String> RELOADABLE_KEYS =
      List.of("routes", "defaults", "security", "reload-interval");

  private static final String BEARER_TOKENS_KEY = "security.bearer-tokens";

  final Settings settings;
  final SettingsDocuments documents;
  private final List<String> restartKeys;
  private final List<String> overrideWarnings;

  private SettingsRevision(
      Settings settings,
      SettingsDocuments documents,
      List<String> restartKeys,
      List<String> overrideWarnings) {
    this.settings = settings;
    this.documents = documents;
    this.restartKeys = restartKeys;
    this.overrideWarnings = overrideWarnings;
  }

  /// Reads every document again, under the same flags and variables. The keys that need a restart
  /// are validated too, so that the restart succeeds.
  ///
  /// @throws SettingsException if a document is invalid or unavailable
  static SettingsRevision load(
      SettingsLoader baseLoader, GlueTableLoader tableLoader, Settings currentSettings)
      throws SettingsException {
    var documents = SettingsDocuments.createOnline(Map.of(), 1);
    SettingsLoader loader = baseLoader.withDocuments(documents);
    Settings settings = loader.loadSettings(tableLoader);
    Config newConfig = settings.routeSource().getConfig();
    Config effectiveConfig = currentSettings.routeSource().getConfig();
    for (String key : RELOADABLE_KEYS) {
      effectiveConfig = effectiveConfig.withValue(key, newConfig.root().get(key));
    }
    if (removesTokensWithListener(currentSettings.daemon(), settings.daemon())) {
      ConfigValue tokens = currentSettings.routeSource().getConfig().getValue(BEARER_TOKENS_KEY);
      effectiveConfig = effectiveConfig.withValue(BEARER_TOKENS_KEY, tokens);
    }
    List<String> restartKeys = findChangedKeys(effectiveConfig, newConfig);
    if (!restartKeys.isEmpty()) {
      loader.setMergedConfig(effectiveConfig);
      settings = loader.loadSettings(tableLoader);
    }
    return new SettingsRevision(
        settings, documents, restartKeys, loader.describeOverriddenKeys(RELOADABLE_KEYS));
  }

  /// Returns the keys whose new values apply only after a restart.
  public List<String> getRestartKeys() {
    return restartKeys;
  }

  /// Returns a message for each reloadable key of the file that a flag or variable overrides.
  public List<String> getOverrideWarnings() {
    return overrideWarnings;
  }

  public boolean hasSameDocuments(SettingsRevision other) {
    return documents.getContents().equals(other.documents.getContents());
  }

  /// Returns the reloadable keys that a truncated file would explain: those that the file of
  /// `currentSettings` sets and this one lacks, and the lists that `+=` no longer extends as far.
  public List<String> findMissingKeys(Settings currentSettings) {
    RouteSource oldSource = currentSettings.routeSource();
    RouteSource newSource = settings.routeSource();
    if (!newSource.mayBeTruncated()) {
      return List.of();
    }
    List<String> missingKeys = new ArrayList<>();
    for (String key : listReloadablePaths(oldSource.getConfig())) {
      ConfigValue oldValue = findValue(oldSource.getConfig(), key);
      ConfigValue newValue = findValue(newSource.getConfig(), key);
      boolean isShorter =
          oldValue instanceof ConfigList oldList
              && newValue instanceof ConfigList newList
              && newList.size() < oldList.size();
      if (oldSource.isSetInFile(key)
          && !Objects.equals(oldValue, newValue)
          && (!newSource.isSetInFile(key) || (isShorter && oldSource.hasListAppends(key)))) {
        missingKeys.add(key);
      }
    }
    return List.copyOf(missingKeys);
  }

  /// Returns true if `next` has no bearer tokens and lacks an HTTP endpoint that they protect. That
  /// endpoint stays bound until a restart, so it must keep them.
  private static boolean removesTokensWithListener(DaemonSettings current, DaemonSettings next) {
    return !current.forward().security().bearerTokens().isEmpty()
        && next.forward().security().bearerTokens().isEmpty()
        && !next.httpEndpoints().containsAll(current.httpEndpoints());
  }

  /// Returns [#RELOADABLE_KEYS], with each block replaced by its keys.
  private static List<String> listReloadablePaths(Config config) {
    return RELOADABLE_KEYS.stream()
        .flatMap(key ->
            config.root().get(key) instanceof ConfigObject block
                ? block.keySet().stream().map(name -> key + "." + name)
                : Stream.of(key))
        .sorted()
        .toList();
  }

  private static @Nullable ConfigValue findValue(Config config, String path) {
    return config.hasPath(path) ? config.getValue(path) : null;
  }

  private static List<String> findChangedKeys(Config oldConfig, Config newConfig) {
    Set<Map.Entry<String, ConfigValue>> oldEntries = oldConfig.entrySet();
    Set<Map.Entry<String, ConfigValue>> newEntries = newConfig.entrySet();
    return Stream.concat(oldEntries.stream(), newEntries.stream())
        .filter(entry -> !oldEntries.contains(entry) || !newEntries.contains(entry))
        .map(Map.Entry::getKey)
        .distinct()
        .sorted()
        .toList();
  }
}
