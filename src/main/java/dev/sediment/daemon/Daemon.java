package dev.sediment.daemon;

import static java.util.concurrent.TimeUnit.MINUTES;

import module java.base;

import dev.sediment.admin.AdminServer;
import dev.sediment.admin.DaemonControl;
import dev.sediment.admin.DaemonStatus;
import dev.sediment.admin.DaemonStatus.ProcessStatus;
import dev.sediment.admin.DaemonStatus.ReloadStatus;
import dev.sediment.admin.DaemonStatus.SchemaStatus;
import dev.sediment.admin.EmfReporter;
import dev.sediment.admin.ReloadResult;
import dev.sediment.buffer.Buffer;
import dev.sediment.config.DaemonSettings;
import dev.sediment.config.DaemonSettingsLoader;
import dev.sediment.config.RoutesFile;
import dev.sediment.config.Settings;
import dev.sediment.convert.RoutingConverter;
import dev.sediment.copy.CopyService;
import dev.sediment.delivery.ConverterVersion;
import dev.sediment.delivery.Pipeline;
import dev.sediment.receiver.Endpoint;
import dev.sediment.receiver.Receiver;
import dev.sediment.receiver.ReceiverCounters.Snapshot;
import dev.sediment.receiver.forward.ForwardServer;
import dev.sediment.receiver.http.HttpServer;
import dev.sediment.route.Router;
import dev.sediment.schema.SchemaRequestExecutor;
import dev.sediment.store.ObjectStore;
import dev.sediment.store.ObjectStoreFactory;
import dev.sediment.util.ApplicationVersion;
import dev.sediment.util.UnavailableException;
import dev.sediment.util.Units;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Wires and starts the daemon's components, and stops them in data flow order.
public final class Daemon implements DaemonControl {
  private static final Logger LOG = LoggerFactory.getLogger(Daemon.class);

  private final Clock clock = Clock.systemUTC();
  private final Instant startTime = clock.instant().truncatedTo(ChronoUnit.SECONDS);
  private final DaemonSettings settings;
  private final Buffer buffer;
  private final RoutesFile routesFile;
  private final ForwardServer forwardServer;
  private final @Nullable Receiver httpServer;
  private final List<Receiver> receivers;
  private final Supplier<List<String>> settingsAlerts;
  private final @Nullable SettingsReloader reloader;
  private final Map<String, String> constantFields;
  private final ObjectStoreFactory storeFactory;
  private final ReplaceablePublisher publisher;
  private final ForwardCopies forwardCopies;
  private final Pipeline pipeline;
  private final ScheduledExecutorService schemaRefreshExecutor;

  private volatile RoutingConverter converter;
  private volatile Router currentRouter;
  private volatile ObjectStore store;

  private @Nullable AdminServer adminServer;
  private @Nullable EmfReporter emfReporter;
  private volatile boolean stopping;

