package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.admin.Changelog;
import io.fencelog.coordinator.admin.GenesisRecord;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Store;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.InterruptException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices when Kafka has not kept what it committed. Offsets are tokens, so going on with a log
 * that was replaced or cut short would issue some twice. Each check ends in an {@link
 * OperatorException}.
 */
final class LogGuard {
  private static final Logger LOG = LoggerFactory.getLogger(LogGuard.class);

  /** The row that says why no coordinator may go on with this log. */
  private static final byte[] CONDEMNED = "!condemned".getBytes(UTF_8);

  /** The row that names the changelog topic that has had every change since the state was empty. */
  private static final byte[] CHANGELOG = "!changelog".getBytes(UTF_8);

  private final Cluster cluster;
  private final Admin admin;
  private final String commands;
  private final Uuid commandsId;
  private final Uuid changelogId;
  private int missingChecks;

  /** Checks the namespace's topics, and makes the changelog if there is none. */
  LogGuard(Cluster cluster, Admin admin) {
    this.cluster = cluster;
    this.admin = admin;
    this.commands = cluster.namespace().commands();
    cluster.namespace().topics().forEach(topic -> cluster.require(admin, topic));
    TopicDescription log = cluster.require(admin, commands);
    commandsId = log.topicId();
    requireOnePartition(log);
    checkOrigin();
    changelogId = changelog((short) log.partitions().get(0).replicas().size());
  }

  /** A trimmed log no longer has its genesis. The state's copy of it is checked instead. */
  private void checkOrigin() {
    try (var log = new TopicReader(cluster, commands)) {
      if (log.start() == 0) {
        checkGenesis(GenesisRecord.find(log).orElseThrow(this::noGenesis));
      }
    }
  }

  /** Left to Kafka Streams, it would have the broker's default replication, not the log's. */
  private Uuid changelog(short replicas) {
    Optional<TopicDescription> existing = cluster.describe(admin, cluster.changelog());
    if (existing.isPresent()) {
      return existing.get().topicId();
    }
    return Changelog.create(cluster, admin, replicas).topicId();
  }

  Uuid changelogId() {
    return changelogId;
  }

  /** Called now and then. What Kafka cannot say just now counts as fine. */
  synchronized void checkTopics() {
    Optional<TopicDescription> log;
    Optional<TopicDescription> changelog;
    try {
      log = cluster.describe(admin, commands);
      changelog = cluster.describe(admin, cluster.changelog());
    } catch (OperatorException e) {
      LOG.debug("Cannot check the topics", e);
      return;
    }
    // A broker that lags may not know a topic yet, so only another id proves a deletion.
    if (log.isPresent()) {
      if (!log.get().topicId().equals(commandsId)) {
        throw untrusted("was deleted and made again");
      }
      requireOnePartition(log.get());
    }
    if (changelog.isPresent() && !changelog.get().topicId().equals(changelogId)) {
      throw incompleteChangelog();
    }
    missingChecks = log.isPresent() && changelog.isPresent() ? 0 : missingChecks + 1;
    if (missingChecks >= 3) {
      throw log.isEmpty() ? untrusted("was deleted") : incompleteChangelog();
    }
  }

  private void requireOnePartition(TopicDescription log) {
    if (log.partitions().size() != 1) {
      throw secondPartition();
    }
  }

  /** Called before a task applies anything to the state that it has restored. */
  void checkState(Store store, boolean empty) {
    byte[] condemned = store.get(CONDEMNED);
    if (condemned != null) {
      throw untrusted(new String(condemned, UTF_8));
    }
    byte[] source = store.get(CHANGELOG);
    if (!empty && (source == null || !changelogId.toString().equals(new String(source, UTF_8)))) {
      throw incompleteChangelog();
    }
  }

  /** Called with the first record that an empty state applies. */
  void beginState(Store store) {
    store.put(CHANGELOG, changelogId.toString().getBytes(UTF_8));
  }

  void checkGenesis(Genesis genesis) {
    if (!genesis.getTopicId().equals(commandsId.toString())) {
      throw untrusted(
          "is not the topic that the log began in: it was made again, or copied from another cluster");
    }
  }

  /**
   * Stops this coordinator and every later one. A log that was cut short can grow until it looks
   * whole again, so the finding goes into the changelog, outside the transaction that is now lost.
   */
  OperatorException condemn(String finding) {
    try (var producer = cluster.producer(Map.of(ProducerConfig.MAX_BLOCK_MS_CONFIG, 10_000))) {
      producer
          .send(new ProducerRecord<>(cluster.changelog(), 0, CONDEMNED, finding.getBytes(UTF_8)))
          .get();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException e) {
      LOG.error("Could not record why the log cannot be trusted; do not restart a coordinator", e);
    }
    return untrusted(finding);
  }

  long endOffset(String topic) {
    return cluster.endOffset(admin, topic);
  }

  OperatorException secondPartition() {
    return untrusted("has more than one partition, and so no single order");
  }

  private OperatorException noGenesis() {
    return new OperatorException(
        "%s has no genesis: finish a new namespace with `fencelog init`; if it was in use, its log was lost, and it needs `fencelog restore`"
            .formatted(commands));
  }

  OperatorException untrusted(String finding) {
    return new OperatorException(
        "%s %s. Going on could issue a token twice: build the namespace anew with `fencelog restore`"
            .formatted(commands, finding));
  }

  private OperatorException incompleteChangelog() {
    return new OperatorException(
        "%s was deleted while in use. Stop every coordinator, delete that topic if it is there again, and start them: they rebuild the state from the log"
            .formatted(cluster.changelog()));
  }
}
