package io.fencelog.coordinator.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import io.fencelog.client.Fencelog;
import io.fencelog.client.Subscription;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.TestKafka;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.awaitility.core.ConditionFactory;

/** A namespace with a coordinator, and one client that is connected to it. */
final class Served implements AutoCloseable {
  static final Duration LONG = Duration.ofMinutes(2);

  final Cluster cluster;
  final Fencelog client;
  private final Coordinator coordinator;

  Served() {
    this(TestKafka.newNamespace());
  }

  Served(Cluster cluster) {
    this.cluster = cluster;
    coordinator = Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE);
    client = connect(Map.of());
  }

  Fencelog connect(Map<String, ?> extra) {
    return connect(cluster, extra);
  }

  static Fencelog connect(Cluster cluster, Map<String, ?> extra) {
    var properties = new HashMap<>(cluster.properties());
    properties.put("fencelog.namespace", cluster.namespace().name());
    properties.put("fencelog.connect.timeout.ms", LONG.toMillis());
    properties.put("fencelog.timeout.ms", LONG.toMillis());
    properties.putAll(extra);
    return Fencelog.connect(properties);
  }

  void awaitWaiters(String resource, int count) {
    eventually().until(() -> client.inspect(resource).waiters() == count);
  }

  /** Polls until a record that matches has come, and returns all that came. */
  static <T> List<T> readUntil(Subscription<T> subscription, Predicate<T> last) {
    var records = new ArrayList<T>();
    eventually()
        .until(
            () -> {
              List<T> more = subscription.poll(Duration.ofMillis(200));
              records.addAll(more);
              return more.stream().anyMatch(last);
            });
    return records;
  }

  static ConditionFactory eventually() {
    return await().atMost(LONG).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(5));
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  @Override
  public void close() {
    client.close();
    coordinator.close();
  }
}
