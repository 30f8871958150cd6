package dev.sediment.config;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigIncludeContext;
import com.typesafe.config.ConfigIncluder;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigOrigin;
import com.typesafe.config.ConfigParseOptions;
import dev.sediment.config.SettingsDocuments.DocumentUnavailableException;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// Loads the settings file and the files it references, from the file system or S3.
final class SettingsFileLoader {
  /// The origin of the values in reference.conf.
  static final String BUILT_IN_ORIGIN = "settings";

  static final Config EMPTY_CONFIG = ConfigFactory.empty(BUILT_IN_ORIGIN);

  private static final int MAX_INCLUDE_DEPTH = 10;
  static final Pattern SECRET_KEY_PATTERN =
      Pattern.compile("(?i)shared.?key|password|secret|token");

  /// The content of each parsed file, keyed by its origin description.
  private final Map<String, String> contentsByFile = new HashMap<>();

  private final SettingsDocuments documents;
  private @Nullable ObjectStoreFactory storeFactory;
  private String defaultsFile = BUILT_IN_ORIGIN;

  SettingsFileLoader(SettingsDocuments documents) {
    this.documents = documents;
  }

  /// Sets the factory for subsequent S3 reads. The caller closes it.
  void setStoreFactory(@Nullable ObjectStoreFactory storeFactory) {
    this.storeFactory = storeFactory;
  }

  /// Formats `origin` as a file and line, an environment variable or a flag.
  static String formatOrigin(ConfigOrigin origin) {
    // For a merged value, the first origin has precedence.
    return origin
        .description()
        .replaceFirst("^merge of (.*?),.*", "$1")
        .replaceFirst("^(--[a-z-]+|SEDIMENT_\\w+|" + BUILT_IN_ORIGIN + "): [\\d-]+$", "$1")
        .replaceFirst(": (\\d+)(-\\d+)?$", ":$1");
  }

  Config parse(String url) throws SettingsException {
    try {
      return parseFile(url, url, 0);
    } catch (UncheckedIOException | IllegalArgumentException e) {
      throw e.getCause() instanceof DocumentUnavailableException
          ? SettingsException.ofTransient(List.of(describe(e)))
          : new SettingsException(describe(e));
    } catch (ConfigException e) {
      throw toSettingsException(e);
    }
  }

  /// Like [#parse], but marks the file's values as defaults.
  Config parseDefaults(String url) throws SettingsException {
    defaultsFile = url;
    return parse(url);
  }

  boolean isDefault(ConfigOrigin origin) {
    return List.of(BUILT_IN_ORIGIN, defaultsFile).contains(getFileName(origin));
  }

  /// Returns true if a truncation of the settings file or an include can be valid. That of a file
  /// in braces, such as JSON, is a syntax error unless it is empty.
  boolean mayBeTruncated() {
    return contentsByFile.entrySet().stream()
        .filter(file -> !file.getKey().equals(defaultsFile))
        .anyMatch(file -> !file.getValue().stripLeading().startsWith("{"));
  }

  /// Translates a parser error, replacing its message if it could contain a secret.
  SettingsException toSettingsException(ConfigException e) {
    ConfigOrigin origin = e.origin();
    if (origin == null) {
      return new SettingsException(describe(e));
    }
    List<String> lines = contentsByFile.getOrDefault(getFileName(origin), "").lines().toList();
    int lineNumber = Math.clamp(origin.lineNumber(), 0, lines.size());
    String contextLines = String.join("\n", lines.subList(Math.max(0, lineNumber - 3), lineNumber));
    String message =
        SECRET_KEY_PATTERN.matcher(contextLines).find()
            ? "invalid syntax or substitution; enclose secrets in double quotes, and set all"
                + " referenced variables"
            : describe(e).replace(origin.description() + ": ", "");
    if (e instanceof ConfigException.UnresolvedSubstitution) {
      message += "; for a placeholder of a route, enclose the whole value in double quotes";
    }
    return new SettingsException(formatOrigin(origin) + ": " + message);
  }

  /// Resolves `name` against the file of `origin`; unchanged if from a flag or variable.
  String resolve(String name, ConfigOrigin origin) {
    String file = getFileName(origin);
    return contentsByFile.containsKey(file) ? resolveSibling(file, name) : name;
  }

  String readFile(String url) throws IOException {
    String fileContent;
    if (ObjectStoreFactory.isS3(ObjectStoreFactory.validateUrl(url))) {
      ObjectStoreFactory factory = storeFactory;
      if (factory == null) {
        throw new InvalidInputException(quote(url) + " can only be included by a file in S3");
      }
      fileContent = documents.readRemote(url, factory, () -> factory.readString(url));
    } else if (Files.isDirectory(Path.of(url))) {
      throw new InvalidInputException(quote(url) + " is a directory, not a file");
    } else {
      fileContent =
          documents.readLocal(url, () -> new String(Files.readAllBytes(Path.of(url)), UTF_8));
    }
    return fileContent.startsWith("\uFEFF") ? fileContent.substring(1) : fileContent;
  }

  private static String getFileName(ConfigOrigin origin) {
    return formatOrigin(origin).replaceFirst(":\\d+$", "");
  }

  private static String resolveSibling(String file, String name) {
    if (ObjectStoreFactory.isS3(name) || Path.of(name).isAbsolute()) {
      return name;
    } else if (ObjectStoreFactory.isS3(file)) {
      return "s3://" + Path.of(file.substring("s3://".length())).resolveSibling(name).normalize();
    }
    return Path.of(file).resolveSibling(name).toString();
  }

  /// `url` is included by `rootUrl` through `depth` nested includes.
  private Config parseFile(String url, String rootUrl, int depth) {
    try {
      if (depth > MAX_INCLUDE_DEPTH) {
        throw new InvalidInputException(
            quote(rootUrl) + " has cyclic or too deeply nested includes");
      }
      String fileContent = readFile(url);
      contentsByFile.put(url, fileContent);
      var includer =
          new StrictIncluder(name -> parseFile(resolveSibling(url, name), rootUrl, depth + 1));
      return ConfigFactory.parseString(
          fileContent,
          ConfigParseOptions.defaults().setOriginDescription(url).setIncluder(includer));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /// Unlike HOCON's default includer, fails on a missing file.
  private record StrictIncluder(Function<String, Config> parser) implements ConfigIncluder {
    @Override
    public ConfigObject include(ConfigIncludeContext context, String name) {
      return parser.apply(name).root();
    }

    @Override
    public ConfigIncluder withFallback(ConfigIncluder fallback) {
      return this;
    }
  }
}
