package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.TaskState;
import io.fencelog.state.Task;
import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The commands that put tasks in a queue and give them to workers. A worker gets an ordinary lease
 * on the task's resource. As in {@link ChoiceCommands}, a ticket gets one choice, so repeating it
 * shows the same task again.
 */
final class QueueCommands {
  private final Resources resources;
  private final Tasks tasks;
  private final TaskReader reader;
  private final SpentTickets tickets;
  private final LeaseCommands leases;
  private final RestoreCommands restore;

  QueueCommands(
      Resources resources,
      TaskReader reader,
      SpentTickets tickets,
      LeaseCommands leases,
      RestoreCommands restore) {
    this.resources = resources;
    this.tasks = resources.tasks;
    this.reader = reader;
    this.tickets = tickets;
    this.leases = leases;
    this.restore = restore;
  }

  Outcome submit(Command command, Step step) {
    Outcome refusal = tasks.overLimit(command.getQueue());
    return refusal != null
        ? refusal
        : tasks.submit(
            command.getQueue(), command.getTasks(), Outcomes.of(OutcomeKind.SUBMITTED), step);
  }

  /** Grants the task that has been ready longest, unless other workers are waiting for one. */
  Outcome acquire(Command command, Step step) {
    TaskQueue queue = settle(command.getQueue(), step);
    Outcome again = renewTicket(command, queue, step, OutcomeKind.GRANTED);
    if (again != null) {
      return again;
    }
    String resource = queue.waiters.size() == 0 ? nextTask(queue, step) : null;
    long waitMs = requireNonNullElse(command.getWaitMs(), 0L);
    if (resource == null && waitMs == 0) {
      return noTask(queue, step);
    }
    Outcome overQuota = leases.overQuota(1, step);
    if (overQuota != null) {
      return overQuota;
    }
    Terms terms = LeaseCommands.terms(command, step);
    if (resource != null) {
      return grant(queue, resource, terms, step);
    }
    return queue.waiters.size() >= step.configuration.limits().getMaxWaiters()
        ? Outcomes.refused(Code.QUEUE_FULL)
        : LeaseCommands.queued(
            queue.waiters.join(queue.waiters.nextArrival(), terms, waitMs, step), step);
  }

  private Outcome noTask(TaskQueue queue, Step step) {
    if (hasCandidate(queue, step) || !queue.hasUnfinished()) {
      return Outcomes.refused(queue.hasUnfinished() ? Code.TRY_AGAIN : Code.FINISHED);
    }
    Obstacle cover = cover(queue, step);
    return cover == null ? Outcomes.refused(Code.HELD) : cover.refusal(queue.resource(""));
  }

  /** Keeps a waiter alive, or confirms the task that it was offered. */
  Outcome renew(Command command, Step step) {
    TaskQueue queue = settle(command.getQueue(), step);
    Outcome outcome = renewTicket(command, queue, step, OutcomeKind.RENEWED);
    return outcome != null ? outcome : Outcomes.refused(Code.UNKNOWN_TICKET);
  }

  /**
   * Withdraws an acquire. If it has been granted a task meanwhile, the caller has not started on
   * it, so the attempt does not count. Otherwise stopping an idle worker could fail a task.
   */
  Outcome withdraw(Command command, Step step) {
    TaskQueue queue = tasks.queue(command.getQueue(), step);
    Waiter waiter = queue.waiters.find(step.principal, command.getTicket());
    if (waiter != null) {
      queue.waiters.leave(waiter);
    }
    // The acquire may still be in flight. If it were granted later, nobody would use the lease.
    tickets.spendOnNothing(command.getTicket(), step);
    String chosen = requireNonNull(tickets.spentOn(command.getTicket(), step));
    if (!Tasks.queueName(chosen).equals(queue.name)) {
      return Outcomes.of(OutcomeKind.WITHDRAWN);
    }
    return resources.with(
        chosen,
        step,
        resource -> {
          LiveLease lease = resource.leaseOf(command.getTicket());
          Task task = lease == null ? null : tasks.running(chosen);
          if (lease == null || task == null) {
            return Outcomes.of(OutcomeKind.WITHDRAWN);
          }
          tasks.cancelAttempt(chosen, task, step);
          return Outcomes.about(chosen, resource.release(lease, null, 0));
        });
  }

  Outcome retry(Command command, Step step) {
    String resource = command.getResource();
    resources.settle(resource, step); // Its last attempt may just have expired.
    Task task = tasks.find(resource);
    if (task == null) {
      return Outcomes.refused(Code.NOT_FOUND);
    }
    if (!Tasks.is(task, TaskState.FAILED)) {
      return Outcomes.refused(
          Code.INVALID, "only a failed task can be retried, and this one is " + Tasks.word(task));
    }
    tasks.retry(resource, task, step);
    return Outcomes.of(OutcomeKind.RETRIED);
  }

  /**
   * Whether the reply has room for the value of the task, if any, that is running on a resource.
   * Ask before renewing its lease, so that a refusal neither confirms an attempt nor takes it up.
   */
  boolean hasRoomFor(String resource, Step step) {
    return tasks.running(resource) == null
        || step.replyBudget.fits(reader.value(resource).remaining());
  }

  /** Adds the attempt and the value to the grant of a lease, if it is on a running task. */
  Outcome withTask(Outcome grant, Step step) {
    Task task = grant.getKind() == OutcomeKind.REFUSED ? null : tasks.running(grant.getResource());
    if (task == null) {
      return grant;
    }
    grant.setAttempt(task.getAttempts());
    grant.setValue(reader.value(grant.getResource()));
    step.replyBudget.reserve(grant.getValue().remaining());
    return grant;
  }

