package io.fencelog.coordinator.admin;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Settings;
import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.RuleVersion;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Reads and changes a namespace's settings, through the log like any other command. */
public final class Configure implements AutoCloseable {
  private static final Duration TIMEOUT = Duration.ofSeconds(12);

  private final KafkaTransport transport;

  public Configure(Cluster cluster) {
    try (var admin = cluster.admin()) {
      cluster.require(admin, cluster.namespace().commands());
    }
    transport = KafkaTransport.start(cluster.properties(), cluster.namespace());
  }

  public Settings current() {
    return send(null);
  }

  /** Puts settings in force, and returns them as the coordinator has them. */
  public Settings change(Settings settings) {
    // A record cannot be removed from the log, and one with an unknown rule version would stop
    // every coordinator of this release.
    if (settings.getRuleVersion() < 1 || settings.getRuleVersion() > RuleVersion.CURRENT) {
      throw new OperatorException(
          "this Fencelog has no rule version %d; its newest is %d"
              .formatted(settings.getRuleVersion(), RuleVersion.CURRENT));
    }
    return send(settings);
  }

  /** One line for each setting, under the name of its flag. */
  public static String describe(Settings settings) {
    Limits limits = settings.getLimits();
    return String.format(
        """
        max-value-bytes  %d
        max-commands     %d
        max-waiters      %d
        min-ttl          %dms
        max-ttl          %dms
        default-ttl      %dms
        default-grace    %dms
        rule-version     %d
        """,
        limits.getMaxValueBytes(),
        limits.getMaxCommands(),
        limits.getMaxWaiters(),
        limits.getMinTtlMs(),
        limits.getMaxTtlMs(),
        limits.getDefaultTtlMs(),
        limits.getDefaultGraceMs(),
        settings.getRuleVersion());
  }

  private Settings send(@Nullable Settings settings) {
    var command = new Command();
    command.setKind(CommandKind.CONFIGURE);
    command.setSettings(settings);
    Answer answer;
    try {
      answer = transport.send(command, new Call("", false, null, TIMEOUT)).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof FencelogException cause
          ? new OperatorException(String.valueOf(cause.getMessage()), cause)
          : e;
    }
    if (answer.refused()) {
      throw new OperatorException("nothing was changed: " + answer.outcome().getMessage());
    }
    return RuleVersion.SETTINGS.decode(answer.outcome().getValue().array());
  }

  @Override
  public void close() {
    transport.close();
  }
}
