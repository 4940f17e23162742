package io.fencelog.coordinator.streams;

import static io.fencelog.coordinator.state.ReservedKeys.CHANGELOG_ID;
import static io.fencelog.coordinator.state.ReservedKeys.LOG_UNUSABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.DoNotRestartException;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicIds;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.state.BadStateException;
import io.fencelog.coordinator.state.RowChange;
import io.fencelog.coordinator.tools.admin.Changelog;
import io.fencelog.coordinator.tools.admin.GenesisRecord;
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
 * Detects that Kafka has lost or replaced data that it had committed. Tokens are offsets, so
 * continuing on a log that was recreated or truncated would issue some tokens twice. A check that
 * fails throws an {@link OperatorException}.
 */
final class LogGuard {
  private static final Logger LOG = LoggerFactory.getLogger(LogGuard.class);

  private final Cluster cluster;
  private final Admin admin;
  private final String commands;
  private volatile Uuid commandsId;
  private volatile Uuid changelogId;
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

  /** Checks the log's genesis. If it has been trimmed away, the state's copy is checked later. */
  private void checkOrigin() {
    try (var log = new TopicReader(cluster, commands)) {
      if (log.start() == 0) {
        checkGenesis(GenesisRecord.find(log).orElseThrow(this::noGenesis));
      }
    }
  }

  /**
   * Returns the changelog's id, first creating the topic with the log's replication factor if it is
   * missing. Kafka Streams would create it with the broker's default replication factor.
   */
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

  /**
   * Checks, periodically, that the topics are intact. If Kafka does not answer, the check passes.
   */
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
    // A lagging broker may not know a topic yet, so a topic that is missing once proves nothing. A
    // changed id proves that it was deleted.
    if (log.isPresent()) {
      if (differ(commandsId.toString(), log.get().topicId())) {
        throw untrusted("was deleted and made again");
      }
      commandsId = known(commandsId, log.get());
      requireOnePartition(log.get());
    }
    if (changelog.isPresent()) {
      if (differ(changelogId.toString(), changelog.get().topicId())) {
        throw incompleteChangelog();
      }
      changelogId = known(changelogId, changelog.get());
    }
    missingChecks = log.isPresent() && changelog.isPresent() ? 0 : missingChecks + 1;
    if (missingChecks >= 3) {
      throw log.isEmpty() ? untrusted("was deleted") : incompleteChangelog();
    }
  }

  /** While a cluster is being upgraded, some of its brokers may still give no id. */
  private static boolean differ(String recorded, Uuid current) {
    return !current.equals(Uuid.ZERO_UUID) && !TopicIds.same(recorded, current.toString());
  }

  private static Uuid known(Uuid before, TopicDescription topic) {
    return before.equals(Uuid.ZERO_UUID) ? topic.topicId() : before;
  }

  private void requireOnePartition(TopicDescription log) {
    if (log.partitions().size() != 1) {
      throw secondPartition();
    }
  }

  /** Called before a task applies anything to the state that it has restored. */
  void checkState(Store store, boolean empty) {
    byte[] reason = store.get(LOG_UNUSABLE);
    if (reason != null) {
      throw untrusted(new String(reason, UTF_8));
    }
    if (!empty) {
      byte[] source = store.get(CHANGELOG_ID);
      if (source == null || differ(new String(source, UTF_8), changelogId)) {
        throw incompleteChangelog();
      }
      if (!changelogId.equals(Uuid.ZERO_UUID)) {
        beginState(store); // The topic may have had no id when it was last recorded.
      }
    }
  }

  /** The changelog's last committed record, if it has one. */
  Optional<RowChange> lastChange() {
    try (var changelog = new TopicReader(cluster.withShortTimeouts(), cluster.changelog())) {
      return Optional.ofNullable(changelog.lastBefore(changelog.end()))
          .map(record -> new RowChange(record.key(), record.value()));
    }
  }

  /** Records the changelog's id in the state, starting with the first record that it applies. */
  void beginState(Store store) {
    store.put(CHANGELOG_ID, changelogId.toString().getBytes(UTF_8));
  }

  void checkGenesis(Genesis genesis) {
    if (!TopicIds.same(genesis.getTopicId(), commandsId.toString())) {
      throw untrusted(
          "is not the topic that the log began in: it was made again, or copied from another cluster");
    }
  }

  /**
   * Stops this coordinator and every later one. A truncated log can grow until it looks whole
   * again, so the finding is recorded in the changelog. It is written outside the current
   * transaction, which will be aborted.
   */
  OperatorException markUnusable(String finding) {
    try (var producer = cluster.producer(Map.of(ProducerConfig.MAX_BLOCK_MS_CONFIG, 10_000))) {
      producer
          .send(new ProducerRecord<>(cluster.changelog(), 0, LOG_UNUSABLE, finding.getBytes(UTF_8)))
          .get();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException e) {
      LOG.error("Could not record why the log cannot be trusted; do not restart a coordinator", e);
      return new DoNotRestartException(String.valueOf(untrusted(finding).getMessage()));
    }
    return untrusted(finding);
  }

  OperatorException missingLog() {
    return new OperatorException(
        commands
            + " is missing: if it was deleted, build the namespace anew with `fencelog restore`");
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

  OperatorException damagedChangelog(BadStateException finding) {
    return new OperatorException(
        ("%s has lost or gained records: the state was loaded from it twice, and %s. Stop every"
                + " coordinator, delete that topic, and start them: they rebuild the state from the"
                + " log. If the log has been trimmed, use `fencelog restore` instead")
            .formatted(cluster.changelog(), finding.getMessage()),
        finding);
  }

  private OperatorException incompleteChangelog() {
    return new OperatorException(
        "%s was deleted while in use. Stop every coordinator, delete that topic if it is there again, and start them: they rebuild the state from the log"
            .formatted(cluster.changelog()));
  }
}
