package io.fencelog.coordinator.replay;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.State;
import io.fencelog.schemas.Namespace;
import io.fencelog.state.Progress;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;

/** What Kafka had of a namespace at the last {@link #refresh}. */
public final class KafkaSource implements Source {
  private record Range(long start, long end) {}

  private final Cluster cluster;
  private final Admin admin;
  private final Map<String, TopicReader> readers = new HashMap<>();
  private final Map<Topic, Range> ranges = new EnumMap<>(Topic.class);
  private String topicId = "";
  private long committed;

  private KafkaSource(Cluster cluster) {
    this.cluster = cluster;
    this.admin = cluster.admin();
  }

  /** Needs only the log: a namespace that has lost its other topics must still be saved. */
  public static KafkaSource open(Cluster cluster) {
    var source = new KafkaSource(cluster);
    try {
      source.refresh();
      return source;
    } catch (RuntimeException e) {
      source.close();
      throw e;
    }
  }

  /** Moves on to what Kafka has now. */
  public void refresh() {
    topicId = cluster.require(admin, namespace().commands()).topicId().toString();
    // In this order, all that is committed lies in the outputs' ranges, and all that is in those
    // ranges comes from the log's, however the topics grow meanwhile.
    committed = findCommitted();
    ranges.clear();
    for (Topic output : List.of(Topic.WRITES, Topic.EVENTS)) {
      String name = output.in(namespace());
      if (cluster.describe(admin, name).isPresent()) {
        ranges.put(output, new Range(reader(name).start(), cluster.endOffset(admin, name)));
      }
    }
    TopicReader log = reader(namespace().commands());
    ranges.put(Topic.COMMANDS, new Range(log.start(), log.end()));
  }

  private long findCommitted() {
    if (cluster.describe(admin, cluster.changelog()).isEmpty()) {
      return -1;
    }
    TopicReader changelog = reader(cluster.changelog());
    var row = changelog.lastBefore(changelog.end());
    // Nearly always the last row, but a coordinator that condemns the log writes one after it.
    for (; row != null; row = changelog.lastBefore(row.offset())) {
      Optional<Progress> progress = State.progressIn(row.key(), row.value());
      if (progress.isPresent()) {
        return progress.get().getOffset();
      }
    }
    return -1;
  }

  private TopicReader reader(String topic) {
    return readers.computeIfAbsent(topic, name -> new TopicReader(cluster, name));
  }

  /** Kafka's id of the commands topic, which tells this log from any other of the same name. */
  public String topicId() {
    return topicId;
  }

  public boolean has(Topic topic) {
    return ranges.containsKey(topic);
  }

  private Range range(Topic topic) {
    Range range = ranges.get(topic);
    if (range == null) {
      throw new OperatorException(
          "namespace %s has lost its topic %s: see `fencelog restore --help`"
              .formatted(namespace(), topic.in(namespace())));
    }
    return range;
  }

  @Override
  public Namespace namespace() {
    return cluster.namespace();
  }

  @Override
  public String origin() {
    return "Kafka";
  }

  @Override
  public long committed() {
    return committed;
  }

  @Override
  public long start(Topic topic) {
    return range(topic).start();
  }

  @Override
  public long end(Topic topic) {
    return range(topic).end();
  }

  @Override
  public Cursor read(Topic topic, long from, long until) {
    if (from >= until) {
      return () -> null;
    }
    TopicReader reader = reader(topic.in(namespace())).range(from, until);
    return () -> {
      var record = reader.next();
      return record == null ? null : Records.input(record);
    };
  }

  @Override
  public void close() {
    readers.values().forEach(TopicReader::close);
    admin.close(Duration.ZERO);
  }
}
