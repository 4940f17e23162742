package io.fencelog.coordinator.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.cli.Remote;
import io.fencelog.coordinator.compatibility.Released;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine.Model.CommandSpec;

/** The environment variables that a deployment or a script may rely on. */
class EnvironmentCompatibilityTest {
  private static final Path CLIENT = Path.of("../clients/cli/src/main");
  private static final Path SERVER = Path.of("src/main");

  /** These carry state from one of Fencelog's own processes to the next, or only begin a name. */
  private static final Set<String> INTERNAL =
      Set.of("FENCELOG_CALLER_ENVIRONMENT", "FENCELOG_RUN_", "FENCELOG_SERVER_");

  /** A string that is a name and nothing else, so that a message which mentions one is no match. */
  private static final String READ = "(?<!put\\(|compute\\(|remove\\()\"(FENCELOG_\\w+)\"";

  private static final String SET = "(?:put|compute)\\(\"(FENCELOG_\\w+)\"";
  private static final String EXPANDED = "\\$\\{(FENCELOG_\\w+|JAVA_HOME|XDG_CACHE_HOME)";

  private final Set<String> facts = new TreeSet<>();

  @Test
  void variablesStay() throws IOException {
    describeOptions(Main.commandLine().getCommandSpec());
    describeConnection();
    find(CLIENT.resolve("java"), READ, "a client verb reads ");
    find(CLIENT.resolve("java/io/fencelog/cli/run"), SET, "a command under a lease gets ");
    find(CLIENT.resolve("bin"), EXPANDED, "the launcher reads ");
    find(SERVER.resolve("java/io/fencelog/coordinator/cli"), READ, "the server reads ");
    find(SERVER.resolve("resources/logback.xml"), EXPANDED, "the log reads ");

    Released.assertStillTrue("environment.txt", facts);
  }

  private void describeOptions(CommandSpec verb) {
    verb.options().stream()
        .filter(OptionVariables::takesVariable)
        .map(option -> option.longestName() + " from " + OptionVariables.variable(option))
        .forEach(source -> facts.add(verb.qualifiedName() + " takes " + source));
    verb.subcommands().values().forEach(each -> describeOptions(each.getCommandSpec()));
  }

  /** The names of the proxy's variables are put together, so they are not in the source. */
  private void describeConnection() {
    var environment =
        new HashMap<>(Map.of("http_proxy", "localhost", "https_proxy", "localhost")) {
          @Override
          public String getOrDefault(Object name, String otherwise) {
            facts.add("a client verb reads " + name);
            return super.getOrDefault(name, otherwise);
          }
        };
    // This connects to nothing, and sets no proxy for loopback.
    Remote.of("http://localhost,https://localhost", null, environment);
  }

  private void find(Path source, String regex, String fact) throws IOException {
    var names = new TreeSet<String>();
    try (Stream<Path> files = Files.walk(source)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        Pattern.compile(regex)
            .matcher(Files.readString(file))
            .results()
            .forEach(name -> names.add(name.group(1)));
      }
    }
    names.removeAll(INTERNAL);
    assertThat(names).as("the variables in %s", source).isNotEmpty();
    names.forEach(name -> facts.add(fact + name));
  }
}
