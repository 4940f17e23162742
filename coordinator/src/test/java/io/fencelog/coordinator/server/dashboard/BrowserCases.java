package io.fencelog.coordinator.server.dashboard;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.options.ColorScheme;
import com.microsoft.playwright.options.ReducedMotion;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.access.Key;
import io.fencelog.coordinator.server.access.KeyFile;
import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/**
 * The server and the browser's tab that {@link DashboardIT} shares among its subjects. Each test
 * loads the page afresh, and has a prefix of its own and a key for that prefix.
 */
abstract class BrowserCases {
  /** The page asks once a second, and most of a test's time would be spent waiting for that. */
  private static final String POLL_FASTER =
      """
      const later = setTimeout;
      window.setTimeout = (task, ms) => later(task, ms === 1000 ? 200 : ms);
      """;

  static Cluster cluster;
  static Service service;
  static Page page;

  /** Has every verb for every resource, as the principal {@code ops}. */
  static Http root;

  private static Chromium chromium;
  private static Path keys;

  private static final List<String> faults = new ArrayList<>();
  private static final List<String> addresses = new ArrayList<>();

  static void startShared(Path folder) {
    keys = folder.resolve("keys.json");
    KeyFile.edit(keys, List::clear);
    cluster = TestKafka.newNamespace();
    Service first = serve(0);
    service = first;
    chromium = new Chromium();
    page = chromium.newPage();
    watchForFaults();
    share(first);
  }

  /** Makes a service the one that the tests use from now on. */
  static void share(Service next) {
    service = next;
    service.ready().orTimeout(2, MINUTES).join();
    root = caller(key("", Verb.values()));
  }

  static void stopShared() {
    if (chromium != null) {
      chromium.close();
    }
    service.close();
  }

  static Service serve(int port) {
    var listener = new Listener(Ports.LOOPBACK, port, new Keys(keys), null, List.of());
    return Service.start(cluster, TestKafka.newFolder(), SchemaSource.NONE, listener, null);
  }

  private static void watchForFaults() {
    page.addInitScript(POLL_FASTER);
    page.onPageError(faults::add);
    page.onRequest(request -> addresses.add(request.url()));
    page.onConsoleMessage(
        message -> {
          // The browser logs each refusal, and some are expected. A breach of the policy is not.
          if (message.type().equals("error") && !message.text().startsWith("Failed to load")) {
            faults.add(message.text());
          }
        });
  }

  @BeforeEach
  void resetTheTab() {
    // Without a graphics card, the bars' animation alone would keep a core busy.
    page.emulateMedia(
        new Page.EmulateMediaOptions()
            .setReducedMotion(ReducedMotion.REDUCE)
            .setColorScheme(ColorScheme.LIGHT));
    page.setViewportSize(1280, 720);
    page.mouse().move(0, 0);
    page.unrouteAll();
    page.navigate(service.url() + "/healthz");
    page.evaluate("sessionStorage.clear()");
    faults.clear();
    addresses.clear();
  }

  @AfterEach
  void thePageThrewNothingAndKeptToItsServer() {
    assertThat(faults).isEmpty();
    assertThat(addresses)
        .allMatch(url -> url.startsWith("http://" + Ports.LOOPBACK + ":"))
        .noneMatch(url -> url.contains("flk_"));
  }

  static String key(String prefix, Verb... verbs) {
    return key("ops", prefix, verbs);
  }

  static String key(String principal, String prefix, Verb... verbs) {
    Key.Issued issued = Key.issue(principal, List.of(verbs), List.of(prefix));
    KeyFile.edit(keys, all -> all.add(issued.key()));
    return issued.secret();
  }

  static Http caller(String key) {
    return new Http(service.url()).with("Authorization", "Bearer " + key);
  }

  /** By a transfer, since on a slow machine an acquire would not hand over a lease this short. */
  static long grant(String resource, String holder, long ttlMs, long graceMs) {
    String body = "{'resource':'%s','holder':'%s','principal':'ops','ttlMs':%s,'graceMs':%s}";
    return root.post("/v1/transfer", body, resource, holder, ttlMs, graceMs)
        .ok()
        .path("token")
        .asLong();
  }

  static long grant(String resource, String holder) {
    return grant(resource, holder, 600_000, 0);
  }

  /** Acquires many leases at once. The function gives the fields of each request but its TTL. */
  static void acquireAll(int count, IntFunction<String> fields) {
    IntStream.range(0, count)
        .mapToObj(n -> root.postAsync("/v1/acquire", "{" + fields.apply(n) + ",'ttlMs':600000}"))
        .toList()
        .stream()
        .map(CompletableFuture::join)
        .forEach(Http.Reply::ok);
  }

  static void release(String resource, long token) {
    root.post("/v1/release", "{'resource':'%s','token':%s}", resource, token).ok();
  }

  void open(String key) {
    open(key, "");
  }

  void open(String key, String fragment) {
    page.navigate(service.url() + "/" + fragment);
    enter(key);
  }

  void enter(String key) {
    page.getByLabel("API key").fill(key);
    page.keyboard().press("Enter");
  }

  Locator at(String selector) {
    return page.locator(selector);
  }

  Locator resources() {
    return at("tbody .resource");
  }

  /** Clicks, and takes the pointer away, since a list under the pointer stands still. */
  void click(Locator target) {
    target.click();
    page.mouse().move(0, 0);
  }

  /** Moves on the clock by which the page measures how long it has waited. */
  void skip(int ms) {
    page.evaluate(
        "ms => { const now = performance.now.bind(performance); performance.now = () => now() + ms }",
        ms);
  }
}
