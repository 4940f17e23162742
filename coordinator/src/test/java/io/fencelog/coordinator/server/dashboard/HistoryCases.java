package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.LEASE;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Locator;
import io.fencelog.coordinator.testing.Http;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What the page says has happened, and who did it. */
abstract class HistoryCases extends BrowserCases {
  @Test
  void aTaskCoolsDownFailsIsFinishedAndIsPurged() {
    String task = "\"resource\":\"tasks/1\"";
    root.post("/v1/submit", "{'queue':'tasks','tasks':[{'id':'1','maxAttempts':2}]}").ok();
    long first = takeTask("ada");
    root.post("/v1/release", "{%s,'token':%s,'coolDownMs':600000,'reason':'busy'}", task, first)
        .ok();
    open(key("tasks/", READ), "#resource=tasks%2F1");
    assertThat(at(".title .badge")).hasText("Cooling down");
    assertThat(at(".facts")).containsText("Cool-down left");

    root.post("/v1/revoke", "{%s,'reason':'now'}", task).ok();
    root.post("/v1/release", "{%s,'token':%s}", task, takeTask("bob")).ok();
    root.post("/v1/retry", "{%s}", task).ok();
    long last = takeTask("cy");
    String finish = "{%s,'token':%s,'changes':[{'key':'result','value':'v'}],'then':'finish'}";
    root.post("/v1/commit", finish, task, first).refused(409, "STALE_TOKEN");
    root.post("/v1/commit", finish, task, last).ok();
    root.post("/v1/purge", "{%s}", task).ok();

    assertThat(at(".history li .words"))
        .hasText(
            new String[] {
              "(purge) deleted result",
              "ops purged the resource",
              "cy released the lease",
              "cy finished the task",
              "cy wrote result v1",
              "ada was refused its commit STALE_TOKEN",
              "cy was granted attempt 1",
              "ops retried the task",
              "bob had the last attempt, so the task has failed",
              "bob released the lease",
              "bob was granted attempt 2",
              "ops ended the cool-down: “now”",
              "ada released the lease with a cool-down of 10 min: “busy”",
              "ada was granted attempt 1",
              "ops submitted the task"
            });
    assertThat(at(".title .badge")).hasText("Free");
    assertThat(at(".plot .tenure")).hasCount(3);
    assertThat(at(".plot .takeover")).hasCount(0);
    at("a.back").click();
    assertThat(at(".incidents li")).containsText(new String[] {"ada was refused its commit"});
    assertThat(at(".incidents li")).hasCount(1);
  }

  private static long takeTask(String holder) {
    String body = "{'queue':'tasks','holder':'%s','ttlMs':600000}";
    return root.post("/v1/acquire", body, holder).ok().path("token").asLong();
  }

  private Locator words() {
    return at(".history li .words");
  }

  @Test
  void aRefusalIsToldOfItsSenderAndNotOfTheHolderOrTheRecipient() {
    long old = grant("blame/a", "w1");
    long token = grant("blame/a", "w1");
    Http other = caller(key("w2", "blame/", LEASE));
    other.write("blame/a", token, "k", "v").refused(403, "FORBIDDEN");
    String posing = "{'resource':'blame/a','token':%s,'holder':'w1','key':'k','value':'v'}";
    other.post("/v1/write", posing, old).refused(409, "STALE_TOKEN");
    Http operator = caller(key("sam", "blame/", ADMIN));
    operator
        .post("/v1/revoke", "{'resource':'blame/a','ifToken':%s,'reason':'x'}", old)
        .refused(409, "STALE_TOKEN");
    String transfer = "{'resource':'blame/a','holder':'heir','principal':'ops','ifToken':%s}";
    operator.post("/v1/transfer", transfer, old).refused(409, "STALE_TOKEN");
    root.post("/v1/revoke", "{'resource':'blame/a','ifToken':%s,'reason':'x'}", old)
        .refused(409, "STALE_TOKEN");

    open(key("blame/", READ));
    assertThat(at(".incidents li b")).hasText(new String[] {"w2", "w2", "w1"});
    at(".incidents .to-resource").first().click();
    assertThat(at(".history li.refused .words"))
        .hasText(
            new String[] {
              "ops was refused its revoke of w1’s lease STALE_TOKEN",
              "sam was refused its transfer of w1’s lease to heir STALE_TOKEN",
              "sam was refused its revoke of w1’s lease STALE_TOKEN",
              "w2 was refused a write of k as w1 under w1’s token STALE_TOKEN",
              "w2 was refused a write of k under w1’s token FORBIDDEN"
            });
    assertThat(at(".lane .label")).hasText(new String[] {"w1", "other senders"});
    assertThat(at(".lane[data-key=w1] .mark")).hasCount(0);
  }

