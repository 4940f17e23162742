package io.fencelog.bench.report;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fencelog.bench.compare.Cell;
import io.fencelog.bench.compare.Results;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.Workload;
import java.util.ArrayList;
import java.util.List;

/** A run's medians, as a list with one object for each cell. */
public final class Json {
  /** A paced workload has no fixed number in flight, and says 0. */
  record Row(
      String system,
      String workload,
      int inFlight,
      double opsPerSecond,
      double p50Ms,
      double p99Ms) {}

  private Json() {}

  public static String of(Results results) throws JsonProcessingException {
    List<Row> rows = new ArrayList<>();
    for (Cell cell : results.cells()) {
      rows.add(
          new Row(
              cell.system().toString(),
              cell.workload().toString(),
              cell.workload() == Workload.PACED ? 0 : cell.level(),
              rounded(results.median(cell, Sample::opsPerSecond)),
              rounded(results.median(cell, Sample::p50Ms)),
              rounded(results.median(cell, Sample::p99Ms))));
    }
    return new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(rows) + "\n";
  }

  private static double rounded(double value) {
    return Math.round(value * 1e3) / 1e3;
  }
}
