package io.fencelog.coordinator.tools.admin;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;

/** Creates topics by their plans, and compares existing ones with theirs. */
final class Topics {
  private static final Duration PROPAGATION = Duration.ofSeconds(30);

  private final Cluster cluster;
  private final Admin admin;

  Topics(Cluster cluster, Admin admin) {
    this.cluster = cluster;
    this.admin = admin;
  }

  /** Creates a topic with all the settings that the cluster allows, and warns of the others. */
  List<String> create(TopicPlan plan, int replicas) {
    if (allows(plan.newTopic(replicas, plan.preferred()))) {
      submit(plan.newTopic(replicas, plan.preferred()), false);
      return List.of();
    }
    var allowed = new TreeMap<String, String>();
    var warnings = new ArrayList<String>();
    new TreeMap<>(plan.preferred())
        .forEach(
            (setting, value) -> {
              if (allows(plan.newTopic(replicas, Map.of(setting, value)))) {
                allowed.put(setting, value);
              } else {
                warnings.add(
                    "this cluster does not let %s have %s=%s, so the cluster's own value applies"
                        .formatted(plan.name(), setting, value));
              }
            });
    submit(plan.newTopic(replicas, allowed), false);
    return warnings;
  }

  private boolean allows(NewTopic topic) {
    try {
      submit(topic, true);
      return true;
    } catch (OperatorException e) {
      if (isRefusalOfSetting(e)) {
        return false;
      }
      throw e;
    }
  }

  /**
   * Whether a call failed because the cluster forbids a setting, rather than for lack of an ACL.
   */
  static boolean isRefusalOfSetting(OperatorException failure) {
    Throwable cause = failure.getCause();
    return cause instanceof PolicyViolationException
        || cause instanceof InvalidRequestException
        // Its subclasses are other matters, such as a missing ACL.
        || (cause != null && cause.getClass() == InvalidConfigurationException.class);
  }

  private void submit(NewTopic topic, boolean trial) {
    var options = new CreateTopicsOptions().validateOnly(trial);
    try {
      cluster.await(admin.createTopics(List.of(topic), options).all());
    } catch (OperatorException e) {
      // Several instances may run init at once, each with the same plan.
      if (!(e.getCause() instanceof TopicExistsException)) {
        throw new OperatorException(
            "cannot create " + topic.name() + ": " + e.getMessage(), e.getCause());
      }
    }
  }

  /**
   * Checks an existing topic. It throws if the topic is unsafe, and warns of lesser differences.
   */
  List<String> adopt(TopicPlan plan, TopicDescription topic) {
    if (plan.partitions() == 1 && topic.partitions().size() != 1) {
      throw new OperatorException(
          "%s already exists with %s partitions and must have 1: delete it and run init again"
              .formatted(plan.name(), topic.partitions().size()));
    }
    Config actual = settings(plan.name());
    List<String> unsafe = differences(plan.required(), actual);
    if (!unsafe.isEmpty()) {
      throw new OperatorException(
          "%s already exists with %s: correct or delete it and run init again"
              .formatted(plan.name(), String.join(", ", unsafe)));
    }
    return differences(plan.preferred(), actual).stream()
        .map(difference -> plan.name() + " already existed, with " + difference)
        .toList();
  }

  Config settings(String name) {
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    return requireNonNull(cluster.await(admin.describeConfigs(List.of(topic)).all()).get(topic));
  }

  private static List<String> differences(Map<String, String> wanted, Config actual) {
    var differences = new ArrayList<String>();
    new TreeMap<>(wanted)
        .forEach(
            (setting, value) -> {
              // A managed service may hide a setting. That does not count as a difference.
              ConfigEntry entry = actual.get(setting);
              if (entry != null && entry.value() != null && !entry.value().equals(value)) {
                differences.add("%s=%s instead of %s".formatted(setting, entry.value(), value));
              }
            });
    return differences;
  }

  /** Whether a topic has ever held a record. */
  boolean used(TopicDescription topic) {
    Map<TopicPartition, OffsetSpec> ends =
        topic.partitions().stream()
            .collect(
                Collectors.toMap(
                    partition -> new TopicPartition(topic.name(), partition.partition()),
                    partition -> OffsetSpec.latest()));
    return cluster.await(admin.listOffsets(ends).all()).values().stream()
        .anyMatch(end -> end.offset() > 0);
  }

  /** Waits until the brokers know a topic that the controller has just created. */
  TopicDescription awaitKnown(String name) {
    long deadline = System.nanoTime() + PROPAGATION.toNanos();
    while (System.nanoTime() - deadline < 0) {
      var topic = cluster.describe(admin, name);
      if (topic.isPresent()) {
        return topic.get();
      }
      try {
        Thread.sleep(20);
      } catch (InterruptedException e) {
        throw new InterruptException(e);
      }
    }
    throw new OperatorException(name + " was created but has not appeared: run init again");
  }
}
