package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.LEASE;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import io.fencelog.coordinator.testing.Programs;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** A lease through its states, and revoking one. */
abstract class LeaseCases extends BrowserCases {
  private static final String MARKUP = "<img src=x onerror=alert(1)><u>&amp;</u>";

  @Test
  void aLeaseGoesFromHeldToAtRiskToTakenOverAndItsSuccessorIsRevoked() {
    open(key("story/", READ, ADMIN));
    assertThat(at("main")).containsText("No lease under story/");

    root.acquire("story/a");
    // With so long a grace, the test says when the lease ends, however slow the machine is.
    long first = grant("story/plan", "ada", 1_000, 600_000);
    root.write("story/plan", first, "draft", "hers").ok();
    Locator row = at("tr[data-key='story/plan']");
    page.waitForCondition(
        () -> {
          root.post("/v1/renew", "{'resource':'story/plan','token':%s}", first).ok();
          return row.locator(".badge.held").isVisible();
        });
    assertThat(row.locator(".holder")).hasText("ada");
    assertThat(row.locator(".token")).hasText(String.valueOf(first));

    var waiter =
        root.postAsync(
            "/v1/acquire",
            "{'resource':'story/plan','holder':'bob','ttlMs':600000,'waitMs':600000}");
    assertThat(row.locator(".waiters")).hasText("1");
    assertThat(row.locator(".badge")).hasText("In grace");
    assertThat(at(".tile.risk .number")).hasText("1");
    assertThat(resources()).hasText(new String[] {"story/plan", "story/a"});

    click(row.getByText("story/plan"));
    assertThat(at(".waiting tbody .holder")).hasText("bob");
    assertThat(at(".lane[data-key=ada] .phase.risk").first()).isAttached();
    assertThat(at(".lane[data-key=ada] .phase.grace").first()).isAttached();
    root.post("/v1/revoke", "{'resource':'story/plan','reason':'stuck'}").ok();
    long second = waiter.join().ok().path("token").asLong();
    root.write("story/plan", second, "draft", "his").ok();
    root.write("story/plan", first, "draft", "late").refused(409, "STALE_TOKEN");

    assertThat(at(".lane .label")).hasText(new String[] {"ada", "bob"});
    assertThat(at(".plot .takeover")).hasCount(1);
    assertThat(at(".lane[data-key=ada] .mark.refused")).hasCount(1);
    assertThat(at(".lane[data-key=ada] .mark.write")).hasCount(1);
    assertThat(at(".lane[data-key=bob] .mark.write")).hasCount(1);
    assertThat(at(".history li").first()).containsText("ada was refused a write of draft STALE");
    assertThat(at(".entries tbody .value")).hasText("his");

    at(".revoke").press("Enter");
    assertThat(at("dialog")).containsText("bob");
    page.keyboard().press("Escape");
    assertThat(at(".revoke")).isFocused();
    root.post("/v1/renew", "{'resource':'story/plan','token':%s}", second).ok();
    page.keyboard().press("Enter");
    page.keyboard().type("a test");
    page.keyboard().press("Enter");
    assertThat(at(".title .badge")).hasText("Free");
    assertThat(at(".history li").first()).containsText("revoked by ops: “a test”");
    assertThat(root.write("story/plan", second, "", "x").refused(409, "LEASE_ENDED").get("cause"))
        .hasToString("\"REVOKED\"");
  }

  @Test
  void aLeaseIsShownAtRiskBeforeItsDeadlineAndTakenOverWhenItExpires() {
    open(key("expiry/", READ));
    assertThat(at("main")).containsText("No lease under expiry/");
    // The last quarter of a TTL is brief, so one that a busy browser missed is tried again.
    long token = grant("expiry/slow", "cy", 2_000, 600_000);
    page.waitForCondition(
        () -> {
          if (at(".badge.grace").isVisible()) {
            root.post("/v1/renew", "{'resource':'expiry/slow','token':%s}", token).ok();
          }
          return at("tr.risk .badge").allTextContents().contains("At risk");
        });
    assertThat(at(".revoke")).hasCount(0);

    long lost = grant("expiry/dead", "dee", 100, 0);
    String heir = "{'resource':'expiry/dead','holder':'eve','ttlMs':600000,'waitMs':60000}";
    root.post("/v1/acquire", heir).ok();
    root.write("expiry/dead", lost, "k", "late").refused(409, "STALE_TOKEN");
    assertThat(at("tr[data-key='expiry/dead'] .holder")).hasText("eve");
    assertThat(at(".incidents li"))
        .containsText(new String[] {"dee was refused a write", "dee let its lease expire"});
    at(".incidents a").first().click();
    assertThat(at(".plot .takeover")).hasCount(1);
  }

