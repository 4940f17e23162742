package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Commands;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The terms on which to lease a resource, and the ways to ask for it. Immutable, so it can be kept
 * and shared: each use is a new attempt. Leases are not re-entrant.
 *
 * <p>An attempt throws {@link BusyException} if someone else holds the resource, and {@link
 * UnavailableException} if no answer comes. One that fails, is interrupted or is cancelled leaves
 * nothing held and nobody queued.
 */
public final class LeaseRequest {
  /**
   * Work to do under a lease.
   *
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Work<E extends Exception> {
    void run(Lease lease) throws E, InterruptedException;
  }

  /**
   * Work to do under a lease, with a result.
   *
   * @param <T> the result
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Task<T extends @Nullable Object, E extends Exception> {
    T call(Lease lease) throws E, InterruptedException;
  }

  private final Acquirer acquirer;
  private final Command terms;

  LeaseRequest(Session session, Command acquire) {
    this(new Acquirer(session, lease -> {}, loss -> {}), acquire);
  }

  private LeaseRequest(Acquirer acquirer, Command terms) {
    this.acquirer = acquirer;
    this.terms = terms;
  }

  /**
   * How long the lease outlives its last renewal; by default the namespace's, normally 30 s. The
   * client renews at a third of it.
   */
  public LeaseRequest ttl(Duration ttl) {
    return with(c -> c.setTtlMs(Commands.millis("ttl", ttl)));
  }

  /**
   * How long after the TTL the resource is still kept from others, which gives lost work time to
   * stop; by default the namespace's, normally 3 s.
   */
  public LeaseRequest grace(Duration grace) {
    return with(c -> c.setGraceMs(Commands.millis("grace", grace)));
  }

  /**
   * How long to wait for the lease. By default, not at all. Requests that conflict are served in
   * their order of arrival. A pool and a hand-over poll instead, at intervals of up to 2 s, and so
   * does a set in a namespace at rule version 1. Those are served in no particular order.
   */
  public LeaseRequest waitUpTo(Duration wait) {
    return with(c -> c.setWaitMs(wait.isZero() ? null : Commands.millis("the wait", wait)));
  }

  /**
   * Asks for a shared lease, as a reader does. Any number of shared leases may cover a name, and
   * they keep out exclusive ones. A shared lease cannot write. It needs rule version 2.
   *
   * @throws IllegalStateException if this is a request for a hand-over
   */
  public LeaseRequest shared() {
    requireOwnExtent("shared");
    return with(c -> c.setShared(true));
  }

  /**
   * Makes the lease also cover every name that begins with its resource and a slash. Write to such
   * a name with {@link Lease#on}. It needs rule version 2.
   *
   * @throws IllegalStateException if this is a request for a hand-over
   */
  public LeaseRequest subtree() {
    requireOwnExtent("subtree");
    return with(c -> c.setSubtree(true));
  }

  private void requireOwnExtent(String option) {
    if (terms.getKind() == CommandKind.ACQUIRE_HANDED
        || terms.getKind() == CommandKind.ACQUIRE_TASK) {
      throw new IllegalStateException(option + " is for a resource, a pool or a set");
    }
  }

  /** Ends the lease this long after its grant, renewed or not, in case the work hangs. */
  public LeaseRequest maxHold(Duration maxHold) {
    return with(c -> c.setMaxHoldMs(Commands.millis("maxHold", maxHold)));
  }

  /**
   * Passes over a resource that has an entry under this key, so that a finished task is not taken
   * again. If all have one, the attempt throws {@link FinishedException}.
   *
   * @throws IllegalStateException if this is a request for a set or a hand-over
   */
  public LeaseRequest unlessKey(String key) {
    if (terms.getKind() != CommandKind.ACQUIRE && terms.getKind() != CommandKind.ACQUIRE_ANY) {
      throw new IllegalStateException("unlessKey is for one resource, or any of a list");
    }
    return with(
        c -> {
          Commands.makePool(c);
          c.setUnlessKey(requireNonNull(key, "key"));
        });
  }

  /** The label by which others see who holds the lease. By default, {@code pid@host}. */
  public LeaseRequest holder(String holder) {
    return with(c -> c.setHolder(requireNonNull(holder, "holder")));
  }

  /**
   * Adds a listener for each time that the lease comes {@linkplain LeaseState#AT_RISK at risk}. A
   * lease's listeners run one at a time on a thread of their own, and may block.
   */
  public LeaseRequest onAtRisk(Consumer<Lease> listener) {
    return new LeaseRequest(acquirer.alsoOnAtRisk(listener), terms);
  }

  /** Adds a listener for the loss of the lease. It should return only once the work has stopped. */
  public LeaseRequest onLost(Consumer<LeaseLostException> listener) {
    return new LeaseRequest(acquirer.alsoOnLost(listener), terms);
  }

