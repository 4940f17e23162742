package io.fencelog.coordinator.cli;

import java.util.LinkedHashMap;
import java.util.Map;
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

  /** In the order of the help. */
  private static Map<String, Class<?>> verbs() {
    var verbs = new LinkedHashMap<String, Class<?>>();
    verbs.put("demo", DemoCommand.class);
    verbs.put("dev", DevCommand.class);
    verbs.put("init", InitCommand.class);
    verbs.put("serve", ServeCommand.class);
    verbs.put("audit", AuditCommand.class);
    return verbs;
  }

  public static void main(String[] arguments) {
    System.exit(commandLine(arguments).execute(arguments));
  }

  static CommandLine commandLine(String... arguments) {
    Map<String, Class<?>> verbs = verbs();
    boolean named = arguments.length > 0 && verbs.containsKey(arguments[0]);
    var commandLine = new CommandLine(new Main());
    for (var verb : verbs.entrySet()) {
      if (!named || verb.getKey().equals(arguments[0])) {
        commandLine.addSubcommand(verb.getKey(), verb.getValue());
      }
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
