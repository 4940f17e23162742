package io.fencelog.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.lease.KeptLease;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A granted lease, which the client renews until it is released or lost. It belongs to no thread,
 * and is thread-safe. Close it once the work that it guards has stopped, even if it was lost.
 *
 * <p>A lease on {@linkplain Fencelog#leaseAllOf a set} is held, lost and released as one. Say which
 * member a write is for with {@link #on}.
 *
 * <p>Writes throw {@link LeaseLostException} if the lease is over, {@link UnavailableException} if
 * their outcome is unknown, and {@link RefusedException} for bad input.
 */
public final class Lease implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Lease.class);

  private final Session session;
  private final Guard guard;
  private final KeptLease kept;

  /** The handle that is registered with the session: this one, unless this is a view. */
  private final Lease whole;

  /** The chosen member, if this is a view of one member of a set. */
  private final @Nullable String member;

  /** Begins the attempt. Users see the handle only once it has been granted. */
  Lease(Session session, Command opening, Guard guard) {
    this.session = session;
    this.guard = guard;
    this.kept = session.keepers.keep(opening, session.call, guard);
    this.whole = this;
    this.member = null;
  }

  private Lease(Lease whole, String member) {
    this.session = whole.session;
    this.guard = whole.guard;
    this.kept = whole.kept;
    this.whole = whole;
    this.member = member;
  }

  /**
   * The resource whose entries this handle reads and writes.
   *
   * @throws IllegalStateException if the lease covers several, and none was picked with {@link #on}
   */
  public String resource() {
    if (member != null) {
      return member;
    }
    List<String> all = resources();
    if (all.size() > 1) {
      throw new IllegalStateException(
          "this lease covers " + all.size() + " resources; pick one with lease.on(resource)");
    }
    return all.get(0);
  }

  /** Every resource that the lease covers. */
  public List<String> resources() {
    return kept.resources();
  }

  /**
   * The same lease, for reading and writing one member of its set. Releasing either handle releases
   * the whole set.
   */
  public Lease on(String resource) {
    if (!resources().contains(resource)) {
      throw new IllegalArgumentException("this lease does not cover " + Refusals.quote(resource));
    }
    return new Lease(whole, resource);
  }

  /** The fencing token: higher than that of every earlier grant of this resource. */
  public long token() {
    return kept.decision().join().outcome().getToken();
  }

  /** The holder's label. Empty for a lease adopted without naming its holder. */
  public String holder() {
    return requireNonNullElse(kept.decision().join().outcome().getHolder(), "");
  }

  /** Where the lease stands now, by this client's own clock. */
  public LeaseState state() {
    return requireNonNull(kept.state());
  }

  /** Whether it is held or at risk. This can be out of date as soon as it returns. */
  public boolean isHeld() {
    LeaseState state = state();
    return state == LeaseState.HELD || state == LeaseState.AT_RISK;
  }

  /**
   * A cheap local check to put between steps of the work.
   *
   * @throws LeaseLostException unless the lease {@linkplain #isHeld is held}
   */
  public void ensureHeld() {
    if (!isHeld()) {
      LeaseLostException loss = kept.loss();
      throw loss == null ? loss(Reason.RELEASED, "was released") : Session.copy(loss);
    }
  }

  /** How long until the client counts the lease as lost, unless a renewal is confirmed. */
  public Duration remaining() {
    return kept.remaining();
  }

  /** Sets an entry of this resource, and returns its new version. */
  public long write(String key, byte[] value) {
    return apply(Change.write(key, value));
  }

  /** As {@link #write}, without waiting for the answer. */
  public CompletableFuture<Long> writeAsync(String key, byte[] value) {
    return applyAsync(Change.write(key, value));
  }

  /** Removes an entry of this resource, and returns the version that the delete counts as. */
  public long delete(String key) {
    return apply(Change.delete(key));
  }

  /**
   * Makes a change under this lease's token, and returns the entry's new version.
   *
   * @throws VersionConflictException if the change expects another version
   */
  public long apply(Change change) {
    ensureHeld();
    Command command = change.command(resource(), token());
    return session.await(session.send(command, change.idempotencyKey), a -> version(command, a));
  }

  /** As {@link #apply}, without waiting for the answer. */
  public CompletableFuture<Long> applyAsync(Change change) {
    try {
      ensureHeld();
    } catch (LeaseLostException e) {
      return CompletableFuture.failedFuture(e);
    }
    Command command = change.command(resource(), token());
    return session.async(session.send(command, change.idempotencyKey), a -> version(command, a));
  }

  /** Reads an entry of this resource, as {@link Fencelog#read} does. Reading needs no lease. */
  public Optional<Entry> read(String key) {
    Command command = Fencelog.readCommand(resource(), key);
    return session.await(session.send(command, null), a -> Fencelog.entry(command, a));
  }

  /**
   * Gives the lease up, and waits for the coordinator to confirm it. The handle stops being held at
   * once. Calling it again gives the same result.
   *
   * @throws LeaseLostException if the lease had been lost before
   * @throws UnavailableException if there was no answer, in which case the lease expires by itself
   */
  public void release() {
    try {
      startRelease().join();
    } catch (CompletionException e) {
      throw Session.rethrown(e);
    }
  }

  /** As {@link #release}, without waiting for the answer. */
  public CompletableFuture<Void> releaseAsync() {
    return startRelease().whenCompleteAsync((done, error) -> {}, session.completions);
  }

  /** As {@link #release}, but throws nothing. */
  @Override
  public void close() {
    try {
      finish();
    } catch (LeaseLostException e) {
      log.debug("Closed a lost lease", e);
    }
  }

  @Override
  public String toString() {
    return "Lease[" + String.join(", ", resources()) + ", token " + token() + ", " + state() + "]";
  }

  CompletableFuture<Answer> decision() {
    return kept.decision();
  }

  /**
   * Releases the lease, and throws only if it was lost. An unconfirmed release is only logged,
   * because it does not invalidate the work.
   */
  void finish() {
    try {
      release();
    } catch (LeaseLostException e) {
      throw e;
    } catch (FencelogException e) {
      log.warn("The lease on {} is left to expire: {}", resources(), e.getMessage());
    }
  }

  /** Releases the lease, or withdraws the pending acquire, and ignores the result. */
  void letGo() {
    var unused = startRelease();
  }

  /**
   * Releases the lease, or withdraws the pending acquire. If the lease was lost, the future fails
   * at once, without waiting for the coordinator.
   */
  private CompletableFuture<Void> startRelease() {
    CompletableFuture<Void> confirmed = kept.release();
    session.leases.remove(whole);
    guard.released();
    LeaseLostException loss = kept.loss();
    return loss == null ? confirmed : CompletableFuture.failedFuture(loss);
  }

  /**
   * Ends the lease because the client is closing. The future completes once the work has stopped
   * and the release is sent.
   */
  CompletableFuture<?> evict() {
    if (kept.cancelUnlessGranted()) {
      return CompletableFuture.completedFuture(null);
    }
    kept.giveUp(loss(Reason.CLIENT_CLOSED, "ended as its client closed"));
    return guard.evict(this::letGo);
  }

  /**
   * Marks the lease as lost because a database refused its token. The coordinator may still
   * consider the lease live.
   */
  void giveUp(LeaseLostException loss) {
    kept.giveUp(Session.copy(loss));
  }

  private LeaseLostException loss(Reason reason, String what) {
    return Refusals.lost(resources().get(0), token(), reason, what);
  }

  private long version(Command command, Answer answer) {
    try {
      return Session.accepted(command, answer).outcome().getVersion();
    } catch (LeaseLostException e) {
      kept.lose(Session.copy(e));
      throw e;
    }
  }
}