  /** Settles a bounded number of the queues that have something due, and ends their step. */
  void sweep(Step step, int most) {
    tasks.due(step, most).forEach(name -> settle(name, step));
    tasks.save();
  }

  /** Drops the lapsed waiters, and offers ready tasks to the others in their order of arrival. */
  private TaskQueue settle(String name, Step step) {
    TaskQueue queue = tasks.queue(name, step);
    while (step.now >= queue.waiters.nextLapseAt() && step.takeLapse()) {
      lapse(queue, queue.waiters.nextToLapse(), step);
    }
    while (queue.waiters.size() > 0 && !WaitList.hasLapsed(queue.waiters.first(), step)) {
      String resource = nextTask(queue, step);
      if (resource == null || !step.offers.take()) {
        break;
      }
      offer(queue, resource, queue.waiters.first(), step);
    }
    if (queue.waiters.size() > 0 && queue.hasCandidate() && cover(queue, step) != null) {
      queue.covered(step);
    }
    return queue;
  }

  private boolean hasCandidate(TaskQueue queue, Step step) {
    return queue.hasCandidate()
        && step.now >= restore.quarantinedUntil()
        && cover(queue, step) == null;
  }

  /**
   * The subtree lease, cool-down or waiter that blocks all of a queue's tasks, or null. It spares
   * the step from passing over them one by one.
   */
  private @Nullable Obstacle cover(TaskQueue queue, Step step) {
    return resources.obstacles.above(queue.resource(""), step);
  }

  /**
   * The first ready task that may be granted in this step. It passes over those whose resource is
   * held or awaited.
   */
  private @Nullable String nextTask(TaskQueue queue, Step step) {
    while (hasCandidate(queue, step)) {
      String resource = queue.resource(queue.first());
      if (resources.with(resource, step, Resource::isIdle)) {
        return step.mayGrant(Claim.plain(resource)) ? resource : null;
      }
      if (!step.offers.take()) {
        return null;
      }
      tasks.passOver(queue, resource);
    }
    return null;
  }

  private Outcome grant(TaskQueue queue, String name, Terms terms, Step step) {
    ByteBuffer value = reader.value(name);
    if (!step.replyBudget.reserve(value.remaining())) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    int attempt = tasks.start(queue, name);
    tickets.spend(terms.getPrincipal(), terms.getTicket(), name, step);
    LiveLease lease =
        resources.with(name, step, resource -> resource.grant(Claim.plain(name), terms, attempt));
    Outcome outcome = Outcomes.about(name, lease.describeWithHolder(OutcomeKind.GRANTED, step));
    outcome.setAttempt(attempt);
    outcome.setValue(value);
    return outcome;
  }

  /** The offer has no terms, so that no worker starts on it. The value comes with its renewal. */
  private void offer(TaskQueue queue, String name, Waiter waiter, Step step) {
    Terms terms = waiter.getTerms();
    if (tickets.spentOn(terms.getPrincipal(), terms.getTicket(), step) != null) {
      lapse(queue, waiter, step); // It was withdrawn by its ticket alone, or used elsewhere.
      return;
    }
    queue.waiters.leave(waiter);
    int attempt = tasks.start(queue, name);
    tickets.spend(terms.getPrincipal(), terms.getTicket(), name, step);
    resources.with(
        name,
        step,
        resource -> resource.start(Claim.plain(name), terms, waiter.getAddress(), waiter, attempt));
    Outcome notice = Outcomes.of(OutcomeKind.OFFERED, step.position);
    notice.setTicket(terms.getTicket());
    step.notice(waiter.getAddress(), name, notice);
  }

  private static void lapse(TaskQueue queue, Waiter waiter, Step step) {
    queue.waiters.leave(waiter);
    Outcome notice = Outcomes.of(OutcomeKind.LAPSED);
    notice.setTicket(waiter.getTerms().getTicket());
    step.notice(waiter.getAddress(), queue.resource(""), notice);
  }

  /** As {@link LeaseCommands#renewTicket}, for a ticket that has asked a queue for a task. */
  private @Nullable Outcome renewTicket(
      Command command, TaskQueue queue, Step step, OutcomeKind kind) {
    String chosen = tickets.spentOn(command.getTicket(), step);
    if (chosen == null) {
      return keepAlive(queue, queue.waiters.find(step.principal, command.getTicket()), step);
    }
    if (chosen.isEmpty()) {
      return Outcomes.leaseEnded(Cause.RELEASED);
    }
    if (!Tasks.queueName(chosen).equals(queue.name)) {
      return Outcomes.refused(Code.INVALID, "ticket was used for a resource outside this queue");
    }
    if (!hasRoomFor(chosen, step)) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    Outcome outcome =
        resources.with(
            chosen, step, resource -> LeaseCommands.renewTicket(command, resource, step, kind));
    if (outcome == null) {
      Cause cause = tickets.endOf(chosen, command.getTicket(), step);
      outcome = Outcomes.leaseEnded(requireNonNullElse(cause, Cause.TRANSFERRED));
    }
    return withTask(Outcomes.about(chosen, outcome), step);
  }

  private static @Nullable Outcome keepAlive(TaskQueue queue, @Nullable Waiter waiter, Step step) {
    if (waiter == null) {
      return null;
    }
    if (WaitList.hasLapsed(waiter, step)) {
      lapse(queue, waiter, step);
      return null;
    }
    queue.waiters.keepAlive(waiter, step);
    return LeaseCommands.queued(waiter, step);
  }
}
