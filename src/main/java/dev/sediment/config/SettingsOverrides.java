package dev.sediment.config;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigList;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigResolveOptions;
import com.typesafe.config.ConfigUtil;
import dev.sediment.config.SettingsLoader.Flag;

/// Settings from environment variables and flags. Values are literal strings, so URLs and secrets
/// need no quoting; only lists and blocks are parsed as HOCON.
final class SettingsOverrides {
  static final String VARIABLE_PREFIX = "SEDIMENT_";

  private record SettingKey(String path, boolean structured) {}

  private final Map<String, SettingKey> keysByVariable = new TreeMap<>();
  final List<String> errors = new ArrayList<>();
  private Config config = SettingsFileLoader.EMPTY_CONFIG;

  SettingsOverrides(Config reference, Map<String, String> variables, List<Flag> flags) {
    registerVariables(reference.root(), "");
    new TreeMap<>(variables).forEach(this::addVariable);
    for (Flag flag : flags) {
      SettingKey knownKey = keysByVariable.get(toVariableName(flag.key()));
      var key = new SettingKey(flag.key(), knownKey == null || knownKey.structured());
      addOverride(flag.name(), key, flag.value());
    }
  }

  Config getConfig() {
    return config;
  }

  /// Describes the keys of `fileConfig`, within `rootKeys`, that have an override.
  List<String> describeOverriddenKeys(Config fileConfig, List<String> rootKeys) {
    List<String> messages = new ArrayList<>();
    var options = ConfigResolveOptions.defaults().setAllowUnresolved(true);
    for (var entry : config.resolve(options).entrySet()) {
      String path = entry.getKey();
      if (rootKeys.contains(ConfigUtil.splitPath(path).getFirst()) && hasPath(fileConfig, path)) {
        String origin = SettingsFileLoader.formatOrigin(entry.getValue().origin());
        messages.add(path + " in the file has no effect, because " + origin + " overrides it");
      }
    }
    return messages.stream().sorted().toList();
  }

  static boolean hasPath(Config unresolvedConfig, String path) {
    try {
      return unresolvedConfig.hasPathOrNull(path);
    } catch (ConfigException.NotResolved _) {
      // The value is a substitution.
      return true;
    }
  }

  static String toVariableName(String path) {
    return VARIABLE_PREFIX + path.toUpperCase(Locale.ROOT).replace('.', '_').replace('-', '_');
  }

  private void registerVariables(ConfigObject block, String prefix) {
    block.forEach((name, value) -> {
      String path = prefix + name;
      if (value instanceof ConfigObject childBlock && !childBlock.isEmpty()) {
        registerVariables(childBlock, path + ".");
      } else {
        boolean structured =
            value instanceof ConfigList || value instanceof ConfigObject || name.equals("listen");
        keysByVariable.put(toVariableName(path), new SettingKey(path, structured));
      }
    });
  }

  private void addVariable(String name, String value) {
    if (!name.startsWith(VARIABLE_PREFIX) || value.isEmpty()) {
      return;
    }
    SettingKey key = keysByVariable.get(name);
    if (key != null) {
      addOverride(name, key, value);
    } else {
      // Report only likely typos: Kubernetes sets SEDIMENT_PORT for a service named sediment.
      List<String> knownVariables = new ArrayList<>(keysByVariable.keySet());
      knownVariables.add(SettingsLoader.CONFIG_VARIABLE);
      knownVariables.add(SettingsLoader.DEFAULTS_VARIABLE);
      KeySuggester.findClosest(name, knownVariables)
          .filter(match -> !match.equals(name))
          .ifPresent(match -> errors.add(name + ": unknown variable; did you mean " + match + "?"));
    }
  }

  private void addOverride(String origin, SettingKey key, String value) {
    boolean isListOrBlock = key.structured() && value.matches("(?s)\\s*(\\[.*]|\\{.*})\\s*");
    try {
      String path = ConfigUtil.joinPath(ConfigUtil.splitPath(key.path()));
      String source = path + " = " + (isListOrBlock ? value : ConfigUtil.quoteString(value));
      var options = ConfigParseOptions.defaults().setOriginDescription(origin);
      config = ConfigFactory.parseString(source, options).withFallback(config);
    } catch (ConfigException e) {
      // Omit the parser's message: it quotes the value, which may contain a password.
      String reason =
          e instanceof ConfigException.BadPath
              ? "is not a valid key"
              : "has an invalid list or block; enclose its strings in double quotes";
      errors.add(origin + ": " + quote(key.path()) + " " + reason);
    }
  }
}