  @Test
  void markupShowsAsTextAndARevocationSparesASuccessor() {
    String resource = "markup/" + MARKUP;
    long token = grant(resource, MARKUP);
    root.write(resource, token, MARKUP, MARKUP).ok();
    open(key("markup/", READ, ADMIN));
    assertThat(resources()).hasText(resource);
    assertThat(at("tbody .holder")).hasText(MARKUP);

    click(at(".revoke"));
    assertThat(at("dialog dd")).hasText(new String[] {resource, MARKUP, String.valueOf(token)});
    String transfer =
        "{'resource':'%s','holder':'heir','principal':'ops','reason':'%s','ttlMs':600000}";
    long next = root.post("/v1/transfer", transfer, resource, MARKUP).ok().path("token").asLong();
    at("#revoke-confirm").click();
    assertThat(at("#revoke-error")).containsText("already ended");
    root.write(resource, next, "z", "still held").ok();
    click(at("#revoke-cancel"));
    assertThat(at(".incidents")).containsText("“" + MARKUP + "”");
    assertThat(at("main img, dialog img, u")).hasCount(0);

    resources().locator("a").click();
    assertThat(at("h1")).hasText(resource);
    assertThat(at(".lane .label").first()).hasText(MARKUP);
    assertThat(at(".entries tbody .key").first()).hasText(MARKUP);
    assertThat(at(".entries tbody .value").first()).hasText(MARKUP);
    assertThat(at("main img, dialog img, u")).hasCount(0);
    page.setViewportSize(360, 700);
    assertThat(page.evaluate("document.documentElement.scrollWidth <= innerWidth")).isEqualTo(true);

    page.navigate(service.url() + "/#holder=" + MARKUP.replace("&", "%26"));
    assertThat(at("h1")).hasText(MARKUP);
    assertThat(at(".incidents li b")).hasText(MARKUP);
    assertThat(at("main img, dialog img, u")).hasCount(0);
  }

  @Test
  void aRevocationWhoseAnswerWasLostIsReportedAsDoneWhenItIsTriedAgain() {
    long token = grant("lost/a", "ada");
    open(key("lost/", READ, ADMIN));
    page.route(
        "**/v1/revoke",
        route -> {
          assertThat(route.fetch().status()).isEqualTo(200);
          route.abort();
        },
        new Page.RouteOptions().setTimes(1));
    at(".revoke").click();
    at("#revoke-reason").fill("stuck");
    at("#revoke-confirm").click();
    assertThat(at("#revoke-error")).containsText("may or may not have been revoked");
    assertThat(at("#revoke-reason")).not().isEditable();
    root.write("lost/a", token, "k", "v").refused(409, "LEASE_ENDED");

    at("#revoke-confirm").click();
    assertThat(at("#toast")).hasText("Revoked ada’s lease on lost/a");
    assertThat(at("dialog")).isHidden();
  }

  @Test
  void theEmptyPagesCommandNeedsOnlyCurlAndQuotesThePrefix()
      throws IOException, InterruptedException {
    Programs.require("curl");
    String prefix = "it's \"$empty\"/";
    String key = key(prefix, READ, LEASE);
    open(key);
    assertThat(at(".empty h3")).hasText("No lease under " + prefix);

    var shell = new ProcessBuilder("sh", "-c", at(".empty .shell").textContent());
    shell.environment().put("FENCELOG_KEY", key);
    shell.environment().put("no_proxy", "*");
    Process curl = shell.redirectErrorStream(true).start();
    assertThat(new String(curl.getInputStream().readAllBytes(), UTF_8)).contains("\"token\"");
    assertThat(curl.waitFor()).isZero();
    assertThat(resources()).hasText(prefix + "hello");
  }
}
