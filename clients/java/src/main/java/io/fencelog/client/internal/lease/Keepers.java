package io.fencelog.client.internal.lease;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Transport;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;

/**
 * Runs any number of {@link LeaseKeeper}s over one transport, on one timer. Nothing here blocks,
 * and no waiter has a thread. Thread-safe.
 *
 * <p>The Java client and the CLI {@link #keep} leases. The HTTP server uses {@link #handOver}.
 */
public final class Keepers implements AutoCloseable {
  private final Transport transport;
  private final LeaseTimer timer;

  /** Holders by resource, and waiters by ticket, so that an offer wakes only its own waiter. */
  private final Map<String, Set<KeptLease>> bySubject = new ConcurrentHashMap<>();

  private volatile boolean closed;

  public Keepers(Transport transport) {
    this(transport, new SystemTimer(LeaseClock.SYSTEM));
  }

  /** Closing the keepers closes the timer. */
  public Keepers(Transport transport, LeaseTimer timer) {
    this.transport = transport;
    this.timer = timer;
    timer.onResume(this::resumed);
    transport.onNotice(this::notice);
  }

  /**
   * Acquires a lease and renews it until it is lost or released.
   *
   * @param opening the first command, as for {@link LeaseKeeper}
   * @param call how to send the commands. Its idempotency key goes on the opening command only, and
   *     its timeout is added to any wait
   */
  public KeptLease keep(Command opening, Call call, KeptLease.Observer observer) {
    return start(opening, call, true, observer, true);
  }

  /**
   * Acquires for someone else: waits, keeps the waiter alive and confirms the grant, but never
   * renews it. If the caller hangs up, before or after the grant, call {@link KeptLease#release}.
   */
  public KeptLease handOver(Command acquire, Call call) {
    return start(acquire, call, false, new KeptLease.Observer() {}, true);
  }

  /**
   * As {@link #handOver}, for a caller that withdraws its own ticket. Whatever ends this attempt,
   * that ticket is not released, because the caller may be using it through another server.
   */
  public KeptLease handOverKeepingTicket(Command acquire, Call call) {
    return start(acquire, call, false, new KeptLease.Observer() {}, false);
  }

  /**
   * Stops the timer and ignores further notices, including offers of a lease. Leases that were not
   * released are left to expire. The transport stays open.
   */
  @Override
  public void close() {
    closed = true;
    timer.close();
  }

  private KeptLease start(
      Command opening,
      Call call,
      boolean renewing,
      KeptLease.Observer observer,
      boolean mayRelease) {
    var keeper = new LeaseKeeper(opening, call.timeout(), renewing, now());
    if (!mayRelease) {
      keeper.keepTicket();
    }
    var lease = new KeptLease(this, transport, keeper, call, observer, mayRelease);
    lease.advance();
    return lease;
  }

  private void notice(Outcome notice) {
    if (notice.getResource() != null && !closed) {
      String subject =
          notice.getTicket() == null ? notice.getResource() : subject(notice.getTicket());
      bySubject.getOrDefault(subject, Set.of()).forEach(l -> l.notice(notice));
    }
  }

  /** A ticket's key among the resources, none of which has a tab in its name. */
  static String subject(String ticket) {
    return '\t' + ticket;
  }

  void listen(String subject, KeptLease lease) {
    bySubject.compute(
        subject,
        (name, leases) -> {
          Set<KeptLease> all = leases == null ? ConcurrentHashMap.newKeySet(1) : leases;
          all.add(lease);
          return all;
        });
  }

  void forget(String subject, KeptLease lease) {
    bySubject.computeIfPresent(
        subject,
        (name, leases) -> {
          leases.remove(lease);
          return leases.isEmpty() ? null : leases;
        });
  }

  /** As {@link LeaseTimer#now}. */
  public long now() {
    return timer.now();
  }

  Future<?> schedule(long at, Runnable task) {
    return timer.schedule(at, task);
  }

  private void resumed() {
    bySubject.values().stream().flatMap(Set::stream).distinct().forEach(KeptLease::woke);
  }
}
