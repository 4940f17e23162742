package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.TaskCounts;
import io.fencelog.avro.TaskState;
import io.fencelog.state.QueueHead;
import io.fencelog.state.Task;
import io.fencelog.state.TaskPlace;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The order of one queue's tasks, and the workers that wait for one. Only the counts and the
 * waiters are in memory, so the number of tasks costs no heap.
 *
 * <p>Each task has one row in an index by queue, state and place. Ready tasks leave only at the
 * head, so their places have no gaps, and finding the next is one look-up. A scan would have to
 * step over RocksDB's tombstones of all that were taken before.
 *
 * <p>A ready task whose resource is not free when its turn comes is <i>passed over</i>: the head
 * moves on, and the task keeps its row. Once the resource is free, the task is <i>returned</i>,
 * through a second row, and goes before all the others.
 */
final class TaskQueue {
  private static final String RETURNED = "RET";
  private static final long LOOK_AGAIN_MS = 250;

  final String name;
  final WaitList waiters;

  /** The time under which {@link Tasks} has scheduled this queue. */
  long scheduledAt = Schedule.NEVER;

  private final State state;
  private final QueueHead row;
  private boolean changed;

  TaskQueue(String name, @Nullable QueueHead row, State state, QuotaUsage usage) {
    this.name = name;
    this.state = state;
    this.row = row == null ? new QueueHead() : row;
    waiters = new WaitList(name, state.taskWaiters(), usage);
  }

  /** The start of the keys in the index of a queue's tasks in one state. */
  static String indexPrefix(String queue, TaskState state) {
    return State.key(queue, state.name().substring(0, 3));
  }

  static TaskCounts counts(QueueHead row) {
    long ready = row.getTail() - row.getHead() + row.getPassedOver() + row.getReturned();
    return new TaskCounts(
        ready, row.getDelayed(), row.getRunning(), row.getFinished(), row.getFailed());
  }

  TaskCounts counts() {
    return counts(row);
  }

  boolean hasTasks() {
    return hasUnfinished() || row.getFinished() + row.getFailed() > 0;
  }

  /** Whether any task is ready, delayed or running. */
  boolean hasUnfinished() {
    return hasCandidate() || hasPassedOver() || row.getDelayed() + row.getRunning() > 0;
  }

  /** Whether there is a ready task that is not known to be blocked. */
  boolean hasCandidate() {
    return row.getReturned() > 0 || row.getHead() < row.getTail();
  }

  boolean hasPassedOver() {
    return row.getPassedOver() > 0;
  }

  String resource(String id) {
    return name + '/' + id;
  }

  /** The id of the candidate that has been ready longest. There must be one. */
  String first() {
    if (row.getReturned() == 0) {
      return requireNonNull(state.places().get(key(TaskState.READY, 0, row.getHead()))).getId();
    }
    List<String> ids = new ArrayList<>(1);
    state.places().scan(State.key(name, RETURNED), "", (key, place) -> !ids.add(place.getId()));
    return ids.get(0);
  }

  /**
   * Where a scan of one state's tasks can start, given its cursor. Unless some were passed over, no
   * ready task is before the head, where there are only the tombstones of all that were taken.
   */
  String scanAfter(TaskState in, String cursor) {
    boolean allAtHead = row.getHead() > 0 && row.getPassedOver() + row.getReturned() == 0;
    String lastTaken = in == TaskState.READY && allAtHead ? hex(row.getHead() - 1) : "";
    return lastTaken.compareTo(cursor) > 0 ? lastTaken : cursor;
  }

  /** Puts a task at the back of those in a state. */
  void add(String id, Task task, TaskState to, long readyAt) {
    task.setState(to.name());
    task.setReadyAt(readyAt);
    if (to == TaskState.READY) {
      task.setPlace(row.getTail());
      row.setTail(row.getTail() + 1);
    } else {
      task.setPlace(row.getNextPlace());
      row.setNextPlace(row.getNextPlace() + 1);
    }
    if (to == TaskState.DELAYED) {
      row.setNextReadyAt(row.getDelayed() == 0 ? readyAt : Math.min(readyAt, row.getNextReadyAt()));
    }
    count(to, 1);
    state.places().put(key(to, readyAt, task.getPlace()), new TaskPlace(id));
  }

