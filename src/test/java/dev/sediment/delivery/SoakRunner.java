package dev.sediment.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import module java.base;

import dev.sediment.codec.msgpack.MsgpackWriter;
import dev.sediment.testing.FaultProxy;
import dev.sediment.testing.FaultProxy.Fault;
import dev.sediment.testing.Polling;
import dev.sediment.testing.RunningDaemon;
import dev.sediment.testing.S3Server;
import dev.sediment.testing.SedimentLauncher;

/// Repeatedly kills the packaged daemon under load while injecting S3 faults. Like Fluentd, each
/// sender resends a request with the same token until it is acked. Senders also time out at random.
final class SoakRunner {
  private static final int SENDER_COUNT = 4;
  private static final Duration S3_LATENCY = Duration.ofMillis(100);
  private static final List<Fault> FAULTS =
      List.of(
          Fault.DENIED,
          Fault.EXPIRED_TOKEN,
          Fault.NO_BUCKET,
          Fault.SLOW_DOWN,
          Fault.STALL,
          Fault.DROP_REPLY);

  /// The result of a run.
  ///
  /// @param earlyFileCount the files that daemons delivered before they were killed
  record SoakReport(
      int killCount,
      int s3FaultCount,
      long resendCount,
      long earlyFileCount,
      SoakAudit.Result items) {}

  private record Connection(Socket socket, int daemonNumber) {}

  private final Path directory;
  private final Random random;
  private final AtomicLong nextRequestId = new AtomicLong();

  private final Map<Long, SoakAudit.AckedRequest> ackedRequests = new ConcurrentHashMap<>();

  /// Zero while no daemon listens, so that no sender connects to a port that may have been
  /// reassigned.
  private int port;

  private int daemonNumber;

  private volatile boolean stopping;

  SoakRunner(Path directory, long seed) {
    this.directory = directory;
    this.random = new Random(seed);
  }

  SoakReport run(int killCount) throws Exception {
    String bucket = S3Server.getSharedInstance().createBucket();
    ExecutorService executor = Executors.newFixedThreadPool(SENDER_COUNT);
    try (var proxy = new FaultProxy(S3Server.getSharedInstance())) {
      SedimentLauncher sediment =
          SedimentLauncher.create(directory)
              .withS3Endpoint(proxy)
              .withEnvironmentVariable("SEDIMENT_OUTPUT", bucket);
      sediment
          .withEnvironmentVariable("SEDIMENT_BUFFER_FLUSH_INTERVAL", "400ms")
          .withEnvironmentVariable("SEDIMENT_S3_TIMEOUT", "2s");
      Path settingsFile = Files.writeString(directory.resolve("soak.conf"), SoakWorkload.SETTINGS);
      sediment.withEnvironmentVariable("SEDIMENT_CONFIG", settingsFile.toString());
      proxy.setLatency(S3_LATENCY);
      List<Future<?>> senders = new ArrayList<>();
      for (int sender = 0; sender < SENDER_COUNT; sender++) {
        var senderRandom = new Random(random.nextLong());
        senders.add(executor.submit(() -> runSender(senderRandom)));
      }
      for (int killIndex = 0; killIndex < killCount; killIndex++) {
        runAndKillDaemon(sediment, proxy, killIndex);
      }
      proxy.clearFault();
      long earlyFileCount = S3Server.getSharedInstance().openStore(bucket).list("table").size();
      try (RunningDaemon daemon = sediment.startDaemon()) {
        setDaemonPort(daemon.getPort());
        stopping = true;
        for (Future<?> sender : senders) {
          sender.get();
        }
        awaitDelivery(daemon);
        assertThat(daemon.stop()).as(daemon.readLog()).isZero();
      }
      Path storeDirectory =
          S3Server.getSharedInstance().download(bucket, directory.resolve("download"));
      return new SoakReport(
          killCount,
          proxy.getInjectedFaultCount(),
          ackedRequests.values().stream().mapToLong(request -> request.sendCount() - 1).sum(),
          earlyFileCount,
          new SoakAudit(storeDirectory).compare(ackedRequests));
    } finally {
      executor.shutdownNow();
    }
  }

