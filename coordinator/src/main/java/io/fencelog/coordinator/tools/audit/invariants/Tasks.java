package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Ending;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.NewTask;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.coordinator.tools.audit.invariants.TaskNote.Phase;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks that tasks are submitted, finished and retried as was acknowledged and in no other way.
 * {@link Attempts} follows them in between.
 */
final class Tasks {
  private static final int DEFAULT_MAX_ATTEMPTS = 5;

  /**
   * An event that an acknowledged command calls for.
   *
   * @param task what was submitted, if this is a submission
   */
  private record Due(
      EventKind kind, String resource, AppliedCommand done, @Nullable NewTask task) {}

  private final Notes notes;
  private final Holders holders;
  private final Deque<Due> due = new ArrayDeque<>();

  /** The tasks that this turn's outcomes have so far reported as added. */
  private final Set<String> added = new HashSet<>();

  /** The last commit whose token was checked, since one may submit a thousand tasks. */
  private @Nullable AppliedCommand fenced;

  Tasks(Notes notes, Holders holders) {
    this.notes = notes;
    this.holders = holders;
  }

  void told(AppliedCommand done, long now) throws Violation {
    Command asked = done.command();
    switch (asked.getKind()) {
      case SUBMIT -> submitted(done, asked.getQueue(), asked.getTasks());
      case COMMIT -> {
        if (asked.getSubmit() != null) {
          submitted(done, asked.getSubmit().getQueue(), asked.getSubmit().getTasks());
        }
        if (asked.getThen() == Ending.FINISH) {
          due.add(new Due(EventKind.TASK_FINISHED, done.resources().get(0), done, null));
        }
      }
      case RETRY -> due.add(new Due(EventKind.TASK_RETRIED, asked.getResource(), done, null));
      case RESTORE_TASK -> restored(asked.getQueue(), asked.getTask(), now);
      default -> {}
    }
  }

  private void submitted(AppliedCommand done, String queue, List<NewTask> tasks) throws Violation {
    Set<String> told = new HashSet<>(requireNonNullElse(done.outcome().getAdded(), List.of()));
    for (NewTask task : tasks) {
      String resource = queue + '/' + task.getId();
      if (told.remove(task.getId())) {
        added.add(resource);
        due.add(new Due(EventKind.TASK_SUBMITTED, resource, done, task));
      } else if (!added.contains(resource)
          && TaskNote.load(notes, resource).phase == Phase.ABSENT) {
        throw new Violation(promise(done), "task {0} was new, and was not added", resource);
      }
    }
  }

  private void restored(String queue, TaskInfo saved, long now) {
    String resource = queue + '/' + saved.getId();
    if (TaskNote.load(notes, resource).phase == Phase.ABSENT) {
      long notBefore = now + requireNonNullElse(saved.getDelayMs(), 0L);
      var task = TaskNote.waiting(saved.getMaxAttempts(), saved.getValue(), notBefore);
      task.attempts = saved.getAttempts();
      if (saved.getEndedAt() != null) {
        task.phase = saved.getState() == TaskState.FINISHED ? Phase.FINISHED : Phase.FAILED;
        task.endedAt = saved.getEndedAt();
      }
      task.save(notes, resource);
    }
  }

  void added(Event event, long now) throws Violation {
    NewTask asked = requireNonNull(take(event, now).task());
    requireIn(Phase.ABSENT, event);
    TaskNote.waiting(
            requireNonNullElse(asked.getMaxAttempts(), DEFAULT_MAX_ATTEMPTS),
            asked.getValue(),
            now + requireNonNullElse(asked.getDelayMs(), 0L))
        .save(notes, event.getResource());
  }

  void finished(Event event, long now) throws Violation {
    take(event, now);
    TaskNote task = requireIn(Phase.RUNNING, event);
    Attempts.requireNumber(event.getResource(), event.getAttempt(), task.attempts);
    task.phase = Phase.FINISHED;
    task.endedAt = event.getAppendTime();
    task.save(notes, event.getResource());
  }

  void retried(Event event, long now) throws Violation {
    take(event, now);
    TaskNote task = requireIn(Phase.FAILED, event);
    task.phase = Phase.WAITING;
    task.attempts = 0;
    task.save(notes, event.getResource());
  }

  /** Checks the purge of a resource, which need not be a task. */
  void purged(String resource, @Nullable Long finishedBefore) throws Violation {
    TaskNote task = TaskNote.load(notes, resource);
    if (task.phase == Phase.WAITING || task.phase == Phase.RUNNING) {
      throw new Violation(
          Promise.SAFE_PURGES, "task {0} was purged while it was {1}", resource, task.phase.word());
    }
    if (finishedBefore != null && (task.phase == Phase.ABSENT || task.endedAt >= finishedBefore)) {
      throw new Violation(
          Promise.SAFE_PURGES, "{0} is no task that ended before {1}", resource, finishedBefore);
    }
    if (task.phase != Phase.ABSENT) {
      new TaskNote().save(notes, resource);
    }
  }

  void endTurn() throws Violation {
    Due missing = due.peek();
    if (missing != null) {
      throw new Violation(
          promise(missing.done()),
          "{0} of {1} was acknowledged, and not published",
          missing.kind(),
          missing.resource());
    }
    added.clear();
    fenced = null;
  }

  /** Matches an event with the command that asked for it, and checks the token of a commit. */
  @SuppressWarnings("ReferenceEquality") // An equal commit may come later, after its lease's end.
  private Due take(Event event, long now) throws Violation {
    Due next = due.poll();
    if (next == null
        || next.kind() != event.getKind()
        || !next.resource().equals(event.getResource())) {
      throw new Violation(
          Promise.TASKS_END_ONCE,
          "{0} of {1} was published, and not acknowledged",
          event.getKind(),
          event.getResource());
    }
    if (next.done().command().getKind() == CommandKind.COMMIT && next.done() != fenced) {
      holders.used(next.done(), now);
      fenced = next.done();
    }
    return next;
  }

  private TaskNote requireIn(Phase phase, Event event) throws Violation {
    TaskNote task = TaskNote.load(notes, event.getResource());
    if (task.phase != phase) {
      throw new Violation(
          Promise.TASKS_END_ONCE,
          "{0} came for {1} while that task was {2}",
          event.getKind(),
          event.getResource(),
          task.phase.word());
    }
    return task;
  }

  private static Promise promise(AppliedCommand done) {
    return done.command().getKind() == CommandKind.COMMIT
        ? Promise.WHOLE_COMMITS
        : Promise.TASKS_END_ONCE;
  }
}
