package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.NewTask;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.state.Block;
import io.fencelog.state.Task;
import io.fencelog.state.TaskValue;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Every task's passage through its states. A task is the resource {@code QUEUE/ID}, and while it is
 * running, that resource's live lease is its attempt. {@link Resource} reports here what happens to
 * leases, and {@link QueueCommands} decides who gets which task.
 *
 * <pre>
 * delayed ---&gt; ready ---&gt; running ---&gt; finished
 *    ^          ^  ^         |  |
 *    +----------+--|---------+  +----&gt; failed
 *                  +----- retry ---------+
 * </pre>
 */
final class Tasks {
  /** Each queue's counts are in memory, so their number is bounded. */
  private static final int MAX_QUEUES = 100_000;

  private static final int DEFAULT_MAX_ATTEMPTS = 5;

  private final State state;
  private final QuotaUsage usage;
  private final RestoreCommands restore;
  private final StepObserver observer;

  /** The queues that have tasks or waiters, or have been opened in this step. */
  private final Map<String, TaskQueue> queues = new HashMap<>();

  private final Set<TaskQueue> opened = new LinkedHashSet<>();
  private final Schedule schedule = new Schedule();
  private int queuesWithTasks;

  Tasks(State state, QuotaUsage usage, RestoreCommands restore, StepObserver observer) {
    this.state = state;
    this.usage = usage;
    this.restore = restore;
    this.observer = observer;
    state.queues().forEach((name, row) -> queues.put(name, new TaskQueue(name, row, state, usage)));
    queuesWithTasks = queues.size();
    opened.addAll(queues.values());
    WaitList.load(state.taskWaiters(), name -> open(name).waiters);
    save();
  }

  /** A queue, in which the delayed tasks whose time has come are now ready. */
  TaskQueue queue(String name, Step step) {
    TaskQueue queue = open(name);
    for (String id : queue.takeDue(step)) {
      String resource = queue.resource(id);
      move(queue, resource, requireNonNull(state.tasks().get(resource)), TaskState.READY, 0);
    }
    return queue;
  }

  /** The task with this resource name, if there is one. */
  @Nullable Task find(String resource) {
    return queueOf(resource) == null ? null : state.tasks().get(resource);
  }

  /** The task whose attempt is this resource's live lease, if there is one. */
  @Nullable Task running(String resource) {
    Task task = find(resource);
    return task != null && is(task, TaskState.RUNNING) ? task : null;
  }

  static boolean is(Task task, TaskState state) {
    return task.getState().equals(state.name());
  }

  /** A task's state, for a message. */
  static String word(Task task) {
    return task.getState().toLowerCase(Locale.ROOT);
  }

  /** The refusal if there is no room for this queue, or null. */
  @Nullable Outcome overLimit(String queue) {
    return queuesWithTasks < MAX_QUEUES || open(queue).hasTasks()
        ? null
        : Outcomes.refused(
            Code.QUEUE_FULL,
            "the namespace may have at most " + MAX_QUEUES + " queues: purge those that are done");
  }

  /** Adds each task whose id is new, and says in the outcome which those were. */
  Outcome submit(String name, List<NewTask> submitted, Outcome outcome, Step step) {
    TaskQueue queue = queue(name, step);
    outcome.setAdded(new ArrayList<>());
    outcome.setExisting(new ArrayList<>());
    for (NewTask each : submitted) {
      var task = new Task();
      task.setMaxAttempts(requireNonNullElse(each.getMaxAttempts(), DEFAULT_MAX_ATTEMPTS));
      long delayMs = requireNonNullElse(each.getDelayMs(), 0L);
      TaskState first = delayMs > 0 ? TaskState.DELAYED : TaskState.READY;
      if (create(queue, each.getId(), task, each.getValue(), first, step.now + delayMs)) {
        outcome.getAdded().add(each.getId());
        Event event = step.eventByCaller(EventKind.TASK_SUBMITTED, queue.resource(each.getId()));
        event.setDelayMs(delayMs > 0 ? delayMs : null);
      } else {
        outcome.getExisting().add(each.getId());
      }
    }
    return outcome;
  }

  /** Adds a task from a backup at the back of its state, unless its id exists. */
  void restore(String queue, TaskInfo saved, Step step) {
    var task = new Task();
    task.setAttempts(saved.getAttempts());
    task.setMaxAttempts(saved.getMaxAttempts());
    task.setHolder(saved.getHolder());
    task.setCause(saved.getCause() == null ? null : saved.getCause().name());
    task.setReason(saved.getReason());
    task.setEndedAt(saved.getEndedAt());
    long readyAt = step.now + requireNonNullElse(saved.getDelayMs(), 0L);
    create(open(queue), saved.getId(), task, saved.getValue(), saved.getState(), readyAt);
  }

  /** Begins an attempt at the first ready task, and returns its number. */
  int start(TaskQueue queue, String resource) {
    Task task = requireNonNull(state.tasks().get(resource));
    task.setAttempts(task.getAttempts() + 1);
    move(queue, resource, task, TaskState.RUNNING, 0);
    return task.getAttempts();
  }

  void passOver(TaskQueue queue, String resource) {
    Task task = requireNonNull(state.tasks().get(resource));
    queue.passOver(task);
    state.tasks().put(resource, task);
  }

  /** False for a resource that is certainly not a task that was passed over. */
  boolean mayBePassedOver(String resource) {
    TaskQueue queue = queueOf(resource);
    return queue != null && queue.hasPassedOver();
  }