  private Daemon(Settings allSettings, @Nullable DaemonSettingsLoader loader) throws IOException {
    settingsAlerts = loader == null ? List::of : loader::getAlerts;
    reloader = loader == null ? null : new SettingsReloader(loader, this::applyUnlessStopping);
    settings = allSettings.daemon();
    var fireLens = settings.fireLens();
    constantFields = fireLens == null ? Map.of() : EcsMetadataClient.resolveRecordFields(fireLens);
    Router router = allSettings.router().withConstantFields(constantFields);
    currentRouter = router;
    // Never closed: close() could block on a stalled upload, and the process exits with the daemon.
    storeFactory = ObjectStoreFactory.createWithoutRetries(allSettings.s3());
    store = storeFactory.open(allSettings.output());
    publisher = new ReplaceablePublisher(allSettings.catalog(), storeFactory, store, clock);
    // Last, so that a failure above leaves neither the buffer nor a listener open.
    buffer = Buffer.open(settings.buffer(), clock);
    routesFile = new RoutesFile(buffer.getDirectory());
    try {
      routesFile.publishRoutes(allSettings, constantFields);
      forwardServer = ForwardServer.start(settings.forward(), this::resolveTableName, buffer);
      httpServer = settings.httpEndpoints().isEmpty() ? null : startHttpServer();
      receivers = httpServer == null ? List.of(forwardServer) : List.of(forwardServer, httpServer);
    } catch (IOException | RuntimeException e) {
      routesFile.deleteFile();
      buffer.close();
      throw e;
    }
    forwardCopies = new ForwardCopies(buffer, getEndpoints(), clock);
    var schemaRequests =
        SchemaRequestExecutor.create(
            buffer.getDirectory().resolve("schema-cache"), buffer.getQuota()::tryAdjustCacheUsage);
    Duration flushInterval = settings.buffer().flushInterval();
    converter = new RoutingConverter(router, store, clock, flushInterval, schemaRequests);
    pipeline =
        new Pipeline(
            buffer, createConverterVersion(allSettings, router), store, storeFactory::open, clock);
    schemaRefreshExecutor =
        Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().name("schemas").factory());
  }

  /// Returns once the listeners are bound, without blocking on the store or the backlog.
  public static Daemon start(Settings settings) throws IOException {
    return startComponents(settings, null);
  }

  /// Like [#start(Settings)] for the settings that `loader` has loaded, and can reload them.
  public static Daemon start(DaemonSettingsLoader loader) throws IOException {
    return startComponents(loader.getSettings(), loader);
  }

  private static Daemon startComponents(Settings settings, @Nullable DaemonSettingsLoader loader)
      throws IOException {
    var daemon = new Daemon(settings, loader);
    daemon.forwardCopies.setRouter(daemon.currentRouter);
    daemon.pipeline.start();
    // Before the admin server, whose reloads may replace the scheduler.
    daemon.publisher.getScheduler().start();
    try {
      if (settings.daemon().admin() != null) {
        daemon.adminServer = new AdminServer(settings.daemon().admin(), daemon);
        LOG.info("Admin endpoints on http://{}", daemon.adminServer.getEndpoint());
      }
    } catch (IOException e) {
      // The receivers may already have acked events, so drain them.
      daemon.stop();
      throw e;
    }
    String emfService = settings.daemon().emfService();
    if (emfService != null) {
      daemon.emfReporter = EmfReporter.start(emfService, daemon::getStatus);
    }
    daemon.scheduleSchemaRefresh();
    daemon.logStartup();
    if (daemon.reloader != null) {
      daemon.reloader.scheduleRegularPoll();
    }
    return daemon;
  }

  /// The one method that passes new settings to the running components, after a reload or the
  /// arrival of pending schemas. It closes no connection. `newSettings` may differ from those of
  /// the start only in routes, defaults and security, and in what Glue tables define.
  ///
  /// @throws IOException if the TLS files are unusable; no component has then changed
  public synchronized void applySettings(Settings newSettings) throws IOException {
    Router router = newSettings.router().withConstantFields(constantFields);
    ObjectStore newStore = storeFactory.open(newSettings.output());
    if (!stopping) {
      // The only step that can fail comes first.
      forwardServer.getAcceptor().setSecurity(newSettings.daemon().forward().security());
      routesFile.publishRoutes(newSettings, constantFields);
      forwardCopies.setRouter(router);
    }
    if (!newStore.getUrl("").equals(store.getUrl(""))) {
      LOG.info("Delivering to {}", newStore.getUrl(""));
      store = newStore;
    }
    // Downstream first, so that no component receives events under settings newer than its own.
    publisher.update(newSettings.catalog(), store);
    router.inheritAdmittedTables(currentRouter);
    converter = converter.withRouter(router, store);
    pipeline.setConverter(createConverterVersion(newSettings, router));
    currentRouter = router;
    forwardServer.invalidateRoutes();
  }

  /// See [Pipeline#setIdleListener].
  public void setIdleListener(Runnable idleListener) {
    pipeline.setIdleListener(idleListener);
  }

  public List<Endpoint> getEndpoints() {
    return receivers.stream().flatMap(receiver -> receiver.getEndpoints().stream()).toList();
  }

  @Override
  public DaemonStatus getStatus() {
    var counters =
        receivers.stream().map(Receiver::getCounters).reduce(Snapshot::add).orElseThrow();
    CopyService copies = forwardCopies.getService();
    List<SchemaStatus> schemas = new ArrayList<>();
    var managers = converter.getSchemaManagers();
    managers
        .getEvictedChangeCounts()
        .forEach((table, count) -> schemas.add(new SchemaStatus(table, count, List.of())));
    for (var entry : managers.getManagers().entrySet()) {
      var schema = entry.getValue();
      schemas.add(new SchemaStatus(entry.getKey(), schema.getChangeCount(), schema.getAlerts()));
    }
    return new DaemonStatus(
        new ProcessStatus(
            ApplicationVersion.VALUE,
            startTime,
            stopping,
            store.getUrl(""),
            settingsAlerts.get(),
            reloader == null ? ReloadStatus.INITIAL : reloader.getStatus()),
        new DaemonStatus.IngestStatus(
            forwardServer.getEndpoints(),
            httpServer == null ? List.of() : httpServer.getEndpoints(),
            counters,
            buffer.getGroupMarkerCount()),
        pipeline.getStatus(),
        schemas,
        publisher.getScheduler().getStatuses(),
        copies == null ? List.of() : copies.getStatuses());
  }

  @Override
  public CompletableFuture<Void> flush() {
    CompletableFuture<Void> deliveryFuture = pipeline.flush();
    var _ = deliveryFuture.thenRun(() -> publisher.getScheduler().publishNow());
    return deliveryFuture;
  }

  @Override
  public CompletableFuture<ReloadResult> reload() {
    return reloader != null
        ? reloader.requestReload()
        : CompletableFuture.completedFuture(
            new ReloadResult(
                ReloadResult.Outcome.INVALID, List.of("this daemon has fixed settings")));
  }

  /// Drains in-flight requests and delivers until the shutdown timeout. Returns true if no events
  /// remain undelivered.
  public boolean stop() {
    synchronized (this) {
      stopping = true;
    }
    long startNanos = System.nanoTime();
    Duration timeout = settings.shutdownTimeout();
    schemaRefreshExecutor.shutdownNow();
    if (reloader != null) {
      reloader.stop();
    }
    pipeline.prepareToDrain();
    // The receivers have a third of the timeout, and each leaves what it does not use to the next.
    for (int index = 0; index < receivers.size(); index++) {
      Duration elapsedLimit = timeout.multipliedBy(index + 1L).dividedBy(3L * receivers.size());
      receivers.reversed().get(index).stop(elapsedLimit.minusNanos(System.nanoTime() - startNanos));
    }
    // Before the drain, which releases the buffer to the next daemon.
    routesFile.deleteFile();
    Supplier<Duration> remainingTime = () -> timeout.minusNanos(System.nanoTime() - startNanos);
    var report =
        pipeline.drain(
            remainingTime.get(),
            isDrained -> {
              CopyService copies = forwardCopies.getService();
              if (copies != null) {
                // A stalled destination must leave time for the catalog.
                copies.stop(remainingTime.get().dividedBy(2), isDrained);
              }
            });
    if (report.isEmpty()) {
      LOG.info("{}", report);
    } else {
      LOG.error("{}", report);
    }
    publisher.getScheduler().stop(remainingTime.get());
    if (emfReporter != null) {
      emfReporter.close();
    }
    if (adminServer != null) {
      adminServer.close();
    }
    return report.isEmpty();
  }

  @Nullable String resolveTableName(String tag) {
    return currentRouter.resolveTableName(tag);
  }

  /// Stops the forward server on failure.
  private Receiver startHttpServer() throws IOException {
    try {
      return HttpServer.start(
          settings.httpEndpoints(),
          settings.forward().socketMode(),
          forwardServer.getAcceptor(),
          this::resolveTableName,
          buffer);
    } catch (IOException | RuntimeException e) {
      forwardServer.stop(Duration.ZERO);
      throw e;
    }
  }

  private synchronized void applyUnlessStopping(Settings newSettings) throws IOException {
    if (stopping) {
      throw new UnavailableException("the daemon is stopping");
    }
    applySettings(newSettings);
  }

  private ConverterVersion createConverterVersion(Settings versionSettings, Router router) {
    return new ConverterVersion(
        forwardCopies.wrapConverter(converter::convert),
        forwardCopies.wrapConverter(converter::convertSpeculatively),
        publisher.createNotifier(versionSettings.catalog(), router),
        store.getUrl(""),
        router.hasPendingSchemas());
  }

  private void scheduleSchemaRefresh() {
    var refresher = new SchemaRefresher();
    long minutes = SchemaRefresher.POLL_INTERVAL.toMinutes();
    Runnable task =
        () ->
            refresher.refreshDueSchemas(
                converter.getSchemaManagers().getManagers(), clock.instant());
    var _ = schemaRefreshExecutor.scheduleWithFixedDelay(task, minutes, minutes, MINUTES);
  }

  private void logStartup() {
    currentRouter.getCopyWarnings().forEach(warning -> LOG.warn("Starting, but {}", warning));
    LOG.info("Buffering in {}", buffer.getDirectory());
    LOG.info(
        "Delivering to {}: each table {} after its first pending event, at {}, and at shutdown",
        store.getUrl(""),
        Units.formatDuration(settings.buffer().flushInterval()),
        Units.formatSize(settings.buffer().chunkSizeBytes()));
    LOG.info("Sediment {} is ready", ApplicationVersion.VALUE);
  }
}
