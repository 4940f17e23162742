package io.fencelog.coordinator.server.http.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.LogLines;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestKafka;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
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
  void aRenewedPairServesNewConnectionsAndABadOneChangesNothing() throws Exception {
    for (String name : List.of("a", "b", "c", "d")) {
      certify(name, "ec -pkeyopt ec_paramgen_curve:P-256");
    }
    // A Kubernetes secret volume has links through ..data, which is a link that the kubelet swaps.
    mountSecret("a");
    Path certificate = link("tls.crt", "..data/tls.crt");
    Path key = link("tls.key", "..data/tls.key");
    var tls = new Tls(certificate, key, Duration.ofMillis(20));
    Routes hello = routes -> routes.get("/", call -> call.result("hello"), Authenticator.OPEN);
    try (var log = new LogLines(Tls.class);
        var server =
            HttpServer.start(
                new Listener(Ports.LOOPBACK, 0, null, tls, List.of()), List.of(hello));
        SSLSocket first = connect(server, "a")) {
      mountSecret("b");
      log.await("Loaded the new certificate");
      connect(server, "b").close();
      assertThatThrownBy(() -> connect(server, "a")).isInstanceOf(SSLHandshakeException.class);

      // Certbot points one link at its archive, and then the other.
      link("tls.key", "c.key");
      log.await("WARN The earlier certificate stays in use", "not a pair");
      connect(server, "b").close();
      link("tls.crt", "c.crt");
      log.await("Loaded the new certificate");
      connect(server, "c").close();

      // Other tools write in place, which takes a while.
      String chain = read("d.crt") + read("a.crt");
      Files.writeString(key, read("d.key"));
      Files.writeString(certificate, chain.substring(0, chain.length() - 100));
      log.await("WARN", "tls.crt is cut short");
      Files.delete(certificate);
      log.await("WARN", "cannot read");
      Files.writeString(certificate, chain);
      log.await("Loaded the new certificate");
      connect(server, "d").close();

      first.getOutputStream().write("GET / HTTP/1.0\r\n\r\n".getBytes(UTF_8));
      assertThat(new String(first.getInputStream().readAllBytes(), UTF_8)).endsWith("hello");
    }
  }

  private String read(String name) throws IOException {
    return Files.readString(folder.resolve(name));
  }

  private void mountSecret(String name) throws IOException {
    Path version = Files.createDirectory(folder.resolve(".." + name));
    Files.copy(folder.resolve(name + ".crt"), version.resolve("tls.crt"));
    Files.copy(folder.resolve(name + ".key"), version.resolve("tls.key"));
    link("..data", ".." + name);
  }

  private Path link(String name, String target) throws IOException {
    Path draft = Files.createSymbolicLink(folder.resolve("draft"), Path.of(target));
    return Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
  }

  /** Shakes hands as a client that trusts only one certificate. */
  private SSLSocket connect(HttpServer server, String name) throws Exception {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    try (var pem = Files.newInputStream(folder.resolve(name + ".crt"))) {
      store.setCertificateEntry(
          name, CertificateFactory.getInstance("X.509").generateCertificate(pem));
    }
    var trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    int port = URI.create(server.url()).getPort();
    var socket = (SSLSocket) context.getSocketFactory().createSocket(Ports.LOOPBACK, port);
    socket.startHandshake();
    return socket;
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
