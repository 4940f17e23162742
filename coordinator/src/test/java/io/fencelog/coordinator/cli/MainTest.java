package io.fencelog.coordinator.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.cli.RootCommand;
import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.testing.Cli;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class MainTest {
  @TempDir Path folder;

  private static Map<String, Object> properties(String... arguments) {
    return CommandLine.populateCommand(new ClusterOptions(), arguments).cluster().properties();
  }

  @ParameterizedTest
  @CsvSource({
    "'', Usage: fencelog",
    "sreve, Did you mean",
    "dev --port 65536, up to 65535",
    "dev --kafka-port 9O92, --kafka-port",
    "serve --trim-after 7d, --trim-after needs --backup",
    "serve --backup b --trim-outputs, --trim-outputs needs --trim-after",
    "serve --backup b --trim-after 7, needs a unit",
    "dev --backup=, --backup is empty",
    "init --namespace a.b, a namespace is",
    "init --replication-factor 0, from 1 to 99",
    "serve --property acks, KEY=VALUE",
  })
  void aUsageErrorNamesItsCause(String line, String message) {
    String[] arguments = line.isEmpty() ? new String[0] : line.split(" ");
    var err = new StringWriter();
    assertThat(Main.commandLine(arguments).setErr(new PrintWriter(err)).execute(arguments))
        .isEqualTo(2);
    assertThat(err.toString()).contains(message).doesNotContain("Exception");
  }

  @ParameterizedTest
  @CsvSource({
    "--version, 0",
    "serve -V, 0",
    "write --version, 0",
    "key create --version, 0",
    "write board --token 1 --version 3, 2",
    "delete board --token 1 --version, 2",
  })
  void aVerbShowsTheVersionButNeverInPlaceOfItsWork(String line, int exit) {
    String[] arguments = line.split(" ");
    var out = new StringWriter();
    CommandLine root =
        Main.commandLine(arguments)
            .setOut(new PrintWriter(out))
            .setErr(new PrintWriter(new StringWriter()));
    assertThat(RootCommand.execute(root, arguments)).isEqualTo(exit);
    assertThat(out.toString()).matches(exit == 0 ? "fencelog \\S+\\R" : "");
  }

  @Test
  void aFlagBeatsAPropertyWhichBeatsAFileFromWindows() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("kafka.properties"),
            "\uFEFFclient.id = é \r\nbootstrap.servers=file:1\r\nclient.rack=1\r\n");
    assertThat(properties("--command-config=" + file, "--property", "client.rack=a=b,c"))
        .isEqualTo(Map.of("client.id", "é", "bootstrap.servers", "file:1", "client.rack", "a=b,c"));
    assertThat(properties("--bootstrap-server=flag:1", "--property", "bootstrap.servers=other:1"))
        .containsEntry("bootstrap.servers", "flag:1");
  }

  @Test
  void startingLoadsNoServerLibrary() {
    List<String> command = Cli.command("--help");
    command.add(1, "-verbose:class");
    try (Cli cli = Cli.start(new ProcessBuilder(command))) {
      Cli.Result result = cli.awaitExit();
      assertThat(result.exit()).isZero();
      assertThat(result.out().lines())
          .anyMatch(line -> line.contains("picocli.CommandLine"))
          .noneMatch(line -> line.matches(".*] (org.apache|org.eclipse|ch.qos|kafka)\\..*"));
    }
  }
}
