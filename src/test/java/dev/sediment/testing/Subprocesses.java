package dev.sediment.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

/// Runs child processes.
public final class Subprocesses {
  public record Result(int exitCode, String stdout, String stderr) {
    /// Asserts that `exitCode` is 0 and returns `stdout`.
    public String assertSuccess() {
      if (exitCode != 0) {
        throw new AssertionError("exit status " + exitCode + "\n" + stdout + stderr);
      }
      return stdout;
    }
  }

  private Subprocesses() {}

  /// Returns the path of `name` in $SEDIMENT_INTEROP/bin, or `name` for a PATH lookup.
  public static String findInteropProgram(String name) {
    String interopDirectory = System.getenv("SEDIMENT_INTEROP");
    return interopDirectory != null && Files.exists(Path.of(interopDirectory, "bin", name))
        ? Path.of(interopDirectory, "bin", name).toString()
        : name;
  }

  public static Result run(String... command) {
    return run(new ProcessBuilder(command), new byte[0]);
  }

  public static Result run(ProcessBuilder command, byte[] input) {
    try {
      Path stdinFile = Files.write(Files.createTempFile("program", ".in"), input);
      Path stdoutFile = Files.createTempFile("program", ".out");
      Path stderrFile = Files.createTempFile("program", ".err");
      try {
        command
            .redirectInput(stdinFile.toFile())
            .redirectOutput(stdoutFile.toFile())
            .redirectError(stderrFile.toFile());
        return new Result(
            waitForExit(command.start()), readString(stdoutFile), readString(stderrFile));
      } finally {
        Files.delete(stdinFile);
        Files.delete(stdoutFile);
        Files.delete(stderrFile);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /// Returns the exit code. Kills `process` if it does not exit within the timeout.
  static int waitForExit(Process process) {
    try {
      if (!process.waitFor(Polling.TIMEOUT.multipliedBy(2).toSeconds(), TimeUnit.SECONDS)) {
        process.destroyForcibly();
        throw new AssertionError("timed out waiting for process " + process.pid() + " to exit");
      }
      return process.exitValue();
    } catch (InterruptedException e) {
      process.destroyForcibly();
      throw new AssertionError(e);
    }
  }

  static String readString(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
