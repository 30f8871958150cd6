package dev.sediment.cli;

import module java.base;

import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/// The base class of the commands. `call` returns the exit status.
abstract class Subcommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  final PrintWriter getOut() {
    return spec.commandLine().getOut();
  }

  final PrintWriter getErr() {
    return spec.commandLine().getErr();
  }

  final void printError(String message) {
    Main.printError(getErr(), message);
  }

  final ParameterException createUsageError(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
