package io.fencelog.cli.run;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Ending;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Outcome;
import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.leases.KeeperCalls;
import io.fencelog.cli.output.Output;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Workers;
import io.fencelog.client.internal.lease.KeptLease;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A lease under which a command runs, and the ways to end it afterwards. */
final class Grant {
  private static final Duration LEAST_GRACE = Duration.ofSeconds(1);

  private final KeptLease lease;
  private final Outcome terms;
  private final boolean task;
  private final boolean subtree;

  private Grant(KeptLease lease, Outcome terms, Command acquire) {
    this.lease = lease;
    this.terms = terms;
    this.task = acquire.getQueue() != null;
    this.subtree = Boolean.TRUE.equals(acquire.getSubtree());
  }

  /** Returns the grant, or throws a {@link Failure}. One that is of no use is given back. */
  static Grant await(Command acquire, KeptLease lease) throws InterruptedException {
    Outcome terms = KeeperCalls.awaitGrant(acquire, lease);
    var grant = new Grant(lease, terms, acquire);
    try {
      requireGrace(grant.grace());
    } catch (Failure failure) {
      lease.withdraw();
      release(lease);
      throw failure;
    }
    return grant;
  }

  static void requireGrace(@Nullable Duration grace) {
    if (grace != null && grace.compareTo(LEAST_GRACE) < 0) {
      throw Failure.usage("the command needs a --grace of at least 1s, in which to be ended");
    }
  }

  /** Releases a lease if that has not been done, and fails if it turns out to have been lost. */
  static void release(KeptLease lease) throws InterruptedException {
    try {
      // Wait only briefly to release a lost lease: it is about to expire anyway, and its server is
      // probably unreachable.
      lease.release().get(lease.loss() == null ? Long.MAX_VALUE : 2, SECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LeaseLostException loss) {
        throw Failure.of(loss);
      }
      Output.note("the release was not confirmed, so the lease is left to run out");
    } catch (TimeoutException ignored) {
      // Only a lost lease's release times out here, and the caller reports the loss.
    }
  }

  /**
   * Releases the lease with a cool-down. If the namespace allows none so long, a task's TTL is
   * used. If it fails otherwise, it says so and leaves the lease for a plain release.
   *
   * @return false if a task's command had ended the lease itself
   */
  boolean release(Duration coolDown, @Nullable String reason) throws InterruptedException {
    Command release = Commands.byToken(CommandKind.RELEASE, lease.resources(), token());
    release.setCoolDownMs(coolDown.toMillis());
    release.setReason(reason == null ? null : Commands.asReason(reason));
    try {
      return end(
          release,
          () -> task ? Workers.putBack(lease, release, Output::note) : lease.end(release, null));
    } catch (Failure failure) {
      if (failure.exit() == Exit.LOST) {
        throw failure;
      }
      Output.note("'" + resource() + "' may have no cool-down: " + failure.getMessage());
      return true;
    }
  }

  /**
   * Puts the task back, with a cool-down that doubles with each attempt.
   *
   * @return false if its command had ended the lease itself
   */
  boolean putBack(@Nullable Duration firstCoolDown, String reason) throws InterruptedException {
    Duration first = requireNonNullElse(firstCoolDown, Workers.FIRST_COOL_DOWN);
    Duration longest = Collections.max(List.of(first, Workers.LONGEST_COOL_DOWN));
    return release(Workers.coolDown(first, longest, attempt()), reason);
  }

  /**
   * Finishes the task, and stores its result if it has one.
   *
   * @return false if its command had ended the lease itself
   */
  boolean finish(byte @Nullable [] result) throws InterruptedException {
    Command commit = Commands.byToken(CommandKind.COMMIT, resource(), token());
    commit.setThen(Ending.FINISH);
    if (result != null) {
      commit.setChanges(
          List.of(new EntryChange(null, "result", ByteBuffer.wrap(result), null, null)));
    }
    return end(commit, () -> lease.end(commit, null));
  }

  KeptLease lease() {
    return lease;
  }

  /** The lease's resource, or the first of its set. */
  String resource() {
    return lease.resources().get(0);
  }

  long token() {
    return terms.getToken();
  }

  boolean isSubtree() {
    return subtree;
  }

  Duration grace() {
    return Duration.ofMillis(requireNonNullElse(terms.getGraceMs(), 0L));
  }

  boolean isTask() {
    return task;
  }

  String taskId() {
    return resource().substring(resource().lastIndexOf('/') + 1);
  }

  int attempt() {
    return terms.getAttempt();
  }

  byte[] value() {
    byte[] value = new byte[terms.getValue().remaining()];
    terms.getValue().duplicate().get(value);
    return value;
  }

  /** How long the command may go on. One that has ended its own task may take its time. */
  Duration remaining() {
    Duration remaining = lease.remaining();
    return isOwnDoing(lease.loss()) ? Program.FOR_EVER : remaining;
  }

  /** Why the command must stop, if it must. */
  @Nullable LeaseLostException loss() {
    return lease.state() == LeaseState.LOST && !isOwnDoing(lease.loss()) ? lease.loss() : null;
  }

  void requireNotLost() {
    LeaseLostException loss = loss();
    if (loss != null) {
      throw Failure.of(loss);
    }
  }

  /** Whether the lease ended because a task's command committed or released it. */
  private boolean isOwnDoing(@Nullable LeaseLostException loss) {
    return task && loss != null && loss.reason() == LeaseLostException.Reason.RELEASED;
  }

  private boolean end(Command command, Supplier<Future<Answer>> send) throws InterruptedException {
    try {
      KeeperCalls.await(command, send.get());
      return true;
    } catch (LeaseLostException loss) {
      requireNotLost();
      return false;
    } catch (Failure failure) {
      if (task && failure.problem().text("cause", "").equals("RELEASED")) {
        lease.lose(
            Refusals.lost(resource(), token(), LeaseLostException.Reason.RELEASED, "was released"));
        return false;
      }
      throw failure;
    }
  }
}
