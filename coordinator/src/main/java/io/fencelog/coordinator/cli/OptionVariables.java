package io.fencelog.coordinator.cli;

import io.fencelog.coordinator.cli.admin.InitCommand;
import io.fencelog.coordinator.cli.server.DevCommand;
import io.fencelog.coordinator.cli.server.ServeCommand;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IDefaultValueProvider;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;

/**
 * Takes options from variables: {@code --state-dir} from {@code FENCELOG_SERVER_STATE_DIR}.
 *
 * <p>The variables describe a deployment, and an operator's verbs run among them, as with {@code
 * kubectl exec}. So a server takes every option from them, but the other verbs take only those that
 * say where the deployment is. What one run changes, deletes, grants or leaves out of a report must
 * be on its command line.
 */
public final class OptionVariables implements IDefaultValueProvider {
  public static final String PREFIX = "FENCELOG_SERVER_";

  private static final Set<String> SERVERS = Set.of("serve", "dev");
  private static final Set<String> CLUSTER_OPTIONS =
      Set.of(
          "--bootstrap-server",
          "--namespace",
          "--command-config",
          "--property",
          "--schema-registry",
          "--replication-factor");

  /** What Kubernetes sets in each pod for a Service whose name starts with fencelog-server. */
  private static final Pattern SERVICE_LINK =
      Pattern.compile(
          "\\w*_(SERVICE_(HOST|PORT\\w*)=|PORT_\\d+_(TCP|UDP|SCTP)\\w*=|PORT=(tcp|udp|sctp)://)");

  private final Map<String, String> variables;
  private final List<String> arguments;
  private final List<OptionSpec> supplied = new ArrayList<>();

  OptionVariables(Map<String, String> variables, String... arguments) {
    this.variables = variables;
    this.arguments = List.of(arguments);
  }

  /** The variables that a command was built with. */
  public static OptionVariables of(CommandSpec command) {
    return command.defaultValueProvider() instanceof OptionVariables environment
        ? environment
        : new OptionVariables(Map.of());
  }

  static boolean isServer(CommandSpec verb) {
    return SERVERS.contains(verb.name());
  }

  /** A variable's value. A blank one counts as not set, as does one that Kubernetes made. */
  public Optional<String> get(String variable) {
    return Optional.ofNullable(variables.get(variable))
        .map(String::strip)
        .filter(value -> !value.isEmpty())
        .filter(value -> !SERVICE_LINK.matcher(variable + "=" + value).lookingAt());
  }

  @Override
  public @Nullable String defaultValue(ArgSpec argument) {
    // A boolean flag flips its default, so a default of true would make the flag mean false. A map
    // is left to its owner, which merges the variable with the flags.
    if (!(argument instanceof OptionSpec option)
        || !takesVariable(option)
        || option.typeInfo().isMap()
        || isGiven(option.longestName())
        || isGiven("--help")
        || isGiven("-h")) {
      return null;
    }
    String value = get(variable(option)).orElse(null);
    if (value == null) {
      return null;
    }
    supplied.add(option);
    // Picocli would expand ${...} in a default.
    return (option.isMultiValue() ? value.replaceAll("\\s*,\\s*", ",") : value).replace("$", "$$");
  }

  /** Whether an option's value came from its variable. */
  public boolean supplied(String option) {
    return supplied.stream().map(OptionSpec::longestName).anyMatch(option::equals);
  }

  private boolean isGiven(String flag) {
    return arguments.stream().anyMatch(word -> word.equals(flag) || word.startsWith(flag + "="));
  }

  static boolean takesVariable(OptionSpec option) {
    CommandSpec verb = option.command();
    if (verb == null || option.usageHelp()) {
      return false;
    } else if (verb.parent() != null && verb.parent().name().equals("key")) {
      return option.longestName().equals("--keys");
    }
    return isServer(verb) || CLUSTER_OPTIONS.contains(option.longestName());
  }

  static String variable(OptionSpec option) {
    return PREFIX + option.longestName().substring(2).replace('-', '_').toUpperCase(Locale.ROOT);
  }

  /** Adds to an error the variables behind the options and files that it mentions. */
  String explain(String message) {
    var sources = new TreeSet<String>();
    for (OptionSpec option : supplied) {
      if (Pattern.compile(option.longestName() + "(?![\\w-])").matcher(message).find()
          || (option.getValue() instanceof Path path && message.contains(" " + path + ": "))) {
        sources.add(option.longestName() + " comes from " + variable(option));
      }
    }
    return sources.isEmpty() ? message : message + " (" + String.join(", ", sources) + ")";
  }

  /**
   * Returns a warning for each variable with the prefix that no verb reads.
   *
   * @throws ParameterException if one is named after an option of this verb. Whoever set it expects
   *     it to count, and it may be {@code --dry-run}
   */
  public List<String> check(CommandSpec verb) {
    var unread = new TreeSet<>(variables.keySet());
    unread.removeIf(name -> !name.startsWith(PREFIX) || get(name).isEmpty());
    if (!unread.isEmpty()) {
      for (Object reader : List.of(new ServeCommand(), new DevCommand(), new InitCommand())) {
        CommandSpec.forAnnotatedObject(reader).options().stream()
            .map(OptionVariables::variable)
            .forEach(unread::remove);
      }
    }
    for (OptionSpec option : verb.options()) {
      if (unread.contains(variable(option)) && !isGiven(option.longestName())) {
        throw new ParameterException(
            verb.commandLine(),
            "%s never comes from the environment: unset %s, and give the option if you mean it"
                .formatted(option.longestName(), variable(option)));
      }
    }
    return unread.stream()
        .map(name -> name + " is ignored: no option comes from a variable of that name")
        .toList();
  }
}
