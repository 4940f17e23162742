package io.fencelog.coordinator.tools.admin;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.tools.admin.Finding.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Compares a namespace's topics with their plans, and says what each difference would cost. */
public final class TopicChecks {
  private final Cluster cluster;
  private final Admin admin;

  // The suspect settings that unsafeSetting last saw, its verdict on them, and the number of calls
  // since they changed.
  private List<String> suspects = List.of();
  private Optional<String> verdict = Optional.empty();
  private int callsSinceChange;

  public TopicChecks(Cluster cluster, Admin admin) {
    this.cluster = cluster;
    this.admin = admin;
  }

  /**
   * For a coordinator that is about to serve.
   *
   * @throws OperatorException if a setting would break a promise
   */
  public void requireSafe() {
    Optional<String> unsafe = firstUnsafe();
    if (unsafe.isPresent()) {
      throw new OperatorException(unsafe.get());
    }
  }

  /**
   * A setting that would break a promise, with its fix. This is cheap enough to call often: it
   * takes one request, unless a setting that matters has changed since the last call.
   */
  public synchronized Optional<String> unsafeSetting() {
    List<String> found = suspectSettings();
    callsSinceChange = found.equals(suspects) ? callsSinceChange + 1 : 0;
    suspects = found;
    if (found.isEmpty()) {
      verdict = Optional.empty();
    } else if (callsSinceChange < 3 || callsSinceChange % 30 == 0) {
      // The full check is repeated, since a broker may lag, and the number of replicas may change.
      verdict = firstUnsafe();
    }
    return verdict;
  }

  /** The settings that would be unsafe on some cluster. Those that cannot be read count as safe. */
  private List<String> suspectSettings() {
    List<TopicPlan> plans = plans(TopicPlan.SAFE_REPLICAS);
    var answers =
        admin.describeConfigs(plans.stream().map(TopicChecks::resource).toList()).values();
    List<String> found = new ArrayList<>();
    for (TopicPlan plan : plans) {
      try {
        Config actual = cluster.await(requireNonNull(answers.get(resource(plan))));
        plan.settings()
            .forEach(
                (name, wanted) -> {
                  ConfigEntry entry = actual.get(name);
                  if (entry != null
                      && entry.value() != null
                      && !isAsGood(name, entry.value(), wanted)
                      && harm(plan.name(), name, TopicPlan.SAFE_REPLICAS).level() == Level.UNSAFE) {
                    found.add(plan.name() + " " + name + "=" + entry.value());
                  }
                });
      } catch (OperatorException e) {
        if (!(e.getCause() instanceof AuthorizationException
            || e.getCause() instanceof UnknownTopicOrPartitionException)) {
          throw e;
        }
      }
    }
    return found;
  }

  private Optional<String> firstUnsafe() {
    return findings().stream()
        .filter(finding -> finding.level() == Level.UNSAFE)
        .map(finding -> finding.text() + ": " + finding.fix())
        .findFirst();
  }

  private List<TopicPlan> plans(int replicas) {
    List<TopicPlan> plans = new ArrayList<>(TopicPlan.of(cluster.namespace(), replicas));
    plans.add(TopicPlan.changelog(cluster, replicas));
    return plans;
  }

  private static ConfigResource resource(TopicPlan plan) {
    return new ConfigResource(ConfigResource.Type.TOPIC, plan.name());
  }

  List<Finding> findings() {
    var log = cluster.require(admin, cluster.namespace().commands());
    int replicas = log.partitions().get(0).replicas().size();
    List<Finding> all = new ArrayList<>();
    for (TopicPlan plan : plans(replicas)) {
      var topic = cluster.describe(admin, plan.name());
      if (topic.isPresent()) {
        List<Finding> found = layout(plan, topic.get());
        found.addAll(settings(plan, topic.get().partitions().get(0).replicas().size()));
        all.addAll(found.isEmpty() ? List.of(Finding.ok(plan.name() + " is as planned")) : found);
      } else if (!plan.name().equals(cluster.changelog())) {
        all.add(new Finding(Level.DOWN, plan.name() + " is missing", "run `fencelog init`"));
      }
    }
    if (replicas < TopicPlan.SAFE_REPLICAS) {
      all.add(
          new Finding(
              Level.WARNING,
              "the log's replication factor is %d, so losing a disk can lose decisions"
                  .formatted(replicas),
              "in production, give each topic 3 replicas with kafka-reassign-partitions"));
    }
    return all;
  }

