package dev.sediment.cli;

import module java.base;

import dev.sediment.config.SettingsException;
import dev.sediment.util.UnavailableException;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "flush",
    description = "Make a running daemon deliver its buffered events immediately.")
final class FlushCommand extends Subcommand {
  @Mixin private AdminFlags adminFlags;

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      description = "Timeout for the store to confirm delivery (default: ${DEFAULT-VALUE}).")
  private int timeoutSeconds = 60;

  @Override
  public Integer call() throws SettingsException, IOException {
    if (timeoutSeconds < 0 || timeoutSeconds > 86_400) {
      throw createUsageError("--wait must be from 0 to 86400, but is " + timeoutSeconds);
    }
    if (!adminFlags.createClient().flush(timeoutSeconds)) {
      throw new UnavailableException(
          "flush timed out after %d s; delivery continues, see 'sediment status'"
              .formatted(timeoutSeconds));
    }
    getOut().println("All received events are delivered.");
    return ExitCode.OK;
  }
}
