package io.fencelog.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Subtrees;
import io.fencelog.client.internal.Workers;
import io.fencelog.client.internal.lease.KeptLease;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A granted lease, which the client renews until it is released or lost. It belongs to no thread,
 * and is thread-safe. Close it once the work that it guards has stopped, even if it was lost.
 *
 * <p>A lease on {@linkplain Fencelog#leaseAllOf a set} is held, lost and released as one. Say which
 * member a write is for, or which name in a {@linkplain LeaseRequest#subtree subtree}, with {@link
 * #on}.
 *
 * <p>Writes throw {@link LeaseLostException} if the lease is over, {@link UnavailableException} if
 * their outcome is unknown, and {@link RefusedException} for bad input, or under a {@linkplain
 * LeaseRequest#shared shared} lease, which goes on.
 */
public sealed class Lease implements AutoCloseable permits Task {
  private static final Logger log = LoggerFactory.getLogger(Lease.class);

  private final Session session;
  private final Guard guard;
  private final KeptLease kept;

  /** The handle that is registered with the session: this one, unless this is a view. */
  private final Lease whole;

  /** The chosen name, if this is a view of a member of a set or of a name in a subtree. */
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

  /** The resources that were leased. For a subtree, that is its root. */
  public List<String> resources() {
    return kept.resources();
  }

  /** Whether other shared leases may cover the same names. If so, this one cannot write. */
  public boolean isShared() {
    return Boolean.TRUE.equals(kept.grant().getShared());
  }

  /** Whether it also covers every name that begins with one of its resources and a slash. */
  public boolean isSubtree() {
    return Boolean.TRUE.equals(kept.grant().getSubtree());
  }

  /** Whether a name is one of the lease's resources, or is inside its subtree. */
  public boolean covers(String resource) {
    List<String> roots = resources();
    return roots.contains(requireNonNull(resource, "resource"))
        || (isSubtree() && roots.stream().anyMatch(root -> Subtrees.isInside(resource, root)));
  }

  /**
   * The same lease, for reading and writing one member of its set or one name in its subtree.
   * Releasing either handle releases the whole lease.
   *
   * @param resource the whole name, such as {@code src/app.py} under a lease on {@code src}
   * @throws IllegalArgumentException unless the lease {@linkplain #covers covers} it
   */
  public Lease on(String resource) {
    if (!covers(resource)) {
      throw new IllegalArgumentException("this lease does not cover " + Refusals.quote(resource));
    }
    return new Lease(whole, resource);
  }

  /** The fencing token: higher than that of every earlier grant that conflicts with this one. */
  public long token() {
    return kept.grant().getToken();
  }

  /** The holder's label. Empty for a lease adopted without naming its holder. */
  public String holder() {
    return requireNonNullElse(kept.grant().getHolder(), "");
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
    Command command = change.command(resource(), token());
    return session.await(send(command, change.idempotencyKey), a -> version(command, a));
  }

  /** As {@link #apply}, without waiting for the answer. */
  public CompletableFuture<Long> applyAsync(Change change) {
    Command command = change.command(resource(), token());
    return session.async(send(command, change.idempotencyKey), a -> version(command, a));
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
        send(command, commit.idempotencyKey), a -> new Committed(accepted(command, a)));
  }

  /** As {@link #commit}, without waiting for the answer. */
  public CompletableFuture<Committed> commitAsync(Commit commit) {
    Command command = commit.command(resources(), member, token());
    return session.async(
        send(command, commit.idempotencyKey), a -> new Committed(accepted(command, a)));
  }

  /** Reads an entry of this resource, as {@link Fencelog#read} does. Reading needs no lease. */
  public Optional<Entry> read(String key) {
    return session.read(resource(), key);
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
   * @throws RefusedException if the lease is shared and the cool-down is not zero
   */
  public void releaseWithCoolDown(Duration coolDown, String reason) {
    Command command = releaseCommand(coolDown, reason);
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

  /** As {@link #releaseWithCoolDown}, by {@link Workers#putBack}. */
  void putBack(Duration coolDown, String reason, Consumer<String> warn) {
    Command command = releaseCommand(coolDown, reason);
    session.await(ending(() -> Workers.putBack(kept, command, warn)), a -> accepted(command, a));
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

  private Command releaseCommand(Duration coolDown, String reason) {
    Command command = Commands.byToken(CommandKind.RELEASE, resources(), token());
    command.setCoolDownMs(Commands.millis("coolDown", coolDown));
    command.setReason(reason.isEmpty() ? null : Commands.asReason(reason));
    return command;
  }

  /** Sends a command under this lease's token, unless the client can tell that it would fail. */
  private CompletableFuture<Answer> send(Command command, @Nullable String key) {
    try {
      ensureHeld();
      Answer refusal = isShared() ? refusalIfShared(command) : null;
      if (refusal != null) {
        return CompletableFuture.completedFuture(refusal);
      }
      boolean ends = command.getKind() == CommandKind.RELEASE || command.getThen() != null;
      return ends ? ending(() -> kept.end(command, key)) : session.send(command, key);
    } catch (LeaseLostException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /** Refuses what only an exclusive lease may do, with the code that the rules would give. */
  private static @Nullable Answer refusalIfShared(Command command) {
    String why = "a shared lease cannot %s; take an exclusive lease on %s";
    if (command.getKey() != null || command.getChanges() != null) {
      return Answer.refusal(Code.FORBIDDEN, why.formatted("write", Refusals.subject(command)));
    }
    return requireNonNullElse(command.getCoolDownMs(), 0L) > 0
        ? Answer.refusal(
            Code.INVALID, why.formatted("leave a cool-down", Refusals.subject(command)))
        : null;
  }

  /** Sends a command that ends the lease, and closes this handle unless it is refused. */
  private CompletableFuture<Answer> ending(Supplier<CompletableFuture<Answer>> send) {
    return session
        .whenRoom(send)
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
