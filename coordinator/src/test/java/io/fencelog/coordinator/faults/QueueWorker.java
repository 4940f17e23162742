package io.fencelog.coordinator.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Fencelog;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.NewTasks;
import io.fencelog.client.Task;
import io.fencelog.client.TaskQueue;
import io.fencelog.client.UnavailableException;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/**
 * The thread of a {@link Worker} that works the queue. It commits without asking whether it still
 * holds its task, and tries to finish tasks that it has given up.
 */
final class QueueWorker {
  static final String QUEUE = "tasks";

  /** The key of the last change in a commit that finishes its task, and of no other. */
  static final String RESULT = "result";

  /** How many entries each commit writes. The first has the empty key, and all have one value. */
  static final int ENTRIES = 3;

  private final Fencelog fencelog;
  private final Worker worker;
  private final Random random;

  QueueWorker(Fencelog fencelog, Worker worker, Random random) {
    this.fencelog = fencelog;
    this.worker = worker;
    this.random = random;
  }

  static String resource(String id) {
    return QUEUE + '/' + id;
  }

  void run() {
    Task previous = null;
    try {
      while (true) {
        Thread.sleep(random.nextInt(1_000));
        if (previous != null && random.nextInt(3) == 0) {
          commitByToken(previous, true);
        }
        Task task = worker.acquire(QUEUE, shortTerms()::acquire);
        if (task == null) {
          submit();
          submit();
        } else {
          work(task);
          previous = task;
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private TaskQueue shortTerms() {
    TaskQueue queue =
        fencelog
            .queue(QUEUE)
            .ttl(Duration.ofMillis(random.nextInt(1_500, 6_000)))
            .grace(Duration.ofMillis(250));
    if (random.nextInt(8) == 0) {
      queue = queue.maxHold(Duration.ofSeconds(1));
    }
    return random.nextBoolean() ? queue.waitUpTo(Duration.ofSeconds(2)) : queue;
  }

  private void submit() {
    String id = worker.nextId();
    NewTasks task =
        NewTasks.of(Map.of(id, new byte[1]))
            .maxAttempts(2)
            .delay(Duration.ofSeconds(random.nextInt(2)));
    for (int tries = random.nextInt(4) == 0 ? 2 : 1; tries > 0; tries--) {
      Op op = worker.begin(Kind.SUBMIT, resource(id));
      worker.record(op, () -> op.version(fencelog.queue(QUEUE).submit(task).added().size()));
    }
  }

  private void work(Task task) throws InterruptedException {
    worker.believes(task);
    if (random.nextInt(3) == 0) {
      commitByToken(task, false);
    }
    Thread.sleep(random.nextInt(1_500));
    worker.believes(task);
    int choice = random.nextInt(8);
    if (choice < 3) {
      commitByToken(task, true);
    } else if (choice < 6) {
      finish(task);
    }
    // A handle that has ended may release without an answer, so this call stays unknown.
    worker.note(worker.begin(Kind.RELEASE, task.resource()).token(task.token()));
    try {
      if (choice == 6) {
        task.releaseWithCoolDown(Duration.ofSeconds(1), "a fault run");
      } else {
        task.release();
      }
    } catch (LeaseLostException | UnavailableException e) {
      task.close();
    }
  }

  private void commitByToken(Task task, boolean finish) {
    String value = worker.nextId();
    boolean twice = random.nextInt(4) == 0;
    Commit plain = announce(task, value, finish);
    Commit commit = twice ? plain.idempotencyKey(value) : plain;
    for (int tries = twice ? 2 : 1; tries > 0; tries--) {
      Op op = write(task, value);
      worker.record(
          op,
          () ->
              op.version(fencelog.commit(task.resource(), task.token(), commit).versions().get(0)));
    }
  }

  private void finish(Task task) {
    String value = worker.nextId();
    Commit commit = announce(task, value, true);
    Op op = write(task, value);
    worker.record(op, () -> op.version(task.commit(commit).versions().get(0)), Result.LOST);
  }

  private Op write(Task task, String value) {
    return worker.begin(Kind.WRITE, task.resource()).token(task.token()).value(value);
  }

  /** Makes up a commit, and records what it will do besides its first write. */
  private Commit announce(Task task, String value, boolean finish) {
    Op op = worker.begin(finish ? Kind.FINISH : Kind.COMMIT, task.resource());
    worker.note(op.token(task.token()).value(value));
    var children = new HashMap<String, byte[]>();
    for (int i = finish && random.nextBoolean() ? random.nextInt(1, 3) : 0; i > 0; i--) {
      String id = worker.nextId();
      children.put(id, new byte[1]);
      worker.note(worker.begin(Kind.CHILD, resource(id)).value(value));
    }
    byte[] bytes = value.getBytes(UTF_8);
    Commit commit =
        Commit.of(
                Change.write("", bytes),
                Change.write("notes", bytes),
                Change.write(finish ? RESULT : "progress", bytes))
            .submit(QUEUE, children);
    return finish ? commit.thenFinish() : commit;
  }
}