  private void runAndKillDaemon(SedimentLauncher sediment, FaultProxy proxy, int killIndex)
      throws Exception {
    try (RunningDaemon daemon = sediment.launchDaemon()) {
      if (killIndex % 8 == 7) {
        // Kill this daemon during startup or recovery.
        Thread.sleep(random.nextInt(1200));
        return;
      }
      setDaemonPort(daemon.awaitReady().getPort());
      try {
        // A cold JVM is slow to make its first S3 request, and most kills should follow that.
        if (killIndex % 2 == 0) {
          daemon.awaitLog("Delivered \\d+ row");
        } else if (killIndex % 4 == 1) {
          int initialRequestCount = proxy.getRequests().size();
          Polling.waitUntil(
              "a request to S3", () -> proxy.getRequests().size() > initialRequestCount);
        }
        for (int remainingFaultCount = 1 + random.nextInt(4);
            remainingFaultCount > 0;
            remainingFaultCount--) {
          proxy.injectFault(
              FAULTS.get(random.nextInt(FAULTS.size())), random.nextInt(3), request -> true);
          Thread.sleep(random.nextInt(1000));
          proxy.clearFault();
        }
        assertThat(daemon.isAlive()).as(daemon.readLog()).isTrue();
      } finally {
        setDaemonPort(0);
      }
    }
  }

  private synchronized void setDaemonPort(int port) {
    this.port = port;
    daemonNumber++;
    notifyAll();
  }

  /// Waits as long as the backlog shrinks, since its size depends on the number of kills. Each wait
  /// exceeds the minute by which the daemon delays a chunk whose conversion was killed twice.
  private static void awaitDelivery(RunningDaemon daemon) throws IOException {
    double deliveredCount = -1;
    while (daemon.sendAdminRequest("POST", "/flush?wait=80").statusCode() != 200) {
      double previousCount = deliveredCount;
      deliveredCount = daemon.sumMetric("sediment_events_delivered_total");
      assertThat(deliveredCount).as(daemon.readLog()).isGreaterThan(previousCount);
    }
  }

  private synchronized Connection connect() throws IOException, InterruptedException {
    while (port == 0) {
      wait();
    }
    return new Connection(new Socket(InetAddress.getLoopbackAddress(), port), daemonNumber);
  }

  private Void runSender(Random senderRandom) throws IOException, InterruptedException {
    Connection connection = connect();
    do {
      long firstRequestId = nextRequestId.getAndAdd(2);
      for (long requestId = firstRequestId; requestId < firstRequestId + 2; requestId++) {
        int firstDaemonNumber = connection.daemonNumber();
        int sendCount = 1;
        for (; !trySend(connection.socket(), requestId, senderRandom); sendCount++) {
          connection.socket().close();
          connection = connect();
        }
        boolean spansRestart = connection.daemonNumber() != firstDaemonNumber;
        ackedRequests.put(requestId, new SoakAudit.AckedRequest(sendCount, spansRestart));
        // Throttled, so that daemons that run for only a second or two build no backlog.
        Thread.sleep(senderRandom.nextInt(400));
      }
    } while (!stopping || nextRequestId.get() < 2 * SoakWorkload.TABLE_COUNT);
    connection.socket().close();
    return null;
  }

  /// Returns false if the daemon was killed before the ack, or if the sender timed out, which one
  /// attempt in eight does as soon as it has written the request.
  private static boolean trySend(Socket socket, long requestId, Random senderRandom) {
    var ack = new MsgpackWriter().writeMapHeader(1).writeString("ack");
    byte[] expectedAck = ack.writeString(SoakWorkload.getToken(requestId)).toByteArray();
    try {
      socket.setSoTimeout((int) Polling.TIMEOUT.toMillis());
      socket.getOutputStream().write(SoakWorkload.encodeRequest(requestId));
      return senderRandom.nextInt(8) != 0
          && Arrays.equals(socket.getInputStream().readNBytes(expectedAck.length), expectedAck);
    } catch (IOException _) {
      return false;
    }
  }
}