  List<Finding> layout(TopicPlan plan, TopicDescription topic) {
    List<Finding> found = new ArrayList<>();
    boolean log = plan.name().equals(cluster.namespace().commands());
    if (log && Uuid.ZERO_UUID.equals(topic.topicId())) {
      found.add(
          new Finding(
              Level.WARNING,
              "this cluster gives topics no ids, so a copy of "
                  + plan.name()
                  + " could pass for it",
              "upgrade the brokers: Kafka has had topic ids since 2.8"));
    }
    if (plan.partitions() == 1 && topic.partitions().size() > 1) {
      found.add(
          new Finding(
              log ? Level.UNSAFE : Level.WARNING,
              plan.name() + " has more than one partition",
              log ? "build the namespace anew with `fencelog restore`" : "read only partition 0"));
    }
    if (topic.partitions().stream().anyMatch(each -> each.isr().size() < each.replicas().size())) {
      found.add(
          new Finding(
              Level.WARNING,
              plan.name() + " has a replica that is not in sync",
              "bring its broker back"));
    }
    return found;
  }

  private List<Finding> settings(TopicPlan plan, int replicas) {
    var topic = resource(plan);
    Config actual;
    try {
      actual = new Topics(cluster, admin).settings(plan.name());
    } catch (OperatorException e) {
      if (!(e.getCause() instanceof AuthorizationException)) {
        throw e;
      }
      return List.of(
          new Finding(
              Level.WARNING,
              "the settings of " + plan.name() + " cannot be checked",
              "allow DescribeConfigs on it"));
    }
    List<Finding> found = new ArrayList<>();
    plan.settings()
        .forEach(
            (name, wanted) -> {
              ConfigEntry entry = actual.get(name);
              if (entry == null || entry.value() == null) {
                found.add(
                    new Finding(
                        Level.MANAGED,
                        "this service hides %s of %s".formatted(name, plan.name()),
                        "ask its provider whether it is as safe as " + wanted));
              } else if (!isAsGood(name, entry.value(), wanted)) {
                found.add(difference(topic, entry, wanted, replicas));
              }
            });
    return found;
  }

  private static boolean isAsGood(String name, String actual, String wanted) {
    return switch (name) {
      case "min.insync.replicas", "max.message.bytes" ->
          Long.parseLong(actual) >= Long.parseLong(wanted);
      default -> actual.equals(wanted);
    };
  }

  private Finding difference(ConfigResource topic, ConfigEntry entry, String wanted, int replicas) {
    Harm harm = harm(topic.name(), entry.name(), replicas);
    String text =
        "%s has %s=%s, so %s".formatted(topic.name(), entry.name(), entry.value(), harm.text());
    if (harm.level() == Level.OK) {
      return Finding.ok(text);
    }
    if (entry.isReadOnly() || isRefused(topic, entry.name(), wanted)) {
      // Unclean election does harm only during a broker failure, which is the provider's to
      // prevent. The other unsafe settings do harm in normal operation.
      boolean certain =
          harm.level() == Level.UNSAFE && !entry.name().equals("unclean.leader.election.enable");
      return new Finding(
          certain ? Level.UNSAFE : Level.MANAGED,
          text,
          "it cannot be set on this service: ask its provider for " + wanted);
    }
    return new Finding(
        harm.level(),
        text,
        "run kafka-configs --alter --topic %s --add-config %s=%s"
            .formatted(topic.name(), entry.name(), wanted));
  }

  private record Harm(Level level, String text) {}

  private Harm harm(String topic, String setting, int replicas) {
    boolean log = topic.equals(cluster.namespace().commands());
    if (topic.equals(cluster.namespace().replies())) {
      return new Harm(Level.WARNING, "replies may be slow, lost or kept too long");
    }
    return switch (setting) {
      case "cleanup.policy" -> new Harm(Level.UNSAFE, "Kafka drops records that are needed");
      case "retention.ms", "retention.bytes" ->
          log
              ? new Harm(Level.UNSAFE, "Kafka drops records that are needed")
              : new Harm(Level.OK, "consumers and the audit see only the records that are left");
      case "message.timestamp.type" ->
          new Harm(Level.UNSAFE, "clients' clocks would decide when leases expire");
      case "unclean.leader.election.enable" ->
          new Harm(replicas > 1 ? Level.UNSAFE : Level.WARNING, "an election can undo decisions");
      case "max.message.bytes" ->
          log
              ? new Harm(Level.WARNING, "the largest values are refused")
              : new Harm(Level.UNSAFE, "one large value would stop the coordinator");
      case "flush.messages" ->
          new Harm(Level.WARNING, "a power cut at every replica can undo decisions");
      default -> new Harm(Level.WARNING, "one broker's loss can undo decisions");
    };
  }

  /** Asks whether the cluster would take a setting, without changing it. */
  private boolean isRefused(ConfigResource topic, String name, String value) {
    var set = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
    var trial = new AlterConfigsOptions().validateOnly(true);
    try {
      cluster.await(admin.incrementalAlterConfigs(Map.of(topic, List.of(set)), trial).all());
      return false;
    } catch (OperatorException e) {
      if (Cluster.isOutage(e)) {
        throw e;
      }
      return Topics.isRefusalOfSetting(e);
    }
  }
}
