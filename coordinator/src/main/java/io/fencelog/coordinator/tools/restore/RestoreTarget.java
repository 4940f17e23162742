package io.fencelog.coordinator.tools.restore;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.UndecidableRecordException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.Admin;

/** The namespace that a restore writes to, and a local replay of its log. */
final class RestoreTarget implements AutoCloseable {
  private final Cluster cluster;
  private final List<String> used;
  private final Replay replay;

  private RestoreTarget(Cluster cluster) {
    this.cluster = cluster;
    this.used = Init.usedTopics(cluster);
    this.replay = new Replay();
  }

  /**
   * Opens a namespace that was never used, has an unfinished restore, or has a finished restore
   * that no coordinator has served yet. A restore that was killed may have left any of the three.
   */
  static RestoreTarget open(Cluster cluster) {
    var target = new RestoreTarget(cluster);
    try {
      if (!target.used.isEmpty() && !target.readEarlierRestore()) {
        throw target.notEmpty();
      }
      return target;
    } catch (RuntimeException e) {
      target.close();
      throw e;
    }
  }

  private boolean readEarlierRestore() {
    String commands = cluster.namespace().commands();
    if (!used.contains(commands)) {
      return false;
    }
    try (var log = new TopicReader(cluster, commands);
        Admin admin = cluster.admin()) {
      if (log.start() > 0) {
        return false;
      }
      log.range(0, log.end());
      for (var record = log.next(); record != null; record = log.next()) {
        replay.apply(Records.input(record));
        if (isOpen() && (genesis().orElseThrow().getBase() == 0 || used.size() > 1)) {
          return false;
        }
      }
      String topicId = cluster.require(admin, commands).topicId().toString();
      return genesis().filter(genesis -> genesis.getTopicId().equals(topicId)).isPresent();
    } catch (UndecidableRecordException e) {
      return false;
    }
  }

  OperatorException notEmpty() {
    return new OperatorException(
        ("namespace %s is not empty, and a restore never overwrites one. Choose another, or stop"
                + " its coordinators, back up what you can, and delete its topics: %s")
            .formatted(cluster, String.join(", ", used)));
  }

  /** Decides the records that have been appended since the last look. */
  void catchUp(Consumer<Decision> listener) {
    try (var log = new TopicReader(cluster, cluster.namespace().commands())) {
      log.range(replay.nextOffset(), log.end());
      for (var record = log.next(); record != null; record = log.next()) {
        listener.accept(replay.apply(Records.input(record)));
      }
    }
  }

  Optional<Genesis> genesis() {
    return replay.genesis();
  }

  boolean isOpen() {
    return genesis().isPresent() && !state().isBeingRestored();
  }

  StateQueries state() {
    return replay.state();
  }

  @Override
  public void close() {
    replay.close();
  }
}
