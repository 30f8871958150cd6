package dev.sediment.catalog.glue;

import module java.base;

import dev.sediment.catalog.QueryEngines;
import dev.sediment.testing.Polling;
import dev.sediment.testing.S3Endpoint;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.glue.GlueClient;

/// Runs moto's Glue mock as a child process on loopback.
final class MotoServer implements AutoCloseable {
  final String endpoint;
  final GlueClient glueClient;

  private final Process process;
  private final Path logFile;

  MotoServer(Path directory) throws IOException {
    logFile = directory.resolve("moto.log");
    process =
        QueryEngines.createProcessBuilder(
                directory,
                List.of(QueryEngines.getEnvironmentDirectory() + "/bin/moto_server"),
                "-H",
                "127.0.0.1",
                "-p",
                "0")
            .redirectErrorStream(true)
            .redirectOutput(logFile.toFile())
            .start();
    Pattern addressPattern = Pattern.compile("Running on (http://127.0.0.1:\\d+)\\s");
    Polling.waitUntil(
        "moto to start", () -> addressPattern.matcher(Files.readString(logFile)).find());
    endpoint =
        addressPattern
            .matcher(Files.readString(logFile))
            .results()
            .findFirst()
            .orElseThrow()
            .group(1);
    glueClient =
        GlueClient.builder()
            .endpointOverride(URI.create(endpoint))
            .region(Region.of(S3Endpoint.REGION))
            .credentialsProvider(
                StaticCredentialsProvider.create(
                    AwsBasicCredentials.create(S3Endpoint.ACCESS_KEY, S3Endpoint.SECRET_KEY)))
            .build();
  }

  long getRequestCount() throws IOException {
    return Files.readAllLines(logFile).stream().filter(line -> line.contains("POST /")).count();
  }

  void awaitIdle() throws IOException, InterruptedException {
    for (long previousCount = -1; previousCount != getRequestCount(); Thread.sleep(1000)) {
      previousCount = getRequestCount();
    }
  }

  @Override
  public void close() {
    glueClient.close();
    process.destroyForcibly().onExit().join();
  }
}
