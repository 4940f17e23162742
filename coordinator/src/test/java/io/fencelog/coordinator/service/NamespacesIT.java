package io.fencelog.coordinator.service;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.client.Fencelog;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.access.Key;
import io.fencelog.coordinator.server.access.KeyFile;
import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.schemas.Namespace;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Several namespaces in one service. {@code .ci/check.d/namespaces} tries two processes. */
class NamespacesIT {
  private static final Cluster FIRST = TestKafka.newNamespace();
  private static final Cluster SECOND = TestKafka.newNamespace();
  private static final Cluster MISSING = TestKafka.unusedNamespace();
  private static final Path KEYS = TestKafka.newFolder();
  private static final String OLD_KEY = issue();
  private static final String SECOND_KEY = issue(SECOND);
  private static final String EVERY_KEY = issue(FIRST, SECOND, MISSING);

  @AutoClose private static final Service SERVICE = serve(FIRST, SECOND, MISSING);

  private static String issue(Cluster... clusters) {
    Namespace[] names = Stream.of(clusters).map(Cluster::namespace).toArray(Namespace[]::new);
    Key.Issued issued = Key.issue("app", List.of(Verb.values()), List.of(""), names);
    KeyFile.edit(KEYS, keys -> keys.add(issued.key()));
    return issued.secret();
  }

  private static Service serve(Cluster... clusters) {
    Path state = TestKafka.newFolder();
    var listener = new Listener(Ports.LOOPBACK, 0, new Keys(KEYS), null, List.of());
    return Service.start(
        new Service.Options(
            List.of(clusters), any -> state, SchemaSource.NONE, listener, null, null));
  }

  private static Http at(Cluster cluster, String key) {
    return new Http(SERVICE.url(cluster.namespace())).with("Authorization", "Bearer " + key);
  }

  private static Http root(String key) {
    return new Http(SERVICE.url()).with("Authorization", "Bearer " + key);
  }

  private static String series(String name, Cluster cluster, String value) {
    return "%s{fencelog_namespace=\"%s\"} %s".formatted(name, cluster.namespace(), value);
  }

  @BeforeAll
  static void awaitBoth() {
    SERVICE.ready().orTimeout(2, MINUTES).join();
    SERVICE.answered(SECOND.namespace()).orTimeout(2, MINUTES).join();
  }

