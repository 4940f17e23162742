package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** A tiny queue with one worker whose replies get lost, in which a bug can be planted. */
final class ToyQueue {
  enum Bug {
    NONE,
    HALF_A_COMMIT,
    RECORD_WITHIN_A_COMMIT,
    UNMARKED_LAST_RECORD,
    NO_TOKEN_CHECK,
    FINISHED_TASK_IS_READY_AGAIN,
    FORGOTTEN_FINISH,
    FINISH_BY_A_REFUSED_COMMIT,
    CHILD_OF_A_REFUSED_COMMIT,
    FORGOTTEN_CHILD,
    FORGOTTEN_SUBMIT,
    SUBMIT_ADDS_AGAIN
  }

  private final Bug bug;
  private final Random random;
  private final List<Op> history = new ArrayList<>();
  private final Deque<String> ready = new ArrayDeque<>();
  private final Map<String, Kind> tasks = new HashMap<>();
  private final Map<String, Long> versions = new HashMap<>();
  private long now;
  private long records;

  private ToyQueue(Bug bug, long seed) {
    this.bug = bug;
    this.random = new Random(seed);
  }

  static List<Op> history(Bug bug, long seed) {
    var toy = new ToyQueue(bug, seed);
    for (int i = 0; i < 200; i++) {
      String task = QueueWorker.resource("root" + i);
      toy.submit(task);
      toy.submit(task);
      toy.attempt();
    }
    toy.tasks.forEach((task, state) -> toy.note(state, task, 0, ""));
    return toy.history;
  }

  private void submit(String task) {
    boolean isNew = !tasks.containsKey(task);
    if (isNew && bug != Bug.FORGOTTEN_SUBMIT) {
      add(task);
    }
    answer(call(Kind.SUBMIT, task).version(isNew || strikes(Bug.SUBMIT_ADDS_AGAIN) ? 1 : 0), true);
  }

  /** Takes a task and finishes it or gives it up, and then tries once more under the old token. */
  private void attempt() {
    String task = ready.poll();
    if (task == null) {
      return;
    }
    long token = now + 1;
    history.add(call(Kind.ACQUIRE, task).token(token).ended(Result.OK, ++now));
    boolean finishes = random.nextInt(4) > 0;
    if (finishes) {
      finish(task, token, true);
    }
    if (!finishes || strikes(Bug.FINISHED_TASK_IS_READY_AGAIN)) {
      ready.addFirst(task);
    }
    finish(task, token, strikes(Bug.NO_TOKEN_CHECK));
  }

  private void finish(String task, long token, boolean accepted) {
    String value = "v" + now;
    String child = QueueWorker.resource(value);
    note(Kind.FINISH, task, token, value);
    note(Kind.CHILD, child, 0, value);
    Op write = call(Kind.WRITE, task).token(token).value(value);
    if (accepted) {
      write = write.version(versions.merge(task, 1L, Long::sum));
      publish(write);
    }
    if (accepted ? !strikes(Bug.FORGOTTEN_CHILD) : strikes(Bug.CHILD_OF_A_REFUSED_COMMIT)) {
      add(child);
    }
    if (accepted ? !strikes(Bug.FORGOTTEN_FINISH) : bug == Bug.FINISH_BY_A_REFUSED_COMMIT) {
      tasks.put(task, Kind.FINISHED_TASK);
    }
    if (!accepted && bug == Bug.FINISH_BY_A_REFUSED_COMMIT) {
      ready.remove(task);
    }
    answer(write, accepted);
  }

  private void publish(Op write) {
    publish(Kind.PUBLISHED, write, write.version());
    publish(Kind.PART, write, ++records);
    if (!strikes(Bug.HALF_A_COMMIT)) {
      publish(Kind.PART, write, ++records);
    }
    records += strikes(Bug.RECORD_WITHIN_A_COMMIT) ? 1 : 0;
    publish(strikes(Bug.UNMARKED_LAST_RECORD) ? Kind.PART : Kind.LAST_PART, write, ++records);
  }

  private void publish(Kind kind, Op write, long version) {
    Op record = call(kind, write.resource()).token(write.token()).value(write.value());
    history.add(record.version(version).ended(Result.OK, now));
  }

  private void add(String task) {
    tasks.put(task, Kind.OPEN_TASK);
    ready.add(task);
  }

  private void answer(Op op, boolean accepted) {
    boolean lost = random.nextInt(10) == 0;
    history.add(
        lost ? op.version(0) : op.ended(accepted ? Result.OK : Result.TOKEN_REFUSED, ++now));
  }

  private void note(Kind kind, String resource, long token, String value) {
    history.add(call(kind, resource).token(token).value(value));
  }

  private Op call(Kind kind, String resource) {
    return Op.call("java0." + ++now, kind, resource, now);
  }

  private boolean strikes(Bug planted) {
    return bug == planted && random.nextInt(5) == 0;
  }
}
