package io.fencelog.coordinator.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import io.fencelog.avro.TaskState;
import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import java.util.Map;

/** Adds what the service is left with to the history: the queue's tasks, and the writes topic. */
final class Aftermath {
  private static final String LAST = "last";

  private final Site site;
  private long records;

  Aftermath(Site site) {
    this.site = site;
  }

  /** Reads up to one last write, which follows all that any client was told. */
  void record() throws InterruptedException {
    long last = recordTasks();
    site.readWrites(
        write -> write.getResource().equals(LAST) && write.getVersion() == last,
        (offset, write) -> {
          if (!write.getResource().equals(LAST)) {
            record("topic." + offset, write);
          }
        });
  }

  /**
   * Returns the version of a write at which the queue had the recorded tasks. A dead client's last
   * call may still be on its way, so the list must be the same before that write and after it.
   */
  private long recordTasks() throws InterruptedException {
    try (var fencelog = Site.connect(site.cluster);
        Lease lease = fencelog.lease(LAST).acquire()) {
      while (true) {
        Map<String, Kind> tasks = tasks(fencelog);
        long version = lease.write("", new byte[0]);
        if (tasks.equals(tasks(fencelog))) {
          tasks.forEach((task, kind) -> add(Op.call("list." + task, kind, task, 0)));
          return version;
        }
      }
    }
  }

  private static Map<String, Kind> tasks(Fencelog fencelog) {
    return fencelog
        .queue(QueueWorker.QUEUE)
        .tasks()
        .collect(
            toMap(
                task -> QueueWorker.resource(task.getId()),
                task ->
                    task.getState() == TaskState.FINISHED ? Kind.FINISHED_TASK : Kind.OPEN_TASK));
  }

  private void record(String id, Write write) {
    records++;
    if (write.getKey().isEmpty()) {
      add(op(id, Kind.PUBLISHED, write).version(write.getVersion()));
    }
    if (write.getLastInCommit() != null) {
      Kind kind = write.getLastInCommit() ? Kind.LAST_PART : Kind.PART;
      add(op(id + ".part", kind, write).version(records));
    }
  }

  private static Op op(String id, Kind kind, Write write) {
    return Op.call(id, kind, write.getResource(), 0)
        .token(write.getToken())
        .value(UTF_8.decode(write.getValue().duplicate()).toString());
  }

  private void add(Op op) {
    site.history.add(op.ended(Result.OK, 0));
  }
}
