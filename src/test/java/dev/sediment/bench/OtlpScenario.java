package dev.sediment.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

import dev.sediment.bench.LoadGenerator.Latency;
import dev.sediment.receiver.Endpoint;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;

/// Measures Sediment's HTTP receiver at full load, beside Fluent Bit's `opentelemetry` input.
record OtlpScenario(BenchmarkContext context, Pattern labelFilter) {
  /// The default batch size of OpenTelemetry's SDKs.
  private static final int RECORDS_PER_REQUEST = 512;

  private static final int MAX_DISTINCT_REQUESTS =
      InputCache.MAX_DISTINCT_RECORDS / RECORDS_PER_REQUEST;

  private enum Encoding {
    PROTOBUF("OTLP protobuf", "/v1/logs", "application/x-protobuf"),
    PROTOBUF_GZIP("OTLP protobuf, gzip", "/v1/logs", "application/x-protobuf"),
    JSON("OTLP JSON", "/v1/logs", "application/json"),
    JSON_LINES("JSON Lines of access records", "/access", "application/x-ndjson");

    final String label;
    final String path;
    final String contentType;

    Encoding(String label, String path, String contentType) {
      this.label = label;
      this.path = path;
      this.contentType = contentType;
    }
  }

  void run(long recordCount) throws Exception {
    context
        .report()
        .writeTableHeader(
            "HTTP at full load, %,d records".formatted(recordCount),
            "Requests",
            "Program",
            "Records per CPU-second",
            "Records per second",
            "Peak RSS, MiB",
            "Bytes per record",
            "Median response, ms");
    for (Encoding encoding : Encoding.values()) {
      for (DaemonUnderTest daemon : context.daemons()) {
        boolean isApplicable =
            !daemon.needsSchema() && (!daemon.isBaseline() || encoding == Encoding.PROTOBUF);
        if (isApplicable && labelFilter.matcher(encoding.label).find()) {
          measureRow(daemon, encoding, recordCount);
        }
      }
    }
  }

  private void measureRow(DaemonUnderTest daemon, Encoding encoding, long recordCount)
      throws Exception {
    List<Path> bodyFiles = getBodyFiles(encoding, recordCount);
    Measurement measurement =
        context.measureMedian(() -> {
          try (BenchmarkEnvironment environment = context.createEnvironment();
              MeasuredProcess process =
                  environment.launchProcess(daemon.buildHttpCommand(environment))) {
            process.awaitListening(environment.getEndpoint());
            Latency latency = sendRequests(environment.getEndpoint(), encoding, bodyFiles);
            ResourceUsage usage = daemon.drainAndStop(process);
            double bytesPerRow = environment.measureBytesPerRow(recordCount);
            return new Measurement(recordCount, usage, bytesPerRow, latency);
          }
        });
    context
        .report()
        .writeRow(
            encoding.label,
            daemon.getLabel(),
            measurement.getRowsPerCpuSecond(),
            measurement.getRowsPerSecond(),
            measurement.usage().peakMebibytes(),
            measurement.bytesPerRow(),
            measurement.latency().medianMillis());
  }

  /// Returns files of length-prefixed bodies, with `recordCount` records in all.
  private List<Path> getBodyFiles(Encoding encoding, long recordCount) throws IOException {
    int cycleRecordCount = MAX_DISTINCT_REQUESTS * RECORDS_PER_REQUEST;
    List<Path> files = new ArrayList<>();
    for (long remaining = recordCount; remaining > 0; remaining -= cycleRecordCount) {
      int fileRecordCount = (int) Math.min(remaining, cycleRecordCount);
      files.add(
          context
              .getInputCache()
              .getOrWriteFile(
                  "http-" + encoding.name().toLowerCase(Locale.ROOT) + "-" + fileRecordCount,
                  out -> writeBodies(encoding, fileRecordCount, out)));
    }
    return files;
  }

  private static void writeBodies(Encoding encoding, int recordCount, DataOutputStream out)
      throws IOException {
    Iterator<?> accessRecords = Workload.ACCESS.generateRecords(recordCount).iterator();
    for (int start = 0; start < recordCount; start += RECORDS_PER_REQUEST) {
      int end = Math.min(recordCount, start + RECORDS_PER_REQUEST);
      var body = new ByteArrayOutputStream();
      switch (encoding) {
        case PROTOBUF -> OtlpRequestGenerator.createRequest(start, end).writeTo(body);
        case PROTOBUF_GZIP -> {
          try (var gzip = new GZIPOutputStream(body)) {
            OtlpRequestGenerator.createRequest(start, end).writeTo(gzip);
          }
        }
        case JSON -> {
          var json = OtlpRequestGenerator.toJson(OtlpRequestGenerator.createRequest(start, end));
          body.write(json.toString().getBytes(UTF_8));
        }
        case JSON_LINES -> {
          for (int index = start; index < end; index++) {
            body.write((accessRecords.next() + "\n").getBytes(UTF_8));
          }
        }
      }
      out.writeInt(body.size());
      body.writeTo(out);
    }
  }

  /// Sends one request at a time over one connection, as an SDK does.
  private static Latency sendRequests(Endpoint server, Encoding encoding, List<Path> bodyFiles)
      throws IOException, InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://" + server + encoding.path))
            .header("Content-Type", encoding.contentType);
    if (encoding == Encoding.PROTOBUF_GZIP) {
      request.header("Content-Encoding", "gzip");
    }
    LongStream.Builder latencyNanos = LongStream.builder();
    try (HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
      for (Path bodyFile : bodyFiles) {
        try (var in = new DataInputStream(new FileInputStream(bodyFile.toFile()))) {
          while (in.available() > 0) {
            byte[] body = new byte[in.readInt()];
            in.readFully(body);
            long startNanos = System.nanoTime();
            sendUntilAccepted(client, request.POST(BodyPublishers.ofByteArray(body)).build());
            latencyNanos.add(System.nanoTime() - startNanos);
          }
        }
      }
    }
    return Latency.of(latencyNanos.build().toArray());
  }

  private static void sendUntilAccepted(HttpClient client, HttpRequest request)
      throws IOException, InterruptedException {
    HttpResponse<String> response = client.send(request, BodyHandlers.ofString());
    while (response.statusCode() == 503) {
      TimeUnit.SECONDS.sleep(response.headers().firstValueAsLong("Retry-After").orElse(1));
      response = client.send(request, BodyHandlers.ofString());
    }
    if (response.statusCode() / 100 != 2) {
      throw new IOException("HTTP status " + response.statusCode() + ": " + response.body());
    }
  }
}