  /** Hears that nothing keeps a resource from being granted. */
  void idle(String resource) {
    Task task = mayBePassedOver(resource) ? state.tasks().get(resource) : null;
    if (task != null && task.getPassedOver()) {
      open(queueName(resource)).giveBack(id(resource), task);
      state.tasks().put(resource, task);
    }
  }

  void finish(Task task, LiveLease lease, Step step) {
    task.setHolder(lease.terms().getHolder());
    conclude(lease.claim().name(), task, TaskState.FINISHED, step);
    step.event(EventKind.TASK_FINISHED, lease).setAttempt(task.getAttempts());
  }

  /** Sends a running task to the back without counting its attempt. */
  void cancelAttempt(String resource, Task task, Step step) {
    task.setAttempts(task.getAttempts() - 1);
    move(queue(queueName(resource), step), resource, task, TaskState.READY, 0);
  }

  /**
   * Hears that a lease has ended, and ends the attempt if it was one. Returns whether a task has
   * thereby failed.
   */
  boolean leaseEnded(
      LiveLease lease, Cause cause, @Nullable String reason, long coolDownMs, Step step) {
    String resource = lease.claim().name();
    Task task = cause == Cause.TRANSFERRED ? null : running(resource);
    if (task == null) {
      return false;
    }
    if (!lease.row().getConfirmed()) {
      cancelAttempt(resource, task, step);
      return false;
    }
    task.setHolder(lease.terms().getHolder());
    task.setCause(cause.name());
    task.setReason(reason);
    if (task.getAttempts() < task.getMaxAttempts()) {
      TaskState next = coolDownMs > 0 ? TaskState.DELAYED : TaskState.READY;
      move(queue(queueName(resource), step), resource, task, next, step.now + coolDownMs);
      return false;
    }
    conclude(resource, task, TaskState.FAILED, step);
    Event event = step.event(EventKind.TASK_FAILED, lease);
    event.setAttempt(task.getAttempts());
    event.setCause(cause);
    event.setReason(reason);
    return true;
  }

  /** Hears that a cool-down was cut short. A delay that was submitted with the task goes on. */
  void coolDownEnded(String resource, Block coolDown, Step step) {
    Task task = find(resource);
    if (task != null && task.getAttempts() > 0 && task.getReadyAt() == coolDown.getDueAt()) {
      move(queue(queueName(resource), step), resource, task, TaskState.READY, 0);
    }
  }

  /** Gives a failed task all of its attempts again. */
  void retry(String resource, Task task, Step step) {
    task.setAttempts(0);
    task.setEndedAt(null);
    move(queue(queueName(resource), step), resource, task, TaskState.READY, 0);
    step.eventByCaller(EventKind.TASK_RETRIED, resource);
  }

  /** Removes a task that has finished or failed. */
  void remove(String resource, Task task) {
    TaskQueue queue = open(queueName(resource));
    queue.remove(task);
    state.tasks().delete(resource);
    state.taskValues().delete(resource);
    queuesWithTasks -= queue.hasTasks() ? 0 : 1;
  }

  /** The first queues that have something due, including those that this step has changed. */
  List<String> due(Step step, int most) {
    opened.forEach(this::reschedule);
    return schedule.due(step.now, most);
  }

  long nextDue() {
    return schedule.next();
  }

  /** Ends a step. */
  void save() {
    for (TaskQueue queue : opened) {
      queue.save();
      observer.queueChanged(queue.name, queue.counts(), queue.waiters.size());
      reschedule(queue);
      if (!queue.hasTasks() && queue.waiters.size() == 0) {
        queues.remove(queue.name);
      }
    }
    opened.clear();
  }

  static String id(String resource) {
    return resource.substring(resource.lastIndexOf('/') + 1);
  }

  /** The queue in which a resource would be a task. No queue has the empty name. */
  static String queueName(String resource) {
    return resource.substring(0, Math.max(0, resource.lastIndexOf('/')));
  }

  /** Spares a look-up on disk for the resources that cannot be tasks, which are most. */
  private @Nullable TaskQueue queueOf(String resource) {
    return queuesWithTasks == 0 ? null : queues.get(queueName(resource));
  }

  private TaskQueue open(String name) {
    TaskQueue queue =
        queues.computeIfAbsent(name, absent -> new TaskQueue(name, null, state, usage));
    opened.add(queue);
    return queue;
  }

  private void reschedule(TaskQueue queue) {
    long due = queue.due(restore.quarantinedUntil());
    schedule.move(queue.name, queue.scheduledAt, due);
    queue.scheduledAt = due;
  }

  private boolean create(
      TaskQueue queue,
      String id,
      Task task,
      @Nullable ByteBuffer value,
      TaskState first,
      long readyAt) {
    String resource = queue.resource(id);
    if (state.tasks().get(resource) != null) {
      return false;
    }
    queuesWithTasks += queue.hasTasks() ? 0 : 1;
    if (value != null && value.hasRemaining()) {
      state.taskValues().put(resource, new TaskValue(value));
    }
    put(queue, resource, task, first, readyAt);
    return true;
  }

  private void conclude(String resource, Task task, TaskState last, Step step) {
    task.setEndedAt(step.appendTime);
    move(open(queueName(resource)), resource, task, last, 0);
  }

  private void move(TaskQueue queue, String resource, Task task, TaskState to, long readyAt) {
    queue.remove(task);
    put(queue, resource, task, to, readyAt);
  }

  private void put(TaskQueue queue, String resource, Task task, TaskState to, long readyAt) {
    queue.add(id(resource), task, to, to == TaskState.DELAYED ? readyAt : 0);
    state.tasks().put(resource, task);
  }
}
