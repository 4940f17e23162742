package io.fencelog.coordinator.cli;

import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/**
 * The entry point. Scripts call it in loops, so it builds only the verb that is named, and leaves
 * Kafka, Jetty and logging for that verb to load.
 */
@Command(
    name = "fencelog",
    description = "Leases with fencing tokens, on Kafka.",
    synopsisSubcommandLabel = "COMMAND",
    versionProvider = Main.Version.class,
    footer = "%nNew here? `fencelog demo` shows what it does, and `fencelog dev` runs it for you.")
public final class Main {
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
          "mcp");
  private static final List<String> OPERATOR_VERBS =
      List.of(
          "key",
          "configure",
          "doctor",
          "audit",
          "history",
          "backup",
          "restore",
          "trim",
          "sql",
          "completion");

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

  private Main() {}

  /** Verb {@code x} is the class {@code XCommand}, found by name so that no other is loaded. */
  private static Class<?> verb(String name) {
    String type = Character.toUpperCase(name.charAt(0)) + name.substring(1) + "Command";
    String folder = Main.class.getPackageName() + (CLIENT_VERBS.contains(name) ? ".client." : ".");
    try {
      return Class.forName(folder + type);
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException("no class for the verb " + name, e);
    }
  }

  public static void main(String[] arguments) {
    System.exit(execute(commandLine(arguments), arguments));
  }

  /**
   * A verb answers {@code --version} only when it is given nothing else. As an option of each verb,
   * it would turn a mistaken {@code write --version 3} into a success that wrote nothing.
   */
  static int execute(CommandLine root, String... arguments) {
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

  static CommandLine commandLine(String... arguments) {
    List<String> verbs = new ArrayList<>(SERVER_VERBS);
    verbs.addAll(CLIENT_VERBS);
    verbs.addAll(OPERATOR_VERBS);
    if (arguments.length > 0 && verbs.contains(arguments[0])) {
      verbs = List.of(arguments[0]);
    }
    var commandLine = new CommandLine(new Main());
    for (String name : verbs) {
      commandLine.addSubcommand(name, verb(name));
    }
    var failures = new Failures();
    return commandLine
        // A name or value may start with an at sign.
        .setExpandAtFiles(false)
        .setParameterExceptionHandler(failures)
        .setExecutionExceptionHandler(failures);
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"fencelog " + (version == null ? "(unpackaged)" : version)};
    }
  }
}
