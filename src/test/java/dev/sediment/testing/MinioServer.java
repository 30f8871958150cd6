package dev.sediment.testing;

import module java.base;

/// A real MinIO server as a child process, for tests tagged `interop`.

public final class MinioServer extends S3Endpoint {
  private final Process process;
  private final URI endpoint;

  /// Starts a server that stores its data and log in `directory`.
  public MinioServer(Path directory) throws IOException {
    String address = "127.0.0.1:" + findFreePort();
    endpoint = URI.create("http://" + address);
    Path logFile = Files.createDirectories(directory).resolve("minio.log");
    var processBuilder =
        new ProcessBuilder(
                Subprocesses.findInteropProgram("minio"),
                "server",
                "--address",
                address,
                "--certs-dir",
                directory.resolve("certs").toString(),
                directory.resolve("data").toString())
            .redirectErrorStream(true)
            .redirectOutput(logFile.toFile());
    processBuilder
        .environment()
        .putAll(
            Map.of(
                "MINIO_ROOT_USER", ACCESS_KEY,
                "MINIO_ROOT_PASSWORD", SECRET_KEY,
                "MINIO_UPDATE", "off",
                "MINIO_CALLHOME_ENABLE", "off",
                "MINIO_BROWSER", "off"));
    process = processBuilder.start();
    Polling.waitUntil(
        "MinIO to start",
        () -> {
          if (!process.isAlive()) {
            throw new IOException(Subprocesses.readString(logFile));
          }
          return Subprocesses.readString(logFile).contains("API: ");
        });
  }

  @Override
  public URI getEndpoint() {
    return endpoint;
  }

  @Override
  public void close() {
    super.close();
    Subprocesses.waitForExit(process.destroyForcibly());
  }

  private static int findFreePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
