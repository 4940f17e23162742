package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.Code;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TopicAdmin;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.IntToLongFunction;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An operator changes, under a running coordinator, a setting that the promises rest on. */
@Execution(CONCURRENT)
class UnsafeLogIT {
  private static final String TIMESTAMPS = "message.timestamp.type";

  private final Cluster cluster = TestKafka.newNamespace();
  private final String commands = cluster.namespace().commands();
  private final TopicAdmin topics = new TopicAdmin(cluster);
  @AutoClose private final WireClient client = new WireClient(cluster);

  private static Coordinator start(Cluster cluster) {
    return Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE);
  }

  private static String awaitReason(Coordinator coordinator, String part) {
    return await()
        .atMost(1, MINUTES)
        .until(() -> coordinator.metrics().vitals().unsafe().orElse(""), why -> why.contains(part));
  }

  private static boolean isHeld(Coordinator coordinator, String resource) {
    return coordinator.view().read(state -> state.lease(resource)).isPresent();
  }

  @ParameterizedTest
  @CsvSource({
    "commands, retention.ms, 604800000, -1",
    "commands, cleanup.policy, compact, delete",
    "writes, cleanup.policy, compact, delete"
  })
  void nothingIsDecidedUntilTheSettingIsMended(String topic, String name, String bad, String good) {
    String changed = cluster.namespace() + "." + topic;
    try (var coordinator = start(cluster)) {
      client.ask("inspect job");
      topics.set(changed, name, bad);
      assertThat(awaitReason(coordinator, changed + " has " + name + "=" + bad))
          .contains("--add-config " + name + "=" + good);

      String id = client.send(WireClient.framed("acquire job holder=A"));
      await().during(Duration.ofSeconds(1)).until(() -> !isHeld(coordinator, "job"));
      topics.set(changed, name, good);

      assertThat(client.await(reply -> id.equals(reply.getRequestId())).getOutcomes())
          .allMatch(outcome -> outcome.getKind() == OutcomeKind.GRANTED);
      assertThat(coordinator.metrics().vitals().unsafe()).isEmpty();
    }
  }

  @Test
  void aLimitThatRefusesAWriteBeforeItIsNoticedIsWaitedOut() {
    try (var coordinator = start(cluster)) {
      long token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      topics.set(cluster.namespace().writes(), "max.message.bytes", "1000");
      client.send(WireClient.framed("write job token=" + token + " value=" + "x".repeat(5_000)));
      awaitReason(coordinator, "max.message.bytes=1000");
      topics.set(cluster.namespace().writes(), "max.message.bytes", "2000000");
      assertThat(client.ask("read job").getVersion()).isEqualTo(1);
    }
    assertThat(client.committed(cluster.namespace().writes(), WireSchema.WRITE)).hasSize(1);
  }

  /**
   * Appends records with chosen timestamps, and puts the setting back before a check can see it.
   */
  private void appendWithCreateTime(int count, String command, IntToLongFunction aheadMs) {
    topics.set(commands, TIMESTAMPS, "CreateTime");
    long now = System.currentTimeMillis();
    try (var producer = cluster.producer(Map.of())) {
      for (int i = 0; i < count; i++) {
        byte[] id = UUID.randomUUID().toString().getBytes(UTF_8);
        long stamp = now + aheadMs.applyAsLong(i);
        var unused =
            producer.send(new ProducerRecord<>(commands, 0, stamp, id, WireClient.framed(command)));
      }
    }
    topics.set(commands, TIMESTAMPS, "LogAppendTime");
  }

  @Test
  void timestampsFromClocksThatAreRightAreDecidedOnceTheSettingIsMended() {
    try (var unused = start(cluster)) {
      client.ask("acquire job holder=A ttlMs=600000");
      appendWithCreateTime(500, "read job", i -> 0);
      assertThat(client.ask("acquire job holder=B").getCode()).isEqualTo(Code.HELD);
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  @Test
  void timestampsThatWouldEndALeaseEarlyWaitForAnOperator() {
    String reason;
    try (var coordinator = start(cluster)) {
      client.ask("acquire job holder=A ttlMs=600000");
      appendWithCreateTime(500, "read job", i -> i % 2 * 5_000L);
      reason = awaitReason(coordinator, "would put the lease clock");
      assertThat(isHeld(coordinator, "job")).isTrue();
    }

    var property = Pattern.compile("--property (\\S+)=(\\d+)").matcher(reason);
    assertThat(property.find()).isTrue();
    var properties = new HashMap<>(cluster.properties());
    properties.put(property.group(1), property.group(2));
    try (var unused = start(new Cluster(properties, cluster.namespace()))) {
      assertThat(client.ask("acquire job holder=B").getKind()).isEqualTo(OutcomeKind.GRANTED);
    }
    topics.delete(cluster.changelog());
    try (var unused = start(cluster)) {
      assertThat(client.ask("inspect job").getHolder()).as("after a rebuild").isEqualTo("B");
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void timestampsThatWouldEndALeaseEarlyWaitForItsTtl(boolean acquiredAmongThem) {
    try (var unused = start(cluster)) {
      client.ask("inspect job");
      long asked = System.nanoTime();
      if (acquiredAmongThem) {
        topics.set(commands, TIMESTAMPS, "CreateTime");
      }
      client.send(WireClient.framed("acquire job holder=A ttlMs=6000"));
      appendWithCreateTime(500, "read job", i -> i % 2 * 5_000L);

      assertThat(client.ask("acquire job holder=B").getKind()).isEqualTo(OutcomeKind.GRANTED);
      assertThat(Duration.ofNanos(System.nanoTime() - asked)).isGreaterThan(Duration.ofSeconds(6));
    }
  }

  /** To the coordinator, this record looks like one from a leader whose clock is wrong. */
  @Test
  void aRecordStampedHoursAheadIsDecidedAndPublished() {
    long twoHours = Duration.ofHours(2).toMillis();
    topics.set(commands, "message.timestamp.after.max.ms", String.valueOf(2 * twoHours));
    appendWithCreateTime(1, "acquire job holder=A ttlMs=600000", i -> twoHours);
    try (var unused = start(cluster)) {
      assertThat(client.ask("acquire job holder=B").getCode()).isEqualTo(Code.HELD);
    }
    assertThat(client.committed(cluster.namespace().events(), WireSchema.EVENT).get(0))
        .matches(grant -> grant.getAppendTime() > System.currentTimeMillis() + twoHours / 2);
    assertThat(Audit.run(cluster).passed()).isTrue();
  }
}