  @Test
  void eachHasItsOwnLeasesAndAPathWithoutAPrefixIsTheFirsts() {
    root(OLD_KEY).acquire("same");
    at(SECOND, SECOND_KEY).acquire("same");
    at(FIRST, OLD_KEY).post("/v1/acquire", "{'resource':'same'}").refused(409, "HELD");
    assertThat(at(SECOND, SECOND_KEY).get("/registry/subjects").body())
        .contains(SECOND.namespace().commands())
        .doesNotContain(FIRST.namespace().commands());
    assertThat(at(SECOND, "").get("/openapi.json").ok().at("/servers/0/url").asText())
        .isEqualTo("/ns/" + SECOND.namespace());
    assertThat(at(SECOND, "").get("").headers().firstValue("Location"))
        .hasValue(SECOND.namespace() + "/");
    assertThat(at(SECOND, "").get("/").body()).contains("<title>");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/v1/status?resource=a",
        "/v1/leases",
        "/v1/events",
        "/v1/writes",
        "/registry/subjects",
        "/ui/leases",
        "/ui/samples"
      })
  void noKeyCrosses(String path) {
    for (Http stranger : List.of(at(SECOND, OLD_KEY), at(FIRST, SECOND_KEY), root(SECOND_KEY))) {
      Http.Reply reply = stranger.get(path);
      assertThat(reply.status()).isEqualTo(403);
      assertThat(reply.body()).contains("this key is not for namespace");
    }
    String detour = "/../" + FIRST.namespace() + path;
    assertThat(at(SECOND, SECOND_KEY).get(detour).status()).isEqualTo(403);
  }

  @Test
  void aScrapeHasTheKeysNamespacesAndEachMetricOnce() {
    String first = series("fencelog_active", FIRST, "1.0");
    String second = series("fencelog_active", SECOND, "1.0");
    String all = root(EVERY_KEY).get("/metrics").body();
    assertThat(all).contains(first, second);
    assertThat(all.lines().filter(line -> line.startsWith("# TYPE"))).doesNotHaveDuplicates();

    String others = "\"" + FIRST.namespace() + "\"";
    assertThat(root(SECOND_KEY).get("/metrics").body()).contains(second).doesNotContain(others);
    assertThat(at(SECOND, EVERY_KEY).get("/metrics").body())
        .contains(second)
        .doesNotContain(others);
    assertThat(root(OLD_KEY).get("/metrics").body()).contains(first).doesNotContain(second);
    at(SECOND, OLD_KEY).get("/metrics").refused(403, "FORBIDDEN");
    root("wrong").get("/metrics").refused(401, "UNAUTHENTICATED");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/ns/nope/v1/leases",
        "/ns/nope/readyz",
        "/ns/nope/metrics",
        "/ns/nope",
        "/ns/nope/"
      })
  void anUnknownNamespaceIsNamed(String path) {
    assertThat(root(EVERY_KEY).get(path).refused(404, "UNKNOWN_ROUTE").path("detail").asText())
        .startsWith("this server has no namespace 'nope'");
  }

  @Test
  void theJavaClientPassesThatOn() {
    assertThatThrownBy(() -> Fencelog.connect(SERVICE.url() + "/ns/nope").inspect("a"))
        .hasMessageContaining("this server has no namespace 'nope'");
  }

  @Test
  void aNamespaceFailsAloneAndComesBackOnceItIsMended() {
    Http owner = at(MISSING, EVERY_KEY);
    await()
        .atMost(1, MINUTES)
        .until(() -> owner.get("/readyz").body(), body -> body.contains("fencelog init"));
    assertThat(owner.post("/v1/acquire", "{'resource':'a'}").refused(503, "UNAVAILABLE").toString())
        .contains("has no topic " + MISSING.namespace().commands());
    assertThat(at(MISSING, OLD_KEY).get("/v1/leases").refused(503, "UNAVAILABLE").toString())
        .doesNotContain("has no topic");
    assertThat(owner.get("/healthz").status()).isEqualTo(503);
    assertThat(owner.get("/healthz").headers().firstValue(HttpApi.ROLE_HEADER)).isPresent();
    assertThat(root(EVERY_KEY).get("/metrics").body())
        .contains(
            series("fencelog_active", MISSING, "0.0"),
            series("fencelog_namespace_failed", MISSING, "1.0"),
            series("fencelog_namespace_failed", FIRST, "0.0"));
    assertThat(root("").get("/healthz").status()).isEqualTo(200);
    await().atMost(1, MINUTES).until(() -> root("").get("/readyz").status() == 200);

    Init.run(MISSING);
    String recovered = series("fencelog_namespace_failed", MISSING, "0.0");
    assertThat(
            await()
                .atMost(2, MINUTES)
                .until(
                    () -> root(EVERY_KEY).get("/metrics").body(), all -> all.contains(recovered)))
        .as("a retry that has only started is no recovery")
        .contains(series("fencelog_active", MISSING, "1.0"));
    SERVICE.answered(MISSING.namespace()).orTimeout(2, MINUTES).join();
    assertThat(owner.acquire("a")).isPositive();
    assertThat(owner.get("/metrics").body()).contains(recovered);
  }

  @Test
  void aServiceEndsOnceEveryNamespaceHasFailed() {
    try (Service hopeless = serve(TestKafka.unusedNamespace(), TestKafka.unusedNamespace())) {
      assertThatThrownBy(() -> hopeless.stopped().orTimeout(2, MINUTES).join())
          .hasMessageContaining("every namespace has failed")
          .hasMessageContaining("fencelog init");
    }
  }
}
