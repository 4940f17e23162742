package io.fencelog.coordinator.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OperatorErrorsIT {
  @TempDir Path folder;

  /** Holds a port, and never answers. */
  @AutoClose private final ServerSocket silent;

  OperatorErrorsIT() throws IOException {
    silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  }

  static void assertOneLine(Cli.Result result, String... words) {
    assertThat(result.exit()).isNotZero();
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).startsWith("fencelog: ").contains(words);
  }

  @Test
  void aTakenPort() {
    int port = silent.getLocalPort();
    assertOneLine(
        Cli.run("dev", "--data=" + folder, "--port=" + port, "--kafka-port=0"), port + " for HTTP");
    assertOneLine(
        Cli.run("dev", "--data=" + folder, "--port=0", "--kafka-port=" + port),
        port + " for Kafka");
  }

  @Test
  void anUnusableFolder() throws IOException {
    Path file = Files.createFile(folder.resolve("file"));
    assertOneLine(Cli.run("dev", "--data=" + file, "--port=0", "--kafka-port=0"), "not a folder");
    assertOneLine(
        Cli.run("dev", "--data=" + folder.resolve("a,b"), "--port=0", "--kafka-port=0"), "comma");
  }

  @Test
  void anUnreachableBroker() {
    String address = "127.0.0.1:" + silent.getLocalPort();
    String flag = "--bootstrap-server=" + address;
    try (Cli init = Cli.start("init", flag);
        Cli audit = Cli.start("audit", flag);
        Cli serve = Cli.start("serve", flag, "--port=0", "--state-dir=" + folder)) {
      for (Cli cli : List.of(init, audit, serve)) {
        Cli.Result result = cli.awaitExit();
        assertOneLine(result, address, "does not answer");
        assertThat(result.exit()).isEqualTo(12);
      }
    }
  }

  @Test
  void anAddressWithoutAPort() {
    assertOneLine(Cli.run("init", "--bootstrap-server=127.0.0.1"), "bootstrap.servers");
  }

  @Test
  void aMissingNamespace() {
    String kafka = "--bootstrap-server=" + TestKafka.bootstrapServers();
    assertOneLine(
        Cli.run("serve", kafka, "--namespace=absent", "--port=0", "--state-dir=" + folder),
        "absent",
        "fencelog init");
    assertOneLine(Cli.run("audit", kafka, "--namespace=absent"), "absent", "fencelog init");
  }
}
