package io.fencelog.coordinator.server.outputs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.Follower;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestService;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

class OutputFollowerIT {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @AutoClose static final TestService SERVICE = TestService.start();
  private static final Cluster CLUSTER = SERVICE.cluster();

  @AutoClose
  static final KafkaTransport TRANSPORT =
      KafkaTransport.start(Service.clientProperties(CLUSTER), CLUSTER.namespace());

  private final AtomicInteger loads = new AtomicInteger();

  private static OutputFollower<Write, Integer> follower(Duration linger, IntSupplier load) {
    return new OutputFollower<>(
        "number",
        OutputTopic.writes(TRANSPORT),
        linger,
        new OutputFollower.Projection<>() {
          @Override
          public Integer load(Tail<Write> tail) {
            return load.getAsInt();
          }

          @Override
          public void apply(Integer cache, List<Write> records) {}
        });
  }

  @Test
  void aCacheIsLoadedAgainAfterAFailureAndThenShared() {
    IntSupplier failsOnce =
        () -> {
          if (loads.incrementAndGet() == 1) {
            throw new IllegalStateException("no Kafka");
          }
          return loads.get();
        };
    try (var follower = follower(Duration.ofDays(1), failsOnce)) {
      assertThatThrownBy(() -> follower.get().join()).hasRootCauseMessage("no Kafka");
      assertThat(follower.get().join()).isEqualTo(2);
      assertThat(follower.get().join()).isEqualTo(2);
    }
  }

  @Test
  void aCacheIsDroppedWhenNobodyAsks() {
    try (var follower = follower(Duration.ZERO, loads::incrementAndGet)) {
      assertThat(follower.get().join()).isEqualTo(1);
      await().atMost(PATIENCE).until(() -> follower.ifLoaded() == null);
      assertThat(follower.get().join()).isEqualTo(2);
    }
  }

  @Test
  void theStreamsAndTheDashboardSkipForeignRecordsWithOneWarningForEachTopic() {
    var warnings = new ListAppender<ILoggingEvent>();
    warnings.start();
    var logger = (Logger) LoggerFactory.getLogger(OutputTopic.class);
    logger.addAppender(warnings);
    var http = new Http(SERVICE.url());
    long token = http.acquire("r");
    http.write("r", token, "before", "x").ok();
    appendForeignRecords();
    try (var writes = new Follower(http, "/v1/writes?from=start")) {
      awaitOnPage(http, "/ui/history?name=r", "before");
      appendForeignRecords();
      http.write("r", token, "after", "x").ok();
      http.acquire("later");

      assertThat(writes.throughKey("after"))
          .extracting(event -> event.text("key"))
          .containsExactly("before", "after");
      awaitOnPage(http, "/ui/history?name=r", "after");
      awaitOnPage(http, "/ui/leases?search=lat", "later");
    } finally {
      logger.detachAppender(warnings);
    }
    assertThat(warnings.list)
        .extracting(ILoggingEvent::getFormattedMessage)
        .satisfiesExactlyInAnyOrder(
            message -> assertThat(message).contains(CLUSTER.namespace().writes()),
            message -> assertThat(message).contains(CLUSTER.namespace().events()));
  }

  private static void awaitOnPage(Http http, String path, String text) {
    await().atMost(PATIENCE).until(() -> http.get(path).body().contains('"' + text + '"'));
  }

  /** A tombstone, some text, and Avro under a schema id that the namespace never had. */
  private static void appendForeignRecords() {
    try (var producer = CLUSTER.producer(Map.of())) {
      for (String topic : List.of(CLUSTER.namespace().writes(), CLUSTER.namespace().events())) {
        for (byte[] value :
            Arrays.asList(null, "hello".getBytes(UTF_8), new byte[] {0, 0, 0, 9, 9, 2})) {
          var unused = producer.send(new ProducerRecord<>(topic, new byte[] {'k'}, value));
        }
      }
    }
  }
}
