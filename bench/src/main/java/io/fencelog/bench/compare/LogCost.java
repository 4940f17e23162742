package io.fencelog.bench.compare;

import io.fencelog.bench.load.Sample;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.systems.DevServer;
import io.fencelog.bench.systems.Subject;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** The bytes that something adds to each topic that is kept, on one replica. */
public record LogCost(String what, double commands, double writes, double events) {
  /** Longer than the coordinator takes to commit. */
  private static final Duration COMMIT = Duration.ofMillis(1_500);

  /** Alone in its request, which is the dearest, and in full requests. */
  static List<LogCost> measure(DevServer dev, Subject fencelog, Plan plan) {
    List<LogCost> costs = new ArrayList<>();
    Waits.sleep(COMMIT);
    for (Cell cell : plan.cells(SystemName.FENCELOG)) {
      if (Set.of(1, 1_000).contains(cell.level()) && cell.workload() != Workload.PACED) {
        String operation = cell.workload() == Workload.TASKS ? "task" : cell.workload().toString();
        String what = "a " + operation + (cell.level() == 1 ? ", alone" : ", batched");
        Supplier<Sample> load = () -> cell.measure(fencelog, Duration.ZERO, Duration.ofSeconds(1));
        costs.add(of(what, dev, () -> load.get().operations()));
      }
    }
    costs.add(
        of(
            "an idle second while a lease is live",
            dev,
            () -> {
              Waits.sleep(Duration.ofSeconds(10).minus(COMMIT));
              return 10L;
            }));
    return costs;
  }

  private static LogCost of(String what, DevServer dev, Supplier<Long> action) {
    long commands = dev.topicBytes("commands");
    long writes = dev.topicBytes("writes");
    long events = dev.topicBytes("events");
    double times = action.get();
    Waits.sleep(COMMIT);
    return new LogCost(
        what,
        (dev.topicBytes("commands") - commands) / times,
        (dev.topicBytes("writes") - writes) / times,
        (dev.topicBytes("events") - events) / times);
  }

  public double total() {
    return commands + writes + events;
  }
}
