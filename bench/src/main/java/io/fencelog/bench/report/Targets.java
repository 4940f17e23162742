package io.fencelog.bench.report;

import static io.fencelog.bench.systems.SystemName.ETCD;
import static io.fencelog.bench.systems.SystemName.FENCELOG;
import static io.fencelog.bench.systems.SystemName.KAFKA_FLOOR;
import static io.fencelog.bench.systems.SystemName.POSTGRESQL;
import static io.fencelog.bench.systems.SystemName.REDIS;
import static io.fencelog.bench.systems.SystemName.ZOOKEEPER;

import io.fencelog.bench.compare.Audit;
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
  private static final int AUDIT_COMMANDS_A_SECOND = 300_000;

  private final Results results;
  private final List<Target> targets = new ArrayList<>();

  private Targets(Results results) {
    this.results = results;
  }

  static List<Target> of(Results results) {
    var all = new Targets(results);
    all.rate(Workload.WRITE, 1_000, 5, ETCD, ZOOKEEPER, POSTGRESQL);
    all.rate(Workload.CYCLE, 1_000, 5, ETCD, ZOOKEEPER, POSTGRESQL);
    all.rate(Workload.WRITE, 1_000, 1, REDIS);
    all.rate(Workload.WRITE, 64, 1.5, ETCD, ZOOKEEPER, POSTGRESQL);
    all.latency(1.3, KAFKA_FLOOR);
    all.latency(2.5, ETCD);
    all.rate(Workload.HANDOFF, 16, 1, ETCD, ZOOKEEPER);
    all.rate(Workload.CLIENTS, 100, 1, ETCD);
    results.audit.ifPresent(all::audit);
    return all.targets;
  }

  private void rate(Workload workload, int level, double least, SystemName... peers) {
    ToDoubleFunction<SystemName> rate =
        system -> results.median(new Cell(system, workload, level), Sample::opsPerSecond);
    // NaN, for a system that did not run, sorts above every number.
    SystemName best = Collections.max(List.of(peers), Comparator.comparingDouble(rate));
    double ratio = rate.applyAsDouble(FENCELOG) / rate.applyAsDouble(best);
    String names = Stream.of(peers).map(SystemName::title).collect(Collectors.joining(", "));
    add(
        Table.label(workload, level),
        "at least " + least + "× " + (peers.length > 1 ? "the best of " : "") + names,
        ratio,
        best,
        ratio >= least);
  }

  private void latency(double most, SystemName peer) {
    double ratio =
        results.median(new Cell(FENCELOG, Workload.WRITE, 1), Sample::p50Ms)
            / results.median(new Cell(peer, Workload.WRITE, 1), Sample::p50Ms);
    String wanted = "at most " + most + "× " + peer.title();
    add("p50 of " + Table.label(Workload.WRITE, 1), wanted, ratio, peer, ratio <= most);
  }

  private void add(String measure, String wanted, double ratio, SystemName peer, boolean met) {
    if (!Double.isNaN(ratio)) {
      String figure = String.format(Locale.ROOT, "%.2f× %s", ratio, peer.title());
      targets.add(new Target(measure, wanted.replace(".0×", "×"), figure, met));
    }
  }

  private void audit(Audit audit) {
    targets.add(
        new Target(
            "audit of the run's " + Figures.count(audit.commands()) + " commands, which passed",
            Figures.count(AUDIT_COMMANDS_A_SECOND) + " a second",
            Figures.of(audit.commandsPerSecond()) + " a second",
            audit.commandsPerSecond() >= AUDIT_COMMANDS_A_SECOND));
  }
}
