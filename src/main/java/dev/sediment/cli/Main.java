package dev.sediment.cli;

import static dev.sediment.util.ExceptionMessages.describe;

import module java.base;

import dev.sediment.config.SettingsException;
import dev.sediment.job.InvalidRequestException;
import dev.sediment.util.ApplicationVersion;
import dev.sediment.util.HeapTrimmer;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/// The entry point. Exit status: 0 success, 1 failure or undelivered events, 2 usage error.
@Command(
    name = "sediment",
    description = "Receives logs over the forward protocol, OTLP or HTTP, and stores Parquet.",
    synopsisSubcommandLabel = "COMMAND",
    footer = "%nStart with 'sediment demo'. 'sediment COMMAND --help' explains a command.",
    versionProvider = Main.VersionProvider.class)
public final class Main {
  private static final int MAX_CARRIER_THREADS = 8;
  private static final List<String> COMMAND_NAMES =
      List.of(
"""
run demo send cat tail inspect schema check status flush reload
replay convert compact maintain delete ddl publish columnify train-cache
"""
              .split("\\s"));

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean helpRequested;

  @Option(names = "--version", versionHelp = true, description = "Show the version.")
  boolean versionRequested;

  private Main() {}

  public static void main(String[] arguments) {
    if (arguments.length > 0 && arguments[0].equals("run")) {
      // The default action of SIGHUP exits. Nothing needs a reload before the settings are read.
      SignalHandlers.registerHangup(() -> {});
    }
    disableTlsSessionTickets();
    limitVirtualThreadParallelism();
    var out = new StandardOutput();
    CommandLine commandLine = createCommandLine(arguments).setOut(out.writer);
    PrintWriter err = commandLine.getErr();
    if (arguments.length > 0 && arguments[0].equals("cat")) {
      HeapTrimmer.startForSearch();
    } else if (arguments.length > 0 && !arguments[0].equals("run")) {
      HeapTrimmer.startForCommand();
    }
    int exitCode = ExitCode.SOFTWARE;
    try {
      exitCode = commandLine.execute(arguments);
    } catch (OutOfMemoryError _) {
      printError(
          err, "out of memory; increase the heap, for example with SEDIMENT_JAVA_OPTS=-Xmx2g");
    }
    Optional<IOException> outputFailure = out.flushAndGetFailure();
    outputFailure.ifPresent(
        e -> printError(err, "cannot write to standard output: " + describe(e)));
    System.exit(outputFailure.isPresent() ? ExitCode.SOFTWARE : exitCode);
  }

  /// A sender without acks never reads, so a TLS 1.3 ticket would stay unread in its socket. Its
  /// close would then reset the connection and discard its unsent events. The JDK reads these
  /// properties once, so they are set before any use of TLS.
  private static void disableTlsSessionTickets() {
    System.setProperty("jdk.tls.server.newSessionTicketCount", "0");
    // Otherwise a TLS 1.2 handshake could announce a ticket that is never sent.
    System.setProperty("jdk.tls.server.enableSessionTicketExtension", "false");
  }

  /// Each running task of a search holds a decompressed page and a dictionary, so the number of
  /// carrier threads bounds that memory. The JDK reads the property for the first virtual thread.
  private static void limitVirtualThreadParallelism() {
    int threadCount = Math.min(Runtime.getRuntime().availableProcessors(), MAX_CARRIER_THREADS);
    System.getProperties()
        .putIfAbsent("jdk.virtualThreadScheduler.parallelism", Integer.toString(threadCount));
  }

  /// Returns a parser with only the subcommand that `arguments` names, if any, or else with all.
  static CommandLine createCommandLine(String... arguments) {
    // Reduces startup time: picocli skips probing for unused libraries and converters.
    System.setProperty("picocli.disable.closures", "true");
    System.setProperty("picocli.converters.excludes", "java\\.sql\\..*");
    var root = new CommandLine(new Main());
    boolean hasCommandName = arguments.length > 0 && COMMAND_NAMES.contains(arguments[0]);
    for (String name : hasCommandName ? List.of(arguments[0]) : COMMAND_NAMES) {
      root.addSubcommand(name, new CommandLine(getCommandClass(name)));
    }
    return root.setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler((e, _) -> handleUsageError(e))
        .setExecutionExceptionHandler((e, command, _) -> handleExecutionError(e, command.getErr()));
  }

  /// Loads only the named command's class, to avoid loading the dependencies of the others.
  private static Class<?> getCommandClass(String name) {
    return switch (name) {
      case "run" -> RunCommand.class;
      case "demo" -> DemoCommand.class;
      case "send" -> SendCommand.class;
      case "cat" -> CatCommand.class;
      case "tail" -> TailCommand.class;
      case "inspect" -> InspectCommand.class;
      case "schema" -> SchemaCommand.class;
      case "check" -> CheckCommand.class;
      case "status" -> StatusCommand.class;
      case "flush" -> FlushCommand.class;
      case "reload" -> ReloadCommand.class;
      case "replay" -> ReplayCommand.class;
      case "convert" -> ConvertCommand.class;
      case "compact" -> CompactCommand.class;
      case "delete" -> DeleteCommand.class;
      case "maintain" -> MaintainCommand.class;
      case "ddl" -> DdlCommand.class;
      case "publish" -> PublishCommand.class;
      case "columnify" -> ColumnifyCommand.class;
      case "train-cache" -> TrainCacheCommand.class;
      default -> throw new IllegalArgumentException(name);
    };
  }

  private static int handleUsageError(ParameterException e) {
    CommandLine command = e.getCommandLine();
    PrintWriter err = command.getErr();
    if (command.getParent() == null && !(e instanceof UnmatchedArgumentException)) {
      command.usage(err);
    } else {
      // After a mistyped --set, the message quotes its value, which may be a secret.
      String secretPattern = "(?i)(shared.?key|password|secret|token|credential).*";
      printError(err, describe(e).replaceAll(secretPattern, "$1..."));
      UnmatchedArgumentException.printSuggestions(e, err);
      err.println("Try '" + command.getCommandSpec().qualifiedName() + " --help'.");
    }
    return ExitCode.USAGE;
  }

  private static int handleExecutionError(Exception e, PrintWriter err) {
    if (e instanceof SettingsException settingsException) {
      settingsException.getErrors().forEach(message -> printError(err, message));
      return settingsException.isTransient() ? ExitCode.SOFTWARE : ExitCode.USAGE;
    }
    boolean isExpected =
        !(e instanceof RuntimeException)
            || e instanceof UncheckedIOException
            || e instanceof IllegalArgumentException;
    StackTraceElement[] frames = e.getStackTrace();
    String origin =
        isExpected || frames.length == 0
            ? ""
            : " (" + e.getClass().getSimpleName() + " at " + frames[0] + ")";
    printError(err, describe(e) + origin);
    return e instanceof InvalidRequestException ? ExitCode.USAGE : ExitCode.SOFTWARE;
  }

  static void printError(PrintWriter err, String message) {
    err.println("sediment: " + message);
    err.flush();
  }

  static final class VersionProvider implements IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"sediment " + ApplicationVersion.VALUE};
    }
  }
}
