package io.fencelog.coordinator.cli.log;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.cli.input.DurationConverter;
import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.cli.cluster.ReplicationOptions;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.restore.Restore;
import io.fencelog.schemas.Namespace;
import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    description = {
      "Build a lost namespace anew, on any cluster, from a backup or from none.",
      "Entries and tasks are kept, every lease ends, and new tokens exceed all that were ever issued."
    },
    sortOptions = false,
    footer =
        "%nExample:%n  fencelog restore backups/agents --namespace agents --quarantine 1m --dry-run")
public final class RestoreCommand implements Runnable {
  @Spec @Nullable CommandSpec verb;

  @Parameters(paramLabel = "DIR", arity = "0..1", description = "The backup's folder.")
  @Nullable Path folder;

  @Option(names = "--no-backup", description = "Start empty, with tokens above all earlier ones.")
  boolean noBackup;

  @Option(
      names = "--until",
      paramLabel = "POSITION",
      description = "Restore the log up to and including this position. Default: all of it.")
  @Nullable Long until;

  @Option(
      names = "--quarantine",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description = "Grant nothing for this long: your longest TTL plus its grace. Default: 0.")
  Duration quarantine = Duration.ZERO;

  @Option(
      names = "--from-namespace",
      paramLabel = "NAME",
      converter = ClusterOptions.NamespaceConverter.class,
      description = "The namespace that was backed up, if the new one has another name.")
  @Nullable Namespace original;

  @Option(names = "--dry-run", description = "Check everything, say what would be lost, and stop.")
  boolean dryRun;

  @Mixin ReplicationOptions replication = new ReplicationOptions();

  @Mixin ClusterOptions options = new ClusterOptions();

  @Override
  public void run() {
    if (noBackup == (folder != null)) {
      throw new ParameterException(
          requireNonNull(verb).commandLine(), "give either a backup's folder or --no-backup");
    }
    if (noBackup && until != null) {
      throw new ParameterException(
          requireNonNull(verb).commandLine(), "--until needs a backup's folder");
    }
    Cluster cluster = options.cluster();
    var how =
        new Restore.Options(
            until == null ? OptionalLong.empty() : OptionalLong.of(until),
            quarantine,
            dryRun,
            replication.replicas(),
            cluster.schemaIds());
    LongTask.call(meter -> Restore.run(cluster, backup(cluster, meter), how, meter))
        .forEach(System.out::println);
  }

  private @Nullable BackupFolder backup(Cluster cluster, Meter meter) {
    if (folder == null) {
      return null;
    }
    BackupFolder backup = BackupFolder.open(folder, meter);
    Namespace expected = requireNonNullElse(original, cluster.namespace());
    if (!backup.namespace().equals(expected)) {
      throw new OperatorException(
          "%s is a backup of namespace %s, not of %s: give --namespace %s, or --from-namespace %s to restore it under another name"
              .formatted(
                  folder, backup.namespace(), expected, backup.namespace(), backup.namespace()));
    }
    return backup;
  }
}
