package io.fencelog.coordinator.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.coordinator.cli.admin.InitCommand;
import io.fencelog.coordinator.cli.log.AuditCommand;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

class OptionVariablesTest {
  private final Map<String, String> variables = new HashMap<>();
  private final StringWriter output = new StringWriter();

  private void set(String name, String value) {
    variables.put("FENCELOG_SERVER_" + name, value);
  }

  private CommandSpec parse(String... arguments) {
    List<CommandLine> path =
        Main.commandLine(variables, arguments).parseArgs(arguments).asCommandLineList();
    return path.get(path.size() - 1).getCommandSpec();
  }

  private Object value(String option, String... arguments) {
    return parse(arguments).findOption(option).getValue();
  }

  private int run(String... arguments) {
    var writer = new PrintWriter(output, true);
    return Main.commandLine(variables, arguments).setOut(writer).setErr(writer).execute(arguments);
  }

  @Test
  void aVariableSetsAnOptionAndAFlagWins() {
    set("PORT", "8000\r");
    set("STATE_DIR", "/state/${user.name}$$");
    set("ALLOW_HOST", "a.test, b.test");
    set("HOST", " ");

    assertThat(value("--port", "serve")).isEqualTo(8000);
    assertThat(value("--port", "dev")).isEqualTo(8000);
    assertThat(value("--port", "serve", "--port", "1")).isEqualTo(1);
    assertThat(value("--state-dir", "serve")).isEqualTo(Path.of("/state/${user.name}$$"));
    assertThat(value("--allow-host", "serve")).isEqualTo(List.of("a.test", "b.test"));
    assertThat(value("--allow-host", "serve", "--allow-host=c")).isEqualTo(List.of("c"));
    assertThat(value("--host", "serve")).isEqualTo("127.0.0.1");
  }

  @ParameterizedTest
  @CsvSource({
    "true, serve, true",
    "TRUE, serve --allow-anonymous, true",
    "true, serve --allow-anonymous=false, false",
    "false, serve, false",
    "false, serve --allow-anonymous, true",
  })
  void aSwitchIsTrueOrFalse(String variable, String line, boolean expected) {
    set("ALLOW_ANONYMOUS", variable);
    assertThat(value("--allow-anonymous", line.split(" "))).isEqualTo(expected);
  }

  @Test
  void propertiesComeOneALineAndMergeWithTheFlags() {
    set("PROPERTY", "bootstrap.servers=a:1,b:2\nclient.id=variable\nclient.rack=r");
    var audit = (AuditCommand) parse("audit", "--property=client.id=flag").userObject();
    assertThat(audit.from.options.cluster().properties())
        .isEqualTo(Map.of("bootstrap.servers", "a:1,b:2", "client.id", "flag", "client.rack", "r"));

    set("PROPERTY", "client.id=a,client.rack=b");
    assertThatThrownBy(((InitCommand) parse("init").userObject()).options::cluster)
        .hasMessage("FENCELOG_SERVER_PROPERTY:1: write one KEY=VALUE on each line");
  }

  @ParameterizedTest
  @CsvSource({
    "--property=client.id=a, variable:1",
    "--property=bootstrap.servers=property:1, property:1",
    "--property=bootstrap.servers=property:1 --bootstrap-server=flag:1, flag:1",
  })
  void eitherFlagForTheBrokersWinsOverTheVariable(String flags, String expected) {
    set("BOOTSTRAP_SERVER", "variable:1");
    var audit = (AuditCommand) parse(("audit " + flags).split(" ")).userObject();
    assertThat(audit.from.options.cluster().properties())
        .containsEntry("bootstrap.servers", expected);
  }

  @ParameterizedTest
  @CsvSource({
    "serve, PORT, 74ll, 2",
    "serve, ALLOW_ANONYMOUS, yes, 2",
    "serve, TLS_KEY, key.pem, 2",
    "init, NAMESPACE, a.b, 2",
    "doctor, NAMESPACE, 'a,b', 2",
    "init, REPLICATION_FACTOR, 0, 2",
    "init, BOOTSTRAP_SERVER, no-port, 1",
    "init, COMMAND_CONFIG, absent.properties, 1",
  })
  void anErrorNamesTheVariable(String verb, String name, String value, int exit) {
    set(name, value);
    assertThat(run(verb)).isEqualTo(exit);
    assertThat(output.toString()).contains("comes from FENCELOG_SERVER_" + name + ")");
    assertThat(run(verb, "--help")).isZero();
  }

  @Test
  void aServerTakesEveryOptionAndOtherVerbsOnlyWhereThingsAre() {
    CommandSpec root = Main.commandLine().getCommandSpec();
    for (String server : List.of("serve", "dev")) {
      assertThat(root.subcommands().get(server).getCommandSpec().options())
          .filteredOn(option -> !option.usageHelp())
          .allMatch(OptionVariables::takesVariable)
          .filteredOn(option -> option.typeInfo().isCollection())
          .as("a list needs commas, to fit in one variable")
          .allMatch(option -> option.splitRegex().equals(","));
    }
    assertThat(options(root).filter(OptionVariables::takesVariable))
        .filteredOn(option -> !OptionVariables.isServer(option.command()))
        .extracting(OptionSpec::longestName)
        .containsOnly(
            "--bootstrap-server",
            "--namespace",
            "--command-config",
            "--property",
            "--schema-registry",
            "--replication-factor",
            "--keys");
  }

  private static Stream<OptionSpec> options(CommandSpec command) {
    return Stream.concat(
        command.options().stream(),
        command.subcommands().values().stream().flatMap(verb -> options(verb.getCommandSpec())));
  }

  @ParameterizedTest
  @CsvSource({"trim absent, OUTPUTS", "trim absent, DRY_RUN", "restore, NO_BACKUP"})
  void whatOneRunDoesIsRefusedFromTheEnvironment(String line, String name) {
    set(name, "true");
    assertThat(run(line.split(" "))).isEqualTo(2);
    assertThat(output.toString()).contains("never comes from the environment", name);
  }

  @Test
  void aMisspeltVariableGetsAWarningAndKubernetesOwnDoNot(@TempDir Path folder) {
    set("KEYS", folder.resolve("keys.json").toString());
    set("STATE_DIR", "for another verb");
    set("NAMESPCE", "hunter2");
    for (String service : List.of("", "KAFKA_", "HEADLESS_")) {
      set(service + "SERVICE_HOST", "10.0.0.1");
      set(service + "SERVICE_PORT", "80");
      set(service + "SERVICE_PORT_HTTP", "80");
      set(service + "PORT", "tcp://10.0.0.1:80");
      set(service + "PORT_80_TCP", "tcp://10.0.0.1:80");
      set(service + "PORT_80_TCP_ADDR", "10.0.0.1");
    }

    assertThat(run("key", "create", "me")).isZero();
    assertThat(folder.resolve("keys.json")).exists();
    assertThat(output.toString().lines().filter(line -> line.contains("FENCELOG")))
        .containsExactly(
            "fencelog: FENCELOG_SERVER_NAMESPCE is ignored: no option comes from a variable of that name");
    assertThat(value("--port", "serve")).isEqualTo(7411);
    assertThat(value("--kafka-port", "dev")).isEqualTo(9092);
    assertThat(HealthCheck.port(variables)).isEqualTo("7411");
  }

  @Test
  void theHealthCheckFollowsTheServersPort() {
    set("PORT", "8000");
    assertThat(HealthCheck.port(variables)).isEqualTo("8000");
    variables.put("FENCELOG_HEALTH_PORT", "8001");
    assertThat(HealthCheck.port(variables)).isEqualTo("8001");
  }
}
