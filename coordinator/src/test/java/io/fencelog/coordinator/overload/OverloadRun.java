package io.fencelog.coordinator.overload;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.access.Key;
import io.fencelog.coordinator.server.access.KeyFile;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Floods a real {@code fencelog serve} that has a 256 MB heap and 50,000 live leases. Under each
 * flood the server must live, and another caller must keep a lease of 3 s without one retry. Run it
 * with {@code faults/overload}, on a machine that is doing nothing else.
 */
class OverloadRun {
  private static final long TTL_MS = 3_000;
  private static final long DAY_MS = 86_400_000;
  private static final int SECONDS_EACH = 5;
  private static final int LEAK_SECONDS = 12;

  private final String launcher = System.getProperty("launcher", "target/bin/fencelog");
  private final Cluster cluster = TestKafka.newNamespace();
  private @TempDir Path folder;
  private final Key.Issued flooder = Key.issue("flooder", List.of(Verb.values()), List.of(""));
  private final Key.Issued worker = Key.issue("worker", List.of(Verb.values()), List.of(""));
  private Cli server;
  private String url;
  private long token;

  private Map<String, Consumer<Flood>> floods() {
    String write = Http.json("{'resource':'big','token':%s,'value':'%%s'}", token);
    String small = write.formatted("v");
    String padded = padded(small);
    Map<String, Consumer<Flood>> floods = new LinkedHashMap<>();
    floods.put("lists", f -> f.loop(100, f.get("/v1/leases?holder=me")));
    floods.put("dashboard", f -> f.loop(100, f.get("/ui/leases?search=me")));
    floods.put("small-writes", f -> f.loop(1_000, f.post("/v1/write", small)));
    floods.put(
        "writes", f -> f.loop(300, f.post("/v1/write", write.formatted("v".repeat(500_000)))));
    floods.put("reads", f -> f.loop(300, f.get("/v1/read?resource=big&key=0")));
    floods.put(
        "bodies",
        f -> {
          f.loop(60, f.post("/v1/write", write.formatted("\\u0001".repeat(500_000))));
          f.loop(30, f.post("/v1/write", padded));
          f.loop(30, f.postChunked("/v1/write", padded));
          f.loop(
              30, f.post("/v1/renew", padded(Http.json("{'resource':'big','token':%s}", token))));
        });
    floods.put(
        "slow-callers",
        f -> {
          ByteBuffer whole = f.post("/v1/write", small);
          f.stall(500, whole.limit(whole.limit() - 1));
          f.stall(200, f.get("/v1/read?resource=big&key=0"));
        });
    floods.put(
        "snapshots",
        f -> {
          f.loop(100, f.get("/v1/writes?snapshot=true"));
          f.stall(100, f.get("/v1/writes?snapshot=true"));
          f.stall(100, f.get("/v1/writes?from=start"));
        });
    String wait = Http.json("{'resource':'big','waitMs':600000}");
    floods.put("waiters", f -> f.stall(3_000, f.post("/v1/acquire", wait)));
    floods.put("connections", f -> f.stall(9_000, f.post("/v1/acquire", wait)));
    return floods;
  }

  private static String padded(String body) {
    return " ".repeat((5 << 20) - body.length()) + body;
  }

  @Test
  void theServerLivesAndNoLeaseIsLost() throws Exception {
    List<String> only =
        Pattern.compile(" ")
            .splitAsStream(System.getProperty("floods", ""))
            .filter(name -> !name.isEmpty())
            .toList();
    Path keys = folder.resolve("keys.json");
    KeyFile.edit(keys, all -> all.addAll(List.of(flooder.key(), worker.key())));
    assertThat(only).isSubsetOf(names());
    try {
      serve("first", "--keys", keys.toString());
      fill();
      for (var flood : floods().entrySet()) {
        if (only.isEmpty() || only.contains(flood.getKey())) {
          keepALease(flood.getKey(), SECONDS_EACH, flood.getValue());
        }
      }
      if (only.isEmpty() || only.contains("keyless")) {
        server.terminate();
        server.close();
        serve("first");
        as(flooder).post("/v1/revoke", "{'resource':'big'}").ok();
        token = acquire(flooder, Http.json("{'resource':'big','ttlMs':%s}", DAY_MS));
        // Here the flood and the lease have the same principal, so no share protects the lease.
        for (String name : List.of("bodies", "small-writes", "waiters")) {
          keepALease("keyless " + name, SECONDS_EACH, floods().get(name));
        }
      }
      if (only.isEmpty() || only.contains("leak")) {
        leak();
      }
    } finally {
      if (server != null) {
        System.err.print(server.err());
        server.close();
      }
    }
  }

  private List<String> names() {
    var names = new ArrayList<>(floods().keySet());
    names.addAll(List.of("keyless", "leak"));
    return names;
  }

