package io.fencelog.coordinator.cli.server;

import io.fencelog.cli.input.DurationConverter;
import io.fencelog.coordinator.tools.backup.ServerBackup;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Whether {@code dev} and {@code serve} keep a backup, and trim behind it. */
final class BackupOptions {
  @SuppressWarnings("NullAway.Init") // Picocli sets it.
  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  @Option(
      names = "--backup",
      paramLabel = "DIR",
      showDefaultValue = Visibility.NEVER,
      description =
          "Keep a backup in DIR/NAMESPACE. DIR must exist, and be the same storage for every"
              + " instance.")
  @Nullable Path root;

  @Option(
      names = "--trim-after",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      showDefaultValue = Visibility.NEVER,
      description = "Delete from the log what the backup holds and is older than this, such as 7d.")
  @Nullable Duration trimAfter;

  @Option(
      names = "--trim-outputs",
      description = "Also delete such writes and events, whether or not consumers have read them.")
  boolean trimOutputs;

  /** Null without a backup. A folder that is missing is no error here: the server must start. */
  ServerBackup.@Nullable Options upkeep() {
    if (trimOutputs && trimAfter == null) {
      throw usage("--trim-outputs needs --trim-after");
    }
    if (root == null) {
      if (trimAfter != null) {
        throw usage("--trim-after needs --backup, since only what a backup holds is deleted");
      }
      return null;
    }
    if (root.toString().isBlank()) {
      throw usage("--backup is empty");
    }
    return new ServerBackup.Options(root, trimAfter, trimOutputs);
  }

  private ParameterException usage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
