package io.fencelog.cli;

import io.fencelog.cli.entries.CommitCommand;
import io.fencelog.cli.entries.DeleteCommand;
import io.fencelog.cli.entries.EntriesCommand;
import io.fencelog.cli.entries.PurgeCommand;
import io.fencelog.cli.entries.ReadCommand;
import io.fencelog.cli.entries.WriteCommand;
import io.fencelog.cli.leases.AcquireCommand;
import io.fencelog.cli.leases.CheckCommand;
import io.fencelog.cli.leases.ListCommand;
import io.fencelog.cli.leases.ReleaseCommand;
import io.fencelog.cli.leases.RenewCommand;
import io.fencelog.cli.leases.RevokeCommand;
import io.fencelog.cli.leases.StatusCommand;
import io.fencelog.cli.leases.TransferCommand;
import io.fencelog.cli.mcp.McpCommand;
import io.fencelog.cli.output.Terminal;
import io.fencelog.cli.process.NativeProcess;
import io.fencelog.cli.queues.RetryCommand;
import io.fencelog.cli.queues.SubmitCommand;
import io.fencelog.cli.queues.TasksCommand;
import io.fencelog.cli.run.RunCommand;
import io.fencelog.cli.run.WorkCommand;
import io.fencelog.cli.watch.WatchCommand;
import io.fencelog.client.internal.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * The command {@code fencelog}, which the client archive and the full one share. Scripts call it in
 * loops, so it builds only the verb that is named.
 */
@Command(
    name = "fencelog",
    description = "Leases with fencing tokens, on Kafka.",
    synopsisSubcommandLabel = "COMMAND",
    versionProvider = RootCommand.Version.class)
public final class RootCommand {
  private static final List<String> SERVER_VERBS = List.of("demo", "dev", "init", "serve");
  private static final List<String> CLIENT_VERBS =
      List.of(
          "acquire",
          "renew",
          "release",
          "write",
          "read",
          "delete",
          "status",
          "list",
          "revoke",
          "transfer",
          "watch",
          "run",
          "check",
          "submit",
          "work",
          "commit",
          "tasks",
          "entries",
          "retry",
          "purge",
          "mcp");
  private static final List<String> OPERATOR_VERBS =
      List.of("key", "configure", "doctor", "audit", "history", "backup", "restore", "trim", "sql");

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  private RootCommand() {}

  /**
   * Builds the command for these arguments.
   *
   * @param serverVerbs finds the class of a server's or an operator's verb, or is null to leave
   *     those out
   */
  public static CommandLine commandLine(
      @Nullable Function<String, Class<?>> serverVerbs, String... arguments) {
    List<String> verbs = new ArrayList<>(SERVER_VERBS);
    verbs.addAll(CLIENT_VERBS);
    verbs.addAll(OPERATOR_VERBS);
    if (arguments.length > 0 && verbs.contains(arguments[0])) {
      verbs = List.of(arguments[0]);
      if (List.of("acquire", "run", "work").contains(arguments[0])) {
        AvroPreloader.start();
      }
      if (List.of("run", "work").contains(arguments[0])) {
        Threads.named("fencelog-preload").newThread(NativeProcess::preload).start();
      }
    } else {
      // It is added last, because it needs all the others.
      verbs.add("completion");
    }
    var commandLine = new CommandLine(new RootCommand());
    for (String name : verbs) {
      if (!isServerVerb(name)) {
        commandLine.addSubcommand(name, clientVerb(name));
      } else if (serverVerbs != null) {
        commandLine.addSubcommand(name, serverVerbs.apply(name));
      }
    }
    return commandLine
        // A name or value may start with an at sign.
        .setExpandAtFiles(false)
        .setParameterExceptionHandler(RootCommand::reportUsage);
  }

  /** Whether only the full archive has this verb. */
  static boolean isServerVerb(String name) {
    return SERVER_VERBS.contains(name) || OPERATOR_VERBS.contains(name);
  }

  /** Unlike a map, a switch loads only the class that it returns. */
  private static Class<?> clientVerb(String name) {
    return switch (name) {
      case "acquire" -> AcquireCommand.class;
      case "renew" -> RenewCommand.class;
      case "release" -> ReleaseCommand.class;
      case "write" -> WriteCommand.class;
      case "read" -> ReadCommand.class;
      case "delete" -> DeleteCommand.class;
      case "status" -> StatusCommand.class;
      case "list" -> ListCommand.class;
      case "revoke" -> RevokeCommand.class;
      case "transfer" -> TransferCommand.class;
      case "watch" -> WatchCommand.class;
      case "run" -> RunCommand.class;
      case "check" -> CheckCommand.class;
      case "submit" -> SubmitCommand.class;
      case "work" -> WorkCommand.class;
      case "commit" -> CommitCommand.class;
      case "tasks" -> TasksCommand.class;
      case "entries" -> EntriesCommand.class;
      case "retry" -> RetryCommand.class;
      case "purge" -> PurgeCommand.class;
      case "mcp" -> McpCommand.class;
      case "completion" -> CompletionCommand.class;
      default -> throw new IllegalArgumentException("no class for the verb " + name);
    };
  }

  /**
   * A verb answers {@code --version} only when it is given nothing else. As an option of each verb,
   * it would turn a mistaken {@code write --version 3} into a success that wrote nothing.
   */
  public static int execute(CommandLine root, String... arguments) {
    CommandLine verb = root;
    int at = 0;
    for (; at < arguments.length; at++) {
      CommandLine next = verb.getSubcommands().get(arguments[at]);
      if (next == null) {
        break;
      }
      verb = next;
    }
    boolean asksVersion = at == arguments.length - 1 && arguments[at].matches("-V|--version");
    return asksVersion ? root.execute("--version") : root.execute(arguments);
  }

  private static int reportUsage(ParameterException failure, String[] arguments) {
    CommandLine command = failure.getCommandLine();
    if (arguments.length == 0) {
      command.usage(command.getErr());
      return Exit.USAGE;
    }
    command
        .getErr()
        .println("fencelog: " + Terminal.printable(String.valueOf(failure.getMessage())));
    UnmatchedArgumentException.printSuggestions(failure, command.getErr());
    command.getErr().printf("Try `%s --help`.%n", command.getCommandSpec().qualifiedName());
    return Exit.USAGE;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = RootCommand.class.getPackage().getImplementationVersion();
      return new String[] {"fencelog " + (version == null ? "(unpackaged)" : version)};
    }
  }
}