  private void serve(String stateFolder, String... options) {
    var command = new ArrayList<>(List.of(launcher, "serve", "--port", "0"));
    command.addAll(List.of("--bootstrap-server", TestKafka.bootstrapServers()));
    command.addAll(List.of("--namespace", cluster.namespace().name()));
    command.addAll(List.of("--state-dir", folder.resolve(stateFolder).toString()));
    command.addAll(List.of(options));
    var builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.startsWith("FENCELOG_"));
    builder.environment().put("FENCELOG_JAVA_OPTS", "-Xmx256m");
    server = Cli.start(builder);
    url = server.awaitOutput("url=(\\S+)").group(1);
  }

  private Http as(Key.Issued key) {
    return new Http(url).with("Authorization", "Bearer " + key.secret());
  }

  private static String acquireSet(String prefix) {
    String names =
        IntStream.range(0, 1_000).mapToObj(n -> '"' + prefix + n + '"').collect(joining(","));
    return Http.json("{'allOf':[%s],'ttlMs':%s}", names, DAY_MS);
  }

  /** Tries again while it is told to, as the shipped clients do. */
  private long acquire(Key.Issued key, String body) {
    return await()
        .atMost(Duration.ofMinutes(1))
        .pollDelay(Duration.ZERO)
        .until(() -> as(key).post("/v1/acquire", "%s", body), reply -> reply.status() != 503)
        .ok()
        .path("token")
        .asLong();
  }

  private void fill() {
    for (int set = 0; set < 50; set++) {
      acquire(flooder, acquireSet("jobs/" + set + "/"));
    }
    token = acquire(flooder, Http.json("{'resource':'big','ttlMs':%s}", DAY_MS));
    for (int key = 0; key < 20; key++) {
      as(flooder).write("big", token, String.valueOf(key), "v".repeat(500_000)).ok();
    }
  }

  /** With the dashboard open, since its index holds every name once more. */
  private void leak() throws Exception {
    var sets = new AtomicInteger();
    Consumer<Flood> leak =
        f -> {
          f.loop(
              20,
              () ->
                  f.post(
                      "/v1/acquire", acquireSet("X".repeat(490) + sets.incrementAndGet() + "/")));
          f.loop(1, f.get("/ui/leases?search=x"));
          f.loop(1, f.get("/ui/incidents"));
        };
    // The leak goes on until the heap is full, however long that takes this machine.
    var full = CompletableFuture.runAsync(this::assertHeapIsFull, task -> new Thread(task).start());
    keepALease("leak", LEAK_SECONDS, leak, full);
    full.join();

    server.close();
    serve("successor");
    assertHeapIsFull();
    as(worker).get("/v1/status?resource=big").ok();
    System.out.println("After kill -9, a successor with the same heap loaded that state.");
  }

  private void assertHeapIsFull() {
    String ratio = "(?s).*\\nfencelog_lease_memory_ratio\\{[^}]*} (1\\.|0\\.9).*";
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> as(worker).get("/metrics").body().matches(ratio));
  }

  /** Guards against a flood that is malformed, or too weak to reach a limit. */
  private void assertItWasAFlood(String name, Flood flood) {
    assertThat(flood.statuses().keySet()).as("what %s got", name).isSubsetOf(200, 429, 503);
    if (name.endsWith("waiters") || name.equals("connections")) {
      // These callers never read. A new client shows that a new connection is still accepted.
      var health =
          HttpRequest.newBuilder(URI.create(url + "/healthz")).timeout(Duration.ofSeconds(10));
      assertThat(
              HttpClient.newHttpClient()
                  .sendAsync(health.build(), BodyHandlers.discarding())
                  .join()
                  .statusCode())
          .isEqualTo(200);
      assertThat(as(worker).waiters("big")).as("the flood's waiters").isGreaterThan(1_000);
    } else if (name.equals("leak")) {
      assertThat(flood.statuses()).as("what the leak got").containsKeys(200, 503);
    } else if (!name.equals("slow-callers")) {
      assertThat(flood.statuses()).as("what %s got", name).containsKey(200);
    }
  }

  private void keepALease(String name, int seconds, Consumer<Flood> start) throws Exception {
    keepALease(name, seconds, start, CompletableFuture.completedFuture(null));
  }

  private void keepALease(String name, int seconds, Consumer<Flood> start, Future<?> atLeastUntil)
      throws Exception {
    try (var flood = new Flood(url, flooder.secret())) {
      start.accept(flood);
      long lease = acquire(worker, Http.json("{'resource':'%s','ttlMs':%s}", name, TTL_MS));
      String reference = Http.json("{'resource':'%s','token':%s}", name, lease);
      long confirmedAt = System.nanoTime();
      as(worker).post("/v1/renew", reference).ok();
      long slowestMs = 0;
      flood.start();
      long end = System.nanoTime() + MILLISECONDS.toNanos(1_000L * seconds);
      while (System.nanoTime() < end || !atLeastUntil.isDone()) {
        NANOSECONDS.sleep(confirmedAt + MILLISECONDS.toNanos(TTL_MS / 3) - System.nanoTime());
        long sentAt = System.nanoTime();
        Http.Reply renewal = as(worker).post("/v1/renew", reference);
        assertThat(NANOSECONDS.toMillis(System.nanoTime() - confirmedAt))
            .as("ms from one renewal to the next one's answer, under the flood '%s'", name)
            .isLessThan(TTL_MS);
        renewal.ok();
        slowestMs = Math.max(slowestMs, NANOSECONDS.toMillis(System.nanoTime() - sentAt));
        confirmedAt = sentAt;
      }
      as(worker).post("/v1/release", reference).ok();
      System.out.printf(
          "%-20s slowest renewal %4d ms; the flood got %s%n", name, slowestMs, flood.statuses());
      assertItWasAFlood(name, flood);
    }
    assertThat(server.process().isAlive()).as("the server lives").isTrue();
    assertThat(server.err()).doesNotContain("OutOfMemoryError", "Failed to answer");
  }
}
