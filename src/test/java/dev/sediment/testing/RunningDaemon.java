package dev.sediment.testing;

import module java.base;

import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;

/// A daemon process started by [SedimentLauncher]. [#close] kills it, and fails if it printed a JVM
/// warning.
public final class RunningDaemon implements AutoCloseable {
  private static final HttpClient HTTP_CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private final Process process;
  private final Path logFile;

  RunningDaemon(Process process, Path logFile) {
    this.process = process;
    this.logFile = logFile;
  }

  public RunningDaemon awaitReady() {
    try {
      awaitLog("Sediment \\S+ is ready");
      return this;
    } catch (AssertionError e) {
      kill();
      throw e;
    }
  }

  /// Waits for the log to match a regular expression, and returns the match.
  public Matcher awaitLog(String regex) {
    Pattern pattern = Pattern.compile(regex);
    Polling.waitUntil(
        regex + " in " + logFile, () -> !process.isAlive() || pattern.matcher(readLog()).find());
    Matcher matcher = pattern.matcher(readLog());
    if (!matcher.find()) {
      throw new AssertionError("daemon exited without logging " + regex + ":\n" + readLog());
    }
    return matcher;
  }

  /// Returns the combined standard output and standard error so far.
  public String readLog() {
    return Subprocesses.readString(logFile);
  }

  /// Returns the port of the first TCP listener.
  public int getPort() {
    return Integer.parseInt(awaitLog("Listening on (?!unix)\\S+:(\\d+)").group(1));
  }

  public String getAddress() {
    return "127.0.0.1:" + getPort();
  }

  /// Returns the base URL of the first HTTP listener.
  public String getHttpUrl() {
    return "http://127.0.0.1:" + awaitLog("Listening for HTTP on \\S+:(\\d+)").group(1);
  }

  public String getAdminAddress() {
    return "127.0.0.1:" + awaitLog("Admin endpoints on http://\\S+:(\\d+)").group(1);
  }

  public HttpResponse<String> sendAdminRequest(String method, String path) throws IOException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create("http://" + getAdminAddress() + path))
            .method(method, BodyPublishers.noBody())
            .timeout(Polling.TIMEOUT)
            .build();
    try {
      return HTTP_CLIENT.send(request, BodyHandlers.ofString());
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /// Returns once everything received so far is delivered.
  public void flush() throws IOException {
    HttpResponse<String> response =
        sendAdminRequest("POST", "/flush?wait=" + Polling.TIMEOUT.toSeconds() / 2);
    if (response.statusCode() != 200) {
      throw new AssertionError(response.body() + readLog());
    }
  }

  /// Sums the series of /metrics whose lines start with `prefix`.
  public double sumMetric(String prefix) throws IOException {
    return sendAdminRequest("GET", "/metrics")
        .body()
        .lines()
        .filter(line -> line.startsWith(prefix))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  public long getPid() {
    return process.pid();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  public long readPeakRssMib() throws IOException {
    String status = Files.readString(Path.of("/proc/" + getPid() + "/status"));
    return Long.parseLong(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+) kB.*", "$1")) / 1024;
  }

  /// `name` has no SIG prefix, as in `USR1`.
  public void sendSignal(String name) {
    Subprocesses.run("sh", "-c", "kill -s \"$0\" \"$1\"", name, Long.toString(getPid()))
        .assertSuccess();
  }

  /// Sends SIGTERM and returns the exit status.
  public int stop() {
    process.destroy();
    return waitForExit();
  }

  public int waitForExit() {
    return Subprocesses.waitForExit(process);
  }

  /// Sends SIGKILL and waits for the process to exit.
  public void kill() {
    Subprocesses.waitForExit(process.destroyForcibly());
  }

  @Override
  public void close() {
    kill();
    JvmWarnings.assertAbsent(readLog());
  }
}
