package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.LEASE;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.testing.Http;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a key may see, and what the page asks of the server. */
abstract class AccessCases extends BrowserCases {
  @Test
  void aKeyIsAskedForAndItsScopeHoldsOnEveryRoute() {
    root.acquire("scope/mine");
    release("secret/old", root.acquire("secret/old"));
    long token = root.acquire("secret/theirs");
    root.write("secret/theirs", token + 1, "", "x").refused(409, "UNKNOWN_TOKEN");
    String scoped = key("scope/", READ);
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> root.get("/ui/incidents").body().contains("secret/theirs"));

    open("flk_wrong");
    assertThat(at(".key-form .error")).containsText("wrong");
    enter(key("scope/", LEASE));
    assertThat(at(".key-form .error")).containsText("lacks the verb 'read'");
    enter(scoped);
    assertThat(resources()).hasText("scope/mine");
    assertThat(at(".tile:not(.chart) .number")).hasText(new String[] {"1", "0"});
    assertThat(at(".chart svg")).hasCount(2);
    assertThat(at(".incidents")).containsText("None under scope/");
    page.navigate(service.url() + "/#resource=secret/theirs");
    assertThat(at("main")).containsText("outside this key's prefixes");

    JsonNode found = caller(scoped).get("/ui/leases?search=secret").ok();
    assertThat(found.get("matches").asInt()).isZero();
    assertThat(found.toString()).doesNotContain("secret/");
    assertThat(caller(scoped).get("/ui/incidents?search=secret").ok().get("matches").asInt())
        .isZero();
    for (String route : List.of("resource?name=secret/theirs", "history?name=secret/x")) {
      caller(scoped).get("/ui/" + route).refused(403, "FORBIDDEN");
    }
    Http blind = caller(key("", LEASE, ADMIN));
    for (String route :
        List.of(
            "leases",
            "incidents",
            "samples",
            "queues",
            "queue?name=a",
            "namespaces",
            "resource?name=a",
            "history?name=a")) {
      new Http(service.url()).get("/ui/" + route).refused(401, "UNAUTHENTICATED");
      blind.get("/ui/" + route).refused(403, "FORBIDDEN");
    }

    page.getByText("Forget key").click();
    assertThat(at(".key-form")).isVisible();
    assertThat(page.evaluate("sessionStorage.length + localStorage.length")).isEqualTo(0);
  }

  @Test
  void anOpenPageAddsNothingToTheLog() {
    root.write("quiet/a", root.acquire("quiet/a"), "k", "v").ok();
    QueueCases.fail("quiet", "b", "no");
    try (var log = new TopicReader(cluster, cluster.namespace().commands())) {
      long before = log.end();
      open(key("", READ));
      assertThat(at(".chart svg")).hasCount(2);
      assertThat(at(".incidents")).isVisible();
      at("#search").fill("quiet/");
      assertThat(resources()).hasText(new String[] {"quiet/a"});
      resources().locator("a").click();
      assertThat(at(".mark.write")).hasCount(1);
      page.navigate(service.url() + "/#list=queues&search=quiet");
      at("tbody .queue a").click();
      assertThat(at("tbody .task")).hasText("b");

      // Live leases make the coordinator tick, with or without a page. Only a tick has no key.
      log.range(before, log.end());
      for (var record = log.next(); record != null; record = log.next()) {
        assertThat(record.key()).as("the key at offset %s", record.offset()).isNull();
      }
    }
  }

  @Test
  void onlyThePagesOwnFilesAreServedAndUnderAPolicy() {
    var anyone = new Http(service.url());
    assertThat(anyone.get("/").headers().firstValue("Content-Security-Policy").orElseThrow())
        .contains("default-src 'none'")
        .doesNotContain("unsafe");
    for (String name : List.of("missing.js", "index.html", "Assets.class")) {
      anyone.get("/ui/assets/" + name).refused(404, "UNKNOWN_ROUTE");
    }
    root.get("/ui/leases?page=0").refused(400, "INVALID");
    root.get("/ui/incidents?limit=0").refused(400, "INVALID");
    root.get("/ui/resource?name=a&waiterPage=x").refused(400, "INVALID");
    root.get("/ui/resource").refused(400, "INVALID");
  }
}
