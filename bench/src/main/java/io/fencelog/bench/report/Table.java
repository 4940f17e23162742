package io.fencelog.bench.report;

import io.fencelog.bench.compare.Audit;
import io.fencelog.bench.compare.Cell;
import io.fencelog.bench.compare.ColdStart;
import io.fencelog.bench.compare.LogCost;
import io.fencelog.bench.compare.Plan;
import io.fencelog.bench.compare.Results;
import io.fencelog.bench.compare.Suite;
import io.fencelog.bench.compare.WarmUp;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** A run's report, in Markdown. */
public final class Table {
  private static final double SECONDS_A_DAY = 86_400;

  private Table() {}

  public static String of(Results results) {
    List<Target> targets = results.plan.suite() == Suite.JAVA ? Targets.of(results) : List.of();
    return Stream.of(
            legend(results.plan),
            measurements(results),
            targets.isEmpty() ? "" : Target.table(targets),
            logCosts(results.logCosts),
            conditions(results) + coldStarts(results) + results.audit.map(Table::audit).orElse(""))
        .filter(part -> !part.isEmpty())
        .collect(Collectors.joining("\n"));
  }

  static String label(Workload workload, int level) {
    String count = Figures.count(level);
    return switch (workload) {
      case WRITE, RENEW, CYCLE, TASKS -> workload + ", " + count + " in flight";
      case HANDOFF -> "handoff, " + count + " contenders";
      case CLIENTS -> "write, " + count + " separate clients";
      case PACED -> "write, paced at " + count + " a second";
    };
  }

  private static String legend(Plan plan) {
    return """
        %s
        Each cell has operations a second ± half their range, and below that p50 / p99 in ms: medians of %s
        rounds of %s s.
        """
        .formatted(plan.suite().description(), plan.rounds(), plan.window().toMillis() / 1e3);
  }

  private static String measurements(Results results) {
    List<SystemName> systems =
        results.cells().stream().map(Cell::system).distinct().sorted().toList();
    var text = new StringBuilder(row("workload", systems.stream().map(SystemName::title)));
    text.append("|---|").append("--:|".repeat(systems.size())).append('\n');
    for (Workload workload : results.plan.workloads()) {
      for (int level : results.levels(workload)) {
        Stream<Cell> cells = systems.stream().map(system -> new Cell(system, workload, level));
        text.append(row(label(workload, level), cells.map(cell -> cell(results, cell))));
      }
    }
    return text.toString();
  }

  private static String cell(Results results, Cell cell) {
    return !results.cells().contains(cell)
        ? ""
        : "%s ±%s%%<br>%s / %s"
            .formatted(
                Figures.of(results.median(cell, Sample::opsPerSecond)),
                Math.round(100 * results.spread(cell)),
                Figures.of(results.median(cell, Sample::p50Ms)),
                Figures.of(results.median(cell, Sample::p99Ms)));
  }

  private static String logCosts(List<LogCost> costs) {
    if (costs.isEmpty()) {
      return "";
    }
    var text =
        new StringBuilder(
            """
            | bytes for | commands | writes | events | MB a day, at one a second |
            |---|--:|--:|--:|--:|
            """);
    for (LogCost cost : costs) {
      DoubleStream figures =
          DoubleStream.of(
              cost.commands(), cost.writes(), cost.events(), cost.total() * SECONDS_A_DAY / 1e6);
      text.append(row(cost.what(), figures.mapToObj(each -> Figures.count(Math.round(each)))));
    }
    return text.toString();
  }

  private static String conditions(Results results) {
    return """
        - Hardware: %s.
        - Versions: %s.
        - Warm-up: %s.
        - The share of a core that the other, idle servers used in each system's worst round: %s.
        - Steal time in each system's worst round: %s.
        """
        .formatted(
            results.hardware,
            String.join("; ", results.versions.values()),
            bySystem(results.warmUps, WarmUp::toString),
            bySystem(results.bystanderCores, Figures::percent),
            bySystem(results.steal, Figures::percent));
  }

  private static String coldStarts(Results results) {
    return results.coldStarts.isEmpty()
        ? ""
        : "- From a server's start to %s%% of its warmed rate of %s: %s.\n"
            .formatted(
                Math.round(100 * ColdStart.FULL_SPEED),
                label(Workload.WRITE, ColdStart.IN_FLIGHT),
                bySystem(results.coldStarts, ColdStart::toString));
  }

  private static String audit(Audit audit) {
    return "- The audit of the run's %s commands passed, at %s a second.\n"
        .formatted(Figures.count(audit.commands()), Figures.of(audit.commandsPerSecond()));
  }

  private static <T> String bySystem(Map<SystemName, T> values, Function<T, String> words) {
    return values.entrySet().stream()
        .map(each -> each.getKey().title() + " " + words.apply(each.getValue()))
        .collect(Collectors.joining("; "));
  }

  private static String row(String first, Stream<String> rest) {
    return Stream.concat(Stream.of(first), rest).collect(Collectors.joining(" | ", "| ", " |\n"));
  }
}
