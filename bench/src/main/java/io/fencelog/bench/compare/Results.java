package io.fencelog.bench.compare;

import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** All that a run has measured so far. */
public final class Results {
  public final Plan plan;
  public final String hardware;
  public final Map<SystemName, String> versions = new EnumMap<>(SystemName.class);
  public final Map<SystemName, WarmUp> warmUps = new EnumMap<>(SystemName.class);
  public final Map<SystemName, ColdStart> coldStarts = new EnumMap<>(SystemName.class);

  /** In each system's worst round, the cores that the other systems' idle servers used. */
  public final Map<SystemName, Double> bystanderCores = new EnumMap<>(SystemName.class);

  /** In each system's worst round, the share of the cores' time that was steal time. */
  public final Map<SystemName, Double> steal = new EnumMap<>(SystemName.class);

  public final List<LogCost> logCosts = new ArrayList<>();
  public Optional<Audit> audit = Optional.empty();

  private final Map<Cell, List<Sample>> samples = new LinkedHashMap<>();

  public Results(Plan plan, String hardware) {
    this.plan = plan;
    this.hardware = hardware;
  }

  public void add(Cell cell, Sample sample) {
    samples.computeIfAbsent(cell, unused -> new ArrayList<>()).add(sample);
  }

  public Set<Cell> cells() {
    return samples.keySet();
  }

  /** The levels at which some system did a workload. */
  public List<Integer> levels(Workload workload) {
    return cells().stream()
        .filter(cell -> cell.workload() == workload)
        .map(Cell::level)
        .distinct()
        .sorted()
        .toList();
  }

  /** Over the rounds, or NaN if the cell was not measured. */
  public double median(Cell cell, ToDoubleFunction<Sample> figure) {
    double[] sorted = sorted(cell, figure);
    int count = sorted.length;
    return count == 0 ? Double.NaN : (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
  }

  /** Half of the distance from the slowest round's rate to the fastest's, over the median. */
  public double spread(Cell cell) {
    double[] rates = sorted(cell, Sample::opsPerSecond);
    return (rates[rates.length - 1] - rates[0]) / 2 / median(cell, Sample::opsPerSecond);
  }

  private double[] sorted(Cell cell, ToDoubleFunction<Sample> figure) {
    return samples.getOrDefault(cell, List.of()).stream().mapToDouble(figure).sorted().toArray();
  }
}
