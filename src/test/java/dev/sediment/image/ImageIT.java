package dev.sediment.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import module java.base;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import dev.sediment.bench.Workload;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.forward.EntryBatch;
import dev.sediment.receiver.forward.ForwardClient;
import dev.sediment.testing.DuckDb;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;
import dev.sediment.testing.Subprocesses;
import dev.sediment.testing.Subprocesses.Result;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
@EnabledIfSystemProperty(named = "user.name", matches = "root")
class ImageIT {
  private static ChrootImage image;

  @TempDir Path directory;

  @BeforeAll
  static void buildImage(@TempDir Path parent) throws IOException {
    image = new ChrootImage(parent.resolve("root"), Path.of(System.getProperty("java.home")));
  }

  /// JUnit's cleanup would log a warning for each absolute symlink in the root.
  @AfterAll
  static void removeImage() {
    Subprocesses.run("rm", "-rf", "--one-file-system", image.getRoot().toString()).assertSuccess();
  }

  @Test
  void failsToStartWithoutOutput() {
    Result result = createLauncher(image.getEntrypoint()).run("run");
    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.stderr()).contains("SEDIMENT_OUTPUT");
  }

  @Test
  void startsFromClassDataArchiveWithoutWarnings() {
    Result result =
        createLauncher(image.getEntrypoint())
            .withEnvironmentVariable("SEDIMENT_JAVA_OPTS", "-Xlog:class+load")
            .run("--version");
    assertThat(result.assertSuccess())
        .contains("dev.sediment.cli.Main source: shared objects file");
    assertThat(result.stderr()).isEmpty();
  }

  @Test
  void deliversAsNonRootUserAndIsHealthyOnlyWhileRunning() throws IOException {
    String bucket = S3Server.getSharedInstance().createBucket();
    try (RunningDaemon daemon = startDaemon(image.getEntrypoint(), bucket)) {
      SedimentLauncher healthCheck =
          createLauncher(image.getHealthCheck())
              .withEnvironmentVariable("SEDIMENT_ADMIN", daemon.getAdminAddress());
      assertThat(healthCheck.run().exitCode()).isZero();
      assertThat(Files.getAttribute(image.getRoot().resolve("var/lib/sediment/buffer"), "unix:uid"))
          .isEqualTo(10001);
      assertDeliversRequests(daemon, bucket, 1);
      assertThat(daemon.readLog()).doesNotContain("WARNING");
      assertThat(healthCheck.run().exitCode()).isEqualTo(1);
    }
  }

  @Test
  void opensFireLensSocketAsNonRootUser() throws IOException {
    // Emulates ECS, which generates the router's config and chowns the socket directory to its
    // user.
    Files.writeString(
        Files.createDirectories(image.getRoot().resolve("fluent-bit/etc"))
            .resolve("fluent-bit.conf"),
        "[INPUT]\n Name forward\n unix_path /var/run/fluent.sock\n");
    Path socket =
        Files.setAttribute(image.getRoot().resolve("run"), "unix:uid", 10001)
            .resolve("fluent.sock");
    HttpServer metadataServer =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    metadataServer.start();
    String bucket = S3Server.getSharedInstance().createBucket();
    SedimentLauncher router =
        createLauncher(image.getEntrypoint())
            .withS3Endpoint(S3Server.getSharedInstance())
            .withEnvironmentVariable("SEDIMENT_OUTPUT", bucket)
            .withEnvironmentVariable(
                "ECS_CONTAINER_METADATA_URI_V4",
                "http://127.0.0.1:" + metadataServer.getAddress().getPort());
    try (RunningDaemon daemon = router.startDaemon();
        ForwardClient client = ForwardClient.connect(Endpoint.parse("unix://" + socket))) {
      client.send(
          "api-firelens-1", new EntryBatch().addJson(Workload.getEventTime(0), "{\"log\":\"up\"}"));
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(socket)))
          .isEqualTo("rw-rw----");
      assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    } finally {
      metadataServer.stop(0);
    }
    Path table =
        S3Server.getSharedInstance().download(bucket, directory.resolve("copy")).resolve("api");
    assertThat(DuckDb.queryStrings("SELECT log FROM " + DuckDb.toTableSource(table)))
        .containsExactly("up");
  }

  @Test
  void deliversWith256MebibytesAndQuarterCore() throws IOException {
    assumeTrue(CgroupLimits.isAvailable());
    String bucket = S3Server.getSharedInstance().createBucket();
    try (var limits = new CgroupLimits(256, 0.25);
        RunningDaemon daemon = startDaemon(limits.wrapCommand(image.getEntrypoint()), bucket)) {
      assertDeliversRequests(daemon, bucket, 100);
    }
  }

  /// Sends `requestCount` requests of 3 MB each. 100 requests fill a chunk.
  private void assertDeliversRequests(RunningDaemon daemon, String bucket, int requestCount)
      throws IOException {
    List<ObjectNode> records = Workload.ACCESS.generateRecords(10_000).toList();
    var entries = new EntryBatch();
    for (ObjectNode record : records) {
      byte[] bytes = Workload.toMsgpack(record);
      entries.add(Workload.getEventTime(entries.getEntryCount()), bytes, 0, bytes.length);
    }
    try (ForwardClient client = ForwardClient.connect(Endpoint.parse(daemon.getAddress()))) {
      for (int requestIndex = 0; requestIndex < requestCount; requestIndex++) {
        client.send("access", entries);
      }
    }
    daemon.flush();
    assertThat(daemon.stop()).as(daemon.readLog()).isZero();
    Path table =
        S3Server.getSharedInstance().download(bucket, directory.resolve("copy")).resolve("access");
    assertThat(DuckDb.countRows(table)).isEqualTo((long) requestCount * records.size());
  }

  private RunningDaemon startDaemon(List<String> command, String bucket) throws IOException {
    Files.writeString(image.getRoot().resolve("etc/access.avsc"), Workload.ACCESS.getAvroSchema());
    return createLauncher(command)
        .withS3Endpoint(S3Server.getSharedInstance())
        .withEnvironmentVariable("SEDIMENT_OUTPUT", bucket)
        .startDaemon("--schema", "/etc/access.avsc");
  }

  private SedimentLauncher createLauncher(List<String> command) {
    return SedimentLauncher.create(directory).withLauncherCommand(command.toArray(String[]::new));
  }
}
