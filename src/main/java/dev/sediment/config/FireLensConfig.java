package dev.sediment.config;

import static dev.sediment.util.StringQuoter.quote;

import module java.base;

import dev.sediment.receiver.Endpoint;
import org.jspecify.annotations.Nullable;

/// The configuration that ECS generates for a task's log router, in Fluent Bit or Fluentd syntax
/// depending on the task definition.
///
/// @param taskMetadataUrl the URL of the task metadata endpoint
/// @param endpoints Docker's socket for container output, and TCP ports for application loggers
/// @param metadataFields the fields to add to each record; empty if the task disables log metadata
/// @param ignoredDirectives outputs, filters and includes, without their options, which contain
///   secrets
public record FireLensConfig(
    String taskMetadataUrl,
    List<Endpoint> endpoints,
    Map<String, String> metadataFields,
    List<String> ignoredDirectives) {

  private static final Pattern SECTION_HEADER =
      Pattern.compile("(?i)\\[(\\w+)]|<(source|filter|match)\\s*(.*)>|@(include)\\s+(.*)");
  private static final Set<String> METADATA_FIELDS =
      Set.of("ecs_cluster", "ecs_task_arn", "ecs_task_definition", "ec2_instance_id");

  /// A section with lower-case keys, including the keys of its nested sections.
  private record Block(String kind, Map<String, String> values) {
    String getValue(String fluentBitKey, String fluentdKey, String defaultValue) {
      return values.getOrDefault(fluentBitKey, values.getOrDefault(fluentdKey, defaultValue));
    }
  }

  /// Returns null unless this runs in an ECS task and a generated configuration is mounted.
  static @Nullable FireLensConfig loadIfPresent(
      ConfigReader root, @Nullable String taskMetadataUrl) {
    String key = "firelens-files";
    for (String file : root.getStringList(key)) {
      if (taskMetadataUrl != null && Files.exists(Path.of(file))) {
        return root.tryParse(key, file, _ -> parse(taskMetadataUrl, Path.of(file)));
      }
    }
    return null;
  }

  /// Returns true if the task has Docker's socket and no TCP port. ECS generates that in `host`
  /// network mode, where all tasks of an instance share its ports.
  boolean isSocketOnly() {
    return !endpoints.isEmpty()
        && endpoints.stream().allMatch(endpoint -> endpoint.socketPath() != null);
  }

  /// Always includes Docker's socket. The task's endpoints replace only default endpoints.
  List<Endpoint> resolveListenEndpoints(List<Endpoint> configuredEndpoints, boolean isDefault) {
    if (isDefault && !endpoints.isEmpty()) {
      return endpoints.stream().distinct().toList();
    }
    var resolvedEndpoints = new LinkedHashSet<>(endpoints);
    resolvedEndpoints.removeIf(endpoint -> endpoint.socketPath() == null);
    resolvedEndpoints.addAll(configuredEndpoints);
    return List.copyOf(resolvedEndpoints);
  }

  private static FireLensConfig parse(String taskMetadataUrl, Path file) throws IOException {
    List<Endpoint> endpoints = new ArrayList<>();
    Map<String, String> metadataFields = new LinkedHashMap<>();
    List<String> ignoredDirectives = new ArrayList<>();
    for (Block block : parseBlocks(Files.readString(file))) {
      String plugin = block.getValue("name", "@type", "");
      String match = block.values().getOrDefault("match", "");
      String description = quote(plugin) + " for " + quote(match);
      switch (block.kind()) {
        case "input", "source" -> {
          if (plugin.equals("forward") || plugin.equals("unix")) {
            endpoints.add(parseEndpoint(block));
          }
        }
        case "filter" -> {
          block.values().keySet().retainAll(METADATA_FIELDS);
          metadataFields.putAll(block.values());
          if (block.values().isEmpty()) {
            ignoredDirectives.add("filter " + description);
          }
        }
        case "output", "match" -> {
          if (!match.equals("firelens-healthcheck")) {
            ignoredDirectives.add("output " + description);
          }
        }
        case "include" -> ignoredDirectives.add("included file " + quote(match));
        default -> {}
      }
    }
    return new FireLensConfig(taskMetadataUrl, endpoints, metadataFields, ignoredDirectives);
  }

  private static Endpoint parseEndpoint(Block input) {
    String socketPath = input.getValue("unix_path", "path", "");
    if (!socketPath.isEmpty()) {
      return new Endpoint("", 0, Path.of(socketPath));
    }
    int port = Integer.parseInt(input.values().getOrDefault("port", "24224"));
    return new Endpoint(input.getValue("listen", "bind", "0.0.0.0"), port);
  }

  private static List<Block> parseBlocks(String content) {
    List<Block> blocks = new ArrayList<>();
    for (String line : content.lines().map(String::strip).toList()) {
      Matcher header = SECTION_HEADER.matcher(line);
      String[] tokens = line.replaceFirst("(?i)^Record\\s+", "").split("\\s+", 2);
      if (header.matches()) {
        String kind = getFirstGroup(header, 1, 2, 4).toLowerCase(Locale.ROOT);
        String match = getFirstGroup(header, 3, 5);
        blocks.add(new Block(kind, new LinkedHashMap<>(Map.of("match", match))));
      } else if (tokens.length == 2 && !blocks.isEmpty()) {
        blocks.getLast().values().put(tokens[0].toLowerCase(Locale.ROOT), tokens[1]);
      }
    }
    return blocks;
  }

  /// Returns the first of `groups` that took part in the match, or an empty string.
  private static String getFirstGroup(Matcher match, int... groups) {
    Stream<String> values = IntStream.of(groups).mapToObj(match::group);
    return values.filter(Objects::nonNull).findFirst().orElse("");
  }
}
