package io.fencelog.coordinator.cli;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

@Execution(CONCURRENT)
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
        InProcess.run("dev", "--data=" + folder, "--port=" + port, "--kafka-port=0"),
        port + " for HTTP");
    assertOneLine(
        InProcess.run("dev", "--data=" + folder, "--port=0", "--kafka-port=" + port),
        port + " for Kafka");
  }

  @Test
  void anUnusableFolder() throws IOException {
    Path file = Files.createFile(folder.resolve("file"));
    assertOneLine(
        InProcess.run("dev", "--data=" + file, "--port=0", "--kafka-port=0"), "not a folder");
    assertOneLine(
        InProcess.run("dev", "--data=" + folder.resolve("a,b"), "--port=0", "--kafka-port=0"),
        "comma");
  }

  @Test
  void anUnreachableBroker() {
    String address = "127.0.0.1:" + silent.getLocalPort();
    String flag = "--bootstrap-server=" + address;
    try (Cli init = Cli.start("init", flag);
        Cli audit = Cli.start("audit", flag);
        Cli serve = Cli.start("serve", flag, "--port=0", "--state-dir=" + folder)) {
      for (Cli cli : List.of(init, audit)) {
        Cli.Result result = cli.awaitExit();
        assertOneLine(result, address, "does not answer");
        assertThat(result.exit()).isEqualTo(12);
      }

      var http = new Http(awaitWaiting(serve));
      assertThat(serve.err()).contains(address, "does not answer");
      assertThat(http.get("/healthz").status()).isEqualTo(200);
      assertThat(http.get("/readyz").status()).isEqualTo(503);
      http.get("/v1/status?resource=a").refused(503, "UNAVAILABLE");
      http.post("/v1/acquire", "{}").refused(503, "UNAVAILABLE");
      Cli.Result stopped = serve.terminate();
      assertThat(stopped.out()).isEmpty();
      assertThat(stopped.err()).hasLineCount(1);
    }
  }

  /** As in a container network, where a broker has no address until it runs. */
  @Test
  void serveGoesOnOnceKafkaIsThere() throws IOException {
    Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.1 localhost\n");
    var java =
        Map.of(
            "JAVA_TOOL_OPTIONS",
            "-Dsun.net.inetaddr.negative.ttl=0 \"-Djdk.net.hosts.file=" + hosts + "\"");
    String kafka =
        "--bootstrap-server=" + TestKafka.bootstrapServers().replace(Ports.LOOPBACK, "kafka.test");
    String namespace = "--namespace=" + TestKafka.newNamespace().namespace();
    try (Cli serve =
            Cli.start(
                java,
                "serve",
                kafka,
                namespace,
                "--port=" + Ports.free(),
                "--state-dir=" + folder.resolve("a"));
        Cli lost =
            Cli.start(
                java,
                "serve",
                kafka,
                "--namespace=absent",
                "--port=0",
                "--state-dir=" + folder.resolve("b"))) {
      String url = awaitWaiting(serve);
      awaitWaiting(lost);
      Files.writeString(hosts, "127.0.0.1 kafka.test\n", APPEND);

      assertThat(lost.awaitExit().err()).contains("fencelog: namespace absent has no topic");
      assertThat(serve.awaitOutput("ready: url=(\\S+) ").group(1)).isEqualTo(url);
      assertThat(new Http(url).acquire("a")).isPositive();
    }
  }

  /** The address at which a server says that it is not ready. */
  private static String awaitWaiting(Cli serve) {
    var waiting = Pattern.compile("Waiting for Kafka, and not ready at (\\S+): ");
    return await()
        .atMost(Duration.ofMinutes(2))
        .failFast(() -> assertThat(serve.process().isAlive()).as(serve.err()).isTrue())
        .until(() -> waiting.matcher(serve.err()), Matcher::find)
        .group(1);
  }

  @Test
  void anAddressWithoutAPort() {
    assertOneLine(Cli.run("init", "--bootstrap-server=127.0.0.1"), "bootstrap.servers");
  }

  @Test
  void aMissingNamespace() {
    String kafka = "--bootstrap-server=" + TestKafka.bootstrapServers();
    assertOneLine(
        InProcess.run("serve", kafka, "--namespace=absent", "--port=0", "--state-dir=" + folder),
        "absent",
        "fencelog init");
    assertOneLine(InProcess.run("audit", kafka, "--namespace=absent"), "absent", "fencelog init");
  }
}
