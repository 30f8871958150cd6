package dev.sediment.bench;

import module java.base;

import dev.sediment.receiver.Endpoint;
import dev.sediment.testing.S3Endpoint;

/// A program that converts the forward protocol to Parquet, with a production-like configuration.
enum DaemonUnderTest {
  DECLARED("Sediment, declared") {
    @Override
    List<String> buildCommand(BenchmarkEnvironment environment, Workload workload)
        throws IOException {
      List<String> command = INFERRED.buildCommand(environment, workload);
      command.addAll(
          List.of("--schema", environment.writeFile("schema.avsc", workload.getAvroSchema())));
      return command;
    }
  },

  INFERRED("Sediment, inferred") {
    @Override
    List<String> buildCommand(BenchmarkEnvironment environment, Workload workload) {
      List<String> command =
          new ArrayList<>(
              List.of(SEDIMENT_LAUNCHER, "run", "--output", environment.getOutputLocation()));
      command.addAll(
          List.of("--listen", environment.getEndpoint().toString(), "--admin", "127.0.0.1:0"));
      // The sender can build a backlog that the default timeout is too short to drain.
      command.addAll(List.of("--set", "shutdown-timeout=1h"));
      return command;
    }
  },

  /// Another build of Sediment, to detect a regression within one run.
  OTHER_BUILD("Sediment, other build, inferred") {
    @Override
    List<String> buildCommand(BenchmarkEnvironment environment, Workload workload)
        throws IOException {
      List<String> command = INFERRED.buildCommand(environment, workload);
      command.set(0, System.getenv(name()));
      return command;
    }
  },

  FLUENT_BIT("Fluent Bit") {
    @Override
    List<String> buildCommand(BenchmarkEnvironment environment, Workload workload)
        throws IOException {
      return buildInputCommand(environment, "forward");
    }

    @Override
    List<String> buildHttpCommand(BenchmarkEnvironment environment) throws IOException {
      return buildInputCommand(environment, "opentelemetry");
    }

    private List<String> buildInputCommand(BenchmarkEnvironment environment, String inputName)
        throws IOException {
      Endpoint endpoint = environment.getEndpoint();
      String settings =
          """
          [SERVICE]
              flush            1
              log_level        warn
              storage.path     storage
          [INPUT]
              name             %s
              listen           127.0.0.1
              %s
              storage.type     filesystem
          [OUTPUT]
              name             s3
              match            *
              endpoint         %s
              bucket           %s
              store_dir        staging
              format           parquet
              compression      zstd
              use_put_object   on
              total_file_size  50M
              s3_key_format    /$TAG/$UUID.parquet
              retry_limit      no_limits
          """
              .formatted(
                  inputName,
                  endpoint.socketPath() == null
                      ? "port " + endpoint.port()
                      : "unix_path " + endpoint.socketPath(),
                  environment.getS3Endpoint(),
                  environment.getBucket());
      return List.of(
          System.getenv(name()), "-c", environment.writeFile("fluent-bit.conf", settings));
    }

    @Override
    List<String> buildSidecarCommand(BenchmarkEnvironment environment, Workload workload)
        throws IOException {
      List<String> command = buildCommand(environment, workload);
      Files.writeString(
          Path.of(command.getLast()), "    upload_timeout 1m\n", StandardOpenOption.APPEND);
      return command;
    }
  },

  FLUENTD("Fluentd, columnify") {
    @Override
    List<String> buildCommand(BenchmarkEnvironment environment, Workload workload)
        throws IOException {
      String settings =
          """
          <source>
            @type forward
            bind 127.0.0.1
            port %s
          </source>
          <match %s>
            @type s3
            s3_endpoint %s
            s3_bucket %s
            aws_key_id %s
            aws_sec_key %s
            force_path_style true
            check_object false
            s3_object_key_format ${chunk_id}.parquet
            store_as parquet
            <compress>
              schema_file %s
              parquet_compression_codec zstd
              parquet_page_size 1m
            </compress>
            <format>
              @type msgpack
            </format>
            <buffer time>
              @type file
              path buffer
              timekey 1h
              chunk_limit_size 32m
              flush_mode interval
              flush_interval 5m
              flush_at_shutdown true
            </buffer>
          </match>
          """
              .formatted(
                  environment.getEndpoint().port(),
                  workload.getTag(),
                  environment.getS3Endpoint(),
                  environment.getBucket(),
                  S3Endpoint.ACCESS_KEY,
                  S3Endpoint.SECRET_KEY,
                  environment.writeFile("schema.avsc", workload.getColumnifySchema()));
      // The plugin looks for columnify on PATH.
      String path = Path.of(System.getenv("COLUMNIFY")).getParent() + ":" + System.getenv("PATH");
      String file = environment.writeFile("fluentd.conf", settings);
      return List.of("env", "PATH=" + path, System.getenv(name()), "--no-supervisor", "-c", file);
    }
  };

  static final String SEDIMENT_LAUNCHER = Path.of("bin/sediment").toAbsolutePath().toString();

  private final String label;

  DaemonUnderTest(String label) {
    this.label = label;
  }

  abstract List<String> buildCommand(BenchmarkEnvironment environment, Workload workload)
      throws IOException;

  /// Like [#buildCommand], with a delivery each minute.
  List<String> buildSidecarCommand(BenchmarkEnvironment environment, Workload workload)
      throws IOException {
    List<String> command = buildCommand(environment, workload);
    command.addAll(List.of("--set", "buffer.flush-interval=1m"));
    return command;
  }

  /// Like [#buildCommand], with an OTLP/HTTP receiver on the environment's endpoint.
  List<String> buildHttpCommand(BenchmarkEnvironment environment) throws IOException {
    List<String> command = buildCommand(environment, Workload.ACCESS);
    command.set(command.indexOf("--listen") + 1, "127.0.0.1:0");
    command.addAll(List.of("--set", "http.listen=" + environment.getEndpoint()));
    return command;
  }

  boolean needsSchema() {
    return this == DECLARED || this == FLUENTD;
  }

  boolean isBaseline() {
    return this == FLUENT_BIT || this == FLUENTD;
  }

  /// Returns false if an environment variable that locates the program is not set.
  boolean isInstalled() {
    return switch (this) {
      case DECLARED, INFERRED -> true;
      case OTHER_BUILD, FLUENT_BIT -> System.getenv(name()) != null;
      case FLUENTD -> System.getenv(name()) != null && System.getenv("COLUMNIFY") != null;
    };
  }

  /// Stops the daemon after it has delivered all events. A baseline would leave its backlog on disk
  /// if stopped earlier.
  ResourceUsage drainAndStop(MeasuredProcess process) throws IOException, InterruptedException {
    if (isBaseline()) {
      process.awaitIdle();
    }
    return process.stop();
  }

  String getLabel() {
    return label;
  }
}
