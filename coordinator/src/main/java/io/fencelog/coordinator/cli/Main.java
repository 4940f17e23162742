package io.fencelog.coordinator.cli;

import io.fencelog.cli.RootCommand;
import io.fencelog.cli.output.Output;
import io.fencelog.coordinator.cli.admin.ConfigureCommand;
import io.fencelog.coordinator.cli.admin.DoctorCommand;
import io.fencelog.coordinator.cli.admin.InitCommand;
import io.fencelog.coordinator.cli.admin.KeyCommand;
import io.fencelog.coordinator.cli.admin.SqlCommand;
import io.fencelog.coordinator.cli.log.AuditCommand;
import io.fencelog.coordinator.cli.log.BackupCommand;
import io.fencelog.coordinator.cli.log.HistoryCommand;
import io.fencelog.coordinator.cli.log.RestoreCommand;
import io.fencelog.coordinator.cli.log.TrimCommand;
import io.fencelog.coordinator.cli.server.DemoCommand;
import io.fencelog.coordinator.cli.server.DevCommand;
import io.fencelog.coordinator.cli.server.ServeCommand;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.IParameterExceptionHandler;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;

/**
 * The entry point of the full archive, which has every verb. It leaves Kafka, Jetty and logging for
 * a verb to load.
 */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    Output.reportWriteErrors();
    System.exit(RootCommand.execute(commandLine(arguments), arguments));
  }

  public static CommandLine commandLine(String... arguments) {
    return commandLine(System.getenv(), arguments);
  }

  static CommandLine commandLine(Map<String, String> variables, String... arguments) {
    CommandLine root = RootCommand.commandLine(Main::serverVerb, arguments);
    root.getCommandSpec()
        .usageMessage()
        .footer(
            "%nNew here? `fencelog demo` shows what it does, and `fencelog dev` runs it for you.");
    var environment = new OptionVariables(variables, arguments);
    IParameterExceptionHandler usage = root.getParameterExceptionHandler();
    return root.setDefaultValueProvider(environment)
        .setParameterExceptionHandler(
            (failure, words) -> usage.handleParseException(explain(failure, environment), words))
        .setExecutionStrategy(parsed -> run(parsed, environment))
        .setExecutionExceptionHandler(new FailureHandler());
  }

  private static Class<?> serverVerb(String name) {
    return switch (name) {
      case "demo" -> DemoCommand.class;
      case "dev" -> DevCommand.class;
      case "init" -> InitCommand.class;
      case "serve" -> ServeCommand.class;
      case "key" -> KeyCommand.class;
      case "configure" -> ConfigureCommand.class;
      case "doctor" -> DoctorCommand.class;
      case "audit" -> AuditCommand.class;
      case "history" -> HistoryCommand.class;
      case "backup" -> BackupCommand.class;
      case "restore" -> RestoreCommand.class;
      case "trim" -> TrimCommand.class;
      case "sql" -> SqlCommand.class;
      default -> throw new IllegalArgumentException("no class for the verb " + name);
    };
  }

  private static ParameterException explain(
      ParameterException failure, OptionVariables environment) {
    String message = String.valueOf(failure.getMessage());
    String explained = environment.explain(message);
    return explained.equals(message)
        ? failure
        : new ParameterException(failure.getCommandLine(), explained, failure);
  }

  private static int run(ParseResult parsed, OptionVariables environment) {
    List<CommandLine> path = parsed.asCommandLineList();
    CommandSpec verb = path.get(path.size() - 1).getCommandSpec();
    // A server warns once it has set up its log.
    if (!OptionVariables.isServer(verb)
        && !verb.commandLine().isUsageHelpRequested()
        && verb.options().stream().anyMatch(OptionVariables::takesVariable)) {
      environment.check(verb).forEach(it -> verb.commandLine().getErr().println("fencelog: " + it));
    }
    return new CommandLine.RunLast().execute(parsed);
  }
}
