package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.TaskCounts;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.client.internal.Commands;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A queue of tasks, and the terms on which to take them. Immutable, so it can be kept and shared. A
 * queue exists while it has tasks, and needs no setting up.
 *
 * <pre>{@code
 * var research = fencelog.queue("research");
 * research.submit(Map.of("17", question));
 * research.parallel(8).work(task -> task.finish(Change.write("result", solve(task.value()))));
 * }</pre>
 */
public final class TaskQueue {
  /** What to do with each task. */
  @FunctionalInterface
  public interface Handler {
    void handle(Task task) throws Exception;
  }

  private final Session session;
  private final String name;
  private final LeaseRequest request;
  private final WorkLoop.Options options;

  TaskQueue(Session session, String name) {
    this(
        session,
        name,
        new LeaseRequest(session, Commands.onQueue(CommandKind.ACQUIRE_TASK, name)),
        WorkLoop.Options.DEFAULT);
  }

  private TaskQueue(Session session, String name, LeaseRequest request, WorkLoop.Options options) {
    this.session = session;
    this.name = name;
    this.request = request;
    this.options = options;
  }

  /** Submits tasks with these values, by id. */
  public Submitted submit(Map<String, byte[]> tasks) {
    return submit(NewTasks.of(tasks));
  }

  /**
   * Submits any number of tasks, in order. An id that the queue has already is left alone. Many
   * tasks go in several commands, so after an exception some may have been added: submit them all
   * again.
   */
  public Submitted submit(NewTasks tasks) {
    List<String> added = new ArrayList<>();
    List<String> existing = new ArrayList<>();
    for (Command command : Commands.submit(name, tasks.list)) {
      Outcome outcome = session.ask(command, null, Function.identity());
      added.addAll(outcome.getAdded());
      existing.addAll(outcome.getExisting());
    }
    return new Submitted(added, existing);
  }

  /** As {@link LeaseRequest#ttl}. */
  public TaskQueue ttl(Duration ttl) {
    return with(request.ttl(ttl), options);
  }

  /** As {@link LeaseRequest#grace}. */
  public TaskQueue grace(Duration grace) {
    return with(request.grace(grace), options);
  }

  /** As {@link LeaseRequest#maxHold}, for each attempt. */
  public TaskQueue maxHold(Duration maxHold) {
    return with(request.maxHold(maxHold), options);
  }

  /** As {@link LeaseRequest#holder}. */
  public TaskQueue holder(String holder) {
    return with(request.holder(holder), options);
  }

  /**
   * How long to wait for a task. Workers wait in line, first come, first served. By default {@link
   * #acquire} does not wait, and {@link #work} waits without limit.
   */
  public TaskQueue waitUpTo(Duration wait) {
    return with(
        request.waitUpTo(wait),
        new WorkLoop.Options(
            options.parallel(), options.firstCoolDown(), options.longestCoolDown(), wait));
  }

  /** How many tasks {@link #work} runs at once, each on a thread of its own. By default, one. */
  public TaskQueue parallel(int tasks) {
    if (tasks < 1) {
      throw new IllegalArgumentException("parallel must be at least 1, but is " + tasks);
    }
    return with(
        request,
        new WorkLoop.Options(
            tasks, options.firstCoolDown(), options.longestCoolDown(), options.longestWait()));
  }

  /**
   * How long {@link #work} keeps a task from everyone after its handler has thrown. The time
   * doubles with each attempt, by default from 1 s up to 5 minutes.
   */
  public TaskQueue coolDown(Duration first, Duration longest) {
    if (first.isNegative() || first.compareTo(longest) > 0) {
      throw new IllegalArgumentException("the first cool-down must be from zero to the longest");
    }
    return with(
        request, new WorkLoop.Options(options.parallel(), first, longest, options.longestWait()));
  }

  /**
   * Takes the task that has been ready longest. The caller must finish or close it.
   *
   * @throws BusyException if none is ready in time
   * @throws FinishedException if there is no wait, and no task is ready, delayed or running
   */
  public Task acquire() throws InterruptedException {
    return new Task(request.acquire());
  }

  /** As {@link #acquire}, without blocking. Cancel the future, or time it out, to withdraw. */
  public CompletableFuture<Task> acquireAsync() {
    return request.acquireAsync(Task::new);
  }

  /**
   * Runs the handler for each task, and keeps its lease renewed meanwhile. It outlasts outages.
   *
   * <ul>
   *   <li>If the handler returns without having finished or released the task, it is finished.
   *   <li>If it throws, the task goes back with a {@linkplain #coolDown cool-down}, and the
   *       exception as its reason.
   *   <li>If the lease is lost, the handler's thread is interrupted, and the loop goes on.
   * </ul>
   *
   * <p>The loop stops taking tasks when this thread is interrupted, the client is closed or the JVM
   * shuts down, and then waits for the running ones; the last two wait for 30 s at most. With a
   * {@linkplain #waitUpTo wait}, it also returns once no task is running and none came in that
   * time.
   *
   * @throws RefusedException if the queue cannot be worked, as for an invalid name or term
   */
  public void work(Handler handler) throws InterruptedException {
    new WorkLoop(session, request, options, requireNonNull(handler, "handler")).run();
  }

  /** How many of the queue's tasks are in each state. */
  public TaskCounts counts() {
    Command command = Commands.onQueue(CommandKind.LIST_TASKS, name);
    command.setState(TaskState.RUNNING);
    command.setLimit(1);
    return session.ask(command, null, Outcome::getCounts);
  }

  /** The queue's tasks, by id. The stream fetches pages as it goes. */
  public Stream<TaskInfo> tasks() {
    return session.list(Commands.onQueue(CommandKind.LIST_TASKS, name), Outcome::getTasks);
  }

  /** The queue's tasks in one state, in the queue's order. */
  public Stream<TaskInfo> tasks(TaskState state) {
    Command command = Commands.onQueue(CommandKind.LIST_TASKS, name);
    command.setState(requireNonNull(state, "state"));
    return session.list(command, Outcome::getTasks);
  }

  /**
   * Makes a failed task ready, with all of its attempts.
   *
   * @throws RefusedException if there is no such task, or it has not failed
   */
  public void retry(String id) {
    String resource = name + '/' + requireNonNull(id, "id");
    session.ask(Commands.of(CommandKind.RETRY, resource), null, Function.identity());
  }

  private TaskQueue with(LeaseRequest request, WorkLoop.Options options) {
    return new TaskQueue(session, name, request, options);
  }
}
