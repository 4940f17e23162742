package io.fencelog.coordinator.faults;

import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/**
 * Writes faster than the site can answer, over Kafka and to each coordinator's HTTP server, and
 * breaks nothing. The standby must not mistake the slow active coordinator for a dead one.
 */
final class Overload {
  private static final int KEYS = 1_000;
  private static final byte[] VALUE = new byte[100];

  private Overload() {}

  static void inflict(Site site, Duration duration) throws InterruptedException {
    var logs = site.coordinators.stream().map(Node::watchLog).toList();
    var floods = new ArrayList<>(List.of(new Flood("Kafka", Site.connect(site.cluster))));
    for (Node node : site.coordinators) {
      floods.add(new Flood(node.name, Fencelog.connect(Site.url(node))));
    }
    Site.say("overloading for %d s", duration.toSeconds());
    floods.forEach(Thread::start);
    Thread.sleep(duration.toMillis());
    for (Flood flood : floods) {
      Site.require(flood.isAlive(), "the flood through %s ended early".formatted(flood.getName()));
      flood.interrupt();
      Site.say(
          "through %s: %,d writes accepted, and %,d failed",
          flood.getName(), flood.accepted.sum(), flood.failed.sum());
      Site.require(flood.accepted.sum() > 0, "no write got through " + flood.getName());
    }
    site.awaitWrite();
    for (String sign : List.of("has fallen silent", "Active: deciding")) {
      if (logs.stream().anyMatch(logged -> logged.test(sign))) {
        site.report("there was a takeover: a coordinator logged '%s'".formatted(sign));
      }
    }
  }

  /** Never waits for an answer, so only the client's flow control holds it back. */
  private static final class Flood extends Thread {
    final LongAdder accepted = new LongAdder();
    final LongAdder failed = new LongAdder();
    private final Fencelog client;
    private final List<Lease> leases = new ArrayList<>();

    Flood(String name, Fencelog client) throws InterruptedException {
      super(name);
      setDaemon(true);
      this.client = client;
      // Over HTTP, the writes to one resource go one at a time.
      for (int i = 0; i < 64; i++) {
        leases.add(client.lease("flood/" + name + "/" + i).ttl(Duration.ofDays(1)).acquire());
      }
    }

    @Override
    public void run() {
      for (long i = 0; !isInterrupted(); i++) {
        Lease lease = leases.get((int) (i % leases.size()));
        var unused =
            client
                .applyAsync(lease.resource(), lease.token(), Change.write("k" + i % KEYS, VALUE))
                .whenComplete((version, error) -> (error == null ? accepted : failed).increment());
      }
    }
  }
}
