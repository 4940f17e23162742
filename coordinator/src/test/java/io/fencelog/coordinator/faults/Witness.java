package io.fencelog.coordinator.faults;

import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import java.time.Duration;

/**
 * Two leases that nobody touches while a state folder is harmed. The workers rewrite their rows
 * every second, so the changelog would soon repair any damage to those. Its calls go into the
 * history, where the checker judges them like any other.
 */
final class Witness implements AutoCloseable {
  private final Fencelog fencelog;
  private final Worker worker;
  private final Lease kept;
  private final Lease ended;

  Witness(Site site) {
    String name = "witness" + System.nanoTime();
    fencelog = Site.connect(site.cluster);
    worker = new Worker(fencelog, name, site.history::add);
    kept = take(name + "/kept");
    ended = take(name + "/ended");
  }

  private Lease take(String resource) {
    Lease lease =
        worker.acquire(resource, fencelog.lease(resource).ttl(Duration.ofHours(1))::acquire);
    Site.require(lease != null, "the witness was not granted " + resource);
    worker.write(resource, lease.token(), 0, false);
    worker.believes(lease);
    return lease;
  }

  /** Releases one of the leases, and returns its resource. */
  String endOne() {
    worker.release(ended);
    return ended.resource();
  }

  /** Tries what a coordinator with the wrong state would answer wrongly. */
  void testify() {
    worker.acquire(kept.resource(), fencelog.lease(kept.resource())::acquire);
    for (Lease lease : new Lease[] {kept, ended}) {
      worker.write(lease.resource(), lease.token(), Op.ANY, false);
      Op read = worker.read(lease.resource());
      Site.require(read.result() == Op.Result.OK, "no coordinator answered the witness");
    }
    worker.release(kept);
  }

  @Override
  public void close() {
    fencelog.close();
  }
}
