package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.LEASE;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Route;
import io.fencelog.coordinator.testing.Http;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The list of queues, and one queue's failed tasks. */
abstract class QueueCases extends BrowserCases {
  private static final String TAKE = "{'queue':'%s','holder':'ada','ttlMs':600000}";

  private static void submit(String queue, String tasks) {
    root.post("/v1/submit", "{'queue':'%s','tasks':[%s]}".formatted(queue, tasks)).ok();
  }

  private static JsonNode take(String queue) {
    return root.post("/v1/acquire", TAKE, queue).ok();
  }

  private static CompletableFuture<Http.Reply> giveUp(JsonNode grant, String reason) {
    String body = "{'resource':'%s','token':%s,'reason':'%s'}";
    return root.postAsync(
        "/v1/release", body, grant.get("resource").asText(), grant.get("token"), reason);
  }

  /** Submits a task with one attempt, unless it exists, and fails the queue's next task. */
  static void fail(String queue, String id, String reason) {
    submit(queue, "{'id':'%s','maxAttempts':1}".formatted(id));
    giveUp(take(queue), reason).join().ok();
  }

  private static List<JsonNode> all(int count, IntFunction<CompletableFuture<Http.Reply>> call) {
    return IntStream.range(0, count).mapToObj(call).toList().stream()
        .map(reply -> reply.join().ok())
        .toList();
  }

  private static int ready(String queue) {
    return root.get("/v1/tasks?queue=" + queue).ok().at("/counts/ready").asInt();
  }

  private Locator tasks() {
    return at("tbody .task");
  }

  @Test
  void aKeySeesItsOwnQueuesAndTheirReasonsAsTextAndOnAPhone() {
    String markup = "<img src=x onerror=alert(1)>&amp;";
    fail("mine", markup, markup + "x".repeat(200));
    submit("mine", "{'id':'a'},{'id':'b'},{'id':'c'},{'id':'d','delayMs':600000}");
    take("mine");
    submit("mine/" + markup, "{'id':'a'}");
    fail("mine-not", "a", "secret");
    String key = key("mine/", READ, ADMIN);

    page.setViewportSize(360, 700);
    open(key);
    click(at("#tabs").getByText("Queues"));
    assertThat(at("tbody .queue a")).hasText(new String[] {"mine", "mine/" + markup});
    assertThat(at("tbody tr").first().locator("td"))
        .hasText(new String[] {"2", "1", "1", "0", "1", "0"});
    assertThat(at("tr:has(.badge) .queue")).hasText("mine/" + markup + "No workers");
    assertThat(page.evaluate("document.documentElement.scrollWidth")).isEqualTo(360);

    click(at("tbody .queue a").first());
    assertThat(at(".facts dd:not(.note)")).hasText(new String[] {"2", "1", "1", "0", "1", "0"});
    assertThat(tasks()).hasText(markup);
    assertThat(at(".reason")).hasText(markup + "x".repeat(200));
    assertThat(at("tbody .worker")).hasText("ada");
    assertThat(at("main img, main button")).hasCount(0);
    assertThat(page.evaluate("document.documentElement.scrollWidth")).isEqualTo(360);

    assertThat(caller(key).get("/ui/queues?search=mine-").ok().get("queues")).isEmpty();
    assertThat(caller(key("mine/a", READ)).get("/ui/queues").ok().get("queues")).isEmpty();
    caller(key).get("/ui/queue?name=mine-not").refused(403, "FORBIDDEN");
    caller(key("mine/a", READ)).get("/ui/queue?name=mine").refused(403, "FORBIDDEN");
  }

  @Test
  void queuesAndFailedTasksArePagedAndOldRowsAreMarked() {
    all(51, n -> root.postAsync("/v1/submit", "{'queue':'many/%s','tasks':[{'id':'a'}]}", 100 + n));
    submit(
        "many",
        IntStream.range(0, 26)
            .mapToObj("{'id':'t%s','maxAttempts':1}"::formatted)
            .collect(joining(",")));
    List<JsonNode> grants = all(26, n -> root.postAsync("/v1/acquire", TAKE, "many"));
    all(25, n -> giveUp(grants.get(n), "early"));
    giveUp(grants.get(25), "last").join().ok();

    open(key("many/", READ), "#list=queues");
    assertThat(at("tbody .queue a")).hasCount(50);
    click(at(".pager").getByText("Next"));
    assertThat(at("tbody .queue a")).hasText(new String[] {"many/149", "many/150"});
    at("#search").fill("many/15");
    assertThat(at("tbody .queue a")).hasText(new String[] {"many/150"});
    click(at("tbody .queue a"));
    click(at("a.back"));
    assertThat(at("#search")).hasValue("many/15");
    assertThat(at("tbody .queue a")).isFocused();

    page.navigate(service.url() + "/#queue=many");
    assertThat(tasks()).hasCount(25);
    page.route("**/ui/queue?*", Route::abort);
    click(at(".pager").getByText("Next"));
    assertThat(at(".old-rows")).isVisible();
    assertThat(at("#connection")).hasText("Disconnected");
    assertThat(tasks()).hasCount(25);
    page.unrouteAll();
    assertThat(at(".reason")).hasText(new String[] {"last"});
    assertThat(at(".old-rows")).hasCount(0);
  }

  @Test
  void aTaskIsRetriedByKeyboardAndRowsStayInPlace() {
    List.of("a", "b", "c").forEach(id -> fail("again", id, "no"));
    open(key("again/", READ, LEASE), "#queue=again");
    at("tbody .worker a").first().focus();
    page.keyboard().press("Tab");
    page.keyboard().press("Enter");
    assertThat(at(".facts .failed")).hasText("2");
    assertThat(at(":focus")).hasText("Retried");
    assertThat(ready("again")).isEqualTo(1);

    at("tbody button").last().hover();
    root.post("/v1/retry", "{'resource':'again/b'}").ok();
    assertThat(at(".gone .task")).hasText("b");
    assertThat(tasks()).hasText(new String[] {"a", "b", "c"});
    page.mouse().move(0, 0);
    assertThat(tasks()).hasText(new String[] {"a", "c"});
  }

  @Test
  void aRetryWhoseAnswerIsLostIsNotTakenForAFailureNorForALaterRetry() {
    fail("lost", "a", "first");
    open(key("lost/", READ, LEASE), "#queue=lost");
    page.route(
        "**/v1/retry",
        route -> {
          route.fetch();
          route.abort();
        });
    click(at("tbody button"));
    assertThat(at(".outcome")).containsText("may or may not have been retried");
    assertThat(at(".facts .failed")).hasText("0");
    page.unrouteAll();

    fail("lost", "a", "second");
    assertThat(at(".reason")).hasText(new String[] {"first", "second"});
    click(at("tbody button").last());
    assertThat(at("tbody button")).hasText(new String[] {"Try again", "Retried"});
    assertThat(ready("lost")).isEqualTo(1);
    click(at("tbody button").first());
    assertThat(at("tbody button")).hasText(new String[] {"Retried", "Retried"});
  }
}
