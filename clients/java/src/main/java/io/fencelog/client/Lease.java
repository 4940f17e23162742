package io.fencelog.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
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
public sealed class Lease implements AutoCloseable permits Task {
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

  Lease(Lease whole, @Nullable String member) {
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

  /**
   * Makes several changes under this lease's token, all or none. If the commit is refused for its
   * input, the lease goes on, even if the commit would have ended it.
   *
   * @throws VersionConflictException if a change expects another version
   */
  public Committed commit(Commit commit) {
    Command command = commit.command(resources(), member, token());
    return session.await(
        send(command, commit.idempotencyKey), a -> Committed.of(accepted(command, a)));
  }

  /** As {@link #commit}, without waiting for the answer. */
  public CompletableFuture<Committed> commitAsync(Commit commit) {
    Command command = commit.command(resources(), member, token());
    try {
      return session.async(
          send(command, commit.idempotencyKey), a -> Committed.of(accepted(command, a)));
    } catch (LeaseLostException e) {
      return CompletableFuture.failedFuture(e);
    }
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

  /**
   * Gives the lease up, and keeps what it covers from everyone for a while. That holds a job's lock
   * for at least so long, or has a task retried later.
   *
   * @param coolDown at most the namespace's longest TTL. A revoke or transfer cuts it short
   * @param reason why, for the events topic and the task. It is cut to one line of 512 bytes
   * @throws LeaseLostException if the lease had been lost or released before
   */
  public void release(Duration coolDown, String reason) {
    Command command = Commands.byToken(CommandKind.RELEASE, resources(), token());
    command.setCoolDownMs(Commands.millis("coolDown", coolDown));
    command.setReason(reason.isEmpty() ? null : Commands.asReason(reason));
    session.await(send(command, null), a -> accepted(command, a));
  }

  /** As {@link #release()}, without waiting for the answer. */
  public CompletableFuture<Void> releaseAsync() {
    return startRelease().whenCompleteAsync((done, error) -> {}, session.completions);
  }

  /** As {@link #release()}, but throws nothing. */
  @Override
  public void close() {
    try {
      end();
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
  void end() {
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

  /** As {@link #letGo}, for a lease that has not reached its caller, and so was never used. */
  void withdraw() {
    kept.withdraw();
    letGo();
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

  /** Sends a commit or a release. */
  private CompletableFuture<Answer> send(Command command, @Nullable String key) {
    ensureHeld();
    if (command.getKind() == CommandKind.COMMIT && command.getThen() == null) {
      return session.send(command, key);
    }
    var how = kept.forEnding(session.call.withKey(key));
    return kept.end(command, () -> session.sendAs(how, command))
        .whenComplete(
            (answer, error) -> {
              if (error == null && !answer.refused()) {
                letGo();
              }
            });
  }

  private long version(Command command, Answer answer) {
    return accepted(command, answer).getVersion();
  }

  private Outcome accepted(Command command, Answer answer) {
    try {
      return Session.accepted(command, answer).outcome();
    } catch (LeaseLostException e) {
      kept.lose(Session.copy(e));
      throw e;
    }
  }
}
