package io.fencelog.coordinator.cli.log;

import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.backup.Trim;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Delete from Kafka the part of the log that a backup holds.",
      "It compares each record with the backup first, and keeps what a coordinator still needs."
    },
    sortOptions = false,
    footer = "%nExample:%n  fencelog trim backups/agents --namespace agents --dry-run")
public final class TrimCommand implements Runnable {
  @Parameters(paramLabel = "DIR", description = "The namespace's backup.")
  Path folder = Path.of("");

  @Option(
      names = "--outputs",
      description = "Also delete the writes and events that the backup holds, read or not.")
  boolean outputs;

  @Option(names = "--dry-run", description = "Check everything, and delete nothing.")
  boolean dryRun;

  @Mixin ClusterOptions options = new ClusterOptions();

  @Override
  public void run() {
    var how = new Trim.Options(outputs, dryRun);
    LongTask.call(
            meter -> Trim.run(options.cluster(), BackupFolder.open(folder, meter), how, meter))
        .forEach(System.out::println);
  }
}
