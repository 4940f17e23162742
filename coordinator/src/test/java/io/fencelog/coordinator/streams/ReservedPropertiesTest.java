package io.fencelog.coordinator.streams;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.Namespace;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.streams.StreamsConfig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReservedPropertiesTest {
  private final List<String> warned = new ArrayList<>();

  /** What Kafka Streams gives its main consumer, its restoring consumer and its producer. */
  private List<Map<String, Object>> clients(Map<String, String> operators) {
    var given = new HashMap<>(operators);
    given.put("bootstrap.servers", "127.0.0.1:1");
    var cluster =
        new Cluster(
            ReservedProperties.strip(given, (name, message) -> warned.add(name)),
            Namespace.DEFAULT);
    var streams = new StreamsConfig(StreamsProperties.of(cluster, Path.of("state")));
    return List.of(
        streams.getMainConsumerConfigs("group", "client", 1),
        streams.getRestoreConsumerConfigs("client"),
        streams.getProducerConfigs("client"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "consumer.", "main.consumer.", "restore.consumer.", "producer."})
  void noPrefixGetsAnUnsafeSettingThrough(String prefix) {
    var unsafe = new HashMap<String, String>();
    Map.of(
            "isolation.level", "read_uncommitted",
            "enable.auto.commit", "true",
            "fetch.min.bytes", "1000000",
            "acks", "1",
            "enable.idempotence", "false",
            "retries", "0",
            "linger.ms", "5000",
            "transactional.id", "orders")
        .forEach((name, value) -> unsafe.put(prefix + name, value));

    assertThat(clients(unsafe)).isEqualTo(clients(Map.of()));
    assertThat(warned).containsExactlyInAnyOrderElementsOf(unsafe.keySet());
  }

  @Test
  void aTransactionOutlastsABrokersFailoverUnlessTheOperatorShortensIt() {
    String name = "transaction.timeout.ms";
    assertThat(clients(Map.of()).get(2)).containsEntry(name, 20_000);
    assertThat(clients(Map.of(name, "10000")).get(2)).containsEntry(name, "10000");
    assertThat(warned).containsExactly(name);
  }

  @ParameterizedTest
  @CsvSource({
    "session.timeout.ms, 45000, true",
    "main.consumer.session.timeout.ms, 45000, true",
    "session.timeout.ms, 10000, false",
    "consumer.max.poll.interval.ms, 3600000, true",
    "max.poll.interval.ms, 2000, true",
    "max.poll.interval.ms, 60000, false",
    "request.timeout.ms, 30000, true",
    "group.instance.id, a, false",
  })
  void aSettingThatAnOperatorMayNeedIsObeyed(String name, String value, boolean costsLeases) {
    String bare = name.replaceFirst(".*consumer\\.", "");
    assertThat(String.valueOf(clients(Map.of(name, value)).get(0).get(bare))).startsWith(value);
    assertThat(warned).isEqualTo(costsLeases ? List.of(name) : List.of());
  }
}
