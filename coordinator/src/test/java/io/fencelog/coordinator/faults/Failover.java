package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.joining;

import io.fencelog.client.Fencelog;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Times the longest silence that a client meets when a server fails, and when it comes back. */
final class Failover {
  private interface Harm {
    /** Returns what brings the node back. */
    Runnable inflict(Node node) throws InterruptedException;
  }

  private static final Harm KILL =
      node -> {
        node.kill();
        return node::start;
      };
  private static final Harm STOP =
      node -> {
        node.stop();
        return node::start;
      };

  private final Site site;
  private final Map<String, List<Double>> silences = new LinkedHashMap<>();

  private Failover(Site site) {
    this.site = site;
  }

  /** Takes leases that outlast the run. Their client stays open, since a close would end them. */
  static void hold(Site site, int leases) {
    if (leases > 0) {
      Fencelog client = Site.connect(site.cluster);
      IntStream.range(0, leases)
          .mapToObj(i -> client.lease("idle/" + i).ttl(Duration.ofDays(1)).acquireAsync())
          .toList()
          .forEach(CompletableFuture::join);
      Site.say("holding %,d other leases", leases);
    }
  }

  static void measure(Site site, int rounds, boolean brokers) throws InterruptedException {
    var failover = new Failover(site);
    for (int round = 0; round < rounds; round++) {
      failover.time("kill -9 of the active coordinator", site::active, KILL);
      failover.time("clean stop of the active coordinator", site::active, STOP);
      failover.time("freeze of the active coordinator", site::active, Node::freeze);
      if (brokers) {
        failover.time("kill -9 of the log's leader", site::leader, KILL);
        failover.time("clean stop of the log's leader", site::leader, STOP);
        failover.time("freeze of the log's leader", site::leader, Node::freeze);
      }
    }
    System.out.println("Longest time without an answer, in seconds:");
    failover.silences.forEach(
        (what, times) ->
            System.out.printf(
                "  %-52s %s%n",
                what, times.stream().map(t -> "%5.1f".formatted(t)).collect(joining(" "))));
  }

  private void time(String what, Supplier<Optional<Node>> victim, Harm harm)
      throws InterruptedException {
    Site.await("a victim", () -> victim.get().isPresent());
    Node node = victim.get().orElseThrow();
    long start = System.nanoTime();
    Runnable heal = harm.inflict(node);
    note(what, start);
    long healed = System.nanoTime();
    heal.run();
    site.awaitWhole();
    note(what + ": its return", healed);
  }

  /** Answers can resume and stop again, so this watches for some time after the first. */
  private void note(String what, long since) throws InterruptedException {
    site.awaitWrite();
    Thread.sleep(4_000);
    site.awaitWrite();
    double seconds = site.history.longestSilenceSince(since) / 1e9;
    silences.computeIfAbsent(what, key -> new ArrayList<>()).add(seconds);
    Site.say("%s: %.1f s", what, seconds);
  }
}
