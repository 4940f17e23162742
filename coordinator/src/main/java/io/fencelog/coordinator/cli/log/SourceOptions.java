package io.fencelog.coordinator.cli.log;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Source;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Where a verb that replays the log finds it. */
public final class SourceOptions {
  @Spec(Spec.Target.MIXEE)
  @Nullable CommandSpec verb;

  @Option(
      names = "--backup",
      paramLabel = "DIR",
      description = "The backup that holds what has been trimmed from Kafka.")
  @Nullable Path backup;

  @Option(names = "--offline", description = "Read only the backup, and do not connect to Kafka.")
  boolean offline;

  @Mixin public ClusterOptions options = new ClusterOptions();

  Source open(Meter meter) {
    if (backup != null) {
      BackupFolder folder = BackupFolder.open(backup, meter);
      return offline ? folder : folder.followedBy(options.cluster());
    }
    if (offline) {
      throw new ParameterException(requireNonNull(verb).commandLine(), "--offline needs --backup");
    }
    return KafkaSource.open(options.cluster());
  }
}
