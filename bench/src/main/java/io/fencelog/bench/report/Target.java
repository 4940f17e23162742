package io.fencelog.bench.report;

import java.util.List;
import java.util.stream.Collectors;

/** A figure beside what it should be. */
public record Target(String measure, String wanted, String figure, boolean met) {
  public static String table(List<Target> targets) {
    return targets.stream()
        .map(Target::row)
        .collect(
            Collectors.joining("", "| measure | target | measured | |\n|---|---|---|---|\n", ""));
  }

  public String row() {
    return "| %s | %s | %s | %s |\n".formatted(measure, wanted, figure, met ? "met" : "**missed**");
  }
}
