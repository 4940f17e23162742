package io.fencelog.bench.report;

import static io.fencelog.bench.systems.SystemName.ETCD;
import static io.fencelog.bench.systems.SystemName.FENCELOG;
import static io.fencelog.bench.systems.SystemName.FENCELOG_HTTP;
import static io.fencelog.bench.systems.SystemName.POSTGRESQL;
import static io.fencelog.bench.systems.SystemName.REDIS;
import static io.fencelog.bench.systems.SystemName.ZOOKEEPER;

import io.fencelog.bench.compare.Cell;
import io.fencelog.bench.compare.Results;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Fencelog's targets, as ratios within one run. One is left out unless all its systems ran. */
final class Targets {
  private final Results results;
  private final List<Target> targets = new ArrayList<>();

  private Targets(Results results) {
    this.results = results;
  }

  static List<Target> of(Results results) {
    var all = new Targets(results);
    all.rate(FENCELOG_HTTP, Workload.CLIENTS, 100, 2, ETCD);
    all.rate(FENCELOG_HTTP, Workload.CLIENTS, 100, 1, ZOOKEEPER);
    all.latency(FENCELOG_HTTP, 2, ETCD);
    SystemName betterTransport = all.fastest(Workload.HANDOFF, 16, FENCELOG, FENCELOG_HTTP);
    all.rate(betterTransport, Workload.HANDOFF, 16, 1, ZOOKEEPER);
    all.rate(FENCELOG, Workload.WRITE, 1_000, 6, ETCD, ZOOKEEPER, POSTGRESQL);
    all.rate(FENCELOG, Workload.CYCLE, 1_000, 5, ETCD, ZOOKEEPER, POSTGRESQL);
    all.rate(FENCELOG, Workload.WRITE, 1_000, 1, REDIS);
    all.rate(FENCELOG, Workload.TASKS, 1_000, 3, POSTGRESQL);
    all.rate(FENCELOG, Workload.TASKS, 64, 1, POSTGRESQL);
    all.tail(new Cell(FENCELOG, Workload.PACED, 10_000), 5);
    return all.targets;
  }

  /** A system that did not run has the rate NaN, which sorts above every number. */
  private SystemName fastest(Workload workload, int level, SystemName... systems) {
    ToDoubleFunction<SystemName> rate =
        system -> results.median(new Cell(system, workload, level), Sample::opsPerSecond);
    return Collections.max(List.of(systems), Comparator.comparingDouble(rate));
  }

  private void rate(SystemName ours, Workload workload, int level, int least, SystemName... peers) {
    var cell = new Cell(ours, workload, level);
    SystemName best = fastest(workload, level, peers);
    double ratio = ratio(cell, best, Sample::opsPerSecond);
    String names = Stream.of(peers).map(SystemName::title).collect(Collectors.joining(", "));
    String wanted = "at least " + least + "× " + (peers.length > 1 ? "the best of " : "") + names;
    add(label(cell), wanted, ratio, best.title(), ratio >= least);
  }

  private void latency(SystemName ours, int most, SystemName peer) {
    var cell = new Cell(ours, Workload.WRITE, 1);
    double ratio = ratio(cell, peer, Sample::p50Ms);
    String wanted = "at most " + most + "× " + peer.title();
    add("p50 of " + label(cell), wanted, ratio, peer.title(), ratio <= most);
  }

  private void tail(Cell cell, int most) {
    double ratio = results.median(cell, Sample::p99Ms) / results.median(cell, Sample::p50Ms);
    add("p99 of " + label(cell), "at most " + most + "× its p50", ratio, "its p50", ratio <= most);
  }

  private double ratio(Cell ours, SystemName peer, ToDoubleFunction<Sample> figure) {
    return results.median(ours, figure)
        / results.median(new Cell(peer, ours.workload(), ours.level()), figure);
  }

  private static String label(Cell cell) {
    return Table.label(cell.workload(), cell.level())
        + (cell.system() == FENCELOG_HTTP ? ", over HTTP" : ", over Kafka");
  }

  private void add(String measure, String wanted, double ratio, String base, boolean met) {
    if (!Double.isNaN(ratio)) {
      String figure = String.format(Locale.ROOT, "%.2f× %s", ratio, base);
      targets.add(new Target(measure, wanted, figure, met));
    }
  }
}
