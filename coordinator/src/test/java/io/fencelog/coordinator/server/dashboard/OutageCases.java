package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Route;
import io.fencelog.coordinator.service.Service;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** A server that is slow, stands by, takes over or is down. */
abstract class OutageCases extends BrowserCases {
  @Test
  void thePageSaysWhenTheLogStandsStill() {
    root.acquire("still/a");
    String key = key("still/", READ);
    open(key);
    assertThat(resources()).hasText("still/a");
    // What an instance that is cut off from Kafka answers: the same position, again and again.
    String same = caller(key).get("/ui/leases").ok().toString();
    page.route("**/ui/leases*", route -> route.fulfill(new Route.FulfillOptions().setBody(same)));
    page.waitForCondition(
        () -> {
          skip(1_000);
          return at("#banner").textContent().contains("The log stands still");
        });
    page.unrouteAll();
    assertThat(at("#connection")).hasText("Live");
  }

  @Test
  void onASlowServerTheOldRowsKeepTheirOwnLabelAndAreMarked() {
    acquireAll(60, n -> "'resource':'slow/%s'".formatted(100 + n));
    open(key("slow/", READ));
    // However busy the machine is, the requests that are held back must not time out.
    page.evaluate("() => { AbortSignal.timeout = () => new AbortController().signal }");
    assertThat(at(".leases .pager")).containsText("1–50 of 60");
    List<Route> held = new ArrayList<>();
    var holding = new AtomicBoolean(true);
    page.route(
        "**/ui/leases*",
        route -> {
          if (holding.get()) {
            held.add(route);
          } else {
            route.resume();
          }
        });

    click(at(".pager").getByText("Next"));
    assertThat(at(".old-rows")).isVisible();
    assertThat(at(".leases .pager")).containsText("1–50 of 60");
    assertThat(resources().first()).hasText("slow/100");
    skip(3_000);
    assertThat(at("#connection")).hasText("Slow");
    assertThat(at("#banner")).containsText("This is how things stood at");

    page.waitForCondition(
        () -> held.stream().anyMatch(route -> route.request().url().contains("page=2")));
    // The rows that were asked for do not wait for the pointer to leave.
    resources().last().hover();
    holding.set(false);
    held.forEach(Route::resume);
    assertThat(at(".leases .pager")).containsText("51–60 of 60");
    assertThat(resources()).hasCount(10);
    assertThat(at(".old-rows")).hasCount(0);
    assertThat(at("#connection")).hasText("Live");
  }

  @Test
  void aStandbysPageGoesOnThroughAFailoverAndAnOutage() throws InterruptedException {
    grant("standby/a", "ada");
    long grantedBy = System.currentTimeMillis();
    String key = key("standby/", READ);
    Service first = service;
    try (Service second = serve(0)) {
      for (Service each : List.of(first, second)) {
        page.navigate(each.url());
        enter(key);
        assertThat(resources()).hasText("standby/a");
      }
      // Kafka chooses which of the two stands by.
      page.waitForCondition(
          () -> {
            service = second.coordinator().active() ? first : second;
            if (!page.url().equals(service.url() + "/")) {
              page.navigate(service.url());
            }
            return at("#identity .chip").isVisible();
          });
      grant("standby/b", "bob");
      assertThat(resources()).hasText(new String[] {"standby/a", "standby/b"});
      assertThat(at(".chart").first()).containsText("Only the active coordinator");
      QueueCases.fail("standby/jobs", "1", "no");
      page.navigate(service.url() + "/#list=queues");
      click(at("tbody .queue a"));
      assertThat(at(".reason")).hasText("no");
      click(at("#tabs a").first());
      assertThat(at(".incidents")).containsText("None under standby/");

      (service.equals(first) ? second : first).close();
      share(service);
      grant("standby/c", "cy");
      assertThat(resources()).hasText(new String[] {"standby/a", "standby/b", "standby/c"});
      assertThat(at("#identity .chip")).hasCount(0);
      assertThat(at("#connection")).hasText("Live");
      service.close();
    }

    long stoppedAt = System.currentTimeMillis();
    assertThat(at("#connection")).hasText("Disconnected");
    assertThat(at("#banner")).containsText("This is how things stood at");
    at("#search").fill("standby/a");
    assertThat(at(".leases .old-rows")).isVisible();
    assertThat(at(".incidents .old-rows")).isVisible();
    assertThat(resources()).hasCount(3);
    assertThat(at(".shortcuts")).hasCount(0);

    // The log's clock counts at most 3 s of an outage, so this one loses it at least 2 s.
    Thread.sleep(Math.max(0, stoppedAt + 5_000 - System.currentTimeMillis()));
    share(serve(URI.create(page.url()).getPort()));
    assertThat(resources()).hasText(new String[] {"standby/a"});
    assertThat(at(".old-rows")).hasCount(0);
    assertThat(at("#banner")).isEmpty();

    long trueAgeMs = System.currentTimeMillis() - grantedBy;
    resources().locator("a").click();
    assertThat(at(".history")).containsText("ada was granted the lease");
    assertThat(shownAge()).isGreaterThan(Duration.ofMillis(trueAgeMs - 1_000));
    page.route("**/ui/history*", Route::abort);
    page.reload();
    assertThat(at(".facts")).containsText("granted at least");
  }

  private Duration shownAge() {
    var age =
        Pattern.compile("granted (?:(\\d+) min ?)?(?:([\\d.]+) s )?ago")
            .matcher(at(".facts").textContent());
    assertThat(age.find()).as("an exact age").isTrue();
    return Duration.parse(
        "PT%sM%sS"
            .formatted(
                requireNonNullElse(age.group(1), "0"), requireNonNullElse(age.group(2), "0")));
  }
}
