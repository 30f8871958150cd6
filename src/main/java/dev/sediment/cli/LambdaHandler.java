package dev.sediment.cli;

import static dev.sediment.util.ExceptionMessages.describe;
import static dev.sediment.util.StringQuoter.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import com.amazonaws.services.lambda.runtime.Context;
import com.amazonaws.services.lambda.runtime.RequestStreamHandler;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sediment.config.SettingsException;
import dev.sediment.job.ConvertJob;
import dev.sediment.job.ConvertOption;
import dev.sediment.job.ConvertRequest;
import dev.sediment.job.ConvertSummary;
import dev.sediment.job.InvalidRequestException;
import dev.sediment.job.OutputTarget;
import dev.sediment.table.StoreLayout;
import dev.sediment.util.InvalidInputException;
import org.jspecify.annotations.Nullable;

/// Runs `convert` as a separate job for each object of an S3 event, so that an object is stored
/// once even if its events are repeated or batched. `SEDIMENT_OUTPUT` is the table location, and
/// variables such as `SEDIMENT_CONVERT_TIME_FIELD` supply the flags.
public final class LambdaHandler implements RequestStreamHandler {
  private static final String FLAG_PREFIX = "SEDIMENT_CONVERT_";
  private static final Pattern UNQUOTED_COMMA =
      Pattern.compile(",(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)");

  private final JsonMapper jsonMapper = new JsonMapper();
  private final Map<String, String> environment = System.getenv();

  /// Throws if an object fails or has rejects, after converting all other objects.
  @Override
  public void handleRequest(InputStream event, OutputStream response, @Nullable Context context)
      throws IOException {
    List<String> failures = new ArrayList<>();
    var rowCounts = jsonMapper.createObjectNode();
    for (JsonNode record : jsonMapper.readTree(event).path("Records")) {
      if (!record.has("s3")) {
        throw new InvalidInputException(
            "the event is not an S3 notification: a record has no s3 field");
      }
      String bucketUrl = "s3://" + record.at("/s3/bucket/name").asText() + "/";
      String objectUrl = bucketUrl + URLDecoder.decode(record.at("/s3/object/key").asText(), UTF_8);
      if (!record.path("eventName").asText("ObjectCreated").contains("ObjectCreated")
          || objectUrl.endsWith("/")) {
        continue;
      }
      try {
        ConvertSummary summary = convertObject(bucketUrl, objectUrl);
        rowCounts.put(objectUrl, summary.counts().rowCount());
        if (summary.counts().rejectCount() > 0) {
          String rejects = Plurals.formatCount(summary.counts().rejectCount(), "reject");
          throw new InvalidInputException(rejects + ", stored at " + summary.rejectsUrl());
        }
      } catch (IOException
          | SettingsException
          | InvalidRequestException
          | IllegalArgumentException e) {
        failures.add(quote(objectUrl) + ": " + describe(e));
      }
    }
    if (!failures.isEmpty()) {
      throw new InvalidInputException(String.join("; ", failures));
    }
    response.write(jsonMapper.writeValueAsBytes(Map.of("rows", rowCounts)));
  }

  /// Returns the options that `environment` specifies. A repeatable option has one value per line.
  static ConvertRequest createRequest(Map<String, String> environment)
      throws InvalidRequestException {
    Map<String, String> flags = readFlags(environment);
    Map<ConvertOption<?>, List<String>> values = new HashMap<>();
    for (ConvertOption<?> option : ConvertOption.ALL) {
      String value = flags.remove(option.flag());
      if (value != null) {
        values.put(
            option,
            switch (option.arity()) {
              case BOOLEAN, SINGLE -> List.of(value);
              case REPEATED -> value.lines().toList();
              case COMMA_SEPARATED -> value.lines().flatMap(UNQUOTED_COMMA::splitAsStream).toList();
            });
      }
    }
    flags.keySet().removeAll(Set.of("--config", "--set"));
    if (!flags.isEmpty()) {
      throw new InvalidRequestException(
          FLAG_PREFIX + "*: convert has no flag " + String.join(" or ", flags.keySet()));
    }
    return new ConvertRequest(values);
  }

  /// Maps `SEDIMENT_CONVERT_TIME_FIELD` to `--time-field`, and so on. Ignores empty variables.
  private static Map<String, String> readFlags(Map<String, String> environment)
      throws InvalidRequestException {
    Map<String, String> flags = new TreeMap<>();
    for (Map.Entry<String, String> variable : environment.entrySet()) {
      String name = variable.getKey().replace("SEDIMENT_OUTPUT", FLAG_PREFIX + "OUTPUT");
      if (name.startsWith(FLAG_PREFIX) && !variable.getValue().isEmpty()) {
        String suffix = name.substring(FLAG_PREFIX.length());
        String flag = "--" + suffix.toLowerCase(Locale.ROOT).replace('_', '-');
        if (flags.put(flag, variable.getValue()) != null) {
          throw new InvalidRequestException("more than one variable specifies " + flag);
        }
      }
    }
    return flags;
  }

  private ConvertSummary convertObject(String bucketUrl, String objectUrl)
      throws IOException, SettingsException, InvalidRequestException {
    Map<String, String> flags = readFlags(environment);
    var configFlags = new ConfigFlags();
    configFlags.configLocation = flags.get("--config");
    configFlags.assignments = flags.getOrDefault("--set", "").lines().toList();
    var out = new PrintWriter(System.out, true, UTF_8);
    var err = new PrintWriter(System.err, true, UTF_8);
    ConvertJob.InputResolver inputResolver =
        (resolver, target) -> {
          checkTarget(target, bucketUrl, objectUrl);
          return List.of(resolver.resolveObject(objectUrl));
        };
    return new ConvertRunner(createRequest(environment), out, err).run(configFlags, inputResolver);
  }

  /// Rejects a `target` that would trigger the function recursively. An event does not include the
  /// trigger's prefix, so it defaults to the object's parent prefix. An object that the function
  /// wrote is always rejected, so a wrong default cannot cause a loop.
  private void checkTarget(OutputTarget target, String bucketUrl, String objectUrl)
      throws InvalidRequestException {
    if (target instanceof OutputTarget.SingleFile || !target.getUrl().startsWith("s3://")) {
      throw new InvalidRequestException(
          "SEDIMENT_OUTPUT must be a table location in S3, but is " + quote(target.getUrl()));
    }
    String triggerPrefix = environment.get("SEDIMENT_TRIGGER_PREFIX");
    String parentUrl = objectUrl.substring(0, objectUrl.lastIndexOf('/') + 1);
    String triggerUrl = triggerPrefix == null ? parentUrl : bucketUrl + triggerPrefix;
    List<String> outputPrefixes = new ArrayList<>(List.of(target.getUrl() + "/"));
    StoreLayout.INTERNAL_PREFIXES.forEach(key -> outputPrefixes.add(target.store().getUrl(key)));
    for (String prefix : outputPrefixes) {
      if (prefix.startsWith(triggerUrl) || objectUrl.startsWith(prefix)) {
        throw new InvalidRequestException(
            "writing to %s would trigger this function again; choose an output outside %s"
                .formatted(quote(prefix), quote(triggerUrl)));
      }
    }
  }
}