  /** Takes a task out of its state. A ready one must be the {@link #first}. */
  void remove(Task task) {
    TaskState from = TaskState.valueOf(task.getState());
    if (from == TaskState.READY) {
      dropFirst(task);
    }
    count(from, -1);
    state.places().delete(key(from, task.getReadyAt(), task.getPlace()));
  }

  /** Moves on from the {@link #first} task, which stays ready. */
  void passOver(Task first) {
    dropFirst(first);
    first.setPassedOver(true);
    row.setPassedOver(row.getPassedOver() + 1);
  }

  /** Makes a task that was passed over a candidate again. */
  void giveBack(String id, Task task) {
    task.setPassedOver(false);
    row.setPassedOver(row.getPassedOver() - 1);
    row.setReturned(row.getReturned() + 1);
    state.places().put(returnedKey(task), new TaskPlace(id));
    changed = true;
  }

  /** The ids of the delayed tasks whose time has come. The caller must make each one ready. */
  List<String> takeDue(Step step) {
    if (row.getDelayed() == 0 || row.getNextReadyAt() > step.now || step.promotions.left() == 0) {
      return List.of();
    }
    String prefix = indexPrefix(name, TaskState.DELAYED);
    List<String> ids = new ArrayList<>();
    state
        .places()
        .scan(
            prefix,
            prefix + hex(row.getNextReadyAt()),
            (key, place) -> {
              long readyAt =
                  HexFormat.fromHexDigitsToLong(key, prefix.length(), prefix.length() + 16);
              row.setNextReadyAt(readyAt);
              return readyAt <= step.now && step.promotions.take() && ids.add(place.getId());
            });
    changed = true;
    return ids;
  }

  /** The next log time at which the queue changes without a command. */
  long due(long quarantinedUntil) {
    long promotion = row.getDelayed() == 0 ? Schedule.NEVER : row.getNextReadyAt();
    long offer =
        waiters.size() > 0 && hasCandidate()
            ? Math.max(quarantinedUntil, row.getCoveredUntil())
            : Schedule.NEVER;
    return Math.min(waiters.nextLapseAt(), Math.min(promotion, offer));
  }

  /**
   * Notes that a subtree blocks all its tasks. A queue is not notified when that ends, so this
   * schedules another check.
   */
  void covered(Step step) {
    if (row.getCoveredUntil() <= step.now) {
      row.setCoveredUntil(step.now + LOOK_AGAIN_MS);
      changed = true;
    }
  }

  /** Stores the counts, once in each step that has changed them. */
  void save() {
    if (changed && hasTasks()) {
      state.queues().put(name, row);
    } else if (changed) {
      // The places start again, as they would at an instance that finds no row.
      row.setHead(0);
      row.setTail(0);
      row.setNextPlace(0);
      row.setNextReadyAt(0);
      row.setCoveredUntil(0);
      state.queues().delete(name);
    }
    changed = false;
  }

  private void dropFirst(Task task) {
    if (task.getPlace() == row.getHead()) {
      row.setHead(row.getHead() + 1);
    } else {
      row.setReturned(row.getReturned() - 1);
      state.places().delete(returnedKey(task));
    }
    changed = true;
  }

  private void count(TaskState of, int change) {
    switch (of) {
      case DELAYED -> row.setDelayed(row.getDelayed() + change);
      case RUNNING -> row.setRunning(row.getRunning() + change);
      case FINISHED -> row.setFinished(row.getFinished() + change);
      case FAILED -> row.setFailed(row.getFailed() + change);
      default -> {} // The head and the tail count the ready ones.
    }
    changed = true;
  }

  private String key(TaskState of, long readyAt, long place) {
    return indexPrefix(name, of) + (of == TaskState.DELAYED ? hex(readyAt) : "") + hex(place);
  }

  private String returnedKey(Task task) {
    return State.key(name, RETURNED) + hex(task.getPlace());
  }

  private static String hex(long number) {
    return HexFormat.of().toHexDigits(number);
  }
}
