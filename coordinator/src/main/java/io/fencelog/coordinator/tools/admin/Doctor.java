package io.fencelog.coordinator.tools.admin;

import static java.util.Objects.requireNonNull;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;

import io.fencelog.avro.Quotas;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.tools.admin.Finding.Level;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.RegistryClient;
import io.fencelog.schemas.RegistryException;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;

/** Checks a namespace's health. It changes nothing, but its probe adds two records to the log. */
public final class Doctor {
  /** A second or two of work. A coordinator further behind is late with renewals. */
  private static final long MAX_LAG_RECORDS = 10_000;

  private final Cluster cluster;
  private final Namespace namespace;
  private final Admin admin;
  private final TopicPartition log;
  private final List<Finding> findings = new ArrayList<>();

  private Doctor(Cluster cluster, Admin admin) {
    this.cluster = cluster;
    this.namespace = cluster.namespace();
    this.admin = admin;
    this.log = new TopicPartition(namespace.commands(), 0);
  }

  /**
   * Runs every check.
   *
   * @throws OperatorException if Kafka cannot be reached, or there is no such namespace
   */
  public static List<Finding> examine(Cluster cluster, Optional<RegistryClient> registry) {
    try (Admin admin = cluster.admin()) {
      var doctor = new Doctor(cluster, admin);
      doctor.findings.addAll(new TopicChecks(cluster, admin).findings());
      doctor.check("permissions", doctor::permissions);
      doctor.check("open transactions", doctor::transactions);
      doctor.check("the coordinator's lag", doctor::lag);
      doctor
          .probe()
          .ifPresent(
              inForce -> {
                doctor.check("the coordinators", () -> doctor.members(inForce));
                registry.ifPresent(
                    client -> doctor.findings.add(doctor.registry(client, inForce.settings())));
              });
      return List.copyOf(doctor.findings);
    }
  }

  private void check(String what, Supplier<Finding> check) {
    try {
      findings.add(check.get());
    } catch (OperatorException e) {
      findings.add(
          new Finding(
              Level.WARNING,
              "cannot check %s (%s)".formatted(what, e.getMessage()),
              "run doctor with the coordinator's credentials"));
    }
  }

  private Finding permissions() {
    var options = new DescribeTopicsOptions().includeAuthorizedOperations(true);
    var topics = cluster.await(admin.describeTopics(namespace.topics(), options).allTopicNames());
    List<String> lacking = new ArrayList<>();
    for (String topic : namespace.topics()) {
      Set<AclOperation> allowed = requireNonNull(topics.get(topic)).authorizedOperations();
      for (AclOperation needed : List.of(READ, WRITE)) {
        if (allowed != null && !allowed.contains(needed)) {
          lacking.add(needed + " on " + topic);
        }
      }
    }
    return lacking.isEmpty()
        ? Finding.ok("these credentials may read and write the topics, as a coordinator must")
        : new Finding(
            Level.WARNING,
            "these credentials lack " + String.join(", ", lacking),
            "if they are a coordinator's, grant the ACLs in docs/security.md");
  }

  private Finding transactions() {
    var producers = cluster.await(admin.describeProducers(List.of(log)).partitionResult(log));
    for (ProducerState producer : producers.activeProducers()) {
      if (producer.currentTransactionStartOffset().isPresent()) {
        return new Finding(
            Level.DOWN,
            "producer %d has a transaction open on %s at offset %d, and nothing after it is decided"
                .formatted(
                    producer.producerId(),
                    log.topic(),
                    producer.currentTransactionStartOffset().getAsLong()),
            "stop that producer, which must not use transactions here, and wait for its timeout or run kafka-transactions abort");
      }
    }
    return Finding.ok("no transaction is open on " + log.topic());
  }

  private Finding lag() {
    var offsets = admin.listConsumerGroupOffsets(cluster.applicationId());
    var committed = cluster.await(offsets.partitionsToOffsetAndMetadata()).get(log);
    if (committed == null) {
      return Finding.ok("no coordinator has committed an offset lately, so its lag is not known");
    }
    long lag = Math.max(0, cluster.endOffset(admin, log.topic()) - committed.offset());
    String text = "the coordinator's last commit is " + lag + " records behind the log";
    return lag <= MAX_LAG_RECORDS
        ? Finding.ok(text)
        : new Finding(Level.WARNING, text, "give it more CPU, or spread the load over namespaces");
  }

  private Finding members(Configure.InForce inForce) {
    List<Member> members = Member.running(cluster, admin);
    int version = inForce.settings().getRuleVersion();
    int shared = members.stream().mapToInt(Member::newestRuleVersion).min().orElse(version);
    if (shared < version) {
      return new Finding(
          Level.WARNING,
          "a coordinator lacks rule version " + version + ", and will stop if it has to take over",
          "upgrade it");
    }
    Quotas quotas = inForce.quotas();
    String running =
        "the group has "
            + members.size()
            + (members.size() == 1 ? " coordinator" : " coordinators");
    return members.stream()
        .min(Comparator.comparingLong(member -> member.heapBytes() / member.namespaces()))
        .flatMap(
            least ->
                quotas == null
                    ? Optional.empty()
                    : LeaseCapacity.shortfall(
                        cluster.namespace(), quotas, least.heapBytes(), least.namespaces()))
        .orElse(
            Finding.ok(
                shared == version
                    ? running
                    : running + ", ready for `fencelog configure --rule-version " + shared + "`"));
  }

  private Optional<Configure.InForce> probe() {
    try (var configure = new Configure(cluster)) {
      Configure.InForce inForce = configure.current();
      findings.add(
          Finding.ok(
              "a coordinator answers, by rule version " + inForce.settings().getRuleVersion()));
      return Optional.of(inForce);
    } catch (OperatorException e) {
      findings.add(
          new Finding(
              Level.DOWN,
              "a command was not answered (" + e.getMessage() + ")",
              "start `fencelog serve`, or read in its log why it stopped"));
      return Optional.empty();
    }
  }

  private Finding registry(RegistryClient registry, Settings settings) {
    try {
      RuleVersion version =
          RuleVersion.of(settings.getRuleVersion())
              .orElseThrow(
                  () ->
                      new OperatorException(
                          "the namespace's rule version is newer than this Fencelog: upgrade it"));
      for (WireSchema<?> schema : WireSchema.all(version)) {
        String subject = schema.subject(namespace);
        if (!registry.lookUp(subject, schema.text()).equals(OptionalInt.of(schema.id(settings)))) {
          return new Finding(
              Level.WARNING,
              "the registry does not have %s under id %d, so stock clients will fail or misread"
                  .formatted(subject, schema.id(settings)),
              "use the registry that `fencelog init` was given, or the built-in one");
        }
      }
      if (!version.isAtLeast(WireSchema.REQUEST.since())
          && registry
              .lookUp(WireSchema.REQUEST.subject(namespace), WireSchema.REQUEST.text())
              .isPresent()) {
        return new Finding(
            Level.WARNING,
            "the registry offers the requests of a later rule version than the log's, as after a restore, so clients that write with its latest schema are refused",
            "run `fencelog configure --rule-version %d`".formatted(RuleVersion.NEWEST.number()));
      }
      return Finding.ok("the registry has the namespace's schemas under the log's ids");
    } catch (RegistryException e) {
      return new Finding(
          Level.WARNING,
          "the registry cannot be used (" + e.getMessage() + "), so no new schema id can be bound",
          "check its address and credentials");
    }
  }
}
