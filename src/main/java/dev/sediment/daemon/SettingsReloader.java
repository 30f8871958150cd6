package dev.sediment.daemon;

import static dev.sediment.util.ExceptionMessages.describe;

import module java.base;

import dev.sediment.admin.DaemonStatus.ReloadStatus;
import dev.sediment.admin.ReloadResult;
import dev.sediment.admin.ReloadResult.Outcome;
import dev.sediment.config.DaemonSettingsLoader;
import dev.sediment.config.DaemonSettingsLoader.SettingsListener;
import dev.sediment.config.SettingsException;
import dev.sediment.config.SettingsRevision;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/// Reloads the settings on request and at `reload-interval`, one reload at a time, on a thread that
/// starts with the first. Thread-safe.
final class SettingsReloader {
  private static final Logger LOG = LoggerFactory.getLogger(SettingsReloader.class);

  /// A poll applies a change only if it reads the same documents again after this delay, or after
  /// `reload-interval` if that is shorter. A file that is being written may be valid but
  /// incomplete.
  private static final Duration CONFIRMATION_DELAY = Duration.ofSeconds(1);

  private static final int MAX_REPORTED_ERROR_COUNT = 20;
  private static final ReloadResult STOPPING_RESULT =
      new ReloadResult(Outcome.UNAVAILABLE, List.of("the daemon is stopping"));

  private final DaemonSettingsLoader loader;
  private final SettingsListener listener;
  private final ScheduledThreadPoolExecutor executor =
      new ScheduledThreadPoolExecutor(1, Thread.ofPlatform().daemon().name("reload").factory());
  private volatile ReloadStatus status = ReloadStatus.INITIAL;

  // Guarded by this.
  private @Nullable CompletableFuture<ReloadResult> queuedReload;
  private @Nullable Future<?> nextPoll;

  /// The change that the last poll found. Confined to the executor.
  private @Nullable SettingsRevision unconfirmedRevision;

  SettingsReloader(DaemonSettingsLoader loader, SettingsListener listener) {
    this.loader = loader;
    this.listener = listener;
    executor.setRemoveOnCancelPolicy(true);
    executor.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
  }

  /// Schedules the next poll, if `reload-interval` is set.
  void scheduleRegularPoll() {
    schedulePoll(Duration.ofNanos(Long.MAX_VALUE));
  }

  /// Returns the result of a reload that reads the settings after this call. The requests that
  /// arrive during one reload share the next.
  synchronized CompletableFuture<ReloadResult> requestReload() {
    if (executor.isShutdown()) {
      LOG.info("Not reloading the settings, because the daemon is stopping");
      return CompletableFuture.completedFuture(STOPPING_RESULT);
    }
    if (queuedReload == null) {
      queuedReload = CompletableFuture.supplyAsync(this::runRequestedReload, executor);
    }
    return queuedReload.copy();
  }

  ReloadStatus getStatus() {
    return status;
  }

  /// Does not wait for a reload in progress, which may be blocked on the store.
  synchronized void stop() {
    executor.shutdown();
  }

  private ReloadResult runRequestedReload() {
    synchronized (this) {
      queuedReload = null;
    }
    try {
      return executor.isShutdown() ? STOPPING_RESULT : applyRevision(loader.loadRevision());
    } catch (SettingsException | RuntimeException | Error e) {
      return recordFailure(toSettingsException(e));
    } finally {
      unconfirmedRevision = null;
      scheduleRegularPoll();
    }
  }

  private void pollSettings() {
    SettingsRevision previousRevision = unconfirmedRevision;
    unconfirmedRevision = null;
    try {
      SettingsRevision revision = loader.loadRevision();
      if (loader.isInForce(revision)) {
        status = status.withoutErrors();
      } else if (previousRevision != null && previousRevision.hasSameDocuments(revision)) {
        requireCompleteFile(revision);
        applyRevision(revision);
      } else {
        unconfirmedRevision = revision;
      }
    } catch (SettingsException | RuntimeException | Error e) {
      SettingsException failure = toSettingsException(e);
      if (!getReportedErrors(failure).equals(status.errors())) {
        recordFailure(failure);
      }
    } finally {
      if (unconfirmedRevision == null) {
        scheduleRegularPoll();
      } else {
        schedulePoll(CONFIRMATION_DELAY);
      }
    }
  }

  /// A file that a failed write has left empty or truncated may be valid, and lack a `remove`.
  private void requireCompleteFile(SettingsRevision revision) throws SettingsException {
    List<String> missingKeys = revision.findMissingKeys(loader.getSettings());
    if (!missingKeys.isEmpty()) {
      throw new SettingsException(
          ("the settings file may be incomplete, because it lacks all or part of %s; set each key"
                  + " explicitly, or apply the file with sediment reload")
              .formatted(String.join(", ", missingKeys)));
    }
  }

  private synchronized void schedulePoll(Duration maxDelay) {
    if (nextPoll != null) {
      nextPoll.cancel(false);
    }
    Duration interval = loader.getSettings().daemon().reloadInterval();
    if (interval != null && !executor.isShutdown()) {
      long delayNanos = Math.min(interval.toNanos(), maxDelay.toNanos());
      nextPoll = executor.schedule(this::pollSettings, delayNanos, TimeUnit.NANOSECONDS);
    }
  }

  private ReloadResult applyRevision(SettingsRevision revision) throws SettingsException {
    var previousSecurity = loader.getSettings().daemon().forward().security();
    loader.applyRevision(revision, listener);
    status = status.withSuccess(revision.getRestartKeys());
    List<String> warnings = new ArrayList<>(revision.getOverrideWarnings());
    warnings.addAll(loader.getSettings().router().getCopyWarnings());
    status.describeRestartKeys().ifPresent(warnings::add);
    var newSecurity = loader.getSettings().daemon().forward().security();
    if (!previousSecurity.withoutBearerTokens().equals(newSecurity.withoutBearerTokens())) {
      warnings.add(
          "the new security applies to new connections; open ones stay authorized until they close"
              + " or the daemon restarts");
    }
    warnings.forEach(warning -> LOG.warn("Reloading the settings, but {}", warning));
    LOG.info("Reloaded the settings");
    return new ReloadResult(Outcome.APPLIED, warnings);
  }

  private ReloadResult recordFailure(SettingsException failure) {
    status = status.withFailure(getReportedErrors(failure));
    LOG.error(
        "Cannot reload the settings; the previous ones remain in force: {}",
        String.join("; ", failure.getErrors()));
    return new ReloadResult(
        failure.isTransient() ? Outcome.UNAVAILABLE : Outcome.INVALID, status.errors());
  }

  private static List<String> getReportedErrors(SettingsException failure) {
    return failure.getRedactedErrors().stream().limit(MAX_REPORTED_ERROR_COUNT).toList();
  }

  /// No text in a settings file may stop the daemon, even if it overflows the parser's stack.
  private static SettingsException toSettingsException(Throwable failure) {
    return failure instanceof SettingsException settingsException
        ? settingsException
        : new SettingsException("cannot load the settings: \"" + describe(failure) + "\"");
  }
}
