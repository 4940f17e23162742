package io.fencelog.coordinator.cli.admin;

import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.cli.cluster.ReplicationOptions;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.tools.admin.Init;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    description = {
      "Create a namespace's topics on your Kafka cluster.",
      "It is safe to run again, and finishes what an interrupted run began."
    },
    sortOptions = false,
    footer = "%nExample:%n  fencelog init --bootstrap-server kafka:9092 --namespace agents")
public final class InitCommand implements Runnable {
  @Mixin public ClusterOptions options = new ClusterOptions();

  @Mixin ReplicationOptions replication = new ReplicationOptions();

  @Override
  public void run() {
    options.clusters().forEach(this::init);
  }

  private void init(Cluster cluster) {
    Init.Result result = Init.run(cluster, replication.replicas(), cluster.schemaIds());
    result.warnings().forEach(warning -> System.err.println("warning: " + warning));
    if (!result.created()) {
      System.out.printf("Namespace %s already exists.%n", cluster);
      return;
    }
    if (result.replicas() < 3) {
      System.err.println("warning: in production, each topic should have 3 replicas");
    }
    System.out.printf(
        "Created namespace %s, with replication factor %s. Next, run `fencelog serve`.%n",
        cluster, result.replicas());
  }
}
