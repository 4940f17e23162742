package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.LEASE;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Several leases on one resource, and the waiters behind them. */
abstract class SharingCases extends BrowserCases {
  @Test
  void eachReaderIsShownAndRevokedAloneAndASubtreeAboveTheKeyKeepsItsHolderHidden() {
    String shared = "{'resource':'%s','holder':'%s','shared':true,'subtree':%s,'ttlMs':600000}";
    caller(key("other", "", LEASE)).post("/v1/acquire", shared, "shelf", "stranger", true).ok();
    root.post("/v1/acquire", shared, "shelf/book", "ada", false).ok();
    root.post("/v1/acquire", shared, "shelf/book", "bob", false).ok();
    open(key("shelf/", READ, ADMIN));
    assertThat(at("tbody .holder")).hasText(new String[] {"ada", "bob"});
    assertThat(resources().locator(".chip")).hasText(new String[] {"shared", "shared"});

    click(resources().locator("a").first());
    assertThat(at(".leases tbody .holder")).hasText(new String[] {"(hidden)", "ada", "bob"});
    assertThat(resources().first().locator(".chip")).hasText(new String[] {"shared", "subtree"});
    assertThat(at(".revoke")).hasCount(2);
    at(".revoke").first().click();
    click(at("#revoke-confirm"));

    assertThat(at(".leases tbody .holder")).hasText(new String[] {"(hidden)", "bob"});
    assertThat(at(".history li .words"))
        .containsText(
            new String[] {"ada had its shared lease revoked", "bob was granted a shared lease"});
    assertThat(at(".plot .tenure")).hasCount(3);
    assertThat(at(".plot .takeover")).hasCount(0);
  }

  /** Starts a wait, and returns once the resource has so many waiters. */
  private static void queue(String resource, int place, String holder, String fields) {
    String body = "{" + fields + ",'holder':'%s','ttlMs':600000,'waitMs':600000}";
    var unused = root.postAsync("/v1/acquire", body, holder);
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .atMost(Duration.ofMinutes(1))
        .until(() -> root.waiters(resource) == place);
  }

  @Test
  void everyReaderAndEveryWaiterIsListedWithWhatIsInItsWay() {
    acquireAll(21, n -> "'resource':'doc/a','shared':true,'holder':'reader'");
    queue("doc/a", 1, "writer", "'resource':'doc/a'");
    for (int place = 2; place <= 21; place++) {
      queue("doc/a", place, "late-" + place, "'resource':'doc/a','shared':true");
    }
    open(key("doc/", READ), "#resource=doc/a");
    assertThat(at(".facts dd:not(.note)")).hasText(new String[] {"21", "21"});
    assertThat(at(".waiting tbody .holder")).hasCount(20);
    assertThat(at(".waiting tbody .holder").nth(6)).hasText("late-7");
    assertThat(at(".waiting tbody .blocker").first()).hasText("reader’s shared lease");
    assertThat(at(".waiting tbody .blocker").last()).hasText("writer’s earlier wait");

    at(".waiting").getByText("Next").click();
    assertThat(at(".waiting tbody .holder")).hasText(new String[] {"late-21"});
    assertThat(at(".waiting tbody .place")).hasText("21");
    assertThat(resources()).hasCount(20);
    at(".leases").getByText("Next").click();
    assertThat(resources()).hasCount(1);
  }

  @Test
  void aKeyWithPrefixesLearnsNothingOfWhatAWaiterWantsElsewhere() {
    grant("vault/gold", "banker");
    queue("open/a", 1, "ada", "'allOf':['open/a','open/b','vault/gold']");
    open(key("", READ), "#resource=open/a");
    assertThat(at(".waiting tbody .wants")).containsText("with open/b, vault/gold");
    assertThat(at(".waiting tbody .blocker")).hasText("banker’s lease on vault/gold");

    String scoped = key("open/", READ);
    page.getByText("Forget key").click();
    enter(scoped);
    assertThat(at(".waiting tbody .blocker")).hasText("unknown to this key");
    assertThat(at(".waiting tbody .wants")).hasText(Pattern.compile("with open/b$"));

    var unused =
        caller(key("other", "", LEASE))
            .postAsync(
                "/v1/acquire",
                "{'resource':'open','holder':'stranger','subtree':true,'waitMs':600000}");
    page.waitForCondition(() -> root.waiters("open") == 1);
    queue("open/c", 1, "bob", "'resource':'open/c'");
    page.navigate(service.url() + "/#resource=open/c");
    assertThat(at(".waiting tbody .blocker")).hasText("(hidden)’s earlier subtree wait for open");
    for (String route :
        List.of(
            "resource?name=open/a",
            "resource?name=open/c",
            "leases?holder=banker",
            "leases?search=v")) {
      assertThat(caller(scoped).get("/ui/" + route).ok().toString())
          .doesNotContain("vault", "banker", "stranger", "\"others\":2");
    }
  }
}
