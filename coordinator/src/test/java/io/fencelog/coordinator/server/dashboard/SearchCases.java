package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Locator;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Finding a resource or a holder, and coming back to the list. */
abstract class SearchCases extends BrowserCases {
  @Test
  void theKeyboardSearchesAndPagesAndTheFocusOutlivesUpdates() {
    acquireAll(60, n -> "'resource':'many/%s'".formatted(100 + n));
    open(key("many/", READ));
    assertThat(at(".pager")).containsText("1–50 of 60");
    at(".pager").getByText("Next").press("Enter");
    assertThat(resources()).hasCount(10);
    assertThat(resources().first()).hasText("many/150");

    page.keyboard().press("/");
    page.keyboard().type("MANY/12");
    assertThat(resources().first()).hasText("many/120");
    assertThat(resources()).hasCount(10);
    // The first stop is the link that opens a holder by name.
    page.keyboard().press("Tab");
    page.keyboard().press("Tab");
    grant("many/129-late", "fay", 100, 600_000);
    assertThat(resources().first()).hasText("many/129-late");
    assertThat(at("tr[data-key='many/120'] .to-resource")).isFocused();

    page.reload();
    assertThat(at("#search")).hasValue("MANY/12");
    at("#search").fill("nothing");
    assertThat(at(".leases")).containsText("No live lease under many/ matches “nothing”");
  }

  @Test
  void aFreeResourceCanBeOpenedAlthoughALongerNameIsHeld() {
    release("free/11", grant("free/11", "ada"));
    release("free/112", grant("free/112", "cy"));
    grant("free/110", "bob");
    open(key("free/", READ));
    at("#search").fill("free/11");
    assertThat(at(".unheld a")).hasText("free/112");
    assertThat(resources()).hasText("free/110");
    at(".open-resource a").click();
    assertThat(at("h1")).hasText("free/11");
    assertThat(at(".history")).containsText("ada released the lease");
  }

  @Test
  void aHoldersPageHasAllOfItsLeasesAndNoOthers() {
    acquireAll(25, n -> "'resource':'crowd/own-%s','holder':'agent-7'".formatted(n));
    acquireAll(80, n -> "'resource':'crowd/%s','holder':'agent-%s'".formatted(n, n == 7 ? 80 : n));
    grant("elsewhere/a", "agent-7");
    open(key("crowd/", READ));
    at("#search").fill("agent-7");
    assertThat(resources()).hasCount(35);
    click(at(".open-holder a"));

    assertThat(at("h1")).hasText("agent-7");
    assertThat(resources()).hasCount(25);
    assertThat(resources().getByText("crowd/own-")).hasCount(25);
    grant("crowd/70", "agent-7", 100, 600_000);
    grant("crowd/own-0", "agent-70");
    grant("elsewhere/a", "agent-70");
    assertThat(at(".facts dd:not(.note)")).hasText(new String[] {"25", "1"});
    assertThat(resources().first()).hasText("crowd/70");
    assertThat(at(".incidents li")).containsText("crowd/own-0 agent-7 had its lease transferred");
    assertThat(at("main")).not().containsText("elsewhere");
  }

  @Test
  void aSearchKeepsItsSpacesAndIgnoresHowAccentsAreSpelled() {
    String composed = "caf\u00e9";
    String decomposed = "cafe\u0301";
    grant("text/" + decomposed, "ada");
    grant("text/a b", "ada");
    grant("text/ab", "ada");
    release("text/" + decomposed + "s", grant("text/" + decomposed + "s", "ada"));
    open(key("text/", READ));
    at("#search").fill("text/a ");
    assertThat(resources()).hasText(new String[] {"text/a b"});
    assertThat(at("#search")).hasValue("text/a ");
    at("#search").fill("text/" + composed);
    assertThat(resources()).hasText(new String[] {"text/" + decomposed});
    assertThat(at(".unheld a")).hasText("text/" + decomposed + "s");
  }

  @Test
  void goingBackRestoresTheSearchTheScrollPositionAndTheFocusAndClosesADialog() {
    acquireAll(45, n -> "'resource':'back/n%s'".formatted(10 + n));
    open(key("back/", READ, ADMIN));
    at("#search").fill("back/n");
    assertThat(at(".shortcuts")).isVisible();
    Locator link = at("tr[data-key='back/n45'] .to-resource");
    link.scrollIntoViewIfNeeded();
    Object scrolled = page.evaluate("scrollY");
    assertThat(((Number) scrolled).intValue()).isGreaterThan(500);

    List<Runnable> ways =
        List.of(
            () -> at("a.back").click(),
            () -> {
              at(".revoke").click();
              assertThat(at("dialog")).isVisible();
              page.goBack();
            });
    for (Runnable back : ways) {
      link.click();
      assertThat(at("h1")).hasText("back/n45");
      back.run();
      assertThat(at("#search")).hasValue("back/n");
      assertThat(link).isFocused();
      assertThat(page.evaluate("scrollY")).isEqualTo(scrolled);
      assertThat(at("dialog")).isHidden();
    }
  }
}
