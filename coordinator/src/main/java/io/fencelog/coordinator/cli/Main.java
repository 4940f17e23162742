package io.fencelog.coordinator.cli;

import io.fencelog.cli.RootCommand;
import picocli.CommandLine;

/**
 * The entry point of the full archive, which has every verb. It leaves Kafka, Jetty and logging for
 * a verb to load.
 */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    System.exit(RootCommand.execute(commandLine(arguments), arguments));
  }

  static CommandLine commandLine(String... arguments) {
    CommandLine root = RootCommand.commandLine(Main.class.getPackageName(), arguments);
    root.getCommandSpec()
        .usageMessage()
        .footer(
            "%nNew here? `fencelog demo` shows what it does, and `fencelog dev` runs it for you.");
    return root.setExecutionExceptionHandler(new Failures());
  }
}