  /** Acquires the lease, which the caller must close. */
  public Lease acquire() throws InterruptedException {
    return acquirer.acquire(acquireCommand());
  }

  /** As {@link #acquire}, but empty if the resource is busy, or nothing has been handed over. */
  public Optional<Lease> tryAcquire() throws InterruptedException {
    try {
      return Optional.of(acquire());
    } catch (BusyException e) {
      return Optional.empty();
    } catch (RefusedException e) {
      if (e.code() != Code.NOT_FOUND) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /**
   * As {@link #acquire}, without blocking the caller. Cancel the future, or time it out, to
   * withdraw.
   */
  public CompletableFuture<Lease> acquireAsync() {
    return acquireAsync(Function.identity());
  }

  <T> CompletableFuture<T> acquireAsync(Function<Lease, T> handle) {
    return acquirer.acquireAsync(acquireCommand(), handle);
  }

  /**
   * Takes up a lease that was {@linkplain Fencelog#transfer transferred} to this principal, and
   * keeps it renewed. If a {@link #holder} is set, it must be the lease's.
   *
   * @throws LeaseLostException if that lease is over
   * @throws IllegalStateException if a TTL, grace, wait or maximum hold is set, or the request is
   *     shared or for a subtree: the lease keeps its terms and its extent
   */
  public Lease adopt(long token) throws InterruptedException {
    return acquirer.acquire(adoptCommand(token));
  }

  /** As {@link #adopt}, without waiting for the answer. */
  public CompletableFuture<Lease> adoptAsync(long token) {
    return acquirer.acquireAsync(adoptCommand(token), Function.identity());
  }

  /**
   * Acquires the lease, runs the work on this thread, and releases once the work has stopped. If
   * the lease is lost meanwhile, the thread is interrupted.
   *
   * @throws LeaseLostException if the lease was lost, even though the work finished. What the work
   *     threw is attached as suppressed
   */
  public <E extends Exception> void run(Work<E> work) throws E, InterruptedException {
    requireNonNull(work, "work");
    this.<Boolean, E>call(
        lease -> {
          work.run(lease);
          return true;
        });
  }

  /** As {@link #run}, for work that has a result. */
  public <T extends @Nullable Object, E extends Exception> T call(Task<T, E> task)
      throws E, InterruptedException {
    requireNonNull(task, "task");
    return acquirer.call(acquireCommand(), task);
  }

  /**
   * Stands for election: waits for the lease without limit, and runs the work while this process
   * leads. On a loss, the work is interrupted and, once it has stopped, this process stands again.
   * It also outlasts an outage.
   *
   * <p>It returns when the work returns while still leading, which resigns, or when the client is
   * closed. If the work throws while leading, the lease is released and this throws the same. An
   * interrupt ends it too, unless it comes just as the work is being interrupted for a loss.
   *
   * @throws IllegalStateException if the request is {@linkplain #shared shared}
   */
  public <E extends Exception> void lead(Work<E> work) throws E, InterruptedException {
    if (terms.getShared() != null) {
      throw new IllegalStateException("a shared lease elects no leader; leave out shared()");
    }
    Election.stand(acquirer.session(), waitUpTo(Commands.LONGEST), requireNonNull(work, "work"));
  }

  private Command acquireCommand() {
    Command command = Commands.copy(terms);
    command.setTicket(UUID.randomUUID().toString());
    if (command.getHolder() == null) {
      command.setHolder(ThisProcess.LABEL);
    }
    return command;
  }

  private Command adoptCommand(long token) {
    if (terms.getKind() != CommandKind.ACQUIRE) {
      throw new IllegalStateException("only one named resource can be adopted by its token");
    }
    if (terms.getTtlMs() != null
        || terms.getGraceMs() != null
        || terms.getWaitMs() != null
        || terms.getMaxHoldMs() != null) {
      throw new IllegalStateException(
          "an adopted lease keeps its terms; set ttl, grace and maxHold on the transfer instead");
    }
    if (terms.getShared() != null || terms.getSubtree() != null) {
      throw new IllegalStateException(
          "an adopted lease keeps its extent; leave out shared() and subtree()");
    }
    Command command = Commands.byToken(CommandKind.RENEW, terms.getResource(), token);
    command.setHolder(terms.getHolder());
    return command;
  }

  private LeaseRequest with(Consumer<Command> change) {
    Command copy = Commands.copy(terms);
    change.accept(copy);
    return new LeaseRequest(acquirer, copy);
  }

  /** Loaded on first use, because finding the host's name can take a DNS look-up. */
  private static final class ThisProcess {
    static final String LABEL = ProcessHandle.current().pid() + "@" + host();

    private static String host() {
      try {
        return InetAddress.getLocalHost().getHostName();
      } catch (UnknownHostException e) {
        return System.getenv().getOrDefault("HOSTNAME", "localhost");
      }
    }
  }
}
