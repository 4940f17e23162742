package io.fencelog.bench.compare;

import static java.util.Objects.requireNonNull;

import io.fencelog.bench.load.Sample;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Hardware;
import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import io.fencelog.bench.process.Usage;
import io.fencelog.bench.systems.Subject;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Systems;
import io.fencelog.bench.systems.Workload;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Warms each system up once, and then measures them in turn, round after round.
 *
 * <p>A restart would undo a Java server's warm-up, and a frozen one would lose its sessions. So the
 * servers that are not being measured stay up, without load. A turn starts when they have gone
 * quiet, and what they use during it is reported.
 */
public final class Comparison {
  private static final Duration WARM_UP_STEP = Duration.ofSeconds(1);
  private static final Duration QUIET_FOR = Duration.ofMillis(500);
  private static final double QUIET_CORES = 0.07;
  private static final int MOST_QUIET_TRIES = 20;

  private final Plan plan;
  private final Site site;
  private final Systems systems;
  private final Results results;
  private final Map<SystemName, Subject> subjects = new EnumMap<>(SystemName.class);

  public Comparison(Plan plan, Site site) {
    this.plan = plan;
    this.site = site;
    systems = plan.suite().systems(site);
    results = new Results(plan, Hardware.describe(site));
  }

  /** A wrong answer from any system, or a failed audit, fails the whole run. */
  public Results run() {
    // All start before any is warmed up, so that a broken one costs no time.
    for (SystemName system : plan.order(0)) {
      System.err.println("Starting " + system);
      Subject subject = plan.suite().start(systems, system);
      subject.verify();
      subjects.put(system, subject);
      results.versions.put(system, subject.versions());
    }
    subjects.forEach(this::warmUp);
    for (int round = 0; round < plan.rounds(); round++) {
      System.err.printf("Round %s of %s%n", round + 1, plan.rounds());
      plan.order(round).forEach(system -> measure(system, requireNonNull(subjects.get(system))));
    }
    Subject fencelog = subjects.get(SystemName.FENCELOG);
    if (fencelog != null
        && plan.cells(SystemName.FENCELOG).stream()
            .anyMatch(cell -> cell.workload() == Workload.RENEW)) {
      System.err.println("Measuring the log's growth");
      results.logCosts.addAll(LogCost.measure(systems.dev(), fencelog, plan));
    }
    subjects.values().forEach(Subject::verify);
    subjects.values().forEach(Subject::close);
    if (fencelog != null || subjects.containsKey(SystemName.FENCELOG_HTTP)) {
      System.err.println("Auditing");
      awaitQuiet(systems.dev().server());
      results.audit = Optional.of(Audit.of(systems.dev()));
    }
    return results;
  }

  private void warmUp(SystemName system, Subject subject) {
    System.err.println("Warming up " + system);
    List<Supplier<Sample>> steps = new ArrayList<>();
    List<Supplier<Sample>> costly = new ArrayList<>();
    for (Cell cell : plan.cells(system)) {
      boolean once = cell.workload().opensClients() || cell.workload() == Workload.PACED;
      Duration step = once ? plan.window() : WARM_UP_STEP;
      (once ? costly : steps).add(() -> cell.measure(subject, Duration.ZERO, step));
    }
    // First, since a path that is new to a compiler makes it throw away what it has made.
    for (Supplier<Sample> step : costly) {
      var unused = step.get();
    }
    Duration longest = plan.longestWarmUp(system);
    results.warmUps.put(
        system, WarmUp.run(subject.server(), longest, steps.isEmpty() ? costly : steps));
  }

  private void measure(SystemName system, Subject subject) {
    awaitQuiet(subject.server());
    long start = System.nanoTime();
    double bystanders = site.cpuSecondsBeside(subject.server());
    double stealBefore = Usage.stealSeconds();
    for (Cell cell : plan.cells(system)) {
      site.requireAlive();
      Sample sample = cell.measure(subject, plan.leadIn(cell), plan.window());
      results.add(cell, sample);
      System.err.printf(
          Locale.ROOT,
          "  %-32s %,9.0f a second   p50 %7.2f ms   p99 %7.2f ms%n",
          cell,
          sample.opsPerSecond(),
          sample.p50Ms(),
          sample.p99Ms());
    }
    double used = site.cpuSecondsBeside(subject.server()) - bystanders;
    results.bystanderCores.merge(system, used / Waits.secondsSince(start), Math::max);
    double stolen = Usage.stealSeconds() - stealBefore;
    results.steal.merge(system, stolen / Waits.secondsSince(start), Math::max);
  }

  /** Lets the others finish their compactions and compilations, and write out their dirty pages. */
  private void awaitQuiet(Server next) {
    site.run("sync", List.of("sync", "--file-system", "."));
    for (int tries = 0; tries < MOST_QUIET_TRIES; tries++) {
      double before = site.cpuSecondsBeside(next);
      Waits.sleep(QUIET_FOR);
      if (site.cpuSecondsBeside(next) - before < QUIET_CORES * QUIET_FOR.toMillis() / 1e3) {
        return;
      }
    }
  }
}
