package io.fencelog.coordinator.admin;

import io.fencelog.avro.Genesis;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicIds;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.RuleVersion;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.ToIntFunction;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;

/**
 * Creates a namespace: first its topics, then its genesis. Nothing is decided before the genesis,
 * so an interrupted run can be finished by running it again. A new log would issue the same tokens
 * again, so this refuses to run if it finds any trace of an earlier log.
 */
public final class Init {
  /** The ids that the built-in registry gives the shipped schemas. */
  public static final ToIntFunction<WireSchema<?>> BUILT_IN_IDS =
      schema -> WireSchema.ALL.indexOf(schema) + 1;

  /**
   * What a run did.
   *
   * @param created false if the namespace was there already
   * @param replicas the commands topic's replication factor
   * @param warnings one line for each setting that is not as planned
   */
  public record Result(boolean created, int replicas, List<String> warnings) {}

  private final Cluster cluster;
  private final Namespace namespace;
  private final Admin admin;
  private final Topics topics;
  private final Map<String, TopicDescription> existing = new HashMap<>();

  private Init(Cluster cluster, Admin admin) {
    this.cluster = cluster;
    this.namespace = cluster.namespace();
    this.admin = admin;
    this.topics = new Topics(cluster, admin);
  }

  /** Creates a namespace that uses the built-in registry. */
  public static Result run(Cluster cluster) {
    return run(cluster, OptionalInt.empty(), BUILT_IN_IDS);
  }

  /**
   * Creates a namespace, unless it is there.
   *
   * @param replicas by default three, or as many as there are brokers
   * @param ids registers a schema and returns its id
   */
  public static Result run(
      Cluster cluster, OptionalInt replicas, ToIntFunction<WireSchema<?>> ids) {
    try (Admin admin = cluster.admin()) {
      return new Init(cluster, admin).run(replicas, ids, 0, RuleVersion.defaultLimits());
    }
  }

  /**
   * As {@link #run}, for a restored log, whose tokens start at a base. The namespace serves no
   * client until the restore sends OPEN.
   */
  public static Result restoring(
      Cluster cluster,
      OptionalInt replicas,
      ToIntFunction<WireSchema<?>> ids,
      long base,
      Limits limits) {
    try (Admin admin = cluster.admin()) {
      return new Init(cluster, admin).run(replicas, ids, base, limits);
    }
  }

  /** The topics that show that a namespace is in use, or has been. */
  public static List<String> usedTopics(Cluster cluster) {
    try (Admin admin = cluster.admin()) {
      return new Init(cluster, admin).used(cluster.namespace().topics());
    }
  }

  private Result run(
      OptionalInt wanted, ToIntFunction<WireSchema<?>> ids, long base, Limits limits) {
    for (String name : namespace.topics()) {
      cluster.describe(admin, name).ifPresent(topic -> existing.put(name, topic));
    }
    TopicDescription commands = existing.get(namespace.commands());
    if (commands != null && begun(commands)) {
      return complete(replicas(commands));
    }
    refuseLeftovers();
    Settings settings = settings(ids, limits);
    int replicas = wanted.orElseGet(() -> Math.min(TopicPlan.SAFE_REPLICAS, brokers()));
    List<TopicPlan> plans = TopicPlan.of(namespace, replicas);
    var warnings = new ArrayList<String>();
    for (TopicPlan plan : plans) {
      TopicDescription topic = existing.get(plan.name());
      warnings.addAll(topic == null ? topics.create(plan, replicas) : topics.adopt(plan, topic));
    }
    plans.forEach(plan -> topics.awaitKnown(plan.name()));
    TopicDescription log = topics.awaitKnown(namespace.commands());
    GenesisRecord.append(cluster, new Genesis(log.topicId().toString(), base, settings));
    return new Result(true, replicas(log), List.copyOf(warnings));
  }

  private boolean begun(TopicDescription commands) {
    try (var log = new TopicReader(cluster, commands.name())) {
      if (log.start() > 0) {
        return true;
      }
      Optional<Genesis> genesis = GenesisRecord.find(log);
      if (genesis.isPresent()
          && !TopicIds.same(genesis.get().getTopicId(), commands.topicId().toString())) {
        throw new OperatorException(
            "%s is a copy of another log, whose offsets it may not share: use `fencelog restore`"
                .formatted(commands.name()));
      }
      return genesis.isPresent();
    }
  }

  /** Completes an existing namespace. Only its replies topic can be recreated without loss. */
  private Result complete(int replicas) {
    for (String name : List.of(namespace.writes(), namespace.events())) {
      if (!existing.containsKey(name)) {
        throw new OperatorException(
            "namespace %s has lost its topic %s: bring it back with `fencelog restore`"
                .formatted(namespace, name));
      }
    }
    var warnings = new ArrayList<String>();
    for (TopicPlan plan : TopicPlan.of(namespace, replicas)) {
      if (!existing.containsKey(plan.name())) {
        warnings.add(plan.name() + " was missing and has been created again");
        warnings.addAll(topics.create(plan, replicas));
        topics.awaitKnown(plan.name());
      }
    }
    return new Result(false, replicas, List.copyOf(warnings));
  }

  /** Those of the topics that have ever held a record, and the changelog if there is one. */
  private List<String> used(List<String> names) {
    var used = new ArrayList<String>();
    for (String name : names) {
      cluster.describe(admin, name).filter(topics::used).ifPresent(topic -> used.add(name));
    }
    cluster.describe(admin, cluster.changelog()).ifPresent(topic -> used.add(topic.name()));
    return used;
  }

  private void refuseLeftovers() {
    List<String> leftovers =
        used(List.of(namespace.replies(), namespace.writes(), namespace.events()));
    if (!leftovers.isEmpty()) {
      throw new OperatorException(
          ("namespace %s has leftovers of an earlier log (%s), whose tokens a new one would repeat:"
                  + " use `fencelog restore`, or choose another namespace")
              .formatted(namespace, String.join(", ", leftovers)));
    }
  }

  private static Settings settings(ToIntFunction<WireSchema<?>> ids, Limits limits) {
    return new Settings(
        RuleVersion.CURRENT,
        limits,
        ids.applyAsInt(WireSchema.REQUEST),
        ids.applyAsInt(WireSchema.REPLY),
        ids.applyAsInt(WireSchema.EVENT),
        ids.applyAsInt(WireSchema.WRITE));
  }

  private int brokers() {
    return cluster.await(admin.describeCluster().nodes()).size();
  }

  private static int replicas(TopicDescription topic) {
    return topic.partitions().get(0).replicas().size();
  }
}
