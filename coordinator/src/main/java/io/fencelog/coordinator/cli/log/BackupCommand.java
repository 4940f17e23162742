package io.fencelog.coordinator.cli.log;

import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.tools.backup.Backup;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.backup.FollowLoop;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Copy a namespace to a folder, or add what is new to it.",
      "It runs beside live traffic, and an interrupted run leaves the earlier backup whole."
    },
    sortOptions = false,
    footer = "%nExample:%n  fencelog backup backups/agents --namespace agents --follow")
public final class BackupCommand implements Runnable {
  private static final Duration PAUSE = Duration.ofSeconds(1);

  @Parameters(paramLabel = "DIR", description = "The backup's folder. It is made if need be.")
  Path folder = Path.of("");

  @ArgGroup Mode mode = new Mode();

  @Mixin ClusterOptions options = new ClusterOptions();

  static final class Mode {
    @Option(names = "--follow", description = "Go on, and save new records every second.")
    boolean follow;

    @Option(names = "--verify", description = "Only check the folder, without Kafka.")
    boolean verify;
  }

  @Override
  public void run() {
    LongTask.run(this::backUp);
  }

  private void backUp(ProgressMeter meter) {
    if (mode.verify) {
      List<String> lines = BackupFolder.open(folder, meter).report(meter);
      meter.close();
      lines.forEach(System.out::println);
      return;
    }
    try (var backup = Backup.open(options.cluster(), folder, meter, BackupCommand::warn)) {
      List<String> lines = backup.run(meter);
      meter.close();
      lines.forEach(System.out::println);
      if (mode.follow) {
        System.out.println("Following the log. Stop with Ctrl-C.");
        FollowLoop.run(backup, PAUSE);
      }
    }
  }

  private static void warn(String warning) {
    System.err.println("warning: " + warning);
  }
}
