package io.fencelog.coordinator.tools.audit.invariants;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.tools.audit.invariants.TaskNote.Phase;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Counts each task's attempts, and checks when they begin and what follows from their end. */
final class Attempts {
  private record Lease(String resource, long token) {}

  private final Notes notes;

  /** By resource: what this turn told workers of the lease that it grants. */
  private final Map<String, Outcome> toldOfNew = new HashMap<>();

  /** The leases whose acquire this turn withdrew, so that their attempts do not count. */
  private final Set<Lease> withdrawn = new HashSet<>();

  /** The task whose last attempt has just ended, until its failure is published. */
  private @Nullable String failing;

  Attempts(Notes notes) {
    this.notes = notes;
  }

  void told(AppliedCommand done, long position) throws Violation {
    Outcome outcome = done.outcome();
    if (outcome.getKind() == OutcomeKind.RELEASED && done.command().getQueue() != null) {
      withdrawn.add(new Lease(outcome.getResource(), outcome.getToken()));
    } else if (outcome.getKind() == OutcomeKind.GRANTED
        || outcome.getKind() == OutcomeKind.RENEWED) {
      for (String resource : done.resources()) {
        if (outcome.getToken() == position) {
          toldOfNew.merge(resource, outcome, (was, next) -> was.getAttempt() != null ? was : next);
        } else {
          confirm(resource, outcome);
        }
      }
    }
  }

  /** Notes that a worker has taken up a lease, and checks what it was told of its task. */
  private void confirm(String resource, Outcome told) throws Violation {
    TaskNote task = TaskNote.load(notes, resource);
    boolean running = task.runsUnder(told.getToken());
    if (told.getAttempt() != null) {
      if (!running || TaskNote.checksum(told.getValue()) != task.valueChecksum) {
        throw new Violation(
            Promise.TASKS_END_ONCE,
            "a worker was given {0}, and not as the task that was submitted",
            resource);
      }
      requireNumber(resource, told.getAttempt(), task.attempts);
    }
    if (running && !task.confirmed) {
      task.confirmed = true;
      task.save(notes, resource);
    }
  }

  /** A grant without an attempt is a plain lease, or the second half of a transfer. */
  void granted(Event grant, long now) throws Violation {
    String resource = grant.getResource();
    TaskNote task = TaskNote.load(notes, resource);
    if (grant.getAttempt() != null) {
      begin(resource, task, grant.getAttempt(), now);
    }
    if (task.phase == Phase.RUNNING) {
      task.token = grant.getToken();
      task.confirmed = grant.getAttempt() == null;
      task.save(notes, resource);
    }
    Outcome told = toldOfNew.remove(resource);
    if (told != null && (task.phase == Phase.RUNNING || told.getAttempt() != null)) {
      confirm(resource, told);
    }
  }

  private static void begin(String resource, TaskNote task, int attempt, long now)
      throws Violation {
    if (task.phase != Phase.WAITING) {
      throw new Violation(
          Promise.TASKS_END_ONCE,
          "task {0} was granted while it was {1}",
          resource,
          task.phase.word());
    }
    if (now < task.notBefore) {
      throw new Violation(
          Promise.NOT_EARLY,
          "task {0} was granted with {1} ms of its delay left",
          resource,
          task.notBefore - now);
    }
    requireNumber(resource, attempt, ++task.attempts);
    task.phase = Phase.RUNNING;
  }

  /** Takes the end of any lease, and returns whether a task has thereby failed. */
  boolean ended(Event end) throws Violation {
    String resource = end.getResource();
    TaskNote task = TaskNote.load(notes, resource);
    if (end.getKind() == EventKind.TRANSFERRED || !task.runsUnder(end.getToken())) {
      return false;
    }
    if (!task.confirmed || withdrawn.contains(new Lease(resource, task.token))) {
      task.attempts--;
    }
    task.phase = Phase.WAITING;
    if (task.attempts >= task.maxAttempts) {
      requireFailurePublished();
      failing = resource;
      task.phase = Phase.FAILED;
      task.endedAt = end.getAppendTime();
    }
    task.save(notes, resource);
    return task.phase == Phase.FAILED;
  }

  void failed(Event failure) throws Violation {
    String resource = failure.getResource();
    if (!resource.equals(failing)) {
      throw new Violation(
          Promise.ATTEMPTS_COUNT, "task {0} failed without the end of its last attempt", resource);
    }
    failing = null;
    requireNumber(resource, failure.getAttempt(), TaskNote.load(notes, resource).attempts);
  }

  static void requireNumber(String resource, @Nullable Integer given, long counted)
      throws Violation {
    if (given == null || given != counted) {
      throw new Violation(
          Promise.ATTEMPTS_COUNT,
          "attempt {0} of {1} was given the number {2}",
          counted,
          resource,
          given);
    }
  }

  private void requireFailurePublished() throws Violation {
    if (failing != null) {
      throw new Violation(
          Promise.ATTEMPTS_COUNT, "task {0} did not fail at the end of its last attempt", failing);
    }
  }

  void endTurn() throws Violation {
    requireFailurePublished();
    toldOfNew.clear();
    withdrawn.clear();
  }
}
