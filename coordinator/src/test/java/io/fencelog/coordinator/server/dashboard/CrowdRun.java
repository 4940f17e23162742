package io.fencelog.coordinator.server.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import com.microsoft.playwright.Page;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Times the page with many live leases, and counts what it adds to the log. Its name keeps it out
 * of the ordinary build: it is run by hand, as docs/performance.md says.
 */
class CrowdRun {
  private static final int LEASES = 100_000;
  private static final int AT_RISK = 20;
  private static final int OPENINGS = 5;

  /** Notes, on the page's own clock, the frame after the one that first has a row. */
  private static final String STOPWATCH =
      """
      window.opened = new Promise((done) => new MutationObserver((changes, observer) => {
        if (!document.querySelector('.lease-table tbody tr')) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
      }).observe(document, { childList: true, subtree: true }));
      """;

  @Test
  void openThePage() throws IOException, InterruptedException {
    Path data = Files.createTempDirectory("fencelog-crowd");
    var command = new ProcessBuilder("../fencelog", "dev", "--port=0", "--kafka-port=0");
    command.command().add("--data=" + data);
    try (Cli dev = Cli.start(command)) {
      var ready = dev.awaitOutput("url=(\\S+) kafka=(\\S+)");
      var cluster = new Cluster(Map.of("bootstrap.servers", ready.group(2)), Namespace.DEFAULT);
      fill(cluster);
      try (var chromium = new Chromium();
          var log = new TopicReader(cluster, cluster.namespace().commands())) {
        // The browser's start and the compilers' backlog are no part of opening a page.
        try (Page page = chromium.newPage()) {
          page.navigate(ready.group(1) + "/healthz");
          Thread.sleep(Duration.ofSeconds(10).toMillis());
        }
        long before = log.end();
        for (int opening = 1; opening <= OPENINGS; opening++) {
          open(chromium, ready.group(1), opening);
        }
        int ticks = 0;
        int requests = 0;
        log.range(before, log.end());
        for (var record = log.next(); record != null; record = log.next()) {
          ticks += record.key() == null ? 1 : 0;
          requests += record.key() == null ? 0 : 1;
        }
        System.out.printf("Meanwhile the log gained %s requests and %s ticks%n", requests, ticks);
      }
    } finally {
      DataFolder.delete(data);
    }
  }

  /** The leases that are at risk have the names that sort last. */
  private static void fill(Cluster cluster) throws InterruptedException {
    String acquire = "acquire tasks/%07d holder=agent-%s ttlMs=%s graceMs=3600000";
    var call = new Call("", false, null, Call.MAX_TIMEOUT);
    try (var transport = KafkaTransport.start(cluster.properties(), cluster.namespace())) {
      transport.awaitReady(Duration.ofMinutes(1));
      IntStream.range(0, LEASES)
          .mapToObj(n -> acquire.formatted(n, n % 997, n < LEASES - AT_RISK ? 3_600_000 : 100))
          .map(text -> transport.send(Commands.parse(text), call))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  private static void open(Chromium chromium, String url, int opening) {
    try (Page page = chromium.newPage()) {
      page.addInitScript(STOPWATCH);
      page.navigate(url);
      Object openedAt = page.evaluate("window.opened");
      assertThat(page.locator(".tile.live .number"))
          .hasText(String.format(Locale.ROOT, "%,d", LEASES));
      assertThat(page.locator("tbody tr.grace:nth-child(-n+" + AT_RISK + ")")).hasCount(AT_RISK);
      Object searchMs =
          page.evaluate(
              """
              async () => {
                const start = performance.now();
                await (await fetch('ui/leases?search=agent-996')).json();
                return performance.now() - start;
              }""");
      System.out.printf(
          "Opening %s: leases on screen after %.0f ms; a search answered in %.0f ms%n",
          opening, ((Number) openedAt).doubleValue(), ((Number) searchMs).doubleValue());
    }
  }
}
