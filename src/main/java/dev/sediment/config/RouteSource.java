package dev.sediment.config;

import static dev.sediment.config.SettingsFileLoader.SECRET_KEY_PATTERN;

import module java.base;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigList;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigUtil;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueType;
import dev.sediment.catalog.GlueTableName;
import dev.sediment.store.ObjectStoreFactory;

/// The resolved `defaults` and `routes` of one load of the settings, from which [RoutesFile] lets
/// another process build the same router.
public final class RouteSource {
  /// The blocks of a route whose keys are field names, and so never name a credential.
  private static final Set<String> FIELD_BLOCKS = Set.of("add", "rename", "types");

  /// A shorter credential, such as `password`, may be part of a pattern by coincidence.
  private static final int MIN_EMBEDDED_SECRET_LENGTH = 12;

  /// Routes as HOCON, and the schemas that they reference by absolute path or URL.
  ///
  /// @param masksCredential true if a `mask` pattern contains a credential, so that `text` must not
  ///   be stored
  record Rendering(String text, Map<String, String> schemasByUrl, boolean masksCredential) {}

  private final Config config;
  private final Config fileConfig;
  private final SettingsFileLoader fileLoader;
  private final SettingsDocuments documents;
  private final Map<String, String> variables;

  RouteSource(
      Config config,
      Config fileConfig,
      SettingsFileLoader fileLoader,
      SettingsDocuments documents,
      Map<String, String> variables) {
    this.config = config;
    this.fileConfig = fileConfig;
    this.fileLoader = fileLoader;
    this.documents = documents;
    this.variables = variables;
  }

  /// Returns all resolved keys, including credentials.
  Config getConfig() {
    return config;
  }

  /// Returns true if the settings file or one of its includes sets `path`, even to null.
  boolean isSetInFile(String path) {
    return SettingsOverrides.hasPath(fileConfig, path);
  }

  /// See [SettingsFileLoader#mayBeTruncated].
  boolean mayBeTruncated() {
    return fileLoader.mayBeTruncated();
  }

  /// Returns true if a document may extend the list at `path` with `+=`.
  boolean hasListAppends(String path) {
    var pattern = Pattern.compile(ConfigUtil.splitPath(path).getLast() + "\"?\\s*\\+=");
    return documents.getContents().values().stream().anyMatch(pattern.asPredicate());
  }

  /// Omits the keys that name a credential.
  Rendering render() {
    var renderer = new Renderer();
    renderer.writeObject(
        config.withOnlyPath("defaults").withFallback(config.withOnlyPath("routes")).root(), false);
    return new Rendering(
        renderer.text.toString(),
        renderer.schemasByUrl,
        containsCredential(renderer.maskPatterns, renderer.omittedSecrets));
  }

  private boolean containsCredential(List<String> patterns, List<String> routeSecrets) {
    if (patterns.isEmpty()) {
      return false;
    }
    List<String> secrets = new ArrayList<>(routeSecrets);
    collectSecrets("", variables, secrets);
    collectSecrets("", config.getValue("security").unwrapped(), secrets);
    collectSecrets("", config.getValue("catalog").unwrapped(), secrets);
    for (String secret : secrets) {
      boolean isLong = secret.length() >= MIN_EMBEDDED_SECRET_LENGTH;
      if (patterns.stream()
          .anyMatch(text -> isLong ? text.contains(secret) : text.equals(secret))) {
        return true;
      }
    }
    return false;
  }

  private static void collectSecrets(String key, Object value, List<String> secrets) {
    switch (value) {
      case Map<?, ?> map ->
          map.forEach((name, item) -> collectSecrets(name.toString(), item, secrets));
      case List<?> list -> list.forEach(item -> collectSecrets(key, item, secrets));
      case String text when SECRET_KEY_PATTERN.matcher(key).find() -> secrets.add(text);
      case null, default -> {}
    }
  }

  private final class Renderer {
    final StringBuilder text = new StringBuilder();
    final Map<String, String> schemasByUrl = new TreeMap<>();
    final List<String> maskPatterns = new ArrayList<>();
    final List<String> omittedSecrets = new ArrayList<>();

    /// Writes one key per line in the original order, which `rename` and `add` depend on.
    void writeObject(ConfigObject object, boolean hasFieldKeys) {
      text.append("{\n");
      for (String key : ConfigReader.sortKeys(object)) {
        ConfigValue value = Objects.requireNonNull(object.get(key));
        if (hasFieldKeys || !SECRET_KEY_PATTERN.matcher(key).find()) {
          text.append(ConfigUtil.quoteString(key)).append(':');
          writeValue(hasFieldKeys ? "" : key, value, hasFieldKeys || FIELD_BLOCKS.contains(key));
          text.append('\n');
        } else {
          collectSecrets(key, value.unwrapped(), omittedSecrets);
        }
      }
      text.append('}');
    }

    private void writeValue(String key, ConfigValue value, boolean hasFieldKeys) {
      switch (value) {
        case ConfigObject object -> writeObject(object, hasFieldKeys);
        case ConfigList list -> {
          text.append("[\n");
          for (ConfigValue item : list) {
            writeValue(key, item, hasFieldKeys);
            text.append('\n');
          }
          text.append(']');
        }
        default ->
            text.append(
                value.valueType() == ConfigValueType.NULL ? "null" : renderScalar(key, value));
      }
    }

    private String renderScalar(String key, ConfigValue value) {
      // Unlike `render`, this keeps the digits of a number as they were written.
      String rawValue = value.atKey("value").getString("value");
      if (key.equals("schema")) {
        return ConfigUtil.quoteString(recordSchema(rawValue, value));
      } else if (key.equals("mask")) {
        maskPatterns.add(rawValue);
      }
      return value.valueType() == ConfigValueType.STRING
          ? ConfigUtil.quoteString(rawValue)
          : rawValue;
    }

    /// Returns a reference to the schema that does not depend on the working directory.
    private String recordSchema(String name, ConfigValue value) {
      boolean isGlueTable = GlueTableName.isGlueUrl(name);
      String url = isGlueTable ? name : fileLoader.resolve(name, value.origin());
      boolean isRemote = isGlueTable || ObjectStoreFactory.isS3(url);
      String absoluteUrl = isRemote ? url : Path.of(url).toAbsolutePath().toString();
      String content = documents.getContents().get(url);
      if (content != null) {
        schemasByUrl.put(absoluteUrl, content);
      }
      return absoluteUrl;
    }
  }
}
