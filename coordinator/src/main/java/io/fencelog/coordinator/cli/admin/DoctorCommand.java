package io.fencelog.coordinator.cli.admin;

import io.fencelog.cli.Exit;
import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.tools.admin.Doctor;
import io.fencelog.coordinator.tools.admin.Finding;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    description = {
      "Check a namespace's topics, permissions, registry and coordinator, and say how to fix them.",
      "It changes nothing, and exits with 1 if anything is unsafe or down."
    },
    sortOptions = false,
    footer = "%nExample:%n  fencelog doctor --bootstrap-server kafka:9092 --namespace agents")
public final class DoctorCommand implements Callable<Integer> {
  @Mixin ClusterOptions options = new ClusterOptions();

  @Override
  public Integer call() {
    Cluster cluster = options.cluster();
    List<Finding> findings = Doctor.examine(cluster, cluster.registry());
    for (Finding finding : findings) {
      System.out.printf(
          "%-8s %s%n", finding.level().name().toLowerCase(Locale.ROOT), finding.text());
      if (!finding.fix().isEmpty()) {
        System.out.printf("%-8s fix: %s%n", "", finding.fix());
      }
    }
    return findings.stream().anyMatch(Finding::isFailure) ? Exit.FAILED : Exit.DONE;
  }
}
