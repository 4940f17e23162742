package io.fencelog.coordinator.cli;

import io.fencelog.coordinator.audit.Audit;
import io.fencelog.coordinator.audit.Report;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    description = {
      "Replay the log, and check every write and event against it.",
      "It needs no coordinator or registry. At the first difference, it shows it and exits with 1."
    },
    sortOptions = false,
    footer = "%nExample:%n  fencelog audit --bootstrap-server kafka:9092 --namespace agents")
final class AuditCommand implements Callable<Integer> {
  @Mixin ClusterOptions options = new ClusterOptions();

  @Override
  public Integer call() {
    Report report = Audit.run(options.cluster());
    report.lines().forEach(System.out::println);
    return report.passed() ? Exit.DONE : Exit.FAILED;
  }
}
