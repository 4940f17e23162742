package io.fencelog.coordinator.server.dashboard;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import io.fencelog.coordinator.testing.Programs;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The machine's own Chromium, headless. Only the thread that started it may use it. */
final class Chromium implements AutoCloseable {
  private static final int PATIENCE_MS = 90_000;

  private final Playwright playwright;
  private final Browser browser;

  Chromium() {
    Path program = Programs.require("chromium");
    playwright =
        Playwright.create(
            new Playwright.CreateOptions().setEnv(Map.of("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1")));
    browser =
        playwright
            .chromium()
            .launch(
                new BrowserType.LaunchOptions()
                    .setExecutablePath(program)
                    .setArgs(List.of("--disable-gpu", "--disable-quic")));
    PlaywrightAssertions.setDefaultAssertionTimeout(PATIENCE_MS);
  }

  /** A blank page with a cache and storage of its own. */
  Page newPage() {
    Page page = browser.newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    return page;
  }

  @Override
  public void close() {
    playwright.close();
  }
}
