package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestKafka;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsIT {
  @TempDir Path folder;

  private Cli start(String line) {
    String[] words = line.split(" ", -1);
    Programs.require(words[0]);
    return Cli.start(new ProcessBuilder(words).directory(folder.toFile()));
  }

  private String run(String line) {
    try (Cli program = start(line)) {
      Cli.Result result = program.awaitExit();
      assertThat(result.exit()).as(result.err()).isZero();
      return result.out();
    }
  }

  private void certify(String name, String algorithm) {
    run(
        "openssl req -x509 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -newkey %s -keyout %s.key -out %s.crt"
            .formatted(algorithm, name, name));
  }

  @Test
  void commandsStreamsAndHangUpsWorkOverTls() {
    certify("server", "rsa:2048");
    var tls = Tls.read(folder.resolve("server.crt"), folder.resolve("server.key"));
    var listener = new Listener(Ports.LOOPBACK, 0, null, tls, List.of());
    try (var service =
        Service.start(
            TestKafka.newNamespace(), TestKafka.newFolder(), SchemaSource.NONE, listener, null)) {
      service.ready().orTimeout(2, MINUTES).join();
      assertThat(service.url()).startsWith("https://");
      String curl = "curl -sSN --noproxy * --cacert server.crt " + service.url() + "/v1/";
      assertThat(run(curl + "acquire -d {\"resource\":\"r\",\"ttlMs\":600000}")).contains("token");
      try (Cli stream = start(curl + "events?from=start");
          Cli unused = start(curl + "acquire -d {\"resource\":\"r\",\"waitMs\":600000}")) {
        stream.awaitOutput("GRANTED");
        awaitStatus(curl, "\"waiters\":1");
      }
      awaitStatus(curl, "\"waiters\":0");
    }
  }

  private void awaitStatus(String curl, String part) {
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> run(curl + "status?resource=r").contains(part));
  }

  @Test
  void aKeyThatCannotServeIsRefusedAtTheStart() {
    certify("a", "ec -pkeyopt ec_paramgen_curve:P-256");
    certify("b", "ec -pkeyopt ec_paramgen_curve:P-256");
    run("openssl pkey -traditional -in a.key -out old.key");
    Path certificate = folder.resolve("a.crt");
    assertThat(Tls.read(certificate, folder.resolve("a.key"))).isNotNull();
    assertThatThrownBy(() -> Tls.read(certificate, folder.resolve("b.key")))
        .hasMessageContaining("not a pair");
    assertThatThrownBy(() -> Tls.read(certificate, folder.resolve("old.key")))
        .hasMessageContaining("openssl pkey");
    assertThatThrownBy(() -> Tls.read(folder.resolve("a.key"), certificate))
        .hasMessageContaining("no PEM certificate");
  }
}
