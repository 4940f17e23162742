package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static io.fencelog.coordinator.server.access.Verb.ADMIN;
import static io.fencelog.coordinator.server.access.Verb.READ;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Route;
import com.microsoft.playwright.options.ColorScheme;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Whether what the page shows can be read, told apart and clicked. */
abstract class LayoutCases extends BrowserCases {

  /** Lists the texts whose contrast with what is behind them is under WCAG's 4.5 to 1. */
  private static final String FAINT_TEXTS =
      """
      () => {
        const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
        const luminance = (color) => {
          canvas.fillStyle = color;
          canvas.fillRect(0, 0, 1, 1);
          const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
          return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        // A token's label is a child of its bar in the timeline, but lies above it.
        const behind = (element, text = element.getBoundingClientRect()) => {
          const parent = element.parentElement && behind(element.parentElement, text);
          if (text.bottom <= element.getBoundingClientRect().top + 0.5 && parent) return parent;
          return luminance(getComputedStyle(element).backgroundColor);
        };
        return [...document.body.querySelectorAll('*')]
          .filter((element) => element.checkVisibility())
          .filter((element) => [...element.childNodes].some((node) => node.data?.trim()))
          .filter((element) => {
            const ratio = behind(element) / luminance(getComputedStyle(element).color);
            return Math.max(ratio, 1 / ratio) < 4.5;
          })
          .map((element) => element.textContent);
      }
      """;

  /** Whether the last character of an element's text is what one sees at its place. */
  private static final String END_IS_IN_SIGHT =
      """
      (element) => {
        element.scrollIntoView({ block: 'center' });
        const text = element.firstChild;
        const end = new Range();
        end.setStart(text, text.length - 1);
        end.setEnd(text, text.length);
        const { x, y, width, height } = end.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2) === element;
      }
      """;

  @Test
  void longNamesThatDifferAtTheEndCanBeToldApartAtAnyWidth() {
    String resource = "long/" + "a-very-long-name/".repeat(8);
    String holder = "worker_" + "0123456789".repeat(8);
    grant(resource + 1, holder + 2);
    grant(resource + 1, holder + 1);
    grant(resource + 2, holder + 2);
    open(key("long/", READ, ADMIN));
    assertEndsAreInSight(at("tbody bdi"), 4);
    resources().locator("a").first().click();
    assertEndsAreInSight(at(".lane .label bdi"), 2);
  }

  private void assertEndsAreInSight(Locator names, int count) {
    assertThat(names).hasCount(count);
    for (int width : List.of(1280, 900, 360)) {
      page.setViewportSize(width, 720);
      for (Locator name : names.all()) {
        assertThat(name.evaluate(END_IS_IN_SIGHT)).as("at %s px", width).isEqualTo(true);
      }
      assertThat(page.evaluate("document.documentElement.scrollWidth")).isEqualTo(width);
    }
  }

  @Test
  void rowsStayWhereTheyAreWhileThePointerIsOnThem() {
    long first = grant("aim/b", "ada");
    grant("aim/c", "bob");
    grant("aim/d", "cy");
    page.setViewportSize(1280, 1000);
    open(key("aim/", READ, ADMIN));
    Locator target = at("tr[data-key='aim/c'] .revoke");
    assertThat(resources()).hasCount(3);
    target.hover();
    double top = target.boundingBox().y;

    release("aim/b", first);
    grant("aim/a", "dee");
    grant("aim/d", "eve", 100, 600_000);
    assertThat(at("tr[data-key='aim/d'] .badge")).hasText("In grace");
    assertThat(at(".gone .resource")).hasText("aim/b");
    assertThat(at(".gone .revoke")).isHidden();
    assertThat(resources()).hasText(new String[] {"aim/b", "aim/c", "aim/d"});
    assertThat(target.boundingBox().y).isEqualTo(top);

    // This page is too short to be scrolled by the height of a banner.
    page.route("**/ui/leases*", Route::abort);
    assertThat(at("#banner")).containsText("Disconnected");
    assertThat(at("#banner")).isInViewport();
    assertThat(target.boundingBox().y).isEqualTo(top);
    page.unrouteAll();

    page.mouse().move(0, 0);
    assertThat(resources()).hasText(new String[] {"aim/d", "aim/a", "aim/c"});
  }

  @Test
  void everyTextHasEnoughContrastAndAPhoneShowsTheTokens() {
    long old = grant("look/a", "ada");
    long token = grant("look/a", "bob");
    root.write("look/a", token, "log", "red\\u001b[0m").ok();
    root.write("look/a", old, "log", "late").refused(409, "STALE_TOKEN");
    grant("look/b", "cy", 100, 600_000);
    page.setViewportSize(360, 700);
    open(key("look/", READ, ADMIN));
    assertThat(at("tbody .badge")).hasText(new String[] {"In grace", "Held"});
    assertThat(at(".incidents li")).hasCount(2);
    assertThat(at("tbody .token").last()).isVisible();
    assertThat(at(".incidents .token").first()).isVisible();
    assertContrast();

    resources().locator("a").last().click();
    assertThat(at(".entries tbody .value")).hasText("red\\x1b[0m");
    assertThat(at(".entries tbody .token")).isVisible();
    assertThat(at(".history .token").first()).isVisible();
    assertTheLastTickKeepsItsWholeLabel();
    assertContrast();
  }

  private void assertContrast() {
    for (ColorScheme scheme : List.of(ColorScheme.LIGHT, ColorScheme.DARK)) {
      page.emulateMedia(new Page.EmulateMediaOptions().setColorScheme(scheme));
      assertThat(page.evaluate(FAINT_TEXTS)).as("in %s", scheme).isEqualTo(List.of());
    }
  }

  @Test
  void aDirectionControlIsShownAsItsEscapeAndReordersNothing() {
    // Obeyed, the first would make this read "agent-12", and the second would end its isolation.
    grant("bidi/50%#?", "agent-\\u202e21\\u2069");
    open(key("bidi/", READ));

    assertThat(at("tbody .holder")).hasText("agent-\\u202e21\\u2069");
    click(at("tbody .holder a"));
    assertThat(at("h1 .control")).hasCount(2);
    click(resources().locator("a"));
    assertThat(at("h1")).hasText("bidi/50%#?");
    assertThat(at(".title .badge")).hasText("Held");
  }

  /**
   * Moves the timeline's last label to the furthest place at which one is drawn. An earlier label
   * would, depending on the time, end up beneath the last.
   */
  private void assertTheLastTickKeepsItsWholeLabel() {
    String script =
        """
        () => {
          const label = [...document.querySelectorAll('.ticks span:not(.minor)')].at(-1);
          label.style.setProperty('--at', 0.969);
          return (%s)(label);
        }"""
            .formatted(END_IS_IN_SIGHT);
    assertThat(page.evaluate(script)).isEqualTo(true);
  }
}
