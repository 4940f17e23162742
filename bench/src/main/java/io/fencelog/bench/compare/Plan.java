package io.fencelog.bench.compare;

import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * What a run measures, and for how long.
 *
 * @param window how long one cell is measured in one round
 * @param warmUpShare how much of its longest warm-up each system may have
 */
public record Plan(
    Suite suite,
    Set<SystemName> systems,
    Set<Workload> workloads,
    int rounds,
    Duration window,
    double warmUpShare) {

  public List<Cell> cells(SystemName system) {
    return workloads.stream()
        .flatMap(
            load -> suite.levels(system, load).stream().map(level -> new Cell(system, load, level)))
        .toList();
  }

  Duration longestWarmUp(SystemName system) {
    return Duration.ofSeconds(Math.round(system.longestWarmUp().toSeconds() * warmUpShare));
  }

  /** New clients need longer, to connect and to find their pace. */
  Duration leadIn(Cell cell) {
    return cell.workload().opensClients() ? window : window.dividedBy(4);
  }

  /** Each round starts further along the list, so that no system always follows the same one. */
  public List<SystemName> order(int round) {
    List<SystemName> order = new ArrayList<>(systems);
    order.removeIf(system -> cells(system).isEmpty());
    if (round % 2 == 1) {
      Collections.reverse(order);
    }
    Collections.rotate(order, round / 2 * order.size() / 2);
    return order;
  }
}
