package io.fencelog.coordinator.upgrade;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** One host's {@code serve}. It keeps its port and its state folder from release to release. */
final class Instance implements AutoCloseable {
  private final List<String> options;
  private final Path stateDir = TestKafka.newFolder();
  private int port;
  private Cli process;

  Instance(List<String> options) {
    this.options = options;
  }

  /** Returns once it has a role, and a copy of the state that it can list leases from. */
  void start(Release release) {
    var arguments = new ArrayList<>(List.of("serve", "--port=" + port, "--state-dir=" + stateDir));
    arguments.addAll(options);
    process = release.start(arguments);
    port = URI.create(process.awaitOutput("ready: url=(\\S+) ").group(1)).getPort();
    await()
        .atMost(2, MINUTES)
        .until(
            () ->
                metric("fencelog_active") + metric("fencelog_standby") > 0
                    && new Http(url()).get("/v1/leases").status() == 200);
  }

  void stop() {
    assertThat(process.process().isAlive()).as(process.err()).isTrue();
    process.terminate();
    process.close();
  }

  void kill() {
    assertThat(process.process().isAlive()).as(process.err()).isTrue();
    process.close();
  }

  void awaitActive() {
    await().atMost(2, MINUTES).until(() -> metric("fencelog_active") == 1);
  }

  double metric(String name) {
    var series =
        Pattern.compile("(?m)^" + name + "\\{.*} (\\S+)$")
            .matcher(new Http(url()).get("/metrics").body());
    assertThat(series.find()).as(name).isTrue();
    return Double.parseDouble(series.group(1));
  }

  String url() {
    return "http://127.0.0.1:" + port;
  }

  @Override
  public void close() {
    if (process != null) {
      process.close();
    }
  }
}
