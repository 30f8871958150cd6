package dev.sediment.daemon;

import module java.base;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonToken;
import dev.sediment.config.FireLensConfig;
import dev.sediment.util.ExceptionMessages;
import dev.sediment.util.InvalidInputException;
import java.net.Proxy;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Resolves the `ecs_*` record fields when Sediment is the FireLens log router of an ECS task.
final class EcsMetadataClient {
  private static final Logger LOG = LoggerFactory.getLogger(EcsMetadataClient.class);

  /// Short because the request, normally a few milliseconds, delays binding the listeners.
  private static final int TIMEOUT_MILLIS = 1_000;

  private EcsMetadataClient() {}

  /// Returns the fields to add to every record, and logs the ignored sections of `fireLensConfig`.
  static Map<String, String> resolveRecordFields(FireLensConfig fireLensConfig) {
    LOG.info("Acting as this task's FireLens log router");
    for (String section : fireLensConfig.ignoredDirectives()) {
      LOG.warn(
          "Not applied from the FireLens configuration: {}. Sediment's routes apply instead",
          section);
    }
    Map<String, String> fields = new TreeMap<>(fireLensConfig.metadataFields());
    if (!fields.isEmpty()) {
      try {
        fields.putAll(fetchTaskFields(fireLensConfig.taskMetadataUrl()));
      } catch (IOException | IllegalArgumentException e) {
        LOG.warn(
            "Using the ecs_* fields of the FireLens configuration because the task metadata request"
                + " failed: {}",
            ExceptionMessages.describe(e));
      }
    }
    return fields;
  }

  private static Map<String, String> fetchTaskFields(String endpoint) throws IOException {
    var connection = URI.create(endpoint + "/task").toURL().openConnection(Proxy.NO_PROXY);
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    Map<String, String> taskMetadata = new HashMap<>();
    try (InputStream body = connection.getInputStream();
        var parser = new JsonFactory().createParser(body)) {
      parser.nextToken();
      while (parser.nextToken() == JsonToken.FIELD_NAME) {
        String name = parser.currentName();
        parser.nextToken();
        taskMetadata.put(name, parser.getValueAsString(""));
        parser.skipChildren();
      }
    }
    if (!taskMetadata.keySet().containsAll(List.of("Cluster", "TaskARN", "Family", "Revision"))) {
      throw new InvalidInputException(
          "the response is missing Cluster, TaskARN, Family or Revision");
    }
    return Map.of(
        // Fargate returns the cluster ARN, but FireLens writes the cluster name.
        "ecs_cluster", taskMetadata.getOrDefault("Cluster", "").replaceFirst(".*/", ""),
        "ecs_task_arn", taskMetadata.getOrDefault("TaskARN", ""),
        "ecs_task_definition", taskMetadata.get("Family") + ":" + taskMetadata.get("Revision"));
  }
}