  @Test
  void aWaitThatRunsOutLeavesNoRefusal() {
    long token = grant("patience/a", "ada");
    String wait = "{'resource':'patience/a','holder':'bob','ticket':'t','waitMs':100}";
    root.post("/v1/acquire", wait).refused(409, "HELD");
    // This is what a waiter's keep-alive gets when it reaches the log just after the wait's end.
    root.post("/v1/renew", "{'resource':'patience/a','ticket':'t'}").refused(409, "UNKNOWN_TICKET");
    release("patience/a", token);

    open(key("patience/", READ), "#resource=patience/a");
    assertThat(words())
        .hasText(new String[] {"ada released the lease", "ada was granted the lease"});
  }

  @Test
  void aRenewalInGraceIsSaidToBeLate() {
    long token = grant("late/a", "ada", 100, 600_000);
    open(key("late/", READ), "#resource=late/a");
    assertThat(at(".title .badge")).hasText("In grace");
    root.post("/v1/renew", "{'resource':'late/a','token':%s}", token).ok();
    assertThat(at(".history")).containsText("ada renewed late, in its grace period");
    assertThat(at(".history")).not().containsText("in time");

    // No real renewal can be timed to the millisecond, so the boundary is given as events.
    Object told =
        page.evaluate(
            """
            async () => {
              const { interpret, tell } = await import('./ui/assets/story.js');
              const atRisk = { kind: 'AT_RISK', details: { logTime: 75, remainingMs: 25 } };
              const renewal = (logTime) => ({ kind: 'RECOVERED', details: { logTime } });
              return [[atRisk, renewal(99)], [atRisk, renewal(100)], [renewal(100)]]
                .map((items) => tell(interpret(items).at(-1))[1]);
            }""");
    assertThat(told)
        .isEqualTo(
            List.of(
                "renewed in time",
                "renewed late, in its grace period",
                "renewed after being at risk"));
  }

  @Test
  void aStaleWorkersRetriesAreOneIncidentInAListThatCanBeSearchedAndExtended() {
    acquireAll(10, n -> "'resource':'retry/%s','holder':'victim-%s'".formatted(n, n));
    for (int n = 0; n < 10; n++) {
      root.post("/v1/revoke", "{'resource':'retry/%s','reason':'x'}", n).ok();
    }
    long stale = grant("retry/hot", "zombie");
    release("retry/hot", stale);
    for (int n = 0; n < 8; n++) {
      root.write("retry/hot", stale, "k" + n, "v").refused(409, "LEASE_ENDED");
    }

    open(key("retry/", READ));
    Locator incidents = at(".incidents li");
    assertThat(incidents.first()).containsText(Pattern.compile("zombie was refused .* 8 refusals"));
    assertThat(incidents.nth(1)).containsText("victim-9");
    assertThat(at(".incidents .pager")).containsText("The latest 8 of 11");
    click(page.getByText("Show more"));
    assertThat(incidents).hasCount(11);
    at("#search").fill("VICTIM-0");
    assertThat(incidents).hasCount(1);
    assertThat(incidents).containsText("victim-0 had its lease revoked");
    at("#search").fill("zombie");
    assertThat(incidents).containsText("8 refusals");
  }
}
